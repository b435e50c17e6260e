//! Functions written in SQL.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::Query;
use crate::error::bail;
use crate::scan::{Relation, Source};
use crate::syntax::parse::Field;
use crate::syntax::{Text, tokens};
use crate::{Call, ColumnSpec, Context, Datum, Error, Frame, Input, Item, Result};

pub(super) struct Routine {
    name: String,
    parameters: Vec<Field>,
    body: Text,
    /// Statements not in use, each with the parameter of each of its variables. Recursion needs one a level.
    idle: RefCell<Vec<(Query, Vec<usize>)>>,
    /// The results so far, once `experimental_memoize` has asked to keep them.
    memo: RefCell<Option<HashMap<i64, Datum<'static>>>>,
}

impl Routine {
    fn prepare(&self, context: &Context) -> Result<(Query, Vec<usize>)> {
        let query = context.prepare(context.select(self.body.clone())?)?;
        let position = |variable: String| {
            let found =
                self.parameters.iter().position(|field| variable.strip_prefix('$') == Some(&field.name));
            found.ok_or_else(|| {
                let offset =
                    tokens(&self.body).find(|token| token.text == variable).map_or(0, |token| token.start);
                self.body.error(
                    offset,
                    format!("{} has no parameter {variable}; parameters are written $name", self.name),
                )
            })
        };
        let positions = query.statement.parameter_names().into_iter().map(position).collect::<Result<_>>()?;
        Ok((query, positions))
    }

    fn run<'a, T>(
        &self,
        context: &Context,
        argument: impl Fn(usize) -> Datum<'a>,
        read: impl FnOnce(&mut Query) -> Result<T>,
    ) -> Result<T> {
        let idle = self.idle.borrow_mut().pop();
        let (mut query, positions) = idle.map_or_else(|| self.prepare(context), Ok)?;
        for (variable, &position) in positions.iter().enumerate() {
            query.statement.bind(variable, &argument(position))?;
        }
        let result = read(&mut query);
        query.statement.reset();
        self.idle.borrow_mut().push((query, positions));
        result
    }

    fn call(&self, call: &Call<'_>) -> Result<Datum<'static>> {
        for (index, Field { name, r#type, .. }) in self.parameters.iter().enumerate() {
            let value = call.get(index);
            if !r#type.admits(&value) {
                bail!(
                    "{}: the argument {name} must be {}, but is {}",
                    self.name,
                    r#type.name(),
                    value.type_name()
                );
            }
        }
        let key = if self.memo.borrow().is_some() { call.int(0)? } else { None };
        if let Some(known) = key.and_then(|key| self.memo.borrow().as_ref()?.get(&key).cloned()) {
            return Ok(known);
        }
        let context = call.context;
        let read = |query: &mut Query| {
            if !query.step(context)? {
                return Ok(Datum::Null);
            }
            let value = query.statement.column(0).get().into_owned();
            if query.step(context)? {
                return Err(self.body.error(0, format!("{}: the body gave more than one row", self.name)));
            }
            Ok(value)
        };
        let value = context.nested(&self.name, || self.run(context, |index| call.get(index), read))?;
        if let (Some(key), Some(memo)) = (key, &mut *self.memo.borrow_mut()) {
            memo.insert(key, value.clone());
        }
        Ok(value)
    }
}

impl Context {
    pub(super) fn create_function(
        &self,
        name: &str,
        replace: bool,
        parameters: Vec<Field>,
        columns: Option<Vec<Field>>,
        body: Text,
    ) -> Result<()> {
        if parameters.iter().any(|field| field.variadic) {
            bail!("{name}: only a function that DELEGATES TO another can take any number of arguments");
        }
        let arity = parameters.len();
        let routine = Rc::new(Routine {
            name: name.into(),
            parameters,
            body,
            idle: RefCell::default(),
            memo: RefCell::default(),
        });
        match columns {
            Some(columns) => self.create_table_function(routine, replace, columns),
            None => {
                let key = (name.to_ascii_lowercase(), Some(arity));
                let old = self.claim(&key, replace)?;
                // The body may call the function, so the name comes first.
                self.install(&key, Some(routine.clone()))?;
                let check = routine.prepare(self).and_then(|prepared| {
                    if prepared.0.columns.len() != 1 {
                        bail!(
                            "{name}: the body must give one column, but gives {}",
                            prepared.0.columns.len()
                        );
                    }
                    routine.idle.borrow_mut().push(prepared);
                    Ok(())
                });
                check.or_else(|error| self.install(&key, old).and(Err(error)))
            }
        }
    }

