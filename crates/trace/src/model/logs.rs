//! Log messages.

use droidperf_table::{Str, Timestamp, table};

use super::Utid;

table! {
    /// Lines of Android's log, and the log messages of track events. Rows are in the order of `ts`.
    "android_logs": LogTable of LogLine by LogLineId {
        /// When it was written.
        ts: Timestamp,
        /// The thread that wrote it.
        utid: Utid,
        /// Its priority: 2 verbose, 3 debug, 4 info, 5 warning, 6 error, 7 fatal.
        prio: u32,
        /// Its tag; for a track event, its file and line.
        tag: Str,
        /// Its text.
        msg: Str,
    }
}

impl LogLine {
    /// The priority of a line that states none.
    pub const INFO: u32 = 4;
}
