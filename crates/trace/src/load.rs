//! The entry points.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{LoadError, Trace};

/// How far a load has come, from 0 to 1. It may be called from any thread.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// Loads the trace at `path`.
pub fn load_file(path: &Path, progress: Progress<'_>) -> Result<Trace, LoadError> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    load(file, Some(size), progress)
}

/// Loads a trace from a stream of `size` bytes, if that is known.
pub fn load(mut input: impl Read + Send, _size: Option<u64>, _: Progress<'_>) -> Result<Trace, LoadError> {
    if input.read(&mut [0])? == 0 { Err(LoadError::Empty) } else { Ok(Trace::default()) }
}
