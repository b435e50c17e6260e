//! Call stacks, and the samples and allocations that have them.

use droidperf_table::{Duration, Opt, Str, Timestamp, table};

use super::{CounterId, Trace, Upid, Utid};

table! {
    /// The programs and libraries that frames are in. One file can have a row for each process.
    "stack_profile_mapping": MappingTable of Mapping by MappingId {
        /// The file's build id in hexadecimal, or an empty string.
        build_id: Str,
        /// The offset in the file at which the mapped part starts.
        exact_offset: i64,
        /// The offset at which the library starts, if the file is an APK.
        start_offset: i64,
        /// The first address.
        start: i64,
        /// The address after the last.
        end: i64,
        /// The difference between the code's stated addresses and its offsets in the file.
        load_bias: i64,
        /// The file's path.
        name: Str,
    }
}

table! {
    /// Places in code that stacks pass through.
    "stack_profile_frame": StackFrameTable of StackFrame by StackFrameId {
        /// The function, as it was recorded. Empty or NULL if it had no symbol.
        name: Str,
        /// The file that it is in.
        mapping: MappingId,
        /// The address, relative to that file.
        rel_pc: i64,
        /// Its rows in `stack_profile_symbol`.
        symbol_set_id: Opt<u32>,
        /// The method's name before R8 or ProGuard changed it. Several candidates are joined by ` | `.
        deobfuscated_name: Str,
        /// What kind of code it is, such as `native` or `jit`, if the recorder said.
        r#type: Str,
    }
}

table! {
    /// The tree of all call stacks. A row stands for the stack from a root down to itself.
    "stack_profile_callsite": CallsiteTable of Callsite by CallsiteId {
        /// How many callers it has.
        depth: u32,
        /// Its caller.
        parent_id: Opt<CallsiteId>,
        /// Its innermost frame.
        frame_id: StackFrameId,
    }
}

table! {
    /// The functions and source lines of frames. A frame has several if calls were inlined, innermost first.
    "stack_profile_symbol": SymbolTable of Symbol by SymbolId {
        /// Shared by the rows of one frame, and equal to the id of the first.
        symbol_set_id: u32,
        /// The function.
        name: Str,
        /// Its source file.
        source_file: Str,
        /// The line in that file.
        line_number: Opt<u32>,
        /// Whether it was inlined into the next row's function, if the recorder said.
        inlined: Opt<bool>,
    }
}

table! {
    /// Recordings of `perf_event_open` samples. `perf_session` is a view of it.
    "_perf_session": PerfSessionTable of PerfSession by PerfSessionId {
        /// The command that recorded it.
        cmdline: Str,
        /// What the sampled event counts: `ns`, `cycles`, `instructions` or `count`. NULL if unknown.
        timebase_unit: Str,
    }
}

table! {
    /// Samples from `perf_event_open`. Their events' running totals are in `counter`.
    "perf_sample": PerfSampleTable of PerfSample by PerfSampleId {
        /// When it was taken.
        ts: Timestamp,
        /// The thread that was running.
        utid: Utid,
        /// The CPU that it ran on.
        cpu: Opt<u32>,
        /// `user`, `kernel`, `hypervisor`, `guest_user`, `guest_kernel` or `unknown`.
        cpu_mode: Str,
        /// Its stack, if it has one.
        callsite_id: Opt<CallsiteId>,
        /// Why the stack is not whole.
        unwind_error: Str,
        /// The recording that it is from.
        perf_session_id: PerfSessionId,
    }
}

table! {
    /// The counter values that were read with each of the samples in `perf_sample`.
    "_perf_sample_counter": PerfReadingTable of PerfReading by PerfReadingId {
        /// The sample.
        sample_id: PerfSampleId,
        /// The value.
        counter_id: CounterId,
    }
}

table! {
    /// Samples that have a time and a stack, and no counter: Chrome's, and those of `simpleperf report-sample`.
    "cpu_profile_stack_sample": StackSampleTable of StackSample by StackSampleId {
        /// When it was taken.
        ts: Timestamp,
        /// Its stack.
        callsite_id: CallsiteId,
        /// The thread that was running.
        utid: Utid,
        /// The priority of its process, or 0.
        process_priority: i32,
    }
}

table! {
    /// Dumps of a process's heap profile.
    "heap_profile": HeapDumpTable of HeapDump by HeapDumpId {
        /// The start of the time that it covers.
        ts: Timestamp,
        /// When it was taken.
        ts_end: Timestamp,
        /// The time that it covers.
        dur: Duration,
        /// The process.
        upid: Upid,
        /// The allocator, such as `libc.malloc`.
        heap_name: Str,
    }
}

table! {
    /// What each stack allocated since the dump before, and in a second row, as negative numbers, what was
    /// freed of its allocations.
    "heap_profile_allocation": AllocationTable of Allocation by AllocationId {
        /// When the dump was taken.
        ts: Timestamp,
        /// The process.
        upid: Upid,
        /// The allocator, such as `libc.malloc`.
        heap_name: Str,
        /// The stack that allocated.
        callsite_id: CallsiteId,
        /// The number of allocations.
        count: i64,
        /// Their size in bytes.
        size: i64,
    }
}

table! {
    /// The events of a profile that has no timestamps: pprof, folded stacks or callgrind.
    "aggregate_profile": AggregateProfileTable of AggregateProfile by AggregateProfileId {
        /// The kind of file, such as `pprof_file`.
        scope: Str,
        /// The format and the event.
        name: Str,
        /// The event.
        sample_type_type: Str,
        /// Its unit.
        sample_type_unit: Str,
    }
}

table! {
    /// The cost of each stack in a profile that has no timestamps.
    "aggregate_sample": AggregateSampleTable of AggregateSample by AggregateSampleId {
        /// The event.
        aggregate_profile_id: AggregateProfileId,
        /// The stack.
        callsite_id: CallsiteId,
        /// Its own cost, without that of its callees.
        value: f64,
    }
}

impl Trace {
    /// The symbols of a `symbol_set_id`, innermost first.
    pub fn symbols(&self, set: u32) -> impl Iterator<Item = (SymbolId, Symbol)> {
        let table = &self.stack_profile_symbol;
        let rows = (set..table.len() as u32).map(|id| (SymbolId(id), table.row(SymbolId(id))));
        rows.take_while(move |(_, row)| row.symbol_set_id == set)
    }
}
