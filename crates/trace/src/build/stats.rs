//! The `stats` table, and the warnings that come from it.

use std::collections::BTreeMap;

use droidperf_table::StringPool;

use crate::{StatRow, StatTable};

/// How much a statistic above zero matters. Any but `Info` is also a warning.
#[derive(Clone, Copy, PartialEq)]
pub enum Severity {
    Info,
    DataLoss,
    Error,
}

macro_rules! stats {
    ($($name:ident, $severity:ident, $description:literal;)*) => {
        /// What the loader counts. Each has a row in `stats`, under this name, even when it is zero.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Stat {
            $(#[doc = $description] $name,)*
        }

        const ALL: &[(Stat, &str, Severity, &str)] =
            &[$((Stat::$name, stringify!($name), Severity::$severity, $description),)*];
    };
}

// A description is a warning's text, so it says what the user is missing.
stats! {
    trace_cut_off, DataLoss, "The file is cut off, so the end of the recording is missing";
    packet_malformed, Error, "Packets or events were damaged and could not be read";
    packet_from_other_machine, DataLoss, "Only the first machine of the trace is loaded; packets from others were skipped";
    packet_type_unsupported, Info, "Packets of kinds that are not imported";
    packet_skipped_seq_needs_incremental_state_invalid, DataLoss, "Packets were skipped because the earlier packets that they build on were lost";
    interned_data_skipped_incremental_state_invalid, Info, "Interned data that came after a loss on its sequence";
    invalid_clock_snapshots, Error, "Clock snapshots contradicted earlier ones and were ignored";
    clock_sync_failure, Error, "Events were skipped because their clock cannot be related to the trace's";
    trace_sorter_negative_timestamp_dropped, Error, "Packets were skipped because their time is negative";
    ftrace_recorder_parse_errors, Error, "The recorder could not read some pages of the kernel's buffer, so events are missing";
    ftrace_abi_errors_skipped_zero_data_length, Info, "Pages of the kernel's buffer that ended in zeros, which loses no event";
    ftrace_bundle_tokenizer_errors, Error, "Kernel events lacked a CPU or a timestamp and were skipped";
    ftrace_missing_event_id, Error, "Kernel events had no content";
    ftrace_packet_before_tracing_start, Info, "Kernel events left in the buffer from before the recording started";
    ftrace_events_before_all_cpus_valid, DataLoss, "A ring buffer dropped some CPUs' early events, so kernel events are used only from when every CPU has data";
    ftrace_start_uncertain, DataLoss, "A ring buffer overwrote the oldest data, so early slices and thread states may lack events";
    ftrace_setup_errors, Info, "Kernel events or atrace categories that the device could not enable";
    compact_sched_has_parse_errors, Error, "Blocks of scheduler events were damaged";
    compact_sched_switch_skipped, Info, "Each CPU's first compact switch, whose outgoing thread is unknown";
    compact_sched_waking_skipped, Info, "Compact wake-ups before their CPU's first switch, whose waker is unknown";
    mismatched_sched_switch_tids, Error, "Context switches are missing, so some thread states have no end";
    task_state_invalid, Error, "Context switches had a thread state that this kernel version does not define";
    systrace_parse_failure, Error, "Text written to the trace marker was not a valid atrace marker";
    slice_end_missing, DataLoss, "Threads lack an end marker, so the durations and nesting of their outer slices are suspect";
    slice_max_depth_exceeded, Error, "Slices nested more than 512 deep were dropped";
    slice_drop_overlapping_complete_event, Error, "Slices that overlapped the end of their parent were dropped";
    misplaced_end_event, DataLoss, "Slices were cut short because their parent ended first";
    rss_stat_negative_size, Info, "Memory updates with a negative size";
    rss_stat_unknown_thread_for_mm_id, Info, "Memory updates for an address space whose owner is unknown";
    mm_unknown_type, Error, "Memory events of an unknown type were skipped";
    process_tracker_parent_pid_changed, Info, "Processes that were seen with a second parent";
    cpu_info_unknown_cpu_features, Info, "CPUs with features that have no name here and are only in `cpu_features.raw_bitmap`";
    packages_list_has_read_errors, Error, "The device could not read its package list";
    packages_list_has_parse_errors, Error, "The device could not parse its package list";
    track_event_parser_errors, Info, "Track events, or arguments of them, that made no sense and were skipped";
    track_event_missing_timestamp, Error, "Track events had no time and were skipped";
    track_event_invalid_timestamp, Error, "Track events had a negative time and were skipped";
    track_event_skipped_timestamp_delta_without_valid_state, DataLoss, "Track events were skipped because the time that theirs counts from was lost";
    track_event_counter_missing_track_uuid, Error, "Counter events named no track and were skipped";
    track_event_counter_missing_value, Error, "Counter events had no value and were skipped";
    track_event_counter_invalid_track_uuid, Error, "Counter events were skipped because their track was not described as a counter";
    track_event_state_missing_track_uuid, Error, "State events named no track and were skipped";
    track_event_extra_counter_missing_track_uuids, Error, "Track events had more counter values than counters and were skipped";
    track_event_extra_counter_invalid_track, Error, "Track events were skipped because they had a value for a track that was not described as a counter";
    track_event_extra_counter_exceeds_max, Error, "Track events had values for more than 8 counters and were skipped";
    track_event_argument_too_deep, DataLoss, "Arguments were dropped because they nest more than 128 deep or have a key of more than 4096 bytes";
    track_event_typed_argument_unsupported, Info, "Debug annotations that hold a protobuf message, which is not decoded";
    track_event_phase_unsupported, Info, "Chrome's legacy events of kinds that are not imported, such as object snapshots";
    track_event_track_hierarchy_loop, Error, "Track events were skipped because their track is its own ancestor";
    track_event_track_hierarchy_too_deep, Error, "Track events were skipped because their track has more than 100 ancestors";
    track_hierarchy_missing_uuid, Error, "Track events were skipped because an ancestor of their track was never described";
    track_descriptor_missing_uuid, Error, "Track descriptors had no uuid and were skipped";
    track_descriptor_invalid_child_ordering, Error, "Track descriptors had an unknown order for their children and were skipped";
    track_descriptor_thread_missing_pid_tid, Error, "Descriptors of threads lacked an id and were skipped";
    track_descriptor_process_missing_pid, Error, "Descriptors of processes lacked an id and were skipped";
    track_descriptor_default_track_with_parent, Error, "Descriptors gave the default track a parent and were skipped";
    track_descriptor_conflicting_reservation, Error, "Track descriptors contradicted earlier ones with the same uuid and were ignored";
    thread_descriptor_skipped_incremental_state_invalid, Info, "Thread descriptors that came after a loss on their sequence";
    flow_duplicate_id, Info, "Flows that began with the id of an earlier one";
    flow_step_without_start, Info, "Steps of flows that did not begin in the trace";
    flow_end_without_start, Info, "Ends of flows that did not begin in the trace";
    flow_no_enclosing_slice, Info, "Flow events outside any slice";
    flow_without_direction, Error, "Slices were left out of a flow because they did not say whether it enters or leaves them";
    flow_invalid_id, Error, "Flow events had no id and were skipped";
    meminfo_unknown_keys, Error, "Values from /proc/meminfo were skipped because their counter is unknown";
    vmstat_unknown_keys, Error, "Values from /proc/vmstat were skipped because their counter is unknown";
    psi_unknown_resource, Error, "Pressure values were skipped because their resource is unknown";
    invalid_cpu_times, Error, "CPU times named no CPU and were skipped";
    power_rail_unknown_index, Error, "Energy readings were skipped because their rail was never described";
    stackprofile_invalid_string_id, Error, "Call stacks refer to names that the trace lacks";
    stackprofile_invalid_mapping_id, Error, "Call stacks or symbols refer to mappings that the trace lacks";
    stackprofile_invalid_frame_id, Error, "Call stacks or symbols refer to frames that the trace lacks";
    stackprofile_invalid_callstack_id, Error, "Samples refer to call stacks that the trace lacks";
    stackprofile_empty_callstack, Error, "Samples have a call stack with no frames";
    stackprofile_parser_error, Error, "Stack samples had no time and were skipped";
    perf_samples_skipped, Error, "Samples have no call stack because the profiler could not read their process";
    perf_samples_skipped_dataloss, DataLoss, "Samples have no call stack because the unwinder fell behind; record at a lower frequency";
    heapprofd_missing_packet, Error, "Parts of heap dumps are missing";
    heapprofd_malformed_packet, Error, "Heap totals that went down between dumps were skipped";
    heapprofd_non_finalized_profile, Error, "Heap dumps that lack their end were skipped";
    frame_timeline_event_parser_errors, Info, "Frame timeline events that were incomplete or had an impossible time";
    frame_timeline_unpaired_end_event, Info, "Frames that ended without having begun in the trace";
}

