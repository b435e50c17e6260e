//! PerfettoSQL and its standard library, over a loaded trace.
//!
//! ```
//! use droidperf_sql::{Datum, Engine};
//!
//! let mut engine = Engine::new(Default::default())?;
//! let rows = engine.rows("INCLUDE PERFETTO MODULE time.conversion; SELECT time_from_ms(2)")?;
//! assert_eq!(rows, [[Datum::Int(2_000_000)]]);
//! # Ok::<(), droidperf_sql::Error>(())
//! ```
//!
//! [`Engine::run`] streams the rows of each statement instead.
//!
//! # Extending the standard library
//!
//! A [`Module`] is a line in `stdlib.rs`: a name, a SQL file, and any [`Item`]s written in Rust. Including it only
//! makes its names known. Each table, view and function is made when a statement first names it.
//!
//! | To add | Write | Example in `stdlib/` |
//! |---|---|---|
//! | Views, tables, functions and macros in SQL | A `.sql` file. The `--` comment above a statement, column or parameter documents it. | `time/conversion.sql` |
//! | A table computed from the trace | [`Item::Table`]. Tables share an analysis through [`Context::cached`] and [`Frame::part_of`]. | `android/startup.rs` |
//! | A table function | [`Item::TableFunction`] | `prelude/relatives.rs` |
//! | An operator on tables that a query supplies | [`Item::Operator`], called from a macro | [`Input`] |
//! | A macro that SQL cannot express | [`Item::Macro`], with [`list`] and [`quote`] | `prelude/macros.rs` |
//! | `CREATE VIRTUAL TABLE ... USING` | [`Item::Using`], which reads through [`Context::columns`] and [`Context::query`] | `prelude/window.rs` |
//! | A scalar function | [`Item::Function`] | `prelude/strings.rs` |
//! | An aggregate or window function | [`Item::Aggregate`] | `prelude/aggregates.rs` |
//!
//! Whatever yields rows yields a [`Frame`], and gets the filters, indexes and ordering of the trace's own tables.

mod datum;
mod engine;
mod error;
mod extend;
mod frame;
mod scan;
mod sqlite;
mod stdlib;
mod syntax;

pub use datum::Datum;
pub use engine::{Context, Engine, Rows, Script, is_complete};
pub use error::{Error, Location, Result};
pub use extend::{Input, Item, Module, VirtualTable};
pub use frame::{Frame, Vector};
pub use scan::{ColumnSpec, Used, Wanted};
pub use sqlite::{Aggregate, Call, Output};
pub use syntax::{list, quote};
