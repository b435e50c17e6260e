//! Android's log.

use std::io::Write;

use super::{Timed, Whole};
use crate::LogLine;
use crate::build::{Builder, Severity};
use crate::perfetto::clocks::ClockId;
use crate::perfetto::scan::Scan;
use crate::wire::{self, Decode, Decoded, messages};

messages! {
    struct Packet { 2 counts: Counts }
    struct Counts { 1 total: Option<i64>, 2 failed: Option<i64>, 3 skipped: Option<i64> }
    struct WallTime { 5 nanoseconds: i64 }
    struct Line<'a> { 2 pid: u32, 3 tid: u32, 6 tag: &'a [u8], 7 priority: u32, 8 text: &'a [u8], 9 values: Vec<Value<'a>> }
    /// A field of an entry in the binary event log.
    struct Value<'a> { 1 name: &'a [u8], 2 int: Option<i64>, 3 real: Option<f32>, 4 text: Option<&'a [u8]> }
}

/// Queues a packet's lines. Each has its own time, on the wall clock.
pub fn split(scan: &mut Scan<'_>, packet: Whole<'_>) -> Decoded {
    let Counts { total, failed, skipped } = Packet::decode(packet.bytes)?.counts;
    for (name, count, severity, description) in [
        ("android_log_num_total", total, Severity::Info, "Log lines that the recorder read"),
        (
            "android_log_num_skipped",
            skipped,
            Severity::Info,
            "Log lines that the recording's filters left out",
        ),
        ("android_log_num_failed", failed, Severity::Error, "The recorder could not parse some log lines"),
    ] {
        count.inspect(|&count| scan.out.stats.report(name, None, count, severity, description));
    }
    wire::each(packet.bytes, 1, |line: &[u8]| {
        let ts = scan.found.clocks.convert(ClockId::REALTIME, WallTime::decode(line)?.nanoseconds);
        scan.queue_part(ts, &packet, line, 0);
        Ok(())
    })
}

/// Imports one line.
pub fn import(out: &mut Builder, packet: &Timed<'_>) -> Decoded {
    let line = Line::decode(packet.bytes)?;
    let mut text = std::borrow::Cow::from(line.text);
    for value in &line.values {
        let text = text.to_mut();
        text.extend([b" ", value.name, b"="].concat());
        // Writing to a vector cannot fail.
        _ = match *value {
            Value { int: Some(int), .. } => write!(text, "{int}"),
            Value { real: Some(real), .. } => write!(text, "{real:.6}"),
            Value { text: Some(string), .. } => text.write_all(&[b"\"", string, b"\""].concat()),
            _ => Ok(()),
        };
    }
    let utid = out.tasks.thread_in(line.tid.into(), line.pid.into());
    let [tag, msg] = [line.tag, &text].map(|text| out.strings.intern_bytes(text));
    let prio = if line.priority == 0 { LogLine::INFO } else { line.priority };
    out.log(LogLine { ts: packet.ts, utid, prio, tag, msg });
    Ok(())
}
