//! Gives each moment of a launch one reason, from what the main thread was doing.

use droidperf_table::Timestamp;
use droidperf_trace::{SliceId, ThreadStateId, Trace, Utid};

use super::reasons::{IO, IRQ, LAUNCH_DELAY, SLICE_REASONS, UNKNOWN};
use super::{Rules, Startups};
use crate::intervals::{Child, JoinKind, Span, flatten, intersect, span_join};
use crate::slices::{self, NameClasses};

/// A stretch of a launch that has one reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece<'t> {
    /// The launch's [`Launch::id`](super::Launch::id).
    pub launch_id: i64,
    /// The time.
    pub span: Span,
    /// The innermost open slice that is a reason.
    pub slice: Option<SliceId>,
    /// The main thread's state.
    pub state: Option<ThreadStateId>,
    /// The reason: see [`meaning`](super::meaning).
    pub reason: &'t str,
}

/// A launch, as seen on one main thread.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    pub launch_id: i64,
    pub span: Span,
    pub utid: Utid,
}

/// Rows of one table and their times, in order of time.
#[derive(Clone, Default)]
struct Rows<Id> {
    ids: Vec<Id>,
    spans: Vec<Span>,
}

impl<Id> Rows<Id> {
    fn push(&mut self, id: Id, span: Span) {
        if span.has_length() {
            self.ids.push(id);
            self.spans.push(span);
        }
    }
}

/// What a thread did, in all of the trace or in one window.
#[derive(Clone, Default)]
struct Activity {
    slices: Rows<SliceId>,
    states: Rows<ThreadStateId>,
}

impl<'t> Startups<'t> {
    /// The pieces of every launch, in order of launch and time, followed by each launch's delay. A launch
    /// that begins during another on the same thread has none.
    pub fn breakdown(&self) -> Vec<Piece<'t>> {
        let mut windows = Vec::new();
        for launch in self.launches.iter().filter(|launch| launch.span.has_length()) {
            let on = |utid| Window { launch_id: launch.id, span: launch.span, utid };
            windows.extend(self.processes_of(launch).iter().map(|process| on(process.main_thread)));
        }
        let mut shared_start = vec![false; windows.len()];
        for (positions, spans) in by_thread(&windows) {
            intersect(&spans, &spans, |a, b, shared| {
                shared_start[positions[a]] |= a != b && shared.ts == spans[a].ts
            });
        }
        let mut shared_start = shared_start.into_iter();
        windows.retain(|_| shared_start.next() == Some(false));

        let mut pieces = divide(self.trace, &windows, self.rules).concat();
        pieces.sort_by_key(|piece| piece.state.is_none());
        pieces
    }
}

/// For each thread, the positions and times of its windows, in order of time.
fn by_thread(windows: &[Window]) -> Vec<(Vec<usize>, Vec<Span>)> {
    let mut order: Vec<_> = (0..windows.len()).collect();
    order.sort_by_key(|&at| (windows[at].utid, windows[at].span.ts));
    let threads = order.chunk_by(|&a, &b| windows[a].utid == windows[b].utid);
    threads
        .map(|positions| (positions.to_vec(), positions.iter().map(|&at| windows[at].span).collect()))
        .collect()
}

/// The pieces of each window, in order of time.
pub(super) fn divide<'t>(trace: &'t Trace, windows: &[Window], rules: Rules) -> Vec<Vec<Piece<'t>>> {
    let Some(end) = windows.iter().map(|window| window.span.end()).max() else { return Vec::new() };
    let classes = NameClasses::new(&trace.strings, SLICE_REASONS.map(|(pattern, _)| pattern));
    let mut divider = Divider { trace, rules, classes, end };
    let threads = by_thread(windows);
    let activities = divider.activities(threads.iter().map(|(positions, _)| windows[positions[0]].utid));

    let mut parts = vec![Activity::default(); windows.len()];
    for ((positions, spans), Activity { slices, states }) in threads.iter().zip(activities) {
        intersect(spans, &slices.spans, |at, row, span| {
            parts[positions[at]].slices.push(slices.ids[row], span)
        });
        intersect(spans, &states.spans, |at, row, span| {
            parts[positions[at]].states.push(states.ids[row], span)
        });
    }
    windows.iter().zip(parts).map(|(window, part)| divider.pieces(window, &part)).collect()
}

struct Divider<'t> {
    trace: &'t Trace,
    rules: Rules,
    classes: NameClasses<'t>,
    /// The end of the last window.
    end: Timestamp,
}

impl<'t> Divider<'t> {
    /// Perfetto leaves out whatever is unfinished. A report takes it to last through the launch.
    fn clip(&self, span: Span) -> Span {
        if self.rules == Rules::Report { span.finished_by(self.end) } else { span }
    }

