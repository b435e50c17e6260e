//! The second pass, in order: decoded batches become the profile's samples and stacks.

use std::ops::Range;

use droidperf_unwind::{End, Joiner};
use foldhash::HashMap;

use super::attr::{Attrs, flag};
use super::decode::{Batch, Decoded};
use super::places::{Place, Places};
use super::{DAMAGED_RECORDS, timestamp};
use crate::{Builder, EventId, FrameId, Id, List, Loss, Sample, StackId, Thread, ThreadId, Unwound};

/// A stack that is finished once all the copies of its thread's stack have been joined.
struct Pending {
    samples: Range<usize>,
    /// The frames that the unwound ones call, outermost first.
    inner: Range<usize>,
}

/// Builds stacks from frames that have numbers and no names yet.
pub struct Collector<'a> {
    attrs: &'a Attrs,
    /// The event of each attr, and whether its weight comes from its counter and not from its period.
    events: &'a [(EventId, bool)],
    places: Places<'a>,
    frames: Frames,
    thread: Option<(Thread, ThreadId)>,
    /// The stack of the sample before, at each depth.
    path: Vec<StackId>,
    /// The last value of each counter, by id and thread.
    counters: HashMap<(u64, u32), u64>,
    joiner: Joiner<Option<FrameId>>,
    pending: Vec<Pending>,
    inner: Vec<FrameId>,
}

#[derive(Default)]
struct Frames {
    places: List<FrameId, Place>,
    ids: HashMap<Place, FrameId>,
}

impl Frames {
    #[inline]
    fn id(&mut self, place: Place) -> FrameId {
        *self.ids.entry(place).or_insert_with(|| self.places.push(place))
    }
}

impl<'a> Collector<'a> {
    pub fn new(attrs: &'a Attrs, events: &'a [(EventId, bool)], places: Places<'a>) -> Self {
        let (frames, path, counters, joiner, pending, inner) = Default::default();
        Self { attrs, events, places, frames, thread: None, path, counters, joiner, pending, inner }
    }

    pub fn add(&mut self, batch: &Batch, out: &mut Builder) {
        out.lose(DAMAGED_RECORDS, batch.damaged);
        for sample in &batch.samples {
            let places = &batch.places[sample.places.clone()];
            let Some((frames, end)) = &sample.unwound else {
                self.path.truncate(sample.shared);
                for &place in places {
                    self.path.push(out.stack(self.path.last().copied(), self.frames.id(place)));
                }
                self.push(sample, self.path[self.path.len() - 1], batch, out);
                continue;
            };
            let frames = &batch.frames[frames.clone()];
            self.joiner.add(sample.thread.tid, frames, *end, |frame| {
                let place = self.places.of(sample.space, frame.address, sample.time.unwrap_or(u64::MAX - 1));
                (place.region.is_some() || frame == &frames[0]).then(|| self.frames.id(place))
            });
            let (first_sample, first_inner) = (out.samples.len(), self.inner.len());
            self.inner.extend(places.iter().map(|&place| self.frames.id(place)));
            self.push(sample, StackId::new(0), batch, out);
            self.pending.push(Pending {
                samples: first_sample..out.samples.len(),
                inner: first_inner..self.inner.len(),
            });
        }
    }

    /// Adds a sample for the event that was sampled, and one for each counter that was read with it.
    #[inline]
    fn push(&mut self, decoded: &Decoded, stack: StackId, batch: &Batch, out: &mut Builder) {
        let thread = match self.thread {
            Some((known, id)) if known == decoded.thread => id,
            _ => self.thread.insert((decoded.thread, out.thread(decoded.thread))).1,
        };
        let weight = |count: u64| count.try_into().unwrap_or(i64::MAX);
        let (event, by_counter) = self.events[decoded.attr];
        let sample = Sample {
            time: decoded.time.map_or(Sample::NO_TIME, timestamp),
            cpu: decoded.cpu,
            mode: decoded.mode,
            // A chain counts as cut until one of its frames proves to be the start of a thread.
            unwound: if decoded.has_chain { Unwound::Cut } else { Unwound::Unknown },
            ..Sample::new(event, thread, stack, weight(decoded.period))
        };
        let counters = &batch.counters[decoded.counters.clone()];
        if !by_counter || counters.is_empty() {
            out.samples.push(sample);
        }
        for &(id, total) in counters {
            let Some(&index) = self.attrs.ids.get(&id).filter(|&&index| self.events[index].1) else {
                continue;
            };
            // A counter that child threads inherit is read for each thread apart.
            let tid = if self.attrs.list[index].is(flag::INHERIT) { decoded.thread.tid } else { 0 };
            let before = self.counters.insert((id, tid), total).unwrap_or(0);
            if total > before {
                out.samples.push(Sample {
                    event: self.events[index].0,
                    weight: weight(total - before),
                    ..sample
                });
            }
        }
    }

    /// Gives the place of each frame, and which samples' stacks were unwound here.
    pub fn finish(mut self, out: &mut Builder) -> (List<FrameId, Place>, Vec<bool>) {
        let joined = self.joiner.finish(|caller: Option<Option<StackId>>, frame| {
            frame.map(|frame| out.stack(caller.flatten(), frame)).or(caller.flatten())
        });
        let mut unwound_here = vec![false; out.samples.len()];
        for (Pending { samples, inner }, (outer, end)) in self.pending.into_iter().zip(joined) {
            let stack = self.inner[inner]
                .iter()
                .fold(outer.flatten(), |caller, &frame| Some(out.stack(caller, frame)));
            let stack =
                stack.unwrap_or_else(|| out.stack(None, self.frames.id(Place { region: None, ip: 0 })));
            let loss = cut_short(end);
            loss.inspect(|&loss| out.lose(loss, 1));
            for index in samples {
                let sample = &mut out.samples[..][index];
                (sample.stack, sample.unwound) =
                    (stack, if loss.is_none() { Unwound::Whole } else { Unwound::Cut });
                unwound_here[index] = true;
            }
        }
        (self.frames.places, unwound_here)
    }
}

/// How a stack that ended in this way is counted; nothing if it is whole.
fn cut_short(end: End) -> Option<Loss> {
    let (name, what) = match end {
        End::Whole => return None,
        End::NoStack => ("unwind_no_stack", "stacks are cut short because the kernel copied none of them"),
        End::StackCopyEnded => (
            "unwind_copy_ended",
            "stacks are deeper than their copy (record with a larger size in --call-graph dwarf,SIZE)",
        ),
        End::NoBinary => ("unwind_no_binary", "stacks end in a binary that was not found"),
        End::NoTable => ("unwind_no_table", "stacks end in code that has no unwind tables"),
        End::Unmapped => ("unwind_unmapped", "stacks end at an address outside all known code"),
        End::NoRegister | End::BadRule | End::TooDeep => {
            ("unwind_failed", "stacks could not be unwound to their end")
        }
    };
    Some(Loss { name, what })
}
