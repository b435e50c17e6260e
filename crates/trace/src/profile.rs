//! Between a [`Trace`] and a [`Profile`], so that SQL works on every profile, and reports on every trace
//! that has call stacks.

mod from_trace;
mod to_trace;

use droidperf_input::Input;
use droidperf_profile::{Options, Profile};

pub(crate) use self::to_trace::tables;
use crate::{LoadError, Progress};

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
