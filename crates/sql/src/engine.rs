//! Runs scripts.

mod catalog;
mod context;
mod define;
mod direct;
mod eager;
mod routine;
mod suggest;

use std::rc::Rc;
use std::sync::Arc;

use droidperf_trace::Trace;

pub use self::context::Context;
pub(crate) use self::context::Query;
pub(crate) use self::direct::Handover;
use crate::syntax::Text;
use crate::syntax::parse::next_statement;
use crate::{Datum, Result};

/// A session of PerfettoSQL over one trace. Any number of engines, each on its own thread, can share a trace.
pub struct Engine(Rc<Context>);

impl Engine {
    /// An engine with the prelude included.
    pub fn new(trace: Arc<Trace>) -> Result<Self> {
        let context = Context::new(trace)?;
        context.include_prelude()?;
        Ok(Self(context))
    }

    /// Starts a script. Errors call it `name`.
    pub fn run(&mut self, name: &str, sql: &str) -> Script<'_> {
        Script { context: &self.0, text: Text::new(name, sql.to_owned()), at: 0 }
    }

    /// Runs a script, and collects the rows of its last result set.
    pub fn rows(&mut self, sql: &str) -> Result<Vec<Vec<Datum<'static>>>> {
        let (mut script, mut all) = (self.run("query", sql), Vec::new());
        while let Some(mut rows) = script.next_result()? {
            all.clear();
            while rows.advance()? {
                all.push(rows.values().map(Datum::into_owned).collect());
            }
        }
        Ok(all)
    }
}

/// Whether `sql` holds a statement, and a semicolon ends its last.
pub fn is_complete(sql: &str) -> bool {
    let statements =
        std::iter::successors(next_statement(sql, 0), |(range, _)| next_statement(sql, range.end));
    statements.last().is_some_and(|(_, ended)| ended)
}

/// A script part of the way through.
pub struct Script<'a> {
    context: &'a Context,
    text: Text,
    at: usize,
}

impl Script<'_> {
    /// Whether no statement is left.
    pub fn is_done(&self) -> bool {
        next_statement(&self.text, self.at).is_none()
    }

    /// Runs statements up to the next that has a result set.
    pub fn next_result(&mut self) -> Result<Option<Rows<'_>>> {
        let context = self.context;
        while let Some((range, _)) = next_statement(&self.text, self.at) {
            self.at = range.end;
            context.end_statement()?;
            let Some(mut query) = context.execute(&self.text.slice(range))? else { continue };
            let has_row = query.step(context)?;
            let silent = match &query.columns[..] {
                [only] => only == "suppress_query_output" || has_row && query.statement.column(0).is_void(),
                columns => columns.is_empty(),
            };
            if !silent {
                return Ok(Some(Rows { context, query, first: Some(has_row), done: !has_row }));
            }
            while has_row && query.step(context)? {}
        }
        context.end_statement()?;
        Ok(None)
    }
}

/// One result set, read a row at a time.
pub struct Rows<'a> {
    context: &'a Context,
    query: Query,
    /// The outcome of the step that was taken ahead.
    first: Option<bool>,
    done: bool,
}

impl Rows<'_> {
    /// The names of the columns.
    pub fn columns(&self) -> &[String] {
        &self.query.columns
    }

    /// Moves to the first row, then to each next; false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        if self.first.take().is_none() && !self.done {
            self.done = true;
            self.done = !self.query.step(self.context)?;
        }
        Ok(!self.done)
    }

    /// The values of the current row.
    pub fn values(&self) -> impl Iterator<Item = Datum<'_>> {
        (0..self.columns().len()).map(|index| self.query.statement.column(index).get())
    }
}