/// A statistic that the recorder wrote into the trace.
struct Reported {
    severity: Severity,
    description: &'static str,
    /// By CPU or buffer, if it has a value for each.
    values: BTreeMap<Option<i64>, i64>,
}

impl Reported {
    fn total(&self) -> i64 {
        self.values.values().fold(0, |total: i64, &value| total.saturating_add(value))
    }
}

/// Counts of what was lost, skipped or odd.
pub struct Stats {
    counts: [i64; ALL.len()],
    details: BTreeMap<Stat, String>,
    reported: BTreeMap<String, Reported>,
}

impl Default for Stats {
    fn default() -> Self {
        Self { counts: [0; ALL.len()], details: BTreeMap::new(), reported: BTreeMap::new() }
    }
}

impl Stats {
    #[inline]
    pub fn count(&mut self, stat: Stat) {
        self.add(stat, 1);
    }

    #[inline]
    pub fn add(&mut self, stat: Stat, count: i64) {
        self.counts[stat as usize] += count;
    }

    pub fn set(&mut self, stat: Stat, value: i64) {
        self.counts[stat as usize] = value;
    }

    /// Gives a statistic's warning a particular, such as the first case.
    pub fn explain(&mut self, stat: Stat, detail: String) {
        self.details.insert(stat, detail);
    }

