//! Facts about the machine and the recording.

use droidperf_table::{Cells, Opt, Str, Timestamp, Value, table};

use super::{ArgSetId, HOST};

table! {
    /// The machine's CPUs, each in the row of its number.
    "cpu": CpuTable of Cpu by CpuId {
        /// Its group of like cores, counted from the slowest.
        cluster_id: u32,
        /// The processor's name.
        processor: Str,
        /// Its speed as the scheduler rates it, up to 1024.
        capacity: Opt<u32>,
        /// Its identification registers and features.
        arg_set_id: Opt<ArgSetId>,
    }
    computed {
        /// Another name for `id`.
        ucpu: CpuId, at 1 = |_| Cells::RowNumber,
        /// The kernel's number for it.
        cpu: u32, at 2 = |_| Cells::RowNumber,
        /// The machine that it is in.
        machine_id: u32, at 5 = |_| HOST,
    }
}

table! {
    /// The frequencies that each CPU can run at.
    "cpu_available_frequencies": CpuFrequencyTable of CpuFrequency by CpuFrequencyId {
        /// The CPU.
        cpu: u32,
        /// A frequency in kHz.
        freq: u32,
    }
    computed {
        /// The CPU's row in `cpu`.
        ucpu: u32, at 3 = |table| table.cpu.cells(),
    }
}

table! {
    /// The machine that was traced.
    "machine": MachineTable of Machine by MachineId {
        /// Its name.
        name: Str,
        /// The kernel's name, from `uname`.
        sysname: Str,
        /// The kernel's release.
        release: Str,
        /// The kernel's build.
        version: Str,
        /// The processor architecture.
        arch: Str,
        /// How many CPUs it has.
        num_cpus: Opt<u32>,
        /// The Android build.
        android_build_fingerprint: Str,
        /// Who made the device.
        android_device_manufacturer: Str,
        /// The Android API level.
        android_sdk_version: Opt<i64>,
        /// Its memory in bytes.
        system_ram_bytes: Opt<i64>,
        /// Its memory in gigabytes.
        system_ram_gb: Opt<i64>,
    }
    computed {
        /// Its id in the trace file.
        raw_id: u32, at 1 = |_| HOST,
        /// Its number among the trace's machines.
        label_index: u32, at 13 = |_| HOST,
    }
}

table! {
    /// Readings of several clocks at one moment, from which timestamps are converted.
    "clock_snapshot": ClockSnapshotTable of ClockReading by ClockReadingId {
        /// The moment, in trace time.
        ts: Timestamp,
        /// The clock: 1 is `REALTIME`, 3 `MONOTONIC`, 6 `BOOTTIME`.
        clock_id: i64,
        /// The clock's name, if it is a standard one.
        clock_name: Str,
        /// What the clock read, in nanoseconds.
        clock_value: i64,
        /// Shared by the readings of one moment.
        snapshot_id: u32,
    }
    computed {
        /// The machine that the clock is in.
        machine_id: u32, at 6 = |_| HOST,
    }
}

table! {
    /// Named facts about the device and the recording.
    "metadata": MetadataTable of Metadata by MetadataId {
        /// The fact's name.
        name: Str,
        /// `single`, or `multi` if the name can repeat.
        key_type: Str,
        /// The value, if it is a number.
        int_value: Value,
        /// The value, if it is text.
        str_value: Str,
        /// The machine, for a fact about one.
        machine_id: Opt<u32>,
        /// The trace file, for a fact about one.
        trace_id: Opt<u32>,
    }
}

table! {
    /// Counts of what was lost while recording or skipped while loading, and other statistics.
    "stats": StatTable of StatRow by StatId {
        /// What is counted.
        name: Str,
        /// A number for `name`.
        key: u32,
        /// The CPU or buffer, for a statistic that has one value for each.
        idx: Opt<i64>,
        /// `info`, `data_loss` or `error`.
        severity: Str,
        /// `trace` if the recorder reported it, `analysis` if the loader found it.
        source: Str,
        /// The count.
        value: i64,
        /// What it means.
        description: Str,
    }
    computed {
        /// The machine.
        machine_id: u32, at 8 = |_| HOST,
        /// The trace file.
        trace_id: u32, at 9 = |_| HOST,
    }
}
