//! Links the slices that share a flow id.

use std::collections::hash_map::Entry;

use droidperf_table::{Opt, Str};
use foldhash::HashMap;

use crate::build::{Builder, Stat};
use crate::{ArgSetId, ArgValue, Flow, SliceId, TrackId};

/// A flow's id. Those of Chrome's separate flow events are numbered here, apart from the trace's own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum FlowId {
    Stated(u64),
    Numbered(u32),
}

#[derive(Default)]
pub struct Flows {
    /// The latest slice of each flow.
    latest: HashMap<FlowId, SliceId>,
    /// By id, category and name.
    numbers: HashMap<(u64, Str, Str), u32>,
    /// The arguments of each numbered flow's links.
    args: Vec<ArgSetId>,
    /// Flows that end at the next slice to begin on a track.
    waiting: HashMap<TrackId, Vec<FlowId>>,
}

impl Flows {
    /// The flow that a separate flow event belongs to.
    pub fn number(&mut self, out: &mut Builder, id: u64, category: Str, name: Str) -> FlowId {
        FlowId::Numbered(*self.numbers.entry((id, category, name)).or_insert_with(|| {
            self.args.push(out.args(&[("name", ArgValue::Str(name)), ("cat", ArgValue::Str(category))]));
            self.args.len() as u32 - 1
        }))
    }

    pub fn begin(&mut self, out: &mut Builder, flow: FlowId, slice: SliceId) {
        match self.latest.entry(flow) {
            Entry::Vacant(entry) => _ = entry.insert(slice),
            Entry::Occupied(_) => out.stats.count(Stat::flow_duplicate_id),
        }
    }

    pub fn step(&mut self, out: &mut Builder, flow: FlowId, slice: SliceId) {
        if self.latest.contains_key(&flow) {
            self.pass(out, flow, slice);
        } else {
            out.stats.count(Stat::flow_step_without_start);
        }
    }

    /// A step, or the beginning if the flow has had none.
    pub fn pass(&mut self, out: &mut Builder, flow: FlowId, slice: SliceId) {
        if let Some(before) = self.latest.insert(flow, slice) {
            self.link(out, flow, before, slice);
        }
    }

    /// An end, of which a flow may have several.
    pub fn end(&mut self, out: &mut Builder, flow: FlowId, slice: SliceId) {
        match self.latest.get(&flow) {
            Some(&before) => self.link(out, flow, before, slice),
            None => out.stats.count(Stat::flow_end_without_start),
        }
    }

    /// The last end, after which the id is free for another flow.
    pub fn terminate(&mut self, out: &mut Builder, flow: FlowId, slice: SliceId) {
        if let Some(before) = self.latest.remove(&flow) {
            self.link(out, flow, before, slice);
        }
    }

    pub fn end_at_next_slice(&mut self, flow: FlowId, track: TrackId) {
        self.waiting.entry(track).or_default().push(flow);
    }

    /// Ends the flows that waited for this new slice.
    #[inline]
    pub fn reach(&mut self, out: &mut Builder, track: TrackId, slice: SliceId) {
        if !self.waiting.is_empty() {
            self.waiting.remove(&track).into_iter().flatten().for_each(|flow| self.end(out, flow, slice));
        }
    }

    /// A flow can reach a slice at its end, so the later slice to be reached may be the earlier to begin.
    fn link(&self, out: &mut Builder, flow: FlowId, before: SliceId, after: SliceId) {
        let ts = &out.trace.slice.ts;
        let (slice_out, slice_in) = if ts[before] > ts[after] { (after, before) } else { (before, after) };
        let (id, arg_set_id) = match flow {
            FlowId::Stated(id) => (id as i64, Opt::NONE),
            FlowId::Numbered(number) => (number.into(), self.args[number as usize].into()),
        };
        out.trace.flow.push(Flow { slice_out, slice_in, trace_id: id.into(), arg_set_id });
    }
}
