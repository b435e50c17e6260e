//! Time to initial and to full display.

use std::cell::LazyCell;

use droidperf_table::{Duration, Timestamp};
use droidperf_trace::{Upid, Utid};
use foldhash::{HashMap, HashMapExt};

use super::processes::ByName;
use super::{Launch, Rules, Startups, within};
use crate::frames::{Frame, FrameSlices};
use crate::slices;

/// The frame that showed something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shown {
    /// The time from the start of the launch until the render thread had drawn the frame.
    pub after: Duration,
    /// The frame.
    pub frame: Frame,
}

/// When a launch showed the app.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Display {
    /// The first frame.
    pub initial: Option<Shown>,
    /// The frame in which the app, by calling `reportFullyDrawn`, said that it was ready.
    pub full: Option<Shown>,
}

/// Finds the first item of a list whose time reaches a mark, even if the times are not in order.
struct Search<T>(Vec<(Timestamp, T)>);

impl<T> Default for Search<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> Search<T> {
    fn push(&mut self, time: Timestamp, item: T) {
        if self.0.last().is_none_or(|&(latest, _)| time > latest) {
            self.0.push((time, item));
        }
    }

    fn append(&mut self, other: &Self) {
        other.0.iter().for_each(|&(time, item)| self.push(time, item));
    }

    fn first_from(&self, mark: Timestamp) -> Option<T> {
        within(&self.0, mark.., |&(time, _)| time).first().map(|&(_, item)| item)
    }
}

/// What one process drew, or several in turn.
#[derive(Default)]
struct Drawn {
    /// Its frames, by their start.
    initial: Search<Frame>,
    /// For each call of `reportFullyDrawn`, the frame that it counts for.
    full: Search<Option<Frame>>,
}

impl<'t> Startups<'t> {
    /// When each of [`launches`](Self::launches) showed the app.
    pub fn displays(&self) -> Vec<Display> {
        let by_name = LazyCell::new(|| ByName::new(self.trace));
        let by_process = LazyCell::new(|| self.drawn());
        let together = |upids: &[Upid]| {
            let mut all = Drawn::default();
            for drawn in upids.iter().filter_map(|upid| by_process.get(upid)) {
                all.initial.append(&drawn.initial);
                all.full.append(&drawn.full);
            }
            all
        };
        let mut by_package = HashMap::new();
        let display = |launch: &Launch<'t>| match self.processes_of(launch) {
            [] => {
                let drawn =
                    by_package.entry(launch.package).or_insert_with(|| together(by_name.get(launch.package)));
                self.display(launch, [&*drawn].into_iter())
            }
            processes => {
                self.display(launch, processes.iter().filter_map(|process| by_process.get(&process.upid)))
            }
        };
        self.launches.iter().map(display).collect()
    }

    fn display<'d>(
        &self,
        launch: &Launch<'_>,
        mut drawn: impl Iterator<Item = &'d Drawn> + Clone,
    ) -> Display {
        let shown = |frame: Frame| {
            let draw = slices::span(&self.trace.slice, frame.draw_frame);
            let finished = self.rules == Rules::Perfetto || draw.dur != Duration::UNFINISHED;
            finished.then(|| Shown { after: draw.end() - launch.span.ts, frame })
        };
        Display {
            initial: drawn.clone().find_map(|drawn| drawn.initial.first_from(launch.span.ts)).and_then(shown),
            full: drawn.find_map(|drawn| drawn.full.first_from(launch.span.ts)).flatten().and_then(shown),
        }
    }

    fn drawn(&self) -> HashMap<Upid, Drawn> {
        let (trace, perfetto) = (self.trace, self.rules == Rules::Perfetto);
        let found = FrameSlices::new(trace);
        let mut drawn: HashMap<Upid, Drawn> = HashMap::new();
        let mut by_deadline: HashMap<Utid, Search<Frame>> = HashMap::new();
        for frame in if perfetto { found.perfetto_frames() } else { found.frames() } {
            // Perfetto learns a frame's process from the expected timeline.
            if !perfetto || !found.has_timeline() || frame.expected.is_some() {
                drawn.entry(frame.upid).or_default().initial.push(frame.span.ts, frame);
            }
            // Once `doFrame` has returned, what the frame shows is fixed. Macrobenchmark gives a later
            // report to the next frame; Perfetto gives it to this one for as long as it is being drawn.
            let open = if perfetto { frame.span } else { slices::span(&trace.slice, frame.do_frame) };
            by_deadline.entry(frame.ui_thread).or_default().push(open.end() - Duration(1), frame);
        }
        for report in &self.markers.fully_drawn {
            if let Some(upid) = report.upid {
                let frame =
                    by_deadline.get(&report.utid).and_then(|frames| frames.first_from(report.span.ts));
                drawn.entry(upid).or_default().full.push(report.span.ts, frame);
            }
        }
        drawn
    }
}
