//! Typed columnar tables and interned strings.
//!
//! A table is declared once, with [`table!`]. The declaration gives Rust code typed columns, and gives
//! SQL and the reference manual the same columns untyped, through the [`Table`] trait.

mod cell;
mod column;
mod declare;
mod huge_pages;
mod schema;
mod strings;
mod time;

pub use cell::{Cell, Cells, Opt, Raw, Scalar, Value};
pub use column::{Column, Rare, RowId, slot};
pub use huge_pages::HugePages;
pub use schema::{ColumnSchema, Schema, Table};
pub use strings::{Str, StringPool};
pub use time::{Duration, Timestamp};

#[doc(hidden)]
pub use bytemuck;
