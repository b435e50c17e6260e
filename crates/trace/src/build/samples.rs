//! The tables of call stacks and samples.

use droidperf_table::{Opt, Str, Timestamp};
use foldhash::HashMap;

use super::{Builder, Dimension, TrackKind};
use crate::{
    ArgValue, Callsite, CallsiteId, Mapping, MappingId, PerfReading, PerfSample, PerfSampleId, PerfSessionId,
    StackFrame, StackFrameId, Symbol, TrackId,
};

static PER_CPU: TrackKind =
    TrackKind::counter("perf_cpu_counter", &["cpu", "perf_session_id", "name"], "{name}");
static GLOBAL: TrackKind = TrackKind::counter("perf_global_counter", &["perf_session_id", "name"], "{name}");

/// Finds the rows that exist already.
#[derive(Default)]
pub(super) struct Callstacks {
    mappings: HashMap<(Str, Str, [i64; 5]), MappingId>,
    frames: HashMap<(MappingId, i64, Str), StackFrameId>,
    callsites: HashMap<(Option<CallsiteId>, StackFrameId), CallsiteId>,
}

impl Builder {
    /// The one mapping with these columns.
    pub fn mapping(&mut self, row: Mapping) -> MappingId {
        let key =
            (row.name, row.build_id, [row.start, row.end, row.exact_offset, row.start_offset, row.load_bias]);
        *self.callstacks.mappings.entry(key).or_insert_with(|| self.trace.stack_profile_mapping.push(row))
    }

    /// The one frame with this name at this address.
    pub fn stack_frame(&mut self, mapping: MappingId, rel_pc: i64, name: Str) -> StackFrameId {
        let add = || {
            self.trace.stack_profile_frame.push(StackFrame { name, mapping, rel_pc, ..Default::default() })
        };
        *self.callstacks.frames.entry((mapping, rel_pc, name)).or_insert_with(add)
    }

    /// The stack in which `parent` calls this frame.
    pub fn callsite(&mut self, parent: Option<CallsiteId>, frame_id: StackFrameId) -> CallsiteId {
        let table = &mut self.trace.stack_profile_callsite;
        *self.callstacks.callsites.entry((parent, frame_id)).or_insert_with(|| {
            let depth = parent.map_or(0, |parent| table.depth[parent] + 1);
            table.push(Callsite { depth, parent_id: parent.into(), frame_id })
        })
    }

    /// Adds the symbols of one address, innermost first. Returns their set, if there were any.
    pub fn symbol_set(&mut self, symbols: impl IntoIterator<Item = Symbol>) -> Opt<u32> {
        let table = &mut self.trace.stack_profile_symbol;
        let symbol_set_id = table.len() as u32;
        symbols.into_iter().map(|row| table.push(Symbol { symbol_set_id, ..row }).0).min().into()
    }

    /// A new track for an event's running total. The timebase is the event that triggers samples.
    pub fn perf_track(
        &mut self,
        session: PerfSessionId,
        cpu: Option<u32>,
        name: Str,
        is_timebase: bool,
    ) -> TrackId {
        let dimensions: [Dimension; 3] = [cpu.unwrap_or(0).into(), session.0.into(), name.into()];
        let track = match cpu {
            Some(_) => self.track(&PER_CPU, &dimensions),
            None => self.track(&GLOBAL, &dimensions[1..]),
        };
        self.trace.track.source_arg_set_id[track] =
            self.args(&[("is_timebase", ArgValue::Bool(is_timebase))]).into();
        track
    }

    /// Adds a sample.
    pub fn perf_sample(&mut self, sample: PerfSample) -> PerfSampleId {
        self.cover(sample.ts);
        self.trace.perf_sample.push(sample)
    }

    /// Adds the running total of an event, as a sample read it.
    pub fn perf_reading(&mut self, ts: Timestamp, sample_id: PerfSampleId, track: TrackId, total: u64) {
        let counter_id = self.counter(ts, track, total as f64);
        self.trace.perf_reading.push(PerfReading { sample_id, counter_id });
    }
}
