//! The untyped face of a table.

use crate::Cells;

/// The name, meaning and type of a column.
#[derive(Clone, Copy, Debug)]
pub struct ColumnSchema {
    /// Its name in SQL.
    pub name: &'static str,
    /// Its PerfettoSQL type.
    pub sql_type: &'static str,
    /// What it holds.
    pub doc: &'static str,
}

/// The name, meaning and columns of a table.
#[derive(Clone, Debug)]
pub struct Schema {
    /// Its name in SQL.
    pub name: &'static str,
    /// What it holds.
    pub doc: &'static str,
    /// Its columns, in the order of `SELECT *`. One of them is `id`, the row number.
    pub columns: Vec<ColumnSchema>,
}

/// Any table declared with [`table!`](crate::table).
pub trait Table: Send + Sync {
    /// The declaration, which needs no rows.
    fn schema() -> Schema
    where
        Self: Sized;

    /// The number of rows.
    fn row_count(&self) -> usize;

    /// The cells of each column, in the order of [`Schema::columns`].
    fn columns(&self) -> Vec<Cells<'_>>;
}
