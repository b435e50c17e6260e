//! The pass over the packets in file order.

use std::sync::Arc;

use droidperf_table::Timestamp;
use foldhash::{HashMap, HashSet};

use super::clocks::{ClockId, Clocks, Reading};
use super::decode::{Chunk, Content, Expected, List, Packet, Segment};
use super::event::{Event, Kept, Kind, Span};
use super::ftrace::BundleFacts;
use super::order::Run;
use super::packets::{self, Importer, Rails, Streamed, Whole};
use super::sequences::Sequences;
use super::track_event::{Gathered, THREAD_DESCRIPTOR, TRACK_DESCRIPTOR, Writers};
use crate::LoadError;
use crate::build::{Builder, Fact, MAX_CPUS, Scope, Severity, Stat};
use crate::wire::Decoded;

/// Each event adds at most three rows to a table, and rows are numbered in 32 bits.
const MAX_EVENTS: usize = 1 << 30;

/// What the scan learns for the stages after it.
#[derive(Default)]
pub struct Scanned {
    pub kept: Kept,
    pub clocks: Clocks,
    pub sequences: Sequences,
    pub expected: Expected,
    pub track_events: Gathered,
    pub rails: Rails,
    pub streamed: Vec<Streamed>,
    /// In bytes; 0 if the trace does not say.
    pub page_size: u32,
    /// When the recording started. The kernel's buffers can hold older events.
    pub tracing_started: Timestamp,
    /// Whether the user asked for those older events.
    pub keeps_old_ftrace: bool,
    /// From when no CPU's events are missing.
    pub all_cpus_from: Option<Timestamp>,
}

/// A packet's content, waiting for a time.
#[derive(Clone, Copy)]
struct Untimed {
    field: u32,
    bytes: Span,
}

/// The state of the pass.
pub struct Scan<'a> {
    pub out: &'a mut Builder,
    pub found: Scanned,
    pub packages: HashSet<droidperf_table::Str>,
    machine: Option<u32>,
    packets: usize,
    events: usize,
    latest: Timestamp,
    seen_cpus: HashSet<u16>,
    /// The latest end of a CPU's first bundle, among those that do not say from when they are whole.
    unmarked_until: Option<Timestamp>,
    last_ftrace_snapshot: Option<i64>,
    segments: Vec<Segment>,
    timed: Vec<Event>,
    pub writers: Writers,
    /// Packets whose clock had no snapshot yet.
    early: Vec<(ClockId, i64, Untimed)>,
}

impl<'a> Scan<'a> {
    pub fn new(out: &'a mut Builder) -> Self {
        Self {
            out,
            found: Scanned::default(),
            packages: HashSet::default(),
            machine: None,
            packets: 0,
            events: 0,
            latest: Timestamp(0),
            seen_cpus: HashSet::default(),
            unmarked_until: None,
            last_ftrace_snapshot: None,
            segments: Vec::new(),
            timed: Vec::new(),
            writers: Writers::default(),
            early: Vec::new(),
        }
    }

    /// Takes in the next block.
    pub fn take(&mut self, chunk: Chunk) -> Result<(), LoadError> {
        let mut kept = std::mem::take(&mut self.found.kept);
        kept.0.push(chunk.kept.into());
        for packet in &chunk.packets {
            if self.packet(packet, &kept).is_err() {
                self.out.stats.count(Stat::packet_malformed);
            }
        }
        self.found.kept = kept;
        chunk.problems.into_iter().for_each(|problem| self.out.stats.count(problem));
        self.found.expected.switches += chunk.expected.switches;
        self.found.expected.wakings += chunk.expected.wakings;
        self.found.expected.slices += chunk.expected.slices;
        self.found.expected.counters += chunk.expected.counters;
        self.packets += chunk.packets.len();
        self.events += chunk.segments.iter().map(|segment| segment.place.2.len()).sum::<usize>();
        self.segments.extend(chunk.segments);
        if self.events + self.packets > MAX_EVENTS {
            return Err(LoadError::TooLarge("more than a billion events"));
        }
        Ok(())
    }