    /// Sets a statistic that the recorder wrote, for one CPU or buffer if `index` is given.
    pub fn report(
        &mut self,
        name: &str,
        index: Option<i64>,
        value: i64,
        severity: Severity,
        description: &'static str,
    ) {
        let new = || Reported { severity, description, values: BTreeMap::new() };
        self.reported.entry(name.to_owned()).or_insert_with(new).values.insert(index, value);
    }

    /// What was last [reported](Stats::report).
    pub fn reported(&self, name: &str, index: Option<i64>) -> Option<i64> {
        self.reported.get(name)?.values.get(&index).copied()
    }

    /// The sum of what was [reported](Stats::report) for every CPU or buffer.
    pub fn total(&self, name: &str) -> i64 {
        self.reported.get(name).map_or(0, Reported::total)
    }

    /// The table, and a warning for each loss or error.
    pub(super) fn finish(mut self, strings: &mut StringPool) -> (StatTable, Vec<String>) {
        let counted = ALL.iter().map(|&(stat, name, severity, description)| {
            let values = [(None, self.counts[stat as usize])].into();
            (
                name.to_owned(),
                "analysis",
                self.details.remove(&stat),
                Reported { severity, description, values },
            )
        });
        let reported = self.reported.into_iter().map(|(name, stat)| (name, "trace", None, stat));
        let (mut table, mut warnings) = (StatTable::default(), Vec::new());
        for (key, (name, source, detail, stat)) in (0..).zip(counted.chain(reported)) {
            let severity = match stat.severity {
                Severity::Info => "info",
                Severity::DataLoss => "data_loss",
                Severity::Error => "error",
            };
            let total = stat.total();
            if stat.severity != Severity::Info && total > 0 {
                let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
                warnings.push(format!("{}{detail} ({name} = {total})", stat.description));
            }
            let [name, severity, source, description] =
                [&name, severity, source, stat.description].map(|text| strings.intern(text));
            for (index, value) in stat.values {
                table.push(StatRow { name, key, idx: index.into(), severity, source, value, description });
            }
        }
        (table, warnings)
    }
}
