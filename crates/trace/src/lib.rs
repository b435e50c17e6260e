//! Loads system traces into columnar tables.
//!
//! [`load`] reads a file and gives a [`Trace`], whose tables have Perfetto's names and columns.
//!
//! A format's reader (`perfetto`) turns bytes into events and puts them in time order. It hands them to
//! the builders in `build`, which know nothing of files: they resolve thread ids, nest slices and follow
//! the scheduler. `model` declares the tables that they fill.

mod atrace;
mod build;
mod error;
mod format;
mod load;
mod model;
mod perfetto;
mod profile;

use droidperf_input::parallel;
use droidperf_wire as wire;

pub use error::LoadError;
pub use load::{Progress, load, load_file, load_input};
pub use model::*;
pub use profile::{as_recorded, load_profile, profile_tables};
