//! The slices that Android writes during a launch.

use droidperf_table::Timestamp;
use droidperf_trace::{SliceId, Trace};

use crate::intervals::Span;
use crate::slices::{self, ThreadSlice};

/// A slice, and the part of its name that follows the fixed prefix.
#[derive(Clone, Copy, Debug)]
pub(super) struct Labelled<'t> {
    pub span: Span,
    pub label: &'t str,
}

/// Each list is in order of time.
#[derive(Debug)]
pub(super) struct Markers<'t> {
    /// `launching: PACKAGE`, from the system server.
    pub launching: Vec<Labelled<'t>>,
    /// `launchingActivity#ID`, and the instant `launchingActivity#ID:OUTCOME:PACKAGE`. From Android 13.
    pub activities: Vec<Labelled<'t>>,
    /// When the system was asked to start an activity. From Android 10.
    pub intents: Vec<Timestamp>,
    /// When a launch succeeded. From Android 10.
    pub successes: Vec<Timestamp>,
    /// Whether there is any slice of the logger that writes `intents` and `successes`.
    pub has_metrics_logger: bool,
    // The rest are on apps' main threads.
    pub binds: Vec<ThreadSlice>,
    pub starts: Vec<ThreadSlice>,
    pub resumes: Vec<ThreadSlice>,
    pub fully_drawn: Vec<ThreadSlice>,
}

impl<'t> Markers<'t> {
    pub fn new(trace: &'t Trace) -> Self {
        let [mut launching, activities, intents, successes, logger, binds, starts, resumes, fully_drawn] =
            slices::named(
                trace,
                [
                    "launching: *",
                    "launchingActivity#*",
                    "MetricsLogger:launchObserverNotifyIntentStarted",
                    "MetricsLogger:launchObserverNotifyActivityLaunchFinished",
                    "MetricsLogger:*",
                    "bindApplication",
                    "activityStart",
                    "activityResume",
                    "reportFullyDrawn*",
                ],
            );
        launching.retain(|&id| {
            let process = trace.track.upid[trace.slice.track_id[id]].get();
            process.is_some_and(|upid| {
                trace.strings.get(trace.process.name[upid]).is_none_or(|n| n == "system_server")
            })
        });

        let labelled = |ids: Vec<SliceId>, label: fn(&str) -> Option<&str>| {
            let read = |id| {
                let label = label(&trace.strings[trace.slice.name[id]])?;
                Some(Labelled { span: slices::span(&trace.slice, id), label })
            };
            ids.into_iter().filter_map(read).collect()
        };
        let times = |ids: Vec<SliceId>| ids.into_iter().map(|id| trace.slice.ts[id]).collect();
        let on_main_threads = |ids: Vec<SliceId>| {
            ids.into_iter()
                .filter_map(|id| ThreadSlice::new(trace, id))
                .filter(|s| s.on_main_thread)
                .collect()
        };
        Self {
            has_metrics_logger: [&intents, &successes, &logger].iter().any(|ids| !ids.is_empty()),
            launching: labelled(launching, |name| name.split(": ").nth(1)),
            activities: labelled(activities, |name| Some(name.split_once('#')?.1)),
            intents: times(intents),
            successes: times(successes),
            binds: on_main_threads(binds),
            starts: on_main_threads(starts),
            resumes: on_main_threads(resumes),
            fully_drawn: on_main_threads(fully_drawn),
        }
    }
}
