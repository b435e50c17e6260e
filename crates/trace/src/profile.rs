//! Between a [`Trace`] and a [`Profile`], so that SQL works on every profile, and reports on every trace
//! that has call stacks.

mod from_trace;
mod to_trace;

use droidperf_input::Input;
use droidperf_profile::{OffCpu, Options, Profile};

pub use self::to_trace::tables as profile_tables;
use crate::{LoadError, Progress};

/// The options for a profile's tables, which hold the frames that were recorded, as Perfetto's do.
pub fn as_recorded(options: Options) -> Options {
    Options { show_art_frames: true, off_cpu: options.off_cpu.or(Some(OffCpu::Apart)), ..options }
}

/// Reads a profile in any format, or the callstack samples and heap profiles of a trace.
pub fn load_profile(
    input: Input<'_>,
    options: &Options,
    progress: Progress<'_>,
) -> Result<Profile, LoadError> {
    if droidperf_profile::detect(input.head()).is_some()
        || !crate::perfetto::starts_like_a_trace(input.head())
    {
        return Ok(droidperf_profile::read(input, options)?);
    }
    let profile = from_trace::profile(&crate::load_input(input, progress)?);
    if profile.samples.is_empty() {
        Err(LoadError::NoStacks)
    } else {
        Ok(droidperf_profile::refine(profile, options))
    }
}