    /// Checks that a scalar function may be defined, and gives the one that it would replace.
    fn claim(&self, key: &(String, Option<usize>), replace: bool) -> Result<Option<Rc<Routine>>> {
        match self.catalog.borrow().functions.get(key) {
            Some(_) if !replace => bail!("function {} already exists", key.0),
            known => Ok(known.cloned().flatten()),
        }
    }

    fn install(&self, key: &(String, Option<usize>), routine: Option<Rc<Routine>>) -> Result<()> {
        // The routine's statements keep the database open, so the database must not keep the routine.
        let weak = routine.as_ref().map(Rc::downgrade).unwrap_or_default();
        let missing = Error::new(format!("no such function: {}", key.0));
        self.register_scalar(
            &key.0,
            key.1,
            Box::new(move |call| Ok(weak.upgrade().ok_or_else(|| missing.clone())?.call(call)?.into())),
        )?;
        let functions = &mut self.catalog.borrow_mut().functions;
        match routine {
            Some(routine) => functions.insert(key.clone(), Some(routine)),
            None => functions.remove(key),
        };
        Ok(())
    }

    fn create_table_function(&self, routine: Rc<Routine>, replace: bool, columns: Vec<Field>) -> Result<()> {
        let (name, arity) = (routine.name.clone(), routine.parameters.len());
        let prepared = routine.prepare(self)?;
        let declared: Vec<_> = columns.iter().map(|field| field.name.as_str()).collect();
        if prepared.0.columns != declared {
            bail!(
                "{name}: RETURNS TABLE has ({}), but the body gives ({})",
                declared.join(", "),
                prepared.0.columns.join(", ")
            );
        }
        routine.idle.borrow_mut().push(prepared);
        let compute = Box::new(move |context: &Context, inputs: &[Input], _: &_| {
            let argument =
                |index| if let Input::Value(value) = &inputs[index] { value.clone() } else { Datum::Null };
            routine.run(context, argument, |query| query.collect(context)).map(Frame::new)
        });
        let columns = columns
            .into_iter()
            .map(|field| ColumnSpec { name: field.name, sql_type: field.r#type.sql_type().into() });
        self.vacate(&name, replace)?;
        self.add_relation(Relation::new(
            &name,
            columns.collect(),
            Source::Computed { compute, arity: (arity, arity), costly: false },
        ))
    }

    /// Gives a function written in Rust a second name.
    pub(super) fn delegate(
        &self,
        name: &str,
        replace: bool,
        parameters: &[Field],
        target: &str,
    ) -> Result<()> {
        let arity = (!parameters.iter().any(|field| field.variadic)).then_some(parameters.len());
        let wanted = target.trim_start_matches("__intrinsic_");
        let found = self.catalog.borrow().items.iter().find_map(|item| match **item {
            Item::Function(known, count, body)
                if known.eq_ignore_ascii_case(wanted) && (count.is_none() || count == arity) =>
            {
                Some(body)
            }
            _ => None,
        });
        let Some(body) = found else { bail!("{name}: no built-in function {target} takes these arguments") };
        let key = (name.to_ascii_lowercase(), arity);
        self.claim(&key, replace)?;
        self.register_scalar(name, arity, Box::new(body))?;
        self.catalog.borrow_mut().functions.insert(key, None);
        Ok(())
    }

    /// Makes a function of one integer remember its results.
    pub(crate) fn memoize(&self, name: &str) -> Result<()> {
        match self.catalog.borrow().functions.get(&(name.to_ascii_lowercase(), Some(1))) {
            Some(Some(routine)) => _ = routine.memo.borrow_mut().get_or_insert_default(),
            _ => bail!("experimental_memoize: {name} is not a PERFETTO FUNCTION of one integer"),
        }
        Ok(())
    }
}
