//! What is done to a profile of any format once it has been read.

mod art;
mod inline;
mod off_cpu;
mod unnamed;
mod whole;

pub(crate) use off_cpu::mark_off_cpu;
pub use off_cpu::{OffCpu, SCHED_SWITCH};
pub(crate) use whole::judge_chains;

use crate::{Builder, Options, Profile};

/// Gives a profile the view that `options` ask for. [`read`](crate::read) has done this already.
pub fn refine(mut profile: Builder, options: &Options) -> Profile {
    profile.sort_samples();
    off_cpu::weigh(&mut profile, options.off_cpu.or(options.show_art_frames.then_some(OffCpu::Elapsed)));
    if profile.format != crate::perf::FORMAT.name {
        unnamed::look_up(&mut profile, &options.finder);
    }
    if options.inline {
        inline::expand(&mut profile, &options.finder);
    }
    if !options.show_art_frames {
        art::simplify(&mut profile);
    }
    let mut profile = profile.finish();
    art::restore_names(&mut profile, &options.r8);
    if options.mangled {
        profile.functions.iter_mut().for_each(|function| function.name = function.symbol.or(function.name));
    }
    profile
}