    fn reason_of(&mut self, slice: SliceId) -> Option<&'static str> {
        let class = self.classes.get(self.trace.slice.name[slice])?;
        self.clip(slices::span(&self.trace.slice, slice)).has_length().then_some(SLICE_REASONS[class].1)
    }

    /// What each of these threads did. A state or slice can begin any time before the window that it
    /// reaches into, so one pass over a column beats a search back from each window.
    fn activities(&mut self, threads: impl Iterator<Item = Utid>) -> Vec<Activity> {
        let Trace { slice, thread_state, track, thread, .. } = self.trace;
        let mut activities = Vec::new();
        let mut of_thread = vec![None; thread.len()];
        for utid in threads {
            of_thread[utid.0 as usize] = Some(activities.len() as u32);
            activities.push(Activity::default());
        }
        let of_track: Vec<_> = track.utid.iter().map(|(_, utid)| of_thread[utid.get()?.0 as usize]).collect();
        let end = self.end;
        let before_end = |times: &[Timestamp]| times.partition_point(|&ts| ts < end);

        for (id, track) in slice.track_id.iter().take(before_end(slice.ts.as_slice())) {
            if let Some(at) = of_track[track.0 as usize]
                && self.reason_of(id).is_some()
            {
                activities[at as usize].slices.push(id, self.clip(slices::span(slice, id)));
            }
        }
        for (id, utid) in thread_state.utid.iter().take(before_end(thread_state.ts.as_slice())) {
            if let Some(at) = of_thread[utid.0 as usize] {
                let span = Span { ts: thread_state.ts[id], dur: thread_state.dur[id] };
                activities[at as usize].states.push(id, self.clip(span));
            }
        }
        activities
    }

    fn pieces(&mut self, window: &Window, Activity { slices, states }: &Activity) -> Vec<Piece<'t>> {
        let trace = self.trace;
        let children = slices.ids.iter().zip(&slices.spans).map(|(&id, &span)| {
            let parent = slices::kept_parent(&trace.slice, id, |id| self.reason_of(id).is_some());
            Child { span, label: Some(id), parent: parent.filter(|&id| self.reason_of(id).is_some()) }
        });
        let mut children: Vec<_> = children.collect();
        if self.rules == Rules::Report {
            // Of slices that begin together the innermost wins, and of those that end together the outermost.
            let innermost = |a: &Child<_>, b: &Child<_>| a.span.ts == b.span.ts;
            for together in children.chunk_by_mut(innermost) {
                together[0].label = together[together.len() - 1].label;
            }
        }
        let (spans, innermost): (Vec<_>, Vec<_>) =
            flatten(window.span, None, &children).into_iter().filter(|(_, slice)| slice.is_some()).unzip();

        let first_seen = match self.rules {
            Rules::Perfetto => states.spans.first(),
            Rules::Report => states.spans.first().into_iter().chain(spans.first()).min(),
        };
        let delay = Span::between(window.span.ts, first_seen.map_or(window.span.ts, |span| span.ts));
        let piece =
            |span, slice, state, reason| Piece { launch_id: window.launch_id, span, slice, state, reason };
        let mut pieces = Vec::with_capacity(states.ids.len() + 2 * spans.len() + 1);
        pieces.extend(delay.has_length().then(|| piece(delay, None, None, LAUNCH_DELAY)));

        // A report also covers the time for which the scheduler's data is missing.
        let mut timeline = (Vec::new(), Vec::new());
        let kind = if self.rules == Rules::Report { JoinKind::Outer } else { JoinKind::Left };
        span_join(kind, &states.spans, &[Span::between(delay.end(), window.span.end())], |joined| {
            timeline.extend([(joined.span, joined.left.map(|row| states.ids[row]))]);
        });
        span_join(JoinKind::Left, &timeline.0, &spans, |joined| {
            let state = joined.left.and_then(|row| timeline.1[row]);
            let slice = joined.right.and_then(|row| innermost[row]);
            pieces.push(piece(joined.span, slice, state, self.reason(slice, state)));
        });
        pieces
    }

    /// I/O comes first, then the slice, then the state of the thread.
    fn reason(&mut self, slice: Option<SliceId>, state: Option<ThreadStateId>) -> &'t str {
        let states = &self.trace.thread_state;
        match (state, slice.and_then(|slice| self.reason_of(slice))) {
            (Some(state), _) if states.io_wait[state] == true.into() => IO,
            (_, Some(reason)) => reason,
            (Some(state), None) if states.irq_context[state] == true.into() => IRQ,
            (Some(state), None) => &self.trace.strings[states.state[state]],
            (None, None) => UNKNOWN,
        }
    }
}
