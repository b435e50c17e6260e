//! Decodes a bundle: some of one CPU's kernel events.

use droidperf_table::Timestamp;

use super::{markers, memory};
use crate::atrace::{Action, Marker};
use crate::build::{MAX_CPUS, Stat};
use crate::perfetto::clocks::ClockId;
use crate::perfetto::decode::{Decoder, Header, List, Origin};
use crate::perfetto::event::{Event, Kind, Text, Wide};
use crate::wire::{self, Decode, Decoded, Field, Malformed, messages};

/// The private clock number for a kernel trace clock that no standard clock matches.
const OWN_CLOCK: u32 = 64;

/// The bits of an event's flags that the kernel sets in a hard or soft interrupt.
const IN_INTERRUPT: u64 = 0x08 | 0x10;

messages! {
    struct Bundle<'a> {
        1 cpu: Option<u32>, 2 events: Vec<&'a [u8]>, 3 lost_events: bool, 4 compact: Compact<'a>, 5 clock: u32,
        6 own_time: Option<i64>, 7 boot_time: Option<i64>, 9 last_read: Option<i64>, 10 previous_end: Option<i64>,
    }
    /// Scheduler events by column. Timestamps are differences, and names index `names`.
    struct Compact<'a> {
        5 names: Vec<&'a [u8]>,
        1 switch_ts: Vec<i64>, 2 state: Vec<u32>, 3 next: Vec<u32>, 4 priority: Vec<i32>, 6 next_name: Vec<u32>,
        7 waking_ts: Vec<i64>, 8 woken: Vec<u32>, 12 flags: Vec<u64>,
    }
    struct Switch<'a> {
        1 prev_name: Option<&'a [u8]>, 2 prev: u32, 4 state: u32, 5 name: Option<&'a [u8]>, 6 next: u32, 7 priority: i32,
    }
    struct Waking<'a> { 1 name: Option<&'a [u8]>, 2 woken: u32 }
    struct CpuState { 1 state: u32, 2 cpu: u32 }
}

/// What a bundle says about the recording, apart from its events.
pub struct BundleFacts {
    pub cpu: u16,
    pub clock: ClockId,
    pub lost_events: bool,
    /// Its own clock and boot time, read together.
    pub snapshot: Option<(i64, i64)>,
    /// From when it has all of its CPU's events.
    pub whole_since: Option<i64>,
    /// The time of its last event.
    pub latest: Option<i64>,
}

/// Gives the bundle's events to `decoder`. The error is what to count if it is unusable as a whole.
pub fn decode_bundle(decoder: &mut Decoder, header: &Header, bytes: &[u8]) -> Result<BundleFacts, Stat> {
    let bundle = Bundle::decode(bytes).map_err(|Malformed| Stat::packet_malformed)?;
    let cpu = bundle.cpu.filter(|&cpu| cpu < MAX_CPUS).ok_or(Stat::ftrace_bundle_tokenizer_errors)? as u16;
    let clock = match bundle.clock {
        0 => ClockId::BOOTTIME,
        2 | 3 => ClockId::new(OWN_CLOCK, header.sequence),
        4 => ClockId::MONOTONIC_RAW,
        _ => return Err(Stat::clock_sync_failure),
    };
    let origin = Origin { machine: header.machine, clock };
    let last = |events: &[Event]| events.last().map(|event| event.ts.0);

    let switches = decoder.append(origin, cpu, List::Switches, |decoder, events| {
        compact_switches(decoder, cpu, &bundle.compact, events);
        last(events)
    });
    let wakings = decoder.append(origin, cpu, List::Wakings, |decoder, events| {
        compact_wakings(decoder, cpu, &bundle.compact, events);
        last(events)
    });
    let others = decoder.append(origin, cpu, List::Events, |decoder, events| {
        for bytes in &bundle.events {
            match event(decoder, cpu, bytes) {
                Ok(event) => events.push(event),
                Err(problem) => decoder.chunk.problems.push(problem),
            }
        }
        last(events)
    });
    Ok(BundleFacts {
        cpu,
        clock,
        lost_events: bundle.lost_events,
        snapshot: bundle.own_time.zip(bundle.boot_time).filter(|_| clock != ClockId::BOOTTIME),
        whole_since: bundle.previous_end.or(bundle.last_read),
        latest: switches.max(wakings).max(others),
    })
}

fn running_sum(differences: &[i64]) -> impl Iterator<Item = Timestamp> {
    let mut sum = 0i64;
    differences.iter().map(move |&difference| {
        sum = sum.wrapping_add(difference);
        Timestamp(sum)
    })
}

