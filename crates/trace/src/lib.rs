//! Loads system traces into columnar tables.
//!
//! [`load`] reads a file and gives a [`Trace`], whose tables have Perfetto's names and columns.

mod error;
mod load;
mod model;

pub use error::LoadError;
pub use load::{Progress, load, load_file};
pub use model::*;
