//! One model for every kind of profile.
//!
//! [`open`] tells a file's format from its bytes and hands it to that format's reader, which fills a
//! [`Builder`]. Reports, exports and SQL tables all start from the resulting [`Profile`].

mod builder;
mod error;
#[cfg(feature = "export")]
pub mod export;
mod filter;
mod formats;
mod list;
mod model;
mod open;
mod perf;
mod refine;
pub mod report;

pub use builder::Builder;
pub use droidperf_input::Input;
pub use droidperf_table::{Str, StringPool, Timestamp};
pub use error::Error;
pub use filter::{Filter, Moment};
pub use formats::art;
pub use list::{Id, List};
pub use model::*;
pub use open::{Format, Options, detect, open, read};
pub use refine::{OffCpu, SCHED_SWITCH, refine};