fn compact_switches(decoder: &mut Decoder, cpu: u16, compact: &Compact<'_>, events: &mut Vec<Event>) {
    let Compact { switch_ts, state, next, priority, next_name, .. } = compact;
    let names: Vec<Text> = compact.names.iter().map(|&name| decoder.text(Some(name))).collect();
    let before = events.len();
    events.extend(running_sum(switch_ts).zip(state).zip(next).zip(priority).zip(next_name).map_while(
        |((((ts, &state), &tid), &priority), &name)| {
            let name = *names.get(name as usize)?;
            Some(Event { ts, tid, kind: Kind::CompactSwitch { cpu, state: state as u16, priority, name } })
        },
    ));
    let added = events.len() - before;
    decoder.chunk.expected.switches += added;
    if [switch_ts.len(), state.len(), next.len(), priority.len(), next_name.len()] != [added; 5] {
        decoder.chunk.problems.push(Stat::compact_sched_has_parse_errors);
    }
}

fn compact_wakings(decoder: &mut Decoder, cpu: u16, compact: &Compact<'_>, events: &mut Vec<Event>) {
    let Compact { waking_ts, woken, flags, .. } = compact;
    events.extend(running_sum(waking_ts).zip(woken).enumerate().map(|(at, (ts, &tid))| {
        // Recorders before Android 14 leave out the flags.
        let in_interrupt = flags.get(at).is_some_and(|flags| flags & IN_INTERRUPT != 0);
        Event { ts, tid, kind: Kind::CompactWaking { cpu, in_interrupt } }
    }));
    decoder.chunk.expected.wakings += woken.len();
    if waking_ts.len() != woken.len() {
        decoder.chunk.problems.push(Stat::compact_sched_has_parse_errors);
    }
}

#[inline(always)]
fn event(decoder: &mut Decoder, cpu: u16, bytes: &[u8]) -> Result<Event, Stat> {
    let (mut ts, mut tid, mut content) = (None, 0, None);
    wire::each_field(
        bytes,
        #[inline(always)]
        |number, value| {
            match (number, value) {
                (1, Field::Int(value)) => ts = Some(Timestamp(value as i64)),
                (2, Field::Int(value)) => tid = value as u32,
                (_, Field::Bytes(bytes)) => content = Some((number, bytes)),
                (_, Field::Int(_)) => {}
            }
            Ok(())
        },
    )
    .map_err(|Malformed| Stat::packet_malformed)?;
    let ts = ts.ok_or(Stat::ftrace_bundle_tokenizer_errors)?;
    let (id, bytes) = content.ok_or(Stat::ftrace_missing_event_id)?;
    let kind = kind(decoder, cpu, id, bytes, &mut tid).map_err(|Malformed| Stat::packet_malformed)?;
    Ok(Event { ts, tid, kind })
}

#[inline(always)]
fn kind(decoder: &mut Decoder, cpu: u16, id: u32, bytes: &[u8], tid: &mut u32) -> Decoded<Kind> {
    let expected = &mut decoder.chunk.expected;
    Ok(match id {
        4 => {
            expected.switches += 1;
            let Switch { prev_name, prev, state, name, next, priority } = Switch::decode(bytes)?;
            let (name, prev_name) = (decoder.text(name), decoder.text(prev_name));
            *tid = next;
            Kind::Switch { cpu, state: state as u16, priority: priority as i16, name, prev, prev_name }
        }
        20 => {
            expected.wakings += 1;
            let Waking { name, woken } = Waking::decode(bytes)?;
            Kind::Waking { woken, name: decoder.text(name) }
        }
        11 | 13 => {
            expected.counters += 1;
            let CpuState { state, cpu } = CpuState::decode(bytes)?;
            if id == 13 { Kind::CpuIdle { cpu, state } } else { Kind::CpuFrequency { cpu, khz: state } }
        }
        313 | 359 => {
            expected.counters += 1;
            Kind::Rss(if id == 313 { memory::rss_stat(bytes)? } else { memory::rss_stat_throttled(bytes)? })
        }
        _ if markers::carries_marker(id) => {
            let marker = markers::read(id, bytes)?.filter(|marker| !marker.is_special());
            marker
                .and_then(|marker| plain_marker(decoder, marker))
                .unwrap_or_else(|| kept(decoder, id, bytes))
        }
        _ if super::importer(id).is_some() => kept(decoder, id, bytes),
        _ => Kind::Unused,
    })
}

/// The kinds of marker that make up most of a trace.
#[inline(always)]
fn plain_marker(decoder: &mut Decoder, Marker { pid, action }: Marker<'_>) -> Option<Kind> {
    match action {
        Action::Begin { name } => {
            decoder.chunk.expected.slices += 1;
            Some(Kind::Begin { pid, name: decoder.text(Some(name)) })
        }
        Action::End => Some(Kind::End { pid }),
        Action::Counter { name, value } => {
            decoder.chunk.expected.counters += 1;
            Some(Kind::Counter { pid, name: decoder.text(Some(name)), value: Wide(value) })
        }
        _ => None,
    }
}

fn kept(decoder: &mut Decoder, id: u32, bytes: &[u8]) -> Kind {
    // It may be either. Room that is reserved and never used costs nothing.
    decoder.chunk.expected.slices += 1;
    decoder.chunk.expected.counters += 1;
    Kind::Ftrace { id: id as u16, bytes: decoder.keep(bytes) }
}
