//! Native heap profiles from `heapprofd`.
//!
//! A dump gives each stack's totals since the profile began. The table holds what changed between dumps.

use droidperf_table::{Str, Timestamp};
use foldhash::{HashMap, HashSet};

use super::stacks::{Part, Source, Stacks};
use crate::build::{Builder, Severity, Stat};
use crate::perfetto::clocks::ClockId;
use crate::perfetto::packets::Timed;
use crate::perfetto::sequences::Generation;
use crate::wire::{Decode, Decoded, messages};
use crate::{Allocation, CallsiteId, HeapDump, Upid};

const MONOTONIC_COARSE: u32 = 4;

/// The Java heap. Its allocations are never reported as freed one by one.
const ART: &str = "com.android.art";

messages! {
    struct Packet<'a> {
        1 strings: Vec<&'a [u8]>, 2 frames: Vec<&'a [u8]>, 3 callstacks: Vec<&'a [u8]>, 4 mappings: Vec<&'a [u8]>,
        5 dumps: Vec<Dump<'a>>, 6 is_continued: bool, 7 index: u64,
    }
    struct Dump<'a> {
        1 pid: u32, 2 samples: Vec<Totals>, 4 was_rejected: bool, 6 disconnected: bool, 7 overran: bool,
        8 was_corrupted: bool, 9 ts: i64, 10 hit_guardrail: bool, 11 heap: &'a [u8], 13 asked_interval: u64,
        14 client_error: u32, 15 start_ts: Option<i64>,
    }
    struct Totals {
        1 callstack: u64, 2 allocated: i64, 3 freed: i64, 5 allocations: i64, 6 frees: i64, 8 peak: Option<i64>,
        9 peak_allocations: i64,
    }
    struct Entry { 1 id: u64 }
}

/// One stack's totals in a dump that is not complete yet.
struct Pending {
    ts: Timestamp,
    upid: Upid,
    heap_name: Str,
    callstack: u64,
    /// Allocations, bytes allocated, frees, bytes freed.
    totals: [i64; 4],
}

/// The state of one writer. A dump can span packets, and its stacks can come in the last of them.
#[derive(Default)]
struct Writer {
    next_index: u64,
    pending: Vec<Pending>,
    /// Android 10 writes the parts of stacks into the dump, with ids that hold for that dump alone.
    inline: Vec<(Part, u64, Box<[u8]>)>,
    previous: HashMap<(Upid, Str, u64, CallsiteId), [i64; 4]>,
}

#[derive(Default)]
pub struct Heaps {
    writers: HashMap<(u32, Generation), Writer>,
    dumps: HashSet<(Upid, Timestamp, Str)>,
}

impl Heaps {
    pub fn import(&mut self, out: &mut Builder, stacks: &mut Stacks, timed: &mut Timed<'_>) -> Decoded {
        let packet = Packet::decode(timed.bytes)?;
        let writer = self.writers.entry((timed.state.sequence(), timed.state.generation)).or_default();
        if std::mem::replace(&mut writer.next_index, packet.index.wrapping_add(1)) != packet.index {
            out.stats.count(Stat::heapprofd_missing_packet);
        }
        for (part, entries) in [
            (Part::FunctionName, &packet.strings),
            (Part::Mapping, &packet.mappings),
            (Part::Frame, &packet.frames),
            (Part::Callstack, &packet.callstacks),
        ] {
            for &entry in entries {
                writer.inline.push((part, Entry::decode(entry)?.id, entry.into()));
            }
        }
        for dump in packet.dumps {
            let mut convert = |ts| timed.clocks.convert(ClockId::new(MONOTONIC_COARSE, 0), ts);
            let Some(ts) = convert(dump.ts) else {
                out.stats.count(Stat::clock_sync_failure);
                continue;
            };
            let start = dump.start_ts.and_then(convert).unwrap_or(ts);
            let upid = out.tasks.process(dump.pid.into());
            let heap_name = out.strings.optional(Some(dump.heap).filter(|name| !name.is_empty()));
            if self.dumps.insert((upid, ts, heap_name)) {
                out.trace.heap_profile.push(HeapDump {
                    ts: start,
                    ts_end: ts,
                    dur: ts - start,
                    upid,
                    heap_name,
                });
            }
            report_trouble(out, &dump);
            let heap_name = heap_name.or(out.strings.name("unknown"));
            writer.pending.extend(dump.samples.iter().map(|sample| {
                let totals = match sample.peak {
                    // Recorders that do not state the interval that was asked for miscount at the peak.
                    Some(peak) => {
                        [if dump.asked_interval > 0 { sample.peak_allocations } else { 0 }, peak, 0, 0]
                    }
                    None => [sample.allocations, sample.allocated, sample.frees, sample.freed],
                };
                Pending { ts, upid, heap_name, callstack: sample.callstack, totals }
            }));
        }
        if !packet.is_continued {
            writer.commit(out, stacks, timed);
        }
        Ok(())
    }

