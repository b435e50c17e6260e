//! Everything that a report says about a trace's launches.

use std::cell::LazyCell;
use std::cmp::Reverse;

use droidperf_table::{Duration, Timestamp};
use droidperf_trace::{Trace, Upid, Utid};
use foldhash::{HashMap, HashMapExt};

use super::breakdown::{Window, divide};
use super::processes::ByName;
use super::{Launch, Missing, Piece, Rules, Startups, missing, within};

/// A trace's launches, and what kept the analysis from saying more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation<'t> {
    /// The launches, in order of time.
    pub launches: Vec<LaunchReport<'t>>,
    /// What the trace lacks. If there is no launch, this says why.
    pub missing: Vec<Missing<'t>>,
}

/// One launch, explained.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchReport<'t> {
    /// The launch.
    pub launch: Launch<'t>,
    /// The thread that `reasons` is about.
    pub main_thread: Option<Utid>,
    /// The time to initial display.
    pub ttid: Option<Duration>,
    /// The time to full display, as Macrobenchmark defines it.
    pub ttfd: Option<Duration>,
    /// Whether the app called `reportFullyDrawn`. That gives a `ttfd` only if a frame follows.
    pub reported_fully_drawn: bool,
    /// Where the time went, largest first. If the main thread is known, they add up to the launch.
    pub reasons: Vec<ReasonTime<'t>>,
}

/// The time that one reason took. What its three parts leave over has no scheduler data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReasonTime<'t> {
    /// The reason: see [`meaning`](super::meaning).
    pub reason: &'t str,
    /// All of its time.
    pub dur: Duration,
    /// The part in which the main thread was on a CPU.
    pub running: Duration,
    /// The part in which it waited for a CPU.
    pub runnable: Duration,
    /// The part in which it was asleep or blocked.
    pub blocked: Duration,
}

/// Finds and explains the launches in a trace.
pub fn explain(trace: &Trace) -> Explanation<'_> {
    let startups = Startups::with_rules(trace, Rules::Report);
    let named = LazyCell::new(|| NamedThreads::new(trace));
    let report = |(&launch, display): (_, super::Display)| {
        let resumed = startups.processes_of(&launch).last().map(|process| process.main_thread);
        (
            LaunchReport {
                launch,
                main_thread: resumed.or_else(|| named.get(&launch)),
                ttid: None,
                ttfd: None,
                reported_fully_drawn: false,
                reasons: Vec::new(),
            },
            display,
        )
    };
    let mut launches: Vec<_> = startups.launches.iter().zip(startups.displays()).map(report).collect();
    launches.sort_by_key(|(report, _)| report.launch.span.ts);

    // A frame that is drawn after the app's next launch has begun belongs to that launch.
    let mut next_launch = HashMap::new();
    let mut missing = missing::from_trace(&startups);
    for (report, display) in launches.iter_mut().rev() {
        let limit =
            next_launch.insert(report.launch.package, report.launch.span.ts).unwrap_or(Timestamp(i64::MAX));
        let limit = limit.max(report.launch.span.end());
        let [initial, full] =
            [display.initial, display.full].map(|shown| shown.filter(|shown| shown.frame.span.ts < limit));
        [report.ttid, report.ttfd] = [initial, full].map(|shown| Some(shown?.after));
        let calls = within(&startups.markers.fully_drawn, report.launch.span.ts..limit, |call| call.span.ts);
        report.reported_fully_drawn = calls.iter().any(|call| Some(call.utid) == report.main_thread);
        if initial.is_some_and(|shown| shown.frame.span.ts > report.launch.span.end()) {
            missing.push(Missing::FirstFrame(report.launch.package));
        }
    }
    let mut launches: Vec<_> = launches.into_iter().map(|(report, _)| report).collect();

    let window = |report: &LaunchReport<'_>| {
        Some(Window { launch_id: report.launch.id, span: report.launch.span, utid: report.main_thread? })
    };
    let windows: Vec<_> = launches.iter().filter_map(window).collect();
    let divided = divide(trace, &windows, Rules::Report);
    for (report, pieces) in launches.iter_mut().filter(|report| report.main_thread.is_some()).zip(divided) {
        report.reasons = totals(trace, &pieces);
        missing.extend(missing::unfinished_slice(trace, &pieces));
    }
    missing.extend(launches.iter().filter_map(missing::from_launch));
    let mut seen = foldhash::HashSet::default();
    missing.retain(|missing| seen.insert(missing.clone()));
    Explanation { launches, missing }
}

fn totals<'t>(trace: &Trace, pieces: &[Piece<'t>]) -> Vec<ReasonTime<'t>> {
    let [running, runnable, preempted] = ["Running", "R", "R+"].map(|state| trace.strings.find(state));
    let mut totals = HashMap::new();
    for &Piece { reason, span, state, .. } in pieces {
        let total = totals.entry(reason).or_insert(ReasonTime { reason, ..ReasonTime::default() });
        total.dur += span.dur;
        match state.map(|id| trace.thread_state.state[id]) {
            None => {}
            state if state == running => total.running += span.dur,
            state if state == runnable || state == preempted => total.runnable += span.dur,
            Some(_) => total.blocked += span.dur,
        }
    }
    let mut totals: Vec<_> = totals.into_values().collect();
    totals.sort_unstable_by_key(|total| (Reverse(total.dur), total.reason));
    totals
}

/// Finds an app's main thread by its process's name.
struct NamedThreads<'t> {
    trace: &'t Trace,
    processes: ByName<'t>,
    main_threads: HashMap<Upid, Utid>,
}

impl<'t> NamedThreads<'t> {
    fn new(trace: &'t Trace) -> Self {
        let main = trace.thread.is_main_thread.iter().filter(|&(_, is_main)| is_main == true.into());
        let main_threads =
            main.filter_map(|(utid, _)| Some((trace.thread.upid[utid].get()?, utid))).collect();
        Self { trace, processes: ByName::new(trace), main_threads }
    }

    /// The main thread of the package's newest process, if that was alive during the launch.
    fn get(&self, launch: &Launch<'_>) -> Option<Utid> {
        let table = &self.trace.process;
        let processes = self.processes.get(launch.package);
        let born = processes.partition_point(|&upid| table.start_ts[upid].get() < Some(launch.span.end()));
        let upid = processes[..born]
            .last()
            .filter(|&&upid| table.end_ts[upid].get().is_none_or(|ts| ts > launch.span.ts))?;
        self.main_threads.get(upid).copied()
    }
}
