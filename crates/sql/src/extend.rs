//! What the standard library is made of.

use std::rc::Rc;

use droidperf_table::Schema;

use crate::error::bail;
use crate::sqlite::Argument;
use crate::{Aggregate, Call, ColumnSpec, Context, Datum, Frame, Output, Result, Wanted};

/// What `INCLUDE PERFETTO MODULE` names.
pub struct Module {
    /// Its name, such as `time.conversion`. Those that start with `prelude.` are always included.
    pub name: &'static str,
    /// Its statements.
    pub sql: &'static str,
    /// Its parts that are written in Rust.
    pub items: &'static [Item],
}

/// A part of a module that is written in Rust.
pub enum Item {
    /// A table: its declaration, and how to build it when a statement first names it.
    Table(fn() -> Schema, fn(&Context) -> Result<Frame>),
    /// A table function: its name, its number of arguments, its columns, and its body.
    TableFunction(&'static str, usize, fn() -> Vec<ColumnSpec>, fn(&Context, &[Input]) -> Result<Frame>),
    /// A table function of up to 20 values and tables, with the columns `c0` to `c39`. See [`Input`].
    Operator(&'static str, fn(&Context, &[Input]) -> Result<Frame>),
    /// A macro, from the text of its arguments to SQL. That may call further macros.
    Macro(&'static str, fn(&[&str]) -> Result<String>),
    /// A module for `CREATE VIRTUAL TABLE name USING module(arguments)`.
    Using(&'static str, fn(&Context, &[&str]) -> Result<VirtualTable>),
    /// A scalar function: its name, its number of arguments (`None` for any), and its body.
    Function(&'static str, Option<usize>, for<'a> fn(&Call<'a>) -> Result<Output<'a>>),
    /// An aggregate and window function: its name, its number of arguments, and its state before any row.
    Aggregate(&'static str, Option<usize>, fn() -> Box<dyn Aggregate>),
}

type MakeRows = Box<dyn Fn(&Context, &Wanted) -> Result<Frame>>;

/// What an [`Item::Using`] makes.
pub struct VirtualTable {
    /// Its columns.
    pub columns: Vec<ColumnSpec>,
    /// Computes its rows, for each statement that reads them.
    pub rows: MakeRows,
}

/// An argument of a table function or operator.
///
/// A query hands a table to an operator with the aggregate `__rows(columns)`, so the table may be a subquery, a
/// common table expression, or depend on a function's parameters. The macro `__rows!(table, columns...)` spells
/// that, `__call!` encloses the call, and `__columns!(names...)` names the operator's columns:
///
/// ```sql
/// CREATE PERFETTO MACRO merge(source TableOrSubquery, gap Expr) RETURNS TableOrSubquery AS
/// (SELECT __columns!(ts, dur) FROM __call!(__merge(__rows!($source, ts, dur), $gap)));
/// ```
///
/// `__rows!` and `__columns!` take names one by one or in lists, as in `__rows!($source, ts, dur, $partition_columns)`.
#[derive(Clone)]
pub enum Input {
    /// A value.
    Value(Datum<'static>),
    /// A table. One with no rows has no columns either, which [`Frame::column`] allows for.
    Rows(Rc<Frame>),
}

impl Input {
    pub(crate) fn new(argument: Argument<'_>) -> Self {
        argument.rows().map_or_else(|| Self::Value(argument.get().into_owned()), Self::Rows)
    }

    /// An argument that must be a table.
    pub fn rows(&self) -> Result<&Frame> {
        match self {
            Self::Rows(frame) => Ok(frame),
            Self::Value(value) => bail!("expected a table, found {}", value.type_name()),
        }
    }

    /// An argument that must be an integer or NULL.
    pub fn int(&self) -> Result<Option<i64>> {
        match self {
            Self::Value(Datum::Int(int)) => Ok(Some(*int)),
            Self::Value(Datum::Null) => Ok(None),
            Self::Value(value) => bail!("expected an integer, found {}", value.type_name()),
            Self::Rows(_) => bail!("expected an integer, found a table"),
        }
    }
}

impl PartialEq for Input {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Value(left), Self::Value(right)) => left == right,
            (Self::Rows(left), Self::Rows(right)) => Rc::ptr_eq(left, right),
            _ => false,
        }
    }
}
