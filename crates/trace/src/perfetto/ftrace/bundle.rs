//! Decodes a bundle: some of one CPU's kernel events.

use droidperf_table::{Duration, Timestamp};

use super::recent::Vacancy;
use super::{markers, memory};
use crate::atrace::{Action, Marker};
use crate::build::{MAX_CPUS, Stat};
use crate::perfetto::clocks::ClockId;
use crate::perfetto::decode::{Decoder, Header, List, Origin};
use crate::perfetto::event::{Event, Kind, Text, Wide};
use crate::wire::{self, Decode, Decoded, Field, Malformed, Packed, messages};

/// The private clock number for a kernel trace clock that no standard clock matches.
const OWN_CLOCK: u32 = 64;

/// The repeated fields of a bundle and of its compact part.
const EVENTS: u32 = 2;
const NAMES: u32 = 5;

/// The bits of an event's flags that the kernel sets in a hard or soft interrupt.
const IN_INTERRUPT: u64 = 0x08 | 0x10;

messages! {
    struct Bundle<'a> {
        1 cpu: Option<u32>, 3 lost_events: bool, 4 compact: &'a [u8], 5 clock: u32,
        6 own_time: Option<i64>, 7 boot_time: Option<i64>, 9 last_read: Option<i64>, 10 previous_end: Option<i64>,
    }
    /// Scheduler events by column. Timestamps are differences, and names index `names`.
    struct Compact<'a> {
        1 switch_ts: Packed<'a>, 2 state: Packed<'a>, 3 next: Packed<'a>, 4 priority: Packed<'a>, 6 next_name: Packed<'a>,
        7 waking_ts: Packed<'a>, 8 woken: Packed<'a>, 12 flags: Packed<'a>,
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

    let compact =
        Compact::decode(bundle.compact).map_err(|Malformed| Stat::compact_sched_has_parse_errors)?;
    let switches = decoder.append(origin, cpu, List::Switches, |decoder, events| {
        compact_switches(decoder, cpu, bundle.compact, &compact, events);
        last(events)
    });
    let wakings = decoder.append(origin, cpu, List::Wakings, |decoder, events| {
        compact_wakings(decoder, cpu, &compact, events);
        last(events)
    });
    let others = decoder.append(origin, cpu, List::Events, |decoder, events| {
        // The bundle has been through once, so this cannot fail.
        _ = wire::each(bytes, EVENTS, |bytes| {
            match event(decoder, cpu, bytes) {
                Ok(event) => events.push(event),
                Err(problem) => decoder.chunk.problems.push(problem),
            }
            Ok(())
        });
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

fn compact_switches(
    decoder: &mut Decoder,
    cpu: u16,
    bytes: &[u8],
    compact: &Compact<'_>,
    events: &mut Vec<Event>,
) {
    let Compact { mut switch_ts, mut state, mut next, mut priority, mut next_name, .. } = *compact;
    let mut names: Vec<Text> = Vec::with_capacity(64);
    let named = wire::each(bytes, NAMES, |name| {
        names.push(decoder.text(Some(name)));
        Ok(())
    });
    let (before, mut ts) = (events.len(), Timestamp(0));
    let mut read = || {
        ts = ts + Duration(switch_ts.next_long()? as i64);
        let (tid, state, priority) =
            (next.next_long()? as u32, state.next()? as u16, priority.next()? as i32);
        let name = *names.get(next_name.next()? as usize)?;
        Some(Event { ts, tid, kind: Kind::CompactSwitch { cpu, state, priority, name } })
    };
    while let Some(event) = read() {
        events.push(event);
    }
    let added = events.len() - before;
    decoder.chunk.expected.switches += added;
    if named.is_err() || added != compact.switch_ts.count() || !next_name.is_empty() {
        decoder.chunk.problems.push(Stat::compact_sched_has_parse_errors);
    }
}

fn compact_wakings(decoder: &mut Decoder, cpu: u16, compact: &Compact<'_>, events: &mut Vec<Event>) {
    let Compact { mut waking_ts, mut woken, mut flags, .. } = *compact;
    let (before, mut ts) = (events.len(), Timestamp(0));
    while let (Some(difference), Some(tid)) = (waking_ts.next_long(), woken.next_long()) {
        ts = ts + Duration(difference as i64);
        // Older recorders leave out the flags.
        let in_interrupt = flags.next().is_some_and(|flags| flags & IN_INTERRUPT != 0);
        events.push(Event { ts, tid: tid as u32, kind: Kind::CompactWaking { cpu, in_interrupt } });
    }
    let added = events.len() - before;
    decoder.chunk.expected.wakings += added;
    if [compact.waking_ts.count(), compact.woken.count()] != [added; 2] {
        decoder.chunk.problems.push(Stat::compact_sched_has_parse_errors);
    }
}

/// An event's time, its thread, and its content with the id that says what kind it is.
type Envelope<'a> = (u64, u32, (u32, &'a [u8]));

