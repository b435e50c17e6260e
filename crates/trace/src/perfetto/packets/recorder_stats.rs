//! The recorder's own account of its buffers, and of what it lost.

use crate::build::Severity::{DataLoss, Error, Info};
use crate::build::{Builder, Severity, Stat};
use crate::perfetto::scan::Scan;
use crate::wire::{self, Decode, Decoded, messages};

/// A field's number, and the name, severity and meaning of its statistic.
type Counts = &'static [(u32, &'static str, Severity, &'static str)];

/// The `FtraceParseStatus` of a page that the kernel filled up with zeros, as many do.
const ZERO_PADDED_PAGE: u32 = 12;

const SERVICE: Counts = &[
    (2, "traced_producers_connected", Info, "Processes connected to the tracing service"),
    (3, "traced_producers_seen", Info, "Processes that ever connected to the tracing service"),
    (4, "traced_data_sources_registered", Info, "Data sources on offer"),
    (5, "traced_data_sources_seen", Info, "Data sources that were ever on offer"),
    (6, "traced_tracing_sessions", Info, "Recordings in progress"),
    (7, "traced_total_buffers", Info, "Buffers of all recordings in progress"),
    (8, "traced_chunks_discarded", Info, "Chunks that the service refused"),
    (9, "traced_patches_discarded", Info, "Patches that the service refused"),
    (12, "traced_flushes_requested", Info, "Flushes that the service asked for"),
    (13, "traced_flushes_succeeded", Info, "Flushes that every producer answered"),
    (
        14,
        "traced_flushes_failed",
        DataLoss,
        "Some producers did not flush in time, so their latest data may be missing",
    ),
];

const BUFFER: Counts = &[
    (12, "traced_buf_buffer_size", Info, "The buffer's size in bytes"),
    (1, "traced_buf_bytes_written", Info, "Bytes written to the buffer"),
    (13, "traced_buf_bytes_overwritten", Info, "Bytes that a ring buffer overwrote unread"),
    (14, "traced_buf_bytes_read", Info, "Bytes read from the buffer"),
    (15, "traced_buf_padding_bytes_written", Info, "Padding written to the buffer"),
    (16, "traced_buf_padding_bytes_cleared", Info, "Padding cleared from the buffer"),
    (2, "traced_buf_chunks_written", Info, "Chunks written to the buffer"),
    (10, "traced_buf_chunks_rewritten", Info, "Chunks written to the buffer a second time"),
    (3, "traced_buf_chunks_overwritten", Info, "Chunks that a ring buffer overwrote unread"),
    (
        18,
        "traced_buf_chunks_discarded",
        DataLoss,
        "A trace buffer filled up and later data was discarded; record with a larger `size_kb`",
    ),
    (17, "traced_buf_chunks_read", Info, "Chunks read from the buffer"),
    (11, "traced_buf_chunks_committed_out_of_order", Info, "Chunks that arrived out of order"),
    (4, "traced_buf_write_wrap_count", Info, "Times that a ring buffer wrapped around"),
    (5, "traced_buf_patches_succeeded", Info, "Late patches that reached their chunk"),
    (
        6,
        "traced_buf_patches_failed",
        DataLoss,
        "Packets were lost because their chunk was gone before they were finished",
    ),
    (7, "traced_buf_readaheads_succeeded", Info, "Packets put together from several chunks"),
    (
        8,
        "traced_buf_readaheads_failed",
        Info,
        "Attempts to put a packet together before all its chunks were there",
    ),
    (9, "traced_buf_abi_violations", DataLoss, "A producer wrote broken chunks, which were dropped"),
    (
        19,
        "traced_buf_trace_writer_packet_loss",
        DataLoss,
        "A producer wrote faster than the service could take, and dropped packets",
    ),
];

const FILTER: Counts = &[
    (1, "filter_input_packets", Info, "Packets that went into the trace filter"),
    (2, "filter_input_bytes", Info, "Bytes that went into the trace filter"),
    (3, "filter_output_bytes", Info, "Bytes that came out of the trace filter"),
    (4, "filter_errors", Error, "The trace filter dropped packets that it could not read"),
    (5, "filter_time_taken_ns", Info, "Time that the trace filter took"),
];

/// The kernel's counts for one CPU's buffer. The severity is that of their growth during the recording.
const CPU: Counts = &[
    (2, "entries", Info, "Events waiting in the kernel's buffer"),
    (
        3,
        "overrun",
        DataLoss,
        "The kernel overwrote events before they were read; record with a larger `buffer_size_kb`",
    ),
    (4, "commit_overrun", Error, "The kernel lost events to nested writes"),
    (5, "bytes", Info, "Bytes waiting in the kernel's buffer"),
    (8, "dropped_events", Error, "The kernel dropped events because its buffer was full"),
    (9, "read_events", Info, "Events read from the kernel's buffer"),
];

