//! The standard library: one line for each module.

mod android;
mod callstacks;
mod intervals;
mod prelude;
mod slices;

use crate::{Item, Module};

const fn module(name: &'static str, sql: &'static str, items: &'static [Item]) -> Module {
    Module { name, sql, items }
}

#[rustfmt::skip]
pub(crate) static MODULES: &[Module] = &[
    module("prelude.aggregates", "", prelude::aggregates::ITEMS),
    module("prelude.clocks", "", prelude::clocks::ITEMS),
    module("prelude.macros", include_str!("stdlib/prelude/macros.sql"), prelude::macros::ITEMS),
    module("prelude.math", "", prelude::math::ITEMS),
    module("prelude.relatives", "", prelude::relatives::ITEMS),
    module("prelude.span_join", "", intervals::span_join::ITEMS),
    module("prelude.strings", "", prelude::strings::ITEMS),
    module("prelude.profiles", include_str!("stdlib/prelude/profiles.sql"), &[]),
    module("prelude.table_info", "", prelude::table_info::ITEMS),
    module("prelude.trace", include_str!("stdlib/prelude/trace.sql"), prelude::trace::ITEMS),
    module("prelude.tracks", include_str!("stdlib/prelude/tracks.sql"), &[]),
    module("prelude.window", "", prelude::window::ITEMS),

    module("android.startup.startup_breakdowns", include_str!("stdlib/android/startup/startup_breakdowns.sql"), android::startup::BREAKDOWNS),
    module("android.startup.startups", include_str!("stdlib/android/startup/startups.sql"), android::startup::STARTUPS),
    module("android.startup.time_to_display", include_str!("stdlib/android/startup/time_to_display.sql"), android::startup::TIME_TO_DISPLAY),
    module("callstacks.stack_profile", include_str!("stdlib/callstacks.sql"), callstacks::ITEMS),
    module("counters.intervals", include_str!("stdlib/counters/intervals.sql"), intervals::sweep::COUNTERS),
    module("intervals.create_intervals", include_str!("stdlib/intervals/create_intervals.sql"), intervals::sweep::CREATE),
    module("intervals.fill_gaps", include_str!("stdlib/intervals/fill_gaps.sql"), intervals::sweep::FILL_GAPS),
    module("intervals.intersect", include_str!("stdlib/intervals/intersect.sql"), intervals::intersect::ITEMS),
    module("intervals.mipmap", include_str!("stdlib/intervals/mipmap.sql"), &[]),
    module("intervals.overlap", include_str!("stdlib/intervals/overlap.sql"), intervals::sweep::OVERLAP),
    module("linux.perf.samples", include_str!("stdlib/linux/perf/samples.sql"), &[]),
    module("slices.hierarchy", include_str!("stdlib/slices/hierarchy.sql"), slices::HIERARCHY),
    module("slices.self_dur", "", slices::SELF_DUR),
    module("slices.with_context", include_str!("stdlib/slices/with_context.sql"), &[]),
    module("stacks.cpu_profiling", include_str!("stdlib/stacks/cpu_profiling.sql"), &[]),
    module("time.conversion", include_str!("stdlib/time/conversion.sql"), &[]),
];
