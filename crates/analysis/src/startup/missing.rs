//! What a trace lacks for explaining launches.

use droidperf_table::{Duration, Timestamp};
use droidperf_trace::Trace;

use super::{LaunchReport, Piece, Startups, within};

/// Something that a trace lacks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Missing<'t> {
    /// The trace has no slices at all, and no config that tells why.
    Slices,
    /// The config left out the `am` atrace category, which marks launches.
    LaunchCategory,
    /// Nothing marks a launch.
    Launch {
        /// Whether the config shows that a launch would have been marked.
        recorded: bool,
    },
    /// Nothing marks a launch, but part of the recording is lost.
    Data,
    /// A launch had not finished when the trace ended.
    LaunchEnd {
        /// When it began.
        ts: Timestamp,
        /// Its package, if the trace got as far as naming it.
        package: Option<&'t str>,
    },
    /// A launch had begun before the trace did.
    LaunchStart,
    /// An activity was started, but within a running app, or it was cancelled before it drew.
    Completion,
    /// There is no scheduler data.
    Sched,
    /// The process of this package was not found.
    Process(&'t str),
    /// This package drew no frame that the trace shows.
    Frames(&'t str),
    /// This package's first frame in the trace began only after its launch had ended.
    FirstFrame(&'t str),
    /// A slice of this name never ended, and was counted up to the end of its launch.
    SliceEnd(&'t str),
    /// The config left out these atrace categories, so their reasons are counted under others.
    Categories(Vec<&'static str>),
}

/// Whether the recording's config mentions `value`; `None` if the trace has no config.
fn configured(trace: &Trace, value: &str) -> Option<bool> {
    let config = trace.strings.get(trace.metadata("trace_config_pbtxt")?.str_value)?;
    Some(config.contains(&format!("{value}\"")))
}

fn has_category(trace: &Trace, category: &str) -> Option<bool> {
    configured(trace, &format!("atrace_categories: \"{category}"))
}

/// Whether the start or the end of the recording is not in the file.
fn lost_a_stretch(trace: &Trace) -> bool {
    let losses = ["trace_cut_off", "traced_buf_chunks_overwritten", "traced_buf_chunks_discarded"];
    trace.stats.rows().any(|stat| stat.value > 0 && losses.contains(&&trace.strings[stat.name]))
}

pub(super) fn from_trace<'t>(startups: &Startups<'t>) -> Vec<Missing<'t>> {
    let Startups { trace, markers, launches, .. } = startups;
    let mut missing = Vec::new();

    // A launch that is cut off leaves its `launching` slice open too, unless the cut came before that began.
    let mut open =
        markers.activities.iter().chain(&markers.launching).filter(|s| s.span.dur == Duration::UNFINISHED);
    let last_end = launches.iter().map(|launch| launch.span.end()).max();
    if let Some(open) = open.find(|slice| Some(slice.span.ts) >= last_end) {
        let package =
            within(&markers.launching, open.span.ts.., |slice| slice.span.ts).last().map(|s| s.label);
        missing.push(Missing::LaunchEnd { ts: open.span.ts, package });
    } else if launches.is_empty() {
        let began =
            !markers.launching.is_empty() || markers.activities.iter().any(|slice| slice.span.has_length());
        let ended = !markers.activities.is_empty() || !markers.successes.is_empty();
        missing.push(match has_category(trace, "am") {
            _ if !markers.intents.is_empty() || (began && markers.successes.is_empty()) => {
                Missing::Completion
            }
            _ if ended => Missing::LaunchStart,
            Some(false) => Missing::LaunchCategory,
            _ if lost_a_stretch(trace) => Missing::Data,
            None if trace.slice.is_empty() => Missing::Slices,
            recorded => Missing::Launch { recorded: recorded.is_some() },
        });
    }

    if trace.thread_state.is_empty() {
        missing.push(Missing::Sched);
    }
    let left_out = |&category: &&str| {
        let as_events = category == "binder_driver"
            && ["binder_transaction", "binder/*"].iter().any(|event| configured(trace, event) == Some(true));
        has_category(trace, category) == Some(false) && !as_events
    };
    let categories: Vec<_> = ["view", "dalvik", "binder_driver"].into_iter().filter(left_out).collect();
    if !launches.is_empty() && !categories.is_empty() {
        missing.push(Missing::Categories(categories));
    }
    missing
}

pub(super) fn from_launch<'t>(report: &LaunchReport<'t>) -> Option<Missing<'t>> {
    match (report.main_thread, report.ttid) {
        (None, _) => Some(Missing::Process(report.launch.package)),
        (_, None) => Some(Missing::Frames(report.launch.package)),
        _ => None,
    }
}

pub(super) fn unfinished_slice<'t>(trace: &'t Trace, pieces: &[Piece<'_>]) -> Option<Missing<'t>> {
    let open = pieces
        .iter()
        .filter_map(|piece| piece.slice)
        .find(|&id| trace.slice.dur[id] == Duration::UNFINISHED)?;
    Some(Missing::SliceEnd(&trace.strings[trace.slice.name[open]]))
}
