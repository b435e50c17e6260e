//! The entry points: find the format, and hand over to its reader.

use std::io::Read;
use std::path::Path;

use droidperf_input::Input;

use crate::build::{Builder, Stat};
use crate::format::{self, Format};
use crate::{LoadError, Trace, perfetto};

/// How far a load has come, from 0 to 1. It may be called from any thread.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// The share of a load's time that goes on reading and decoding. Building the tables takes the rest.
const READING: f64 = 0.5;

/// Loads the trace at `path`.
pub fn load_file(path: &Path, progress: Progress<'_>) -> Result<Trace, LoadError> {
    load_input(Input::open(path, |share| progress(READING * share))?, progress)
}

/// Loads a trace from a stream of `size` bytes, if that is known.
pub fn load(input: impl Read + Send, size: Option<u64>, progress: Progress<'_>) -> Result<Trace, LoadError> {
    load_input(Input::new(input, size, |share| progress(READING * share))?, progress)
}

/// Loads a trace from an open input. `progress` follows the work that comes after reading.
pub fn load_input(input: Input<'_>, progress: Progress<'_>) -> Result<Trace, LoadError> {
    if droidperf_profile::detect(input.head()).is_some() {
        let options = crate::as_recorded(Default::default());
        return Ok(crate::profile_tables(&droidperf_profile::read(input, &options)?));
    }
    let cut_off = input.cut_off();
    let format = match format::detect(input.head()) {
        Err(LoadError::Empty) if cut_off.get() => return Err(LoadError::NoPackets),
        format => format?,
    };
    let mut out = Builder::default();
    match format {
        Format::Perfetto => {
            perfetto::read(input, &mut out, &|share| progress(READING + (1.0 - READING) * share))?
        }
    }
    if cut_off.get() {
        out.stats.set(Stat::trace_cut_off, 1);
    }
    Ok(out.finish())
}