    /// Ends the pass. Returns every event, in runs that are each in the order of trace time.
    pub fn finish(mut self, mut slabs: Vec<Vec<Vec<Event>>>) -> Result<(Scanned, Vec<Run>), LoadError> {
        if self.packets == 0 {
            return Err(LoadError::NoPackets);
        }
        let kept = std::mem::take(&mut self.found.kept);
        for (clock, value, content) in std::mem::take(&mut self.early) {
            match self.found.clocks.convert(clock, value) {
                Some(ts) if self.content(ts, content, &kept).is_ok() => {}
                Some(_) => self.out.stats.count(Stat::packet_malformed),
                None => self.out.stats.count(Stat::clock_sync_failure),
            }
        }
        self.found.kept = kept;
        let (track_events, track_runs) =
            std::mem::take(&mut self.writers).finish(self.out, &mut self.found.clocks);
        self.found.track_events = track_events;
        let clock = self.found.clocks.trace_clock_number();
        self.out.set_fact(Scope::Global, "trace_time_clock_id", Fact::Int(clock.into()));
        if let Some(ts) = self.found.all_cpus_from {
            self.out.set_fact(Scope::MachineAndTrace, "ftrace_latest_data_start_ns", Fact::Int(ts.0));
        }
        // Older recorders do not mark the cut. Perfetto then keeps every event, and so do we, but we say so.
        if let Some(ts) =
            self.unmarked_until.filter(|_| self.out.stats.total("traced_buf_chunks_overwritten") > 0)
        {
            self.out.stats.set(Stat::ftrace_start_uncertain, 1);
            self.out
                .stats
                .explain(Stat::ftrace_start_uncertain, format!("every CPU has data from ts {}", ts.0));
        }

        let mut segments = std::mem::take(&mut self.segments);
        segments.retain(|Segment { origin, is_sorted, place: (decoder, slab, range), .. }| {
            let events = &mut slabs[*decoder][*slab][range.clone()];
            self.machine == Some(origin.machine) && self.put_in_trace_time(events, origin.clock, *is_sorted)
        });
        let slabs: Vec<Vec<_>> =
            slabs.into_iter().map(|own| own.into_iter().map(Arc::new).collect()).collect();

        self.timed.sort_by_key(|event| event.ts);
        let mut runs = vec![Run { range: 0..self.timed.len(), events: Arc::new(self.timed), stream: 0 }];
        runs.extend(track_runs);
        let mut streams = Streams::default();
        runs.extend(segments.into_iter().map(
            |Segment { cpu, list, place: (decoder, slab, range), .. }| Run {
                events: slabs[decoder][slab].clone(),
                range,
                stream: streams.number(cpu, list),
            },
        ));
        Ok((self.found, runs))
    }

    /// Converts and orders a segment. Returns whether its clock allowed that.
    fn put_in_trace_time(&mut self, events: &mut [Event], clock: ClockId, is_sorted: bool) -> bool {
        let needs_converting = !self.found.clocks.is_trace_clock(clock);
        if needs_converting {
            let convert =
                |event: &mut Event| self.found.clocks.convert(clock, event.ts.0).map(|ts| event.ts = ts);
            if events.iter_mut().try_for_each(convert).is_none() {
                self.out.stats.add(Stat::clock_sync_failure, events.len() as i64);
                return false;
            }
        }
        if needs_converting || !is_sorted {
            events.sort_by_key(|event| event.ts);
        }
        true
    }

    fn packet(&mut self, packet: &Packet, kept: &Kept) -> Decoded {
        let header = &packet.header;
        if !matches!(packet.content, Content::Nothing)
            && *self.machine.get_or_insert(header.machine) != header.machine
        {
            self.out.stats.count(Stat::packet_from_other_machine);
            return Ok(());
        }
        let sequence = self.found.sequences.advance(header, kept, &mut self.out.stats)?;
        self.found.sequences.mark(kept.0.len() - 1, packet.start, sequence.generation);
        self.writers.advance(header, sequence, kept)?;
        if let Content::Field(field, bytes) = packet.content
            && let Some(Importer::ClockSnapshot) = packets::importer(field)
        {
            return self.found.clocks.import(self.out, header.sequence, kept.get(bytes));
        }
        if header.needs_state && !sequence.is_whole && !matches!(packet.content, Content::Bundle(_)) {
            self.out.stats.count(Stat::packet_skipped_seq_needs_incremental_state_invalid);
            return Ok(());
        }

        // Every timestamp is converted, used or not, since one on an incremental clock moves the clock.
        let clock = if header.clock == 0 { sequence.default_clock } else { header.clock };
        let clock = (clock != 0).then(|| ClockId::new(clock, header.sequence));
        let ts = match (header.timestamp.map(u64::cast_signed), clock) {
            (None, _) => Ok(self.latest),
            (Some(value), None) if matches!(packet.content, Content::Field(packets::SERVICE_EVENT, _)) => {
                Ok(self.found.clocks.service_time(value))
            }
            (Some(value), None) => Ok(Timestamp(value)),
            (Some(value), Some(clock)) => self.found.clocks.convert(clock, value).ok_or((clock, value)),
        };
        self.latest = self.latest.max(ts.unwrap_or_default());
        if let Content::Field(field @ (TRACK_DESCRIPTOR | THREAD_DESCRIPTOR), bytes) = packet.content
            && let Err(problem) = self.writers.describe(self.out, header, sequence, field, kept.get(bytes))
        {
            self.out.stats.count(problem);
            return Ok(());
        }
        match (&packet.content, ts) {
            (Content::TrackEvent(event), ts) => {
                match self.writers.event(self.out, &mut self.found, kept, header, event, ts) {
                    Ok(ts) => self.latest = self.latest.max(ts.unwrap_or_default()),
                    Err(problem) => self.out.stats.count(problem),
                }
            }
            (&Content::Field(field, bytes), Ok(ts)) => {
                return self.content(ts, Untimed { field, bytes }, kept);
            }
            (&Content::Field(field, bytes), Err((clock, value))) => {
                self.early.push((clock, value, Untimed { field, bytes }))
            }
            (Content::Bundle(facts), _) => self.bundle(facts),
            (Content::Unsupported, _) => self.out.stats.count(Stat::packet_type_unsupported),
            (Content::Nothing, _) => {}
        }
        Ok(())
    }

