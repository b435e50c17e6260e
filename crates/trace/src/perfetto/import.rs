//! The pass over all events in time order.

use droidperf_table::{Opt, Str, Timestamp};

use super::event::{Event, Kind, Text, Texts};
use super::ftrace::{self, AddressSpaces, Binder, Fences, FtraceEvent};
use super::packets::{self, Disks, FrameTimeline, Importer, Profiles, Triggers};
use super::scan::Scanned;
use super::track_event::TrackEvents;
use crate::atrace::{self, Markers};
use crate::build::{Builder, Naming, Stat, Step, Tid};
use crate::wire::Decoded;

/// What the importers of events and packets remember between events.
#[derive(Default)]
pub struct Memory {
    pub markers: Markers,
    pub binder: Binder,
    pub fences: Fences,
    pub address_spaces: AddressSpaces,
    pub frames: FrameTimeline,
    pub triggers: Triggers,
    pub disks: Disks,
    pub profiles: Profiles,
    pub track_events: TrackEvents,
}

/// The state of the pass.
pub struct Import<'a> {
    out: &'a mut Builder,
    scanned: Scanned,
    texts: Texts,
    memory: Memory,
    /// Kernel events before this are not part of the recording.
    recorded_from: Timestamp,
    /// Kernel events before this are, but some CPUs' events are missing from among them.
    trusted_from: Timestamp,
    /// The first and last kernel event.
    ftrace: Option<(Timestamp, Timestamp)>,
}

impl<'a> Import<'a> {
    pub fn new(out: &'a mut Builder, mut scanned: Scanned, texts: Texts) -> Self {
        let idle = out.tasks.thread(0);
        out.tasks.name_thread(idle, out.strings.name("swapper"), Naming::System);
        let expected = scanned.expected;
        out.start_sched(expected.switches, expected.wakings);
        out.trace.slice.reserve(expected.slices);
        out.trace.counter.reserve(expected.counters);
        let recorded_from = if scanned.keeps_old_ftrace { Timestamp(0) } else { scanned.tracing_started };
        let trusted_from = scanned.all_cpus_from.map_or(recorded_from, |ts| ts.max(recorded_from));
        let track_events = TrackEvents::new(std::mem::take(&mut scanned.track_events));
        let memory = Memory { track_events, ..Memory::default() };
        Self { out, scanned, texts, memory, recorded_from, trusted_from, ftrace: None }
    }

    /// Imports the next events.
    pub fn take(&mut self, events: &[Event]) {
        let (early, trusted) = events.split_at(events.partition_point(|event| event.ts < self.trusted_from));
        early.iter().for_each(|event| self.early_event(event));
        trusted.iter().for_each(|event| self.event(event));
    }

    pub fn finish(self) {
        self.memory.profiles.finish(self.out);
        if let Some((first, last)) = self.ftrace {
            self.out.cover(first);
            self.out.cover(last);
            let skipped = (self.trusted_from - first).0 as f64 / 1e6;
            self.out.stats.explain(
                Stat::ftrace_events_before_all_cpus_valid,
                format!("the first {skipped:.1} ms are left out"),
            );
        }
    }

