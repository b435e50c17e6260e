//! What happened on tracks: slices, the flows between them, and counter values.

use droidperf_table::{Cells, Duration, Opt, Str, Timestamp, table};

use super::{ArgSetId, TrackId};

table! {
    /// Named spans of time. On each track they nest like calls. Rows are in the order of `ts`.
    "slice": SliceTable of Slice by SliceId {
        /// When it began.
        ts: Timestamp,
        /// How long it lasted: 0 for an instant, -1 if it had not ended when the trace did.
        dur: Duration,
        /// The track that it is on.
        track_id: TrackId,
        /// Its category, for track events and binder.
        category: Str,
        /// Its name.
        name: Str,
        /// How many slices enclose it.
        depth: u16,
        /// The slice that directly encloses it.
        parent_id: Opt<SliceId>,
        /// Its arguments.
        arg_set_id: Opt<ArgSetId>,
        /// The thread's CPU time when it began.
        thread_ts: Opt<Timestamp> as Rare,
        /// The CPU time that the thread used during it.
        thread_dur: Opt<Duration> as Rare,
        /// The thread's instruction count when it began.
        thread_instruction_count: Opt<i64> as Rare,
        /// The instructions that the thread ran during it.
        thread_instruction_delta: Opt<i64> as Rare,
    }
    computed {
        /// Another name for `category`.
        cat: Str, at 13 = |slices| slices.category.cells(),
        /// Another name for `id`.
        slice_id: SliceId, at 14 = |_| Cells::RowNumber,
    }
}

table! {
    /// Links from a slice to one that it caused, such as from a binder call to its reply.
    "flow": FlowTable of Flow by FlowId {
        /// The cause.
        slice_out: SliceId,
        /// The effect.
        slice_in: SliceId,
        /// The flow's id in the trace file, if it had one.
        trace_id: Opt<i64> as Rare,
        /// Its arguments.
        arg_set_id: Opt<ArgSetId> as Rare,
    }
}

table! {
    /// Values of counters. Each holds until the next on its track. Rows are in the order of `ts`.
    "counter": CounterTable of Counter by CounterId {
        /// When the counter took this value.
        ts: Timestamp,
        /// The counter's track.
        track_id: TrackId,
        /// The value.
        value: f64,
        /// Its arguments.
        arg_set_id: Opt<ArgSetId>,
    }
}
