//! States that a program reports with track events.

use droidperf_table::{Duration, Opt, Str, Timestamp, table};

use super::{ArgSetId, TrackId};

table! {
    /// Spans of time in which a track had one named value. Rows are in the order of `ts`.
    "state": StateTable of State by StateId {
        /// When the track took the value.
        ts: Timestamp,
        /// How long it kept it; -1 if it still had it when the trace ended.
        dur: Duration,
        /// The track.
        track_id: TrackId,
        /// The category of the event that set it.
        category: Str,
        /// The value.
        value: Str,
        /// Its arguments.
        arg_set_id: Opt<ArgSetId>,
    }
}
