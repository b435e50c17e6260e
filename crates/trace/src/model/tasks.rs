//! Threads, processes and installed packages.

use droidperf_table::{Cells, Opt, Str, Timestamp, table};

use super::{ArgSetId, HOST};

table! {
    /// Threads. A reused thread id gets a new row. Row 0 is the idle task.
    "thread": ThreadTable of Thread by Utid {
        /// The kernel's id for it.
        tid: i64,
        /// Its last known name.
        name: Str,
        /// When it was created, if the trace saw that.
        start_ts: Opt<Timestamp>,
        /// When it ended, if the trace saw that.
        end_ts: Opt<Timestamp>,
        /// Its process.
        upid: Opt<Upid>,
        /// Whether its tid is its process's pid.
        is_main_thread: Opt<bool>,
        /// Whether it is the idle task.
        is_idle: bool,
        /// Its arguments.
        arg_set_id: Opt<ArgSetId>,
    }
    computed {
        /// Another name for `id`.
        utid: Utid, at 0 = |_| Cells::RowNumber,
        /// The machine that it ran on.
        machine_id: u32, at 9 = |_| HOST,
    }
}

table! {
    /// Processes. A reused process id gets a new row. Row 0 is the idle task.
    "process": ProcessTable of Process by Upid {
        /// The kernel's id for it.
        pid: i64,
        /// Its last known name.
        name: Str,
        /// When it was created, if the trace saw that.
        start_ts: Opt<Timestamp>,
        /// When it ended, if the trace saw that.
        end_ts: Opt<Timestamp>,
        /// The process that created it.
        parent_upid: Opt<Upid>,
        /// The Unix user that it ran as.
        uid: Opt<u32>,
        /// The part of `uid` that names an Android app.
        android_appid: Opt<u32>,
        /// The part of `uid` that names an Android user.
        android_user_id: Opt<u32>,
        /// Its command line.
        cmdline: Str,
        /// Its arguments.
        arg_set_id: Opt<ArgSetId>,
    }
    computed {
        /// Another name for `id`.
        upid: Upid, at 0 = |_| Cells::RowNumber,
        /// The machine that it ran on.
        machine_id: u32, at 12 = |_| HOST,
    }
}

table! {
    /// The Android packages installed on the device.
    "package_list": PackageTable of Package by PackageId {
        /// Its name.
        package_name: Str,
        /// Its app id.
        uid: i64,
        /// Whether it is a debuggable build.
        debuggable: bool,
        /// Whether the shell may profile it.
        profileable_from_shell: bool,
        /// Its `versionCode`.
        version_code: i64,
    }
}
