//! Tracks.

use droidperf_table::{Opt, Str, table};

use super::{ArgSetId, HOST, Upid, Utid};

table! {
    /// Every timeline that holds slices or counter values. `track`, `thread_track`, `counter_track` and
    /// their like are views of it.
    "_track": TrackTable of Track by TrackId {
        /// Its name.
        name: Str,
        /// What kind of data it holds, such as `thread_execution` or `cpu_frequency`.
        r#type: Str,
        /// What tells it apart from other tracks of its type.
        dimension_arg_set_id: Opt<ArgSetId>,
        /// The track that it is grouped under.
        parent_id: Opt<TrackId>,
        /// Facts about where it came from.
        source_arg_set_id: Opt<ArgSetId>,
        /// Shared by tracks that are one timeline, split so that slices do not overlap.
        track_group_id: Opt<u32>,
        /// Whether it holds counter values rather than slices.
        is_counter: bool,
        /// A counter's unit.
        unit: Str,
        /// The thread that it belongs to.
        utid: Opt<Utid>,
        /// The process that it belongs to. NULL on a thread's track.
        upid: Opt<Upid>,
        /// The CPU that it belongs to.
        cpu: Opt<u32>,
    }
    computed {
        /// The machine that it was recorded on.
        machine_id: u32, at 6 = |_| HOST,
    }
}