/// Reads an event whose fields are the usual three in the usual order, without a loop to mispredict.
#[inline(always)]
fn usual_envelope(bytes: &[u8]) -> Option<Envelope<'_>> {
    let mut rest = bytes.strip_prefix(&[0x08])?;
    let ts = wire::long_varint(&mut rest).ok()?;
    rest = rest.strip_prefix(&[0x10])?;
    let tid = wire::long_varint(&mut rest).ok()? as u32;
    let tag = wire::long_varint(&mut rest).ok()?;
    let length = wire::varint(&mut rest).ok()?;
    (tag & 7 == 2 && length == rest.len() as u64).then_some((ts, tid, (u32::try_from(tag >> 3).ok()?, rest)))
}

fn any_envelope(bytes: &[u8]) -> Result<Envelope<'_>, Stat> {
    let (mut ts, mut tid, mut content) = (None, 0, None);
    let visit = |number, value| {
        match (number, value) {
            (1, Field::Int(value)) => ts = Some(value),
            (2, Field::Int(value)) => tid = value as u32,
            (_, Field::Bytes(bytes)) => content = Some((number, bytes)),
            (_, Field::Int(_)) => {}
        }
        Ok(())
    };
    wire::each_field(bytes, visit).map_err(|Malformed| Stat::packet_malformed)?;
    Ok((ts.ok_or(Stat::ftrace_bundle_tokenizer_errors)?, tid, content.ok_or(Stat::ftrace_missing_event_id)?))
}

#[inline(always)]
fn event(decoder: &mut Decoder, cpu: u16, bytes: &[u8]) -> Result<Event, Stat> {
    let (ts, mut tid, (id, bytes)) = usual_envelope(bytes).map_or_else(|| any_envelope(bytes), Ok)?;
    let kind = kind(decoder, cpu, id, bytes, &mut tid).map_err(|Malformed| Stat::packet_malformed)?;
    Ok(Event { ts: Timestamp(ts as i64), tid, kind })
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
            let kind = decoder
                .recent
                .find(id as u16, bytes)
                .or_else(|vacancy| marker(decoder, vacancy, id, bytes))?;
            decoder.chunk.expected.slices += usize::from(matches!(kind, Kind::Begin { .. }));
            decoder.chunk.expected.counters += usize::from(matches!(kind, Kind::Counter { .. }));
            kind
        }
        _ if super::importer(id).is_some() => kept(decoder, id, bytes),
        _ => Kind::Unused,
    })
}

/// Decodes the kinds of marker that make up most of a trace, and keeps the others.
fn marker(decoder: &mut Decoder, vacancy: Vacancy, id: u32, bytes: &[u8]) -> Decoded<Kind> {
    let kind = match markers::read(id, bytes)?.filter(|marker| !marker.is_special()) {
        Some(Marker { pid, action: Action::Begin { name } }) => {
            Kind::Begin { pid, name: decoder.text(Some(name)) }
        }
        Some(Marker { pid, action: Action::End }) => Kind::End { pid },
        Some(Marker { pid, action: Action::Counter { name, value } }) => {
            Kind::Counter { pid, name: decoder.text(Some(name)), value: Wide(value) }
        }
        _ => return Ok(kept(decoder, id, bytes)),
    };
    decoder.recent.remember(vacancy, id as u16, bytes, kind);
    Ok(kind)
}

fn kept(decoder: &mut Decoder, id: u32, bytes: &[u8]) -> Kind {
    // It may be either. Room that is reserved and never used costs nothing.
    decoder.chunk.expected.slices += 1;
    decoder.chunk.expected.counters += 1;
    Kind::Ftrace { id: id as u16, bytes: decoder.keep(bytes) }
}
