//! Merges runs of events into time order.
//!
//! Time is cut into windows of a few thousand events. Other threads put each window in order, within their
//! cache, while the caller's thread imports the one before. A slab of events is freed when the last window
//! that needs it is done, so the tables grow into the memory that the events give up.
//!
//! Events with equal timestamps keep their file order within a stream. Between streams, the one that gave
//! the previous event goes first, and then the lower-numbered. This is the order that Perfetto gives them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use droidperf_table::Timestamp;

use super::event::Event;
use crate::{Progress, parallel};

/// One event in this many is sampled to choose the windows, and this many samples make one.
const SAMPLING: usize = 128;
const SAMPLES_PER_WINDOW: usize = 64;

/// Events of one stream, in time order.
#[derive(Clone)]
pub struct Run {
    pub events: Arc<Vec<Event>>,
    pub range: Range<usize>,
    pub stream: u16,
}

impl Run {
    fn events(&self) -> &[Event] {
        &self.events[self.range.clone()]
    }
}

/// The parts of the runs that fall in a window, which is at most 2³² ns long.
struct Window {
    start: Timestamp,
    parts: Vec<Run>,
}

/// Hands out the windows in order.
struct Windows {
    runs: Vec<Option<Run>>,
    /// The time of each unfinished run's next event.
    heads: BinaryHeap<Reverse<(Timestamp, usize)>>,
    /// The times at which to end windows, latest first.
    cuts: Vec<Timestamp>,
}

impl Windows {
    fn new(mut runs: Vec<Run>) -> Self {
        runs.retain(|run| !run.range.is_empty());
        runs.sort_by_key(|run| run.stream);
        let (mut samples, mut before) = (Vec::new(), 0);
        for events in runs.iter().map(Run::events) {
            let skip = (SAMPLING - before % SAMPLING) % SAMPLING;
            samples.extend(events.iter().skip(skip).step_by(SAMPLING).map(|event| event.ts));
            before += events.len();
        }
        samples.sort_unstable();
        Self {
            heads: runs.iter().enumerate().map(|(index, run)| Reverse((run.events()[0].ts, index))).collect(),
            runs: runs.into_iter().map(Some).collect(),
            cuts: samples
                .into_iter()
                .skip(SAMPLES_PER_WINDOW / 2)
                .step_by(SAMPLES_PER_WINDOW)
                .rev()
                .collect(),
        }
    }

    fn next(&mut self) -> Option<Window> {
        let &Reverse((start, _)) = self.heads.peek()?;
        while self.cuts.pop_if(|cut| *cut < start).is_some() {}
        let longest = Timestamp(start.0.saturating_add(u32::MAX.into()));
        let last = self.cuts.last().map_or(longest, |&cut| cut.min(longest));

        let mut parts = Vec::new();
        while let Some(&Reverse((_, index))) = self.heads.peek().filter(|Reverse((head, _))| *head <= last) {
            self.heads.pop();
            let mut part = self.runs[index].take()?;
            // Reading in order also fetches the events for the work to come, where a search would only miss the cache.
            let end = part.range.start + part.events().iter().take_while(|event| event.ts <= last).count();
            if end < part.range.end {
                self.heads.push(Reverse((part.events[end].ts, index)));
                self.runs[index] = Some(Run { range: end..part.range.end, ..part.clone() });
            }
            part.range.end = end;
            parts.push((index, part));
        }
        parts.sort_unstable_by_key(|&(index, _)| index);
        Some(Window { start, parts: parts.into_iter().map(|(_, part)| part).collect() })
    }
}

/// A window's events in order, with ties in the order of their streams.
struct Batch {
    events: Vec<Event>,
    streams: Vec<u16>,
    ties: Vec<Range<usize>>,
}

impl Batch {
    fn new(window: Window) -> Self {
        let count = window.parts.iter().map(|part| part.range.len()).sum();
        let (mut sources, mut streams) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for part in &window.parts {
            sources.extend(part.events());
            streams.resize(sources.len(), part.stream);
        }
        // The time within the window, then the place in `sources`.
        let key = |(event, at): (&&Event, u64)| ((event.ts - window.start).0 as u64) << 32 | at;
        let mut keys: Vec<u64> = sources.iter().zip(0..).map(key).collect();
        sort_by_high_half(&mut keys);

        let mut ties: Vec<Range<usize>> = Vec::new();
        for (at, _) in keys.windows(2).enumerate().filter(|(_, pair)| pair[0] >> 32 == pair[1] >> 32) {
            match ties.last_mut() {
                Some(tie) if tie.end == at + 1 => tie.end += 1,
                _ => ties.push(at..at + 2),
            }
        }
        let order = || keys.iter().map(|&key| key as u32 as usize);
        Self {
            events: order().map(|at| *sources[at]).collect(),
            streams: order().map(|at| streams[at]).collect(),
            ties,
        }
    }

    /// In each tie, moves to the front the events of the stream that came just before it.
    fn settle_ties(&mut self, before_batch: Option<u16>) {
        for tie in &self.ties {
            let previous = tie.start.checked_sub(1).map(|at| self.streams[at]).or(before_batch);
            let streams = &mut self.streams[tie.clone()];
            let start = streams.partition_point(|&stream| Some(stream) < previous);
            let end = streams.partition_point(|&stream| Some(stream) <= previous);
            streams[..end].rotate_left(start);
            self.events[tie.start..][..end].rotate_left(start);
        }
    }
}

/// A stable radix sort. Merging two dozen interleaved runs by comparisons takes longer.
fn sort_by_high_half(keys: &mut Vec<u64>) {
    const PLACES: usize = 1 << 11;
    if keys.len() < PLACES {
        return keys.sort_unstable();
    }
    // Three digits that are no wider than they must be, so that the top one varies too.
    let bits = (32 - keys.iter().fold(0, |all, key| all | key).leading_zeros().min(32)).div_ceil(3);
    let digit = |key: u64, pass: u32| (key >> (32 + pass * bits)) as usize & ((1 << bits) - 1) & (PLACES - 1);
    let mut places = [[0u32; PLACES]; 3];
    for &key in keys.iter() {
        (0..).zip(&mut places).for_each(|(pass, counts)| counts[digit(key, pass)] += 1);
    }
    let mut sorted = vec![0; keys.len()];
    for (pass, places) in (0..).zip(&mut places) {
        places[..1 << bits].iter_mut().fold(0, |before, place| before + std::mem::replace(place, before));
        for &key in keys.iter() {
            let place = &mut places[digit(key, pass)];
            sorted[*place as usize] = key;
            *place += 1;
        }
        std::mem::swap(keys, &mut sorted);
    }
}

/// Gives `take` every event of `runs`, in order, a batch at a time.
pub fn merge(runs: Vec<Run>, progress: Progress<'_>, mut take: impl FnMut(&[Event])) {
    let total: usize = runs.iter().map(|run| run.range.len()).sum();
    let mut windows = Windows::new(runs);
    let (mut done, mut last_stream) = (0, None);
    // Two threads order events faster than one imports them.
    let workers = &mut [(); 2][..parallel::cores().clamp(2, 3) - 1];
    let Ok(()) = parallel::in_order(
        workers,
        |()| windows.next(),
        |(), window| Batch::new(window),
        |mut batch| {
            batch.settle_ties(last_stream);
            last_stream = batch.streams.last().copied();
            take(&batch.events);
            done += batch.events.len();
            progress(done as f64 / total as f64);
            Ok::<(), Infallible>(())
        },
    );
}
