//! The state of an engine, and what extensions may ask of it.

use std::any::{Any, TypeId};
use std::cell::{Cell, Ref, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use droidperf_table::{Str, StringPool, Value};
use droidperf_trace::Trace;
use foldhash::HashMap;

use super::catalog::Catalog;
use super::suggest::{Missing, pasted_character};
use crate::error::bail;
use crate::scan::{Relation, Source};
use crate::sqlite::{Db, Failure, Statement};
use crate::syntax::{Text, macros, tokens};
use crate::{ColumnSpec, Datum, Error, Frame, Input, Result, Vector, Wanted};

/// How deep functions and virtual tables may call one another.
const MAX_DEPTH: usize = 10_000;
/// How many costly results one statement keeps.
const MAX_RESULTS: usize = 16;

struct Computed {
    relation: Rc<Relation>,
    inputs: Vec<Input>,
    wanted: Wanted,
    frame: Rc<Frame>,
}

/// The engine, as a table or function written in Rust sees it.
pub struct Context {
    this: Weak<Self>,
    trace: Arc<Trace>,
    strings: RefCell<StringPool>,
    pub(crate) db: Rc<Db>,
    pub(super) catalog: RefCell<Catalog>,
    analyses: RefCell<HashMap<TypeId, Rc<dyn Any>>>,
    /// The running statement's costly results, the most recently used last.
    results: RefCell<Vec<Computed>>,
    /// The last error that a callback gave SQLite, which keeps only the message; and whose callback that was.
    raised: RefCell<Option<(Error, String)>>,
    depth: Cell<usize>,
    pub(crate) handover: Cell<super::Handover>,
    /// Statements to run when the running one ends.
    queued: RefCell<Vec<Text>>,
}

/// A prepared statement, with what is needed to explain its failure.
pub(crate) struct Query {
    pub statement: Statement,
    pub columns: Vec<String>,
    pub text: Text,
}

impl Query {
    #[inline]
    pub fn step(&mut self, context: &Context) -> Result<bool> {
        self.statement.step().map_err(|failure| {
            let (error, culprit) = context.recover(failure);
            let call = tokens(&self.text).find(|token| token.is(&culprit));
            self.text.blame(call.map_or(0, |token| token.start), error)
        })
    }

    /// Reads every row.
    pub fn collect(&mut self, context: &Context) -> Result<Vec<Vector>> {
        let mut vectors = vec![Vector::default(); self.columns.len()];
        while self.step(context)? {
            for (index, vector) in vectors.iter_mut().enumerate() {
                vector.push(context.store(&self.statement.column(index).get())?);
            }
        }
        Ok(vectors)
    }
}

impl Context {
    pub(super) fn new(trace: Arc<Trace>) -> Result<Rc<Self>> {
        let db = Db::open()?;
        let context = Rc::new_cyclic(|this| Self {
            this: this.clone(),
            strings: StringPool::extending(trace.strings.clone()).into(),
            trace,
            db,
            catalog: RefCell::default(),
            analyses: RefCell::default(),
            results: RefCell::default(),
            raised: RefCell::default(),
            depth: Cell::default(),
            handover: Cell::default(),
            queued: RefCell::default(),
        });
        context.register_module()?;
        Ok(context)
    }

    /// The trace.
    #[inline]
    pub fn trace(&self) -> &Arc<Trace> {
        &self.trace
    }

    /// The trace's strings and those that queries made. Let go of it before a query or [`Context::intern`].
    #[inline]
    pub fn strings(&self) -> Ref<'_, StringPool> {
        self.strings.borrow()
    }

    /// The id of `text`, for a cell of a [`Frame`].
    pub fn intern(&self, text: &str) -> Str {
        self.strings.borrow_mut().intern(text)
    }

    /// `value` as a cell of a [`Frame`].
    #[inline]
    pub fn store(&self, value: &Datum<'_>) -> Result<Value> {
        Ok(match value {
            Datum::Null => Value::Null,
            Datum::Int(int) => Value::Int(*int),
            Datum::Real(real) => Value::Real(*real),
            Datum::Text(text) => Value::Str(self.intern(text)),
            Datum::Blob(_) => bail!("a PERFETTO table or table function cannot hold BYTES"),
        })
    }

    /// The engine's one value of type `T`, which the first call makes.
    pub fn cached<T: 'static>(&self, make: impl FnOnce() -> T) -> Rc<T> {
        let known = self.analyses.borrow().get(&TypeId::of::<T>()).cloned();
        known.and_then(|known| known.downcast().ok()).unwrap_or_else(|| {
            let made = Rc::new(make());
            self.analyses.borrow_mut().insert(TypeId::of::<T>(), made.clone());
            made
        })
    }

    /// The columns that a query would give.
    pub fn columns(&self, sql: &str) -> Result<Vec<ColumnSpec>> {
        let Query { statement, columns, .. } = self.generated(sql)?;
        let spec = |(index, name)| ColumnSpec { name, sql_type: statement.column_type(index) };
        Ok(columns.into_iter().enumerate().map(spec).collect())
    }

    /// The rows of a query.
    pub fn query(&self, sql: &str) -> Result<Frame> {
        self.generated(sql)?.collect_direct(self).map(Frame::new)
    }

    fn generated(&self, sql: &str) -> Result<Query> {
        self.prepare(macros::expand(&Text::new("generated SQL", sql.to_owned()), self)?)
    }

    pub(crate) fn weak(&self) -> Weak<Self> {
        self.this.clone()
    }

    /// Keeps the error of the function or table `name`.
    pub(crate) fn raise(&self, name: &str, error: Error) {
        self.raised.replace(Some((error, name.into())));
    }

    fn recover(&self, failure: Failure) -> (Error, String) {
        self.raised
            .take()
            .filter(|(raised, _)| raised.message() == failure.message)
            .unwrap_or_else(|| (failure.into(), String::new()))
    }

    /// Runs `sql` after the running statement, during which the schema must not change.
    pub(crate) fn queue(&self, name: &str, sql: String) {
        self.queued.borrow_mut().push(Text::new(name, sql));
    }

    pub(super) fn end_statement(&self) -> Result<()> {
        self.results.take();
        self.queued.take().iter().try_for_each(|statement| self.execute_whole(statement))
    }

    /// Compiles SQL that has no macros left, first making whatever it names that is still pending.
    pub(super) fn prepare(&self, text: Text) -> Result<Query> {
        loop {
            let failure = match Statement::new(&self.db, &text) {
                Ok(statement) => return Ok(Query { columns: statement.column_names(), statement, text }),
                Err(failure) => failure,
            };
            let missing = Missing::from_message(&failure.message);
            let named = || {
                tokens(&text).find(|token| missing.as_ref().is_some_and(|missing| token.is(&missing.name)))
            };
            // An offset within a view's own text means nothing here.
            let offset = failure.offset.filter(|&offset| match &missing {
                Some(missing) => text
                    .get(offset..)
                    .is_some_and(|rest| tokens(rest).take(5).any(|token| token.is(&missing.name))),
                None => offset < text.len(),
            });
            let offset = if failure.message == "incomplete input" { Some(text.len()) } else { offset };
            let pasted = offset.and_then(|offset| pasted_character(text.get(offset..)?));
            let blame = |error| text.blame(offset.or_else(|| Some(named()?.start)).unwrap_or(0), error);
            match &missing {
                Some(missing) if self.realize(missing.space, &missing.name).map_err(blame)? => {}
                _ if pasted.is_some() => return Err(blame(Error::from(failure).with_help(pasted))),
                Some(missing) => {
                    return Err(blame(Error::from(failure).with_help(self.suggest(missing, &text))));
                }
                None => return Err(blame(self.recover(failure).0)),
            }
        }
    }

    /// Runs `body`, which may run statements, from within a statement.
    pub(super) fn nested<T>(&self, name: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.depth.get() == MAX_DEPTH {
            bail!("{name}: calls nest more than {MAX_DEPTH} deep");
        }
        self.depth.update(|depth| depth + 1);
        let result = stacker::maybe_grow(512 << 10, 4 << 20, body);
        self.depth.update(|depth| depth - 1);
        result
    }

    /// The rows of a computed relation.
    pub(crate) fn compute(
        &self,
        relation: &Rc<Relation>,
        inputs: &[Input],
        wanted: &Wanted,
    ) -> Result<Rc<Frame>> {
        let (compute, costly) = match &relation.source {
            Source::Stored(frame) => return Ok(frame.clone()),
            Source::Computed { compute, costly, .. } => (compute, *costly),
        };
        let run = || self.nested(&relation.name, || compute(self, inputs, wanted)).map(Rc::new);
        if !costly {
            return run();
        }
        let same = |known: &Computed| {
            Rc::ptr_eq(&known.relation, relation) && known.inputs == inputs && known.wanted == *wanted
        };
        let known = self.results.borrow_mut().extract_if(.., |known| same(known)).next();
        let frame = known.map_or_else(run, |known| Ok(known.frame))?;
        let mut results = self.results.borrow_mut();
        if results.len() == MAX_RESULTS {
            results.remove(0);
        }
        results.push(Computed {
            relation: relation.clone(),
            inputs: inputs.into(),
            wanted: wanted.clone(),
            frame: frame.clone(),
        });
        Ok(frame)
    }
}
