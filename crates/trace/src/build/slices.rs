//! Nests the slices of each track.

use droidperf_table::{Duration, Opt, RowId, Str, Timestamp, slot};

use super::{Builder, NamedArg, Stat};
use crate::{Flow, Slice, SliceId, SliceTable, TrackId};

/// How deep slices may nest.
const MAX_DEPTH: usize = 512;

/// The slices of a track that can still get children, outermost first.
#[derive(Default)]
struct Stack {
    slices: Vec<(SliceId, Timestamp)>,
    /// Whether any of them may have a known end. If none has, which is the rule for atrace, a begin is
    /// only a push and an end only a pop.
    has_finished: bool,
}

#[derive(Default)]
pub(super) struct Stacks(Vec<Stack>);

impl Builder {
    /// Begins a slice. It is dropped, and counted, if it is nested too deep.
    #[inline]
    pub fn begin(&mut self, ts: Timestamp, track: TrackId, category: Str, name: Str) -> Option<SliceId> {
        self.add_slice(ts, Duration::UNFINISHED, track, category, name)
    }

    /// Adds a slice of no length.
    pub fn instant(&mut self, ts: Timestamp, track: TrackId, category: Str, name: Str) -> Option<SliceId> {
        self.add_slice(ts, Duration::ZERO, track, category, name)
    }

    /// Adds a slice. One that would stick out of its parent is dropped, and counted.
    #[inline(always)]
    pub fn add_slice(
        &mut self,
        ts: Timestamp,
        dur: Duration,
        track_id: TrackId,
        category: Str,
        name: Str,
    ) -> Option<SliceId> {
        if slot(&mut self.stacks.0, track_id.index()).has_finished && !self.advance(track_id, ts, dur) {
            self.stats.count(Stat::slice_drop_overlapping_complete_event);
            return None;
        }
        let stack = &mut self.stacks.0[track_id.index()];
        if stack.slices.len() >= MAX_DEPTH {
            self.stats.count(Stat::slice_max_depth_exceeded);
            return None;
        }
        let (depth, parent_id) = (stack.slices.len() as u16, stack.slices.last().map(|&(id, _)| id).into());
        let id = self.trace.slice.push(Slice {
            ts,
            dur,
            track_id,
            category,
            name,
            depth,
            parent_id,
            ..Slice::default()
        });
        stack.slices.push((id, ts));
        stack.has_finished |= dur != Duration::UNFINISHED;
        Some(id)
    }

    /// Ends the innermost unfinished slice of a track, if it has one.
    #[inline]
    pub fn end(&mut self, ts: Timestamp, track: TrackId) -> Option<SliceId> {
        let stack = self.stacks.0.get_mut(track.index())?;
        if stack.has_finished {
            return self.end_named(ts, track, Str::NULL, Str::NULL);
        }
        let (id, start) = stack.slices.pop()?;
        self.trace.slice.dur[id] = ts - start;
        Some(id)
    }

    /// Ends the slice that [`Builder::unfinished`] finds.
    pub fn end_named(&mut self, ts: Timestamp, track: TrackId, category: Str, name: Str) -> Option<SliceId> {
        self.stacks.0.get(track.index())?;
        self.advance(track, ts, Duration::UNFINISHED);
        let id = self.unfinished(track, category, name)?;
        self.trace.slice.dur[id] = ts - self.trace.slice.ts[id];
        let stack = &mut self.stacks.0[track.index()];
        stack.has_finished |= stack.slices.pop_if(|&mut (top, _)| top == id).is_none();
        Some(id)
    }

    /// The innermost unfinished slice of a track with this category and name. NULL matches any.
    pub fn unfinished(&self, track: TrackId, category: Str, name: Str) -> Option<SliceId> {
        let SliceTable { dur, category: categories, name: names, .. } = &self.trace.slice;
        self.stacks.0.get(track.index())?.slices.iter().rev().map(|&(id, _)| id).find(|&id| {
            dur[id] == Duration::UNFINISHED
                && (category.is_null() || categories[id] == category)
                && (name.is_null() || names[id].is_null() || names[id] == name)
        })
    }

    /// The slice that was last found to be innermost on a track.
    pub fn innermost(&self, track: TrackId) -> Option<SliceId> {
        self.stacks.0.get(track.index())?.slices.last().map(|&(id, _)| id)
    }

    /// Gives a slice more arguments, or new values for ones that it has. No slice, no effect.
    pub fn annotate(&mut self, slice: Option<SliceId>, args: &[NamedArg]) {
        if let Some(slice) = slice {
            let args = args.iter().map(|&(key, value)| (self.strings.name(key), value));
            let set = &mut self.trace.slice.arg_set_id[slice];
            *set = self.trace.args.extend(set.get(), args).into();
        }
    }

    /// Links a cause to its effect, if both exist.
    pub fn flow(&mut self, from: Option<SliceId>, to: Option<SliceId>) {
        if let (Some(slice_out), Some(slice_in)) = (from, to) {
            self.trace.flow.push(Flow { slice_out, slice_in, trace_id: Opt::NONE, arg_set_id: Opt::NONE });
        }
    }

    /// Each track's slices that never ended, outermost first.
    pub(super) fn left_open(&self) -> impl Iterator<Item = SliceId> {
        let slices = self.stacks.0.iter().flat_map(|stack| &stack.slices).map(|&(id, _)| id);
        slices.filter(|&id| self.trace.slice.dur[id] == Duration::UNFINISHED)
    }

    /// Takes the slices that are over at `now` off a track's stack. Returns whether a slice of length
    /// `new` that starts now would fit inside the rest.
    fn advance(&mut self, track: TrackId, now: Timestamp, new: Duration) -> bool {
        let (stack, durations) = (&mut self.stacks.0[track.index()], &mut self.trace.slice.dur);
        let (mut fits, mut has_finished, mut under_unfinished) = (true, false, false);
        for depth in (0..stack.slices.len()).rev() {
            let (id, start) = stack.slices[depth];
            let (dur, end) = (durations[id], start + durations[id]);
            if dur == Duration::UNFINISHED {
                under_unfinished = true;
            } else if under_unfinished && end < now {
                // Children that outlive their parent end with it.
                self.stats.count(Stat::misplaced_end_event);
                for (child, start) in stack.slices.drain(depth..).skip(1) {
                    durations[child] = end - start;
                }
                (has_finished, under_unfinished) = (false, false);
            } else if !under_unfinished
                && (end < now || end == now && (dur, new) != (Duration::ZERO, Duration::ZERO))
            {
                // Only an instant stays open at its own end, to be the parent of another at the same time.
                stack.slices.truncate(depth);
                has_finished = false;
            } else {
                has_finished = true;
                fits &= under_unfinished || new == Duration::UNFINISHED || now + new <= end;
            }
        }
        stack.has_finished = has_finished;
        fits
    }
}
