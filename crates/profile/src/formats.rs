//! The readers of every format but perf.data.

pub mod art;
pub(crate) mod callgrind;
pub(crate) mod folded;
pub(crate) mod pprof;
pub(crate) mod report_sample;
mod text;

use crate::{Builder, Loss};

/// Says that the file ends before it should. `place` is the line or byte from which it is missing.
fn cut_off(out: &mut Builder, place: std::fmt::Arguments<'_>) {
    out.warn(format!("The file seems to be cut off at {place}, so the end of the profile may be missing."));
}

/// Frames that refer to something that the file does not define.
const UNDEFINED: Loss = Loss {
    name: "profile_undefined_frames",
    what: "frames are not named in the file, and show as `unknown`",
};