    fn content(&mut self, ts: Timestamp, Untimed { field, bytes }: Untimed, kept: &Kept) -> Decoded {
        match packets::importer(field) {
            Some(Importer::InFileOrder(import)) => return import(self, ts, kept.get(bytes)),
            Some(Importer::InParts(split, _)) => {
                return split(self, Whole { ts, field, bytes: kept.get(bytes), span: bytes, kept });
            }
            _ => self.queue(ts, Untimed { field, bytes }, 0),
        }
        Ok(())
    }

    /// Queues a part of a packet, which its importer will get with `note`. `ts` is `None` if the part's clock
    /// cannot be converted.
    pub fn queue_part(&mut self, ts: Option<Timestamp>, whole: &Whole<'_>, part: &[u8], note: u32) {
        let Some(ts) = ts else { return self.out.stats.count(Stat::clock_sync_failure) };
        self.latest = self.latest.max(ts);
        self.events += 1;
        self.queue(ts, Untimed { field: whole.field, bytes: whole.kept.narrow(whole.span, part) }, note);
    }

    fn queue(&mut self, ts: Timestamp, Untimed { field, bytes }: Untimed, note: u32) {
        if ts.0 < 0 {
            return self.out.stats.count(Stat::trace_sorter_negative_timestamp_dropped);
        }
        self.timed.push(Event { ts, tid: note, kind: Kind::Packet { field: field as u16, bytes } });
    }

    fn bundle(&mut self, facts: &BundleFacts) {
        if facts.lost_events {
            let why = "The kernel's buffer overflowed on some CPUs, so events are missing; record with a larger `buffer_size_kb`";
            self.out.stats.report(
                "ftrace_cpu_has_data_loss",
                Some(facts.cpu.into()),
                1,
                Severity::DataLoss,
                why,
            );
        }
        if let Some((own, boot)) = facts.snapshot
            && self.last_ftrace_snapshot.replace(own) != Some(own)
        {
            self.found
                .clocks
                .add(self.out, &[Reading::plain(facts.clock, own), Reading::plain(ClockId::BOOTTIME, boot)]);
        }
        let mut convert = |value: Option<i64>| self.found.clocks.convert(facts.clock, value?);
        let (latest, whole_since) = (convert(facts.latest), convert(facts.whole_since));
        self.latest = self.latest.max(latest.unwrap_or_default());
        if self.seen_cpus.insert(facts.cpu) {
            self.out.add_cpu(facts.cpu.into());
            self.found.all_cpus_from = self.found.all_cpus_from.max(whole_since);
            self.unmarked_until = self.unmarked_until.max(latest.filter(|_| whole_since.is_none()));
        }
    }
}

/// Numbers the CPUs' lists from 2, in the order that breaks ties: by first appearance, with each list
/// after the same list of every lower CPU.
#[derive(Default)]
struct Streams(HashMap<(u16, List), u16>);

const _: () = assert!(3 * MAX_CPUS < u16::MAX as u32);

impl Streams {
    fn number(&mut self, cpu: u16, list: List) -> u16 {
        if !self.0.contains_key(&(cpu, list)) {
            for cpu in 0..=cpu {
                let next = self.0.len() as u16 + 2;
                self.0.entry((cpu, list)).or_insert(next);
            }
        }
        self.0[&(cpu, list)]
    }
}