messages! {
    struct Service<'a> { 1 buffers: Vec<&'a [u8]>, 11 filter: Option<&'a [u8]>, 15 final_flush: u32 }
    struct Filter { 20 discarded: Vec<i64> }
    struct Ftrace<'a> {
        1 phase: u32, 2 cpus: Vec<&'a [u8]>, 5 atrace_errors: &'a [u8], 6 unknown: Vec<&'a [u8]>, 7 failed: Vec<&'a [u8]>,
        8 keeps_old_events: bool, 9 parse_errors: Vec<u32>,
    }
    struct CpuTimes { 1 cpu: i64, 6 oldest: f64, 7 now: f64 }
}

/// Each statistic of `counts` with its value in `message`, which is 0 if it is not there.
fn values(
    counts: Counts,
    message: &[u8],
) -> Decoded<impl Iterator<Item = (&'static str, Severity, &'static str, i64)>> {
    let mut values = vec![0; counts.len()];
    wire::each_field(message, |number, value| {
        counts.iter().position(|&(known, ..)| known == number).inspect(|&at| values[at] = value.int() as i64);
        Ok(())
    })?;
    Ok(counts
        .iter()
        .zip(values)
        .map(|(&(_, name, severity, meaning), value)| (name, severity, meaning, value)))
}

fn report(out: &mut Builder, counts: Counts, index: Option<i64>, message: &[u8]) -> Decoded {
    values(counts, message)?
        .for_each(|(name, severity, meaning, value)| out.stats.report(name, index, value, severity, meaning));
    Ok(())
}

pub fn service(out: &mut Builder, bytes: &[u8]) -> Decoded {
    let stats = Service::decode(bytes)?;
    report(out, SERVICE, None, bytes)?;
    (0..).zip(stats.buffers).try_for_each(|(index, buffer)| report(out, BUFFER, Some(index), buffer))?;
    if let Some(filter) = stats.filter {
        report(out, FILTER, None, filter)?;
        for (index, bytes) in (0..).zip(Filter::decode(filter)?.discarded) {
            out.stats.report(
                "traced_buf_bytes_filtered_out",
                Some(index),
                bytes,
                Info,
                "Bytes that the trace filter removed",
            );
        }
    }
    let (succeeded, failed) = ((stats.final_flush == 1).into(), (stats.final_flush == 2).into());
    out.stats.report(
        "traced_final_flush_succeeded",
        None,
        succeeded,
        Info,
        "Whether every producer flushed at the end",
    );
    out.stats.report(
        "traced_final_flush_failed",
        None,
        failed,
        DataLoss,
        "Some producers did not flush at the end, so their last data may be missing",
    );
    Ok(())
}

pub fn ftrace(scan: &mut Scan<'_>, bytes: &[u8]) -> Decoded {
    let stats = Ftrace::decode(bytes)?;
    let is_end = stats.phase == 2;
    let out = &mut scan.out.stats;
    if !is_end {
        scan.found.keeps_old_ftrace |= stats.keeps_old_events;
        let errors = stats.unknown.len() + stats.failed.len() + usize::from(!stats.atrace_errors.is_empty());
        out.set(Stat::ftrace_setup_errors, errors as i64);
    }
    for status in stats.parse_errors {
        out.count(match status {
            ZERO_PADDED_PAGE => Stat::ftrace_abi_errors_skipped_zero_data_length,
            _ => Stat::ftrace_recorder_parse_errors,
        });
    }

    let phase = if is_end { "end" } else { "begin" };
    for message in stats.cpus {
        let CpuTimes { cpu, oldest, now } = CpuTimes::decode(message)?;
        for (name, severity, meaning, value) in values(CPU, message)? {
            out.report(&format!("ftrace_cpu_{name}_{phase}"), Some(cpu), value, Info, meaning);
            if let Some(before) =
                out.reported(&format!("ftrace_cpu_{name}_begin"), Some(cpu)).filter(|_| is_end)
            {
                out.report(
                    &format!("ftrace_cpu_{name}_delta"),
                    Some(cpu),
                    value.wrapping_sub(before),
                    severity,
                    meaning,
                );
            }
        }
        for (name, seconds, meaning) in [
            ("oldest_event", oldest, "The time of the oldest event in the kernel's buffer"),
            ("now", now, "When the kernel's counts were read"),
        ] {
            out.report(
                &format!("ftrace_cpu_{name}_ts_{phase}"),
                Some(cpu),
                (seconds * 1e9) as i64,
                Info,
                meaning,
            );
        }
    }
    Ok(())
}
