//! App launches: when they happened, when they first drew, and where their time went.
//!
//! [`explain`] gives everything that a report needs. [`Startups`] gives the same analysis step by step,
//! as the rows of Perfetto's `android.startup` tables.

mod breakdown;
mod detect;
mod display;
mod explain;
mod markers;
mod missing;
mod processes;
mod reasons;

use droidperf_table::Duration;
use droidperf_trace::{Trace, Upid, Utid};

pub use breakdown::Piece;
pub use display::{Display, Shown};
pub use explain::{Explanation, LaunchReport, ReasonTime, explain};
pub use missing::Missing;
pub use reasons::meaning;

use crate::intervals::Span;
use markers::Markers;

/// How much of the app had to be made for a launch. The order is that of the names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LaunchType {
    /// The process had to be started.
    Cold,
    /// The activity only had to be brought back.
    Hot,
    /// The process was there, but the activity had to be created.
    Warm,
}

impl LaunchType {
    /// `cold`, `hot` or `warm`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cold => "cold",
            Self::Hot => "hot",
            Self::Warm => "warm",
        }
    }
}

/// One launch of an activity, from the request until the system saw its window drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch<'t> {
    /// The system's number for it from Android 13. Before that, or if numbers repeat, its position in the trace.
    pub id: i64,
    /// Its time.
    pub span: Span,
    /// The time of the last activity alone, if an earlier one only passed the launch on; else all of it.
    pub dur_without_trampoline: Duration,
    /// The package that was launched.
    pub package: &'t str,
    /// Its type, if the trace shows it.
    pub launch_type: Option<LaunchType>,
}

/// A process that resumed an activity for a launch. There are several if the first one died.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchProcess {
    /// The launch's [`Launch::id`].
    pub launch_id: i64,
    /// The process.
    pub upid: Upid,
    /// Its main thread.
    pub main_thread: Utid,
    /// The launch's type, as this process saw it.
    pub launch_type: LaunchType,
}

/// What to do where Perfetto's tables give nothing, or a time that cannot be right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rules {
    /// Give Perfetto's rows.
    Perfetto,
    /// Give the best answer that the trace holds. `docs/startup.md` lists the differences.
    Report,
}

/// The launches in a trace.
#[derive(Debug)]
pub struct Startups<'t> {
    trace: &'t Trace,
    rules: Rules,
    markers: Markers<'t>,
    launches: Vec<Launch<'t>>,
    processes: Vec<LaunchProcess>,
}

impl<'t> Startups<'t> {
    /// Finds the launches that Perfetto finds.
    pub fn new(trace: &'t Trace) -> Self {
        Self::with_rules(trace, Rules::Perfetto)
    }

    fn with_rules(trace: &'t Trace, rules: Rules) -> Self {
        let markers = Markers::new(trace);
        let mut launches = detect::launches(trace, &markers, rules);
        launches.sort_by_key(|launch| launch.id);
        let processes =
            launches.iter().flat_map(|launch| processes::resumed(trace, &markers, launch, rules)).collect();
        let mut startups = Self { trace, rules, markers, launches: Vec::new(), processes };
        launches.dedup_by_key(|launch| launch.id);
        for launch in &mut launches {
            let seen = startups.processes_of(launch).iter().map(|process| process.launch_type).max();
            launch.launch_type = launch.launch_type.or(seen);
        }
        startups.launches = launches;
        startups
    }

    /// The launches, in order of id.
    pub fn launches(&self) -> &[Launch<'t>] {
        &self.launches
    }

    /// The processes of all launches, in order of launch id.
    pub fn processes(&self) -> &[LaunchProcess] {
        &self.processes
    }

    fn processes_of(&self, launch: &Launch<'_>) -> &[LaunchProcess] {
        within(&self.processes, launch.id..=launch.id, |process| process.launch_id)
    }
}

/// The items whose key lies in `range`. They must be in order of that key.
fn within<T, K: Ord>(items: &[T], range: impl std::ops::RangeBounds<K>, key: impl Fn(&T) -> K) -> &[T] {
    use std::ops::Bound::Unbounded;
    use std::ops::RangeBounds;
    let rest = &items[items.partition_point(|item| !(range.start_bound(), Unbounded).contains(&key(item)))..];
    &rest[..rest.partition_point(|item| range.contains(&key(item)))]
}
