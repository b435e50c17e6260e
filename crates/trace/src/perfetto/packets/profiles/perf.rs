//! Samples from `traced_perf`.

use std::collections::hash_map::Entry;

use droidperf_table::Str;
use foldhash::HashMap;

use super::stacks::{Source, Stacks};
use crate::build::{Builder, MAX_CPUS, Severity, Stat};
use crate::perfetto::packets::Timed;
use crate::wire::{Decode, Decoded, Malformed, messages};
use crate::{PerfSample, PerfSession, PerfSessionId, TrackId};

messages! {
    struct Sample {
        1 cpu: Option<u32>, 2 pid: u32, 3 tid: u32, 4 callstack: Option<u64>, 5 mode: u32, 6 count: Option<u64>,
        7 followers: Vec<u64>, 16 unwind_error: Option<u32>, 17 lost: i64, 18 skipped: u32,
        19 recorder_event: Option<RecorderEvent>,
    }
    struct RecorderEvent { 1 stop_reason: u32 }
    struct PacketDefaults<'a> { 12 events: Option<Events<'a>> }
    struct Events<'a> { 1 timebase: Timebase<'a>, 4 followers: Vec<Follower<'a>> }
    struct Timebase<'a> {
        3 tracepoint: Option<Tracepoint<'a>>, 4 counter: Option<u32>, 5 raw: Option<Raw>, 10 name: &'a [u8],
        12 modifiers: Vec<u32>,
    }
    struct Follower<'a> {
        1 counter: Option<u32>, 2 tracepoint: Option<Tracepoint<'a>>, 3 raw: Option<Raw>, 4 name: &'a [u8],
        5 modifiers: Vec<u32>,
    }
    struct Tracepoint<'a> { 1 name: &'a [u8] }
    struct Raw { 1 kind: u32, 2 config: u64, 3 config1: u64, 4 config2: u64 }
}

/// The built-in events and their units, by number.
const COUNTERS: [(&str, &str); 21] = [
    ("unknown", "count"),
    ("cpu-clock", "ns"),
    ("page-faults", "count"),
    ("task-clock", "ns"),
    ("context-switches", "count"),
    ("cpu-migrations", "count"),
    ("minor-faults", "count"),
    ("major-faults", "count"),
    ("alignment-faults", "count"),
    ("emulation-faults", "count"),
    ("cpu-cycles", "cycles"),
    ("instructions", "instructions"),
    ("cache-references", "count"),
    ("cache-misses", "count"),
    ("branch-instructions", "count"),
    ("branch-misses", "count"),
    ("bus-cycles", "cycles"),
    ("stalled-cycles-frontend", "count"),
    ("stalled-cycles-backend", "count"),
    ("ref-cycles", "cycles"),
    ("dummy", "count"),
];

const MODES: [&str; 6] = ["unknown", "kernel", "user", "hypervisor", "guest_kernel", "guest_user"];

const UNWIND_ERRORS: [&str; 16] = [
    "unknown",
    "none",
    "memory_invalid",
    "unwind_info",
    "unsupported",
    "invalid_map",
    "max_frames_exceeded",
    "repeated_frame",
    "invalid_elf",
    "system_call",
    "thread_timeout",
    "thread_does_not_exist",
    "bad_arch",
    "maps_parse",
    "invalid_parameter",
    "ptrace_call",
];

/// The meaning of an enum's value. One that is newer than the list means what 0 does.
fn meaning<T: Copy>(list: &[T], number: u32) -> T {
    *list.get(number as usize).unwrap_or(&list[0])
}

impl Follower<'_> {
    fn name(&self, out: &mut Builder) -> Str {
        let mut name = match self {
            Self { name: [_, ..], .. } => self.name.to_vec(),
            Self { counter: Some(counter), .. } => meaning(&COUNTERS, *counter).0.into(),
            Self { tracepoint: Some(tracepoint), .. } => tracepoint.name.to_vec(),
            Self { raw: Some(Raw { kind, config, config1, config2 }), .. } => {
                format!("raw.{kind:#x}.{config:#x}.{config1:#x}.{config2:#x}").into()
            }
            _ => "unknown".into(),
        };
        let letter = |&modifier: &u32| b"ukh".get((modifier as usize).wrapping_sub(1));
        let mut modifiers = self.modifiers.iter().filter_map(letter).peekable();
        name.extend(modifiers.peek().map(|_| b':'));
        name.extend(modifiers);
        out.strings.intern_bytes(&name)
    }

    fn unit(&self) -> Option<&'static str> {
        self.counter
            .map(|counter| meaning(&COUNTERS, counter).1)
            .or(self.tracepoint.as_ref().map(|_| "count"))
    }
}