    /// Counts the dumps whose last packet never came.
    pub fn finish(self, out: &mut Builder) {
        let unfinished = self.writers.values().filter(|writer| !writer.pending.is_empty());
        out.stats.add(Stat::heapprofd_non_finalized_profile, unfinished.count() as i64);
    }
}

impl Writer {
    fn commit(&mut self, out: &mut Builder, stacks: &mut Stacks, timed: &Timed<'_>) {
        let generation = timed.state.generation;
        let inline = inline_callsites(out, generation, &std::mem::take(&mut self.inline));
        for Pending { ts, upid, heap_name, callstack, totals } in self.pending.drain(..) {
            let source = Source {
                generation,
                upid: Some(upid),
                find: &|part, id| timed.state.message(part as u32, id),
            };
            let callsite =
                inline.get(&callstack).copied().unwrap_or_else(|| stacks.callsite(out, &source, callstack));
            let Some(callsite_id) = callsite else { continue };
            let previous = self.previous.entry((upid, heap_name, callstack, callsite_id)).or_default();
            let change = [0, 1, 2, 3].map(|at| totals[at].saturating_sub(previous[at]));
            if change.iter().any(|&change| change < 0) {
                out.stats.count(Stat::heapprofd_malformed_packet);
                continue;
            }
            *previous = totals;
            let freed = if &out.strings[heap_name] == ART { (0, 0) } else { (-change[2], -change[3]) };
            for (count, size) in [(change[0], change[1]), freed].into_iter().filter(|&row| row != (0, 0)) {
                out.cover(ts);
                out.trace.heap_profile_allocation.push(Allocation {
                    ts,
                    upid,
                    heap_name,
                    callsite_id,
                    count,
                    size,
                });
            }
        }
    }
}

/// Adds every part that a dump held, used or not, and returns its stacks.
fn inline_callsites(
    out: &mut Builder,
    generation: Generation,
    entries: &[(Part, u64, Box<[u8]>)],
) -> HashMap<u64, Option<CallsiteId>> {
    let by_id: HashMap<_, &[u8]> = entries.iter().map(|(part, id, bytes)| ((*part, *id), &**bytes)).collect();
    let find = |part, id| {
        // All strings are in one list.
        let is_text = matches!(part, Part::BuildId | Part::MappingPath | Part::SourcePath);
        by_id.get(&(if is_text { Part::FunctionName } else { part }, id)).copied()
    };
    let (source, mut stacks) = (Source { generation, upid: None, find: &find }, Stacks::default());
    let mut callsites = HashMap::default();
    for &(part, id, _) in entries {
        // A part that is broken is counted when a stack uses it.
        match part {
            Part::Mapping => _ = stacks.mapping(out, &source, id),
            Part::Frame => _ = stacks.frame(out, &source, id),
            Part::Callstack => _ = callsites.insert(id, stacks.callsite(out, &source, id)),
            _ => {}
        }
    }
    callsites
}

fn report_trouble(out: &mut Builder, dump: &Dump<'_>) {
    for (happened, name, severity, why) in [
        (
            dump.disconnected,
            "heapprofd_client_disconnected",
            Severity::Info,
            "The profiled process went away",
        ),
        (
            dump.was_corrupted,
            "heapprofd_buffer_corrupted",
            Severity::Error,
            "The heap profile ended early because its shared memory was overwritten",
        ),
        (
            dump.overran || dump.client_error == 1,
            "heapprofd_buffer_overran",
            Severity::DataLoss,
            "The heap profile ended early because its buffer filled; record with a larger `shmem_size_bytes`",
        ),
        (
            dump.was_rejected,
            "heapprofd_rejected_concurrent",
            Severity::Error,
            "A process was left out because another heap profile of it was running",
        ),
        (
            dump.hit_guardrail,
            "heapprofd_hit_guardrail",
            Severity::Error,
            "The heap profile ended early because the profiler reached its CPU or memory limit",
        ),
    ] {
        if happened {
            let pid = Some(dump.pid.into());
            out.stats.report(name, pid, out.stats.reported(name, pid).unwrap_or(0) + 1, severity, why);
        }
    }
}
