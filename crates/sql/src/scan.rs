//! The virtual table that serves every columnar table to SQLite.
//!
//! [`plan`] tells SQLite which terms of a query the table applies itself. [`cursor`] narrows the rows by
//! binary search and [`index`], passes batches of them through the [`filter`]s, and may [`fold`] or
//! [`sort`] what is left.

mod condition;
mod cursor;
mod facts;
mod filter;
mod fold;
mod group;
mod index;
mod plan;
mod sort;

use std::cell::RefCell;
use std::fmt::Write;
use std::rc::Rc;

pub(crate) use self::cursor::Cursor;
pub(crate) use self::facts::{Facts, Kind};
pub(crate) use self::fold::MAX_PARTIALS;
pub(crate) use self::group::{Grouper, Key, compare, scatter};
use self::plan::Plan;
use crate::syntax::quote;
use crate::{Context, Frame, Input, Result};

/// The name and declared type of a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnSpec {
    /// Its name.
    pub name: String,
    /// Its type as SQLite reads it, such as `INTEGER`. It decides how text compares with numbers, and may be empty.
    pub sql_type: String,
}

/// The columns that a query reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Used(u64);

impl Used {
    /// Whether the query may read this column.
    pub fn contains(self, column: usize) -> bool {
        self.0 >> column.min(63) & 1 != 0
    }
}

/// What a query needs of a table that is computed for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    /// The other columns may be left empty.
    pub columns: Used,
    /// Columns, each with the SQL that would follow it in a `WHERE`, such as `> 5`. Rows that fail one may be left
    /// out. Only a [`crate::VirtualTable`] gets any.
    pub conditions: Vec<(usize, String)>,
}

pub(crate) type Compute = Box<dyn Fn(&Context, &[Input], &Wanted) -> Result<Frame>>;

/// Where a relation's rows come from.
pub(crate) enum Source {
    Stored(Rc<Frame>),
    Computed {
        compute: Compute,
        /// The fewest and the most arguments.
        arity: (usize, usize),
        /// Whether a result is costly enough to keep until the statement ends.
        costly: bool,
    },
}

/// A table or table function.
///
/// SQLite sees its own columns, then hidden ones: a function's arguments, or else the request and results of
/// [`fold`]; and last `_auto_id`, the row number.
pub(crate) struct Relation {
    pub name: String,
    pub columns: Vec<ColumnSpec>,
    pub source: Source,
    /// Every plan given to SQLite, which refers to them by number.
    plans: RefCell<Vec<Rc<Plan>>>,
}

/// A column that `SELECT *` leaves out.
enum Hidden {
    Argument(usize),
    FoldRequest,
    Partial(usize),
    RowNumber,
}

impl Relation {
    pub fn new(name: &str, columns: Vec<ColumnSpec>, source: Source) -> Self {
        Self { name: name.into(), columns, source, plans: RefCell::default() }
    }

    /// A table whose columns are declared with the types that they hold.
    pub fn stored(name: &str, columns: impl IntoIterator<Item = impl Into<String>>, frame: Frame) -> Self {
        let spec = |(index, name): (usize, String)| ColumnSpec {
            name,
            sql_type: frame.kind(index).sql_type().into(),
        };
        let columns = columns.into_iter().map(Into::into).enumerate().map(spec).collect();
        Self::new(name, columns, Source::Stored(Rc::new(frame)))
    }

    pub fn frame(&self) -> Option<&Rc<Frame>> {
        if let Source::Stored(frame) = &self.source { Some(frame) } else { None }
    }

    /// The fewest and the most arguments.
    pub fn arity(&self) -> (usize, usize) {
        if let Source::Computed { arity, .. } = self.source { arity } else { (0, 0) }
    }

    /// Whether its rows depend on [`Wanted::conditions`], as those of a [`crate::VirtualTable`] may.
    fn takes_conditions(&self) -> bool {
        matches!(self.source, Source::Computed { arity: (0, 0), costly: true, .. })
    }

    /// Whether SQLite's mask of used columns has a bit for each that folding needs.
    pub fn can_fold(&self) -> bool {
        self.arity().1 == 0 && self.columns.len() < 63
    }

    fn hidden(&self, column: usize) -> Option<Hidden> {
        Some(match column.checked_sub(self.columns.len())? {
            at if at < self.arity().1 => Hidden::Argument(at),
            0 if self.can_fold() => Hidden::FoldRequest,
            at if self.can_fold() && at <= MAX_PARTIALS => Hidden::Partial(at - 1),
            _ => Hidden::RowNumber,
        })
    }

    /// The statement that tells SQLite the columns.
    pub fn declaration(&self) -> String {
        let mut sql = String::from("CREATE TABLE x(");
        for column in &self.columns {
            _ = write!(sql, "{} {},", quote(&column.name), column.sql_type);
        }
        for hidden in (self.columns.len()..).filter_map(|column| self.hidden(column)) {
            _ = match hidden {
                Hidden::Argument(at) => write!(sql, "__argument{at} HIDDEN,"),
                Hidden::FoldRequest => write!(sql, "__fold HIDDEN,"),
                Hidden::Partial(at) => write!(sql, "__partial{at} HIDDEN,"),
                Hidden::RowNumber => break,
            };
        }
        let taken = self.columns.iter().any(|column| column.name.eq_ignore_ascii_case("_auto_id"));
        sql + if taken { "__row INTEGER HIDDEN)" } else { "_auto_id INTEGER HIDDEN)" }
    }
}