    #[inline(always)]
    fn event(&mut self, event: &Event) {
        let (ts, tid) = (event.ts, Tid::from(event.tid));
        match event.kind {
            Kind::CompactSwitch { cpu, state, priority, name } => {
                let next = self.named_thread(tid, name);
                let Some(prev) = self.out.sched.on_cpu(cpu) else {
                    self.out.stats.count(Stat::compact_sched_switch_skipped);
                    return self.out.sched.assume_on_cpu(cpu, next);
                };
                let state = self.out.end_state(state);
                self.out.sched.step(ts, Step::Switch { cpu, prev, state, next, priority });
            }
            Kind::Switch { cpu, state, priority, name, prev, prev_name } => {
                let (next, prev_tid) = (self.named_thread(tid, name), Tid::from(prev));
                let (prev, state) = (self.named_thread(prev_tid, prev_name), self.out.end_state(state));
                if self
                    .out
                    .sched
                    .on_cpu(cpu)
                    .is_some_and(|known| self.out.tasks.threads.tid[known] != prev_tid)
                {
                    self.out.stats.count(Stat::mismatched_sched_switch_tids);
                    self.out.sched.step(ts, Step::LostSwitch { cpu });
                }
                self.out.sched.step(ts, Step::Switch { cpu, prev, state, next, priority: priority.into() });
            }
            Kind::CompactWaking { cpu, in_interrupt } => {
                let Some(waker) = self.out.sched.on_cpu(cpu) else {
                    return self.out.stats.count(Stat::compact_sched_waking_skipped);
                };
                let woken = self.out.tasks.thread(tid);
                self.out.sched.step(ts, Step::Wake { utid: woken, waker, irq_context: in_interrupt.into() });
            }
            Kind::Waking { woken, name } => {
                let (waker, woken) = (self.out.tasks.thread(tid), self.named_thread(woken.into(), name));
                self.out.sched.step(ts, Step::Wake { utid: woken, waker, irq_context: Opt::NONE });
            }
            Kind::Begin { pid, name } => {
                let name = self.text(name);
                atrace::begin(self.out, ts, tid, pid, name);
            }
            Kind::End { pid } => atrace::end(self.out, ts, tid, pid),
            Kind::Counter { pid, name, value } => {
                let name = self.text(name);
                atrace::counter(self.out, ts, tid, pid, name, value.0);
            }
            Kind::CpuIdle { cpu, state } => {
                self.out.tasks.thread(tid);
                ftrace::cpu_idle(self.out, ts, cpu, state);
            }
            Kind::CpuFrequency { cpu, khz } => {
                self.out.tasks.thread(tid);
                ftrace::cpu_frequency(self.out, ts, cpu, khz);
            }
            Kind::Rss(update) => {
                let utid = self.out.tasks.thread(tid);
                self.memory.address_spaces.update(self.out, ts, utid, update);
            }
            Kind::Ftrace { id, bytes } => {
                let (utid, scanned) = (self.out.tasks.thread(tid), &self.scanned);
                let event = FtraceEvent {
                    id: id.into(),
                    ts,
                    tid,
                    utid,
                    bytes: scanned.kept.get(bytes),
                    span: bytes,
                    scanned,
                };
                let imported =
                    ftrace::importer(id.into()).map(|import| import(self.out, &mut self.memory, &event));
                self.count_damage(imported);
            }
            Kind::Unused => _ = self.out.tasks.thread(tid),
            Kind::Packet { .. } => return self.packet(event),
            Kind::Track { .. } => return self.track_event(event),
        }
        self.saw_ftrace(ts);
    }

    /// An event from before [`Import::trusted_from`]. It still tells which threads exist and who has each CPU.
    #[cold]
    fn early_event(&mut self, event: &Event) {
        match event.kind {
            Kind::Packet { .. } => return self.packet(event),
            Kind::Track { .. } => return self.track_event(event),
            _ if event.ts < self.recorded_from => {
                return self.out.stats.count(Stat::ftrace_packet_before_tracing_start);
            }
            Kind::CompactSwitch { cpu, name, .. } => {
                let next = self.named_thread(event.tid.into(), name);
                let known = self.out.sched.on_cpu(cpu);
                self.out.sched.assume_on_cpu(cpu, next);
                if known.is_none() {
                    return self.out.stats.count(Stat::compact_sched_switch_skipped);
                }
            }
            Kind::CompactWaking { cpu, .. } if self.out.sched.on_cpu(cpu).is_none() => {
                return self.out.stats.count(Stat::compact_sched_waking_skipped);
            }
            Kind::CompactWaking { .. } => {}
            Kind::Switch { .. } => return self.out.stats.count(Stat::ftrace_events_before_all_cpus_valid),
            _ => _ = self.out.tasks.thread(event.tid.into()),
        }
        self.out.stats.count(Stat::ftrace_events_before_all_cpus_valid);
        self.saw_ftrace(event.ts);
    }

    #[inline(never)]
    fn packet(&mut self, event: &Event) {
        if let Kind::Packet { field, bytes } = event.kind
            && let Some(Importer::InTimeOrder(import) | Importer::InParts(_, import)) =
                packets::importer(field.into())
        {
            let Scanned { kept, clocks, sequences, streamed, rails, page_size, .. } = &mut self.scanned;
            let imported = import(
                self.out,
                &mut self.memory,
                packets::Timed {
                    ts: event.ts,
                    bytes: kept.get(bytes),
                    note: event.tid,
                    clocks,
                    state: sequences.state(kept, bytes),
                    rails,
                    streamed,
                    page_size: *page_size,
                },
            );
            self.count_damage(Some(imported));
        }
    }

    fn track_event(&mut self, event: &Event) {
        self.memory.track_events.import(self.out, &self.scanned, &mut self.texts, event);
    }

    fn count_damage(&mut self, imported: Option<Decoded>) {
        if let Some(Err(_)) = imported {
            self.out.stats.count(Stat::packet_malformed);
        }
    }

    #[inline]
    fn saw_ftrace(&mut self, ts: Timestamp) {
        self.ftrace.get_or_insert((ts, ts)).1 = ts;
    }

    #[inline(always)]
    fn text(&mut self, text: Text) -> Str {
        self.texts.resolve(text, &mut self.out.strings)
    }

    #[inline(always)]
    fn named_thread(&mut self, tid: Tid, name: Text) -> crate::Utid {
        let (utid, name) = (self.out.tasks.thread(tid), self.text(name));
        self.out.tasks.name_thread(utid, name, Naming::Ftrace);
        utid
    }
}