/// Each writer of samples is one session.
#[derive(Default)]
pub struct Sessions {
    by_sequence: HashMap<u32, PerfSessionId>,
    /// The timebase's track, then the followers'.
    tracks: HashMap<(PerfSessionId, u32), Vec<TrackId>>,
}

fn add_tracks(out: &mut Builder, session: PerfSessionId, cpu: u32, defaults: &[u8]) -> Decoded<Vec<TrackId>> {
    // Android 11's recorder wrote no defaults, and always sampled on the CPU clock.
    let cpu_clock =
        || Events { timebase: Timebase { counter: Some(1), ..Default::default() }, followers: vec![] };
    let Events { timebase, followers } = PacketDefaults::decode(defaults)?.events.unwrap_or_else(cpu_clock);
    let Timebase { tracepoint, counter, raw, name, modifiers } = timebase;
    let timebase = Follower { counter, tracepoint, raw, name, modifiers };
    out.trace.perf_session.timebase_unit[session] = out.strings.optional(timebase.unit().map(str::as_bytes));
    let track = |(at, event): (usize, &Follower)| {
        let name = event.name(out);
        out.perf_track(session, Some(cpu), name, at == 0)
    };
    Ok([&timebase].into_iter().chain(&followers).enumerate().map(track).collect())
}

impl Sessions {
    pub fn import(&mut self, out: &mut Builder, stacks: &mut Stacks, packet: &Timed<'_>) -> Decoded {
        let sample = Sample::decode(packet.bytes)?;
        let (ts, cpu) = (packet.ts, sample.cpu.unwrap_or(0));
        if cpu >= MAX_CPUS {
            return Err(Malformed);
        }
        let new = || out.trace.perf_session.push(PerfSession::default());
        let session = *self.by_sequence.entry(packet.state.sequence()).or_insert_with(new);
        let tracks = match self.tracks.entry((session, cpu)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(add_tracks(out, session, cpu, packet.state.defaults())?),
        };
        if sample.lost > 0 {
            let (name, cpu) = ("perf_cpu_lost_records", Some(cpu.into()));
            let lost = out.stats.reported(name, cpu).unwrap_or(0).saturating_add(sample.lost);
            let why =
                "The kernel dropped samples; record at a lower frequency or with more `ring_buffer_pages`";
            out.stats.report(name, cpu, lost, Severity::DataLoss, why);
            return Ok(());
        }
        if let Some(event) = sample.recorder_event {
            if event.stop_reason == 1 {
                let why = "The profiler reached its memory limit and stopped early, at this time";
                out.stats.report(
                    "perf_guardrail_stop_ts",
                    Some(session.0.into()),
                    ts.0,
                    Severity::DataLoss,
                    why,
                );
            }
            return Ok(());
        }
        match sample.skipped {
            1 | 2 => out.stats.count(Stat::perf_samples_skipped),
            3 => out.stats.count(Stat::perf_samples_skipped_dataloss),
            _ => {}
        }

        let utid = out.tasks.thread_in(sample.tid.into(), sample.pid.into());
        let source = Source {
            generation: packet.state.generation,
            upid: Some(out.tasks.process(sample.pid.into())),
            find: &|part, id| packet.state.message(part as u32, id),
        };
        let row = PerfSample {
            ts,
            utid,
            cpu: sample.cpu.into(),
            cpu_mode: out.strings.name(meaning(&MODES, sample.mode)),
            callsite_id: sample.callstack.and_then(|id| stacks.callsite(out, &source, id)).into(),
            unwind_error: sample
                .unwind_error
                .map_or(Str::NULL, |error| out.strings.name(meaning(&UNWIND_ERRORS, error))),
            perf_session_id: session,
        };
        let row = out.perf_sample(row);
        let totals = [sample.count].into_iter().chain(sample.followers.into_iter().map(Some));
        for (&track, total) in tracks.iter().zip(totals) {
            total.inspect(|&total| out.perf_reading(ts, row, track, total));
        }
        Ok(())
    }
}
