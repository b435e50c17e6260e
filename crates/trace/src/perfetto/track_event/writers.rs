//! Applies to each event what the earlier packets of its writer left.

use droidperf_table::{Str, Timestamp};
use foldhash::{HashMap, HashSet};

use super::descriptors::{DEFAULT_TRACK, Descriptors, Role, ThreadDescriptor, ThreadIds, TrackDescriptor};
use super::queue::{self, Attachment, Label, Queue};
use super::summary::{Named, Summary};
use super::{TRACK_DESCRIPTOR, Type};
use crate::build::{Builder, Stat};
use crate::perfetto::clocks::{ClockId, Clocks};
use crate::perfetto::decode::Header;
use crate::perfetto::event::{Event, Kept, Kind};
use crate::perfetto::order::Run;
use crate::perfetto::scan::Scanned;
use crate::perfetto::sequences::{Generation, Sequence};
use crate::wire::{self, Decode, Decoded, Malformed, messages};

/// Stands for the track of an event that names none. It goes to its writer's thread, if that is known.
pub(super) const NO_TRACK: u32 = u32::MAX;

/// How many other counters one event may give values for.
const MAX_EXTRAS: usize = 8;

/// Fields of `InternedData`.
const CATEGORIES: u32 = 1;
const NAMES: u32 = 2;

messages! {
    struct PacketDefaults { 11 events: Defaults }
    struct Defaults { 11 track: Option<u64>, 31 int_tracks: Vec<u64>, 45 real_tracks: Vec<u64> }
    struct Categories<'a> { 3 ids: Vec<u64>, 22 texts: Vec<&'a [u8]> }
    struct Times {
        1 delta_us: Option<i64>, 16 absolute_us: i64, 2 thread_delta_us: Option<i64>, 17 thread_us: Option<i64>,
        8 instructions_delta: Option<i64>, 20 instructions: Option<i64>,
    }
}

/// A writer, for as long as its state stays the same.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub sequence: u32,
    pub generation: Generation,
    pub thread: Option<ThreadIds>,
}

/// What waiting events refer to.
#[derive(Default)]
pub struct Gathered {
    pub(super) descriptors: Descriptors,
    pub(super) origins: Vec<Origin>,
    pub(super) attachments: Vec<Attachment>,
    /// The writers whose very first packet is in the trace.
    pub(super) whole_sequences: HashSet<u32>,
}

/// What a writer's deltas count from.
#[derive(Default)]
struct Bases {
    /// The time, the thread's CPU time and its instruction count.
    times: Option<[i64; 3]>,
    counters: HashMap<u32, f64>,
}

#[derive(Default)]
struct Writer {
    origin: u32,
    bases: Bases,
    track: Option<u32>,
    /// The tracks of extra integers and of extra reals.
    extra_tracks: [Vec<u32>; 2],
    /// By field of `InternedData` and id.
    labels: HashMap<(u32, u64), Str>,
}

/// Every writer's present state, and the events so far.
#[derive(Default)]
pub struct Writers {
    writers: HashMap<u32, Writer>,
    gathered: Gathered,
    queue: Queue,
    /// Events whose clock had no snapshot yet. Their times are still on that clock.
    early: Vec<(ClockId, Event)>,
}

/// A packet's time; or its clock and timestamp, if they cannot be converted yet.
type PacketTime = Result<Timestamp, (ClockId, i64)>;

impl From<Malformed> for Stat {
    fn from(_: Malformed) -> Self {
        Self::packet_malformed
    }
}

impl Writers {
    /// Applies the header of any packet. `sequence` is the state after it.
    #[inline]
    pub fn advance(&mut self, header: &Header, sequence: Sequence, kept: &Kept) -> Decoded {
        if header.is_first {
            self.gathered.whole_sequences.insert(header.sequence);
        }
        if !header.clears_state && !header.follows_loss && header.defaults.is_none() {
            return Ok(());
        }
        let writer = find(&mut self.writers, &mut self.gathered, header.sequence);
        if header.clears_state {
            *writer = Writer { origin: writer.origin, ..Writer::default() };
        } else if header.follows_loss {
            writer.bases = Bases::default();
        }
        let Gathered { origins, descriptors, .. } = &mut self.gathered;
        origins.push(Origin { generation: sequence.generation, ..origins[writer.origin as usize] });
        writer.origin = origins.len() as u32 - 1;
        if let Some(defaults) = header.defaults {
            let Defaults { track, int_tracks, real_tracks } =
                PacketDefaults::decode(kept.get(defaults))?.events;
            writer.track = track.map(|uuid| descriptors.place(uuid));
            writer.extra_tracks = [int_tracks, real_tracks]
                .map(|uuids| uuids.into_iter().map(|uuid| descriptors.place(uuid)).collect());
        }
        Ok(())
    }

    /// Takes in a track's or a thread's descriptor, or says why it is of no use.
    pub fn describe(
        &mut self,
        out: &mut Builder,
        header: &Header,
        sequence: Sequence,
        field: u32,
        bytes: &[u8],
    ) -> Result<(), Stat> {
        let (thread, is_sandboxed) = if field == TRACK_DESCRIPTOR {
            let track = TrackDescriptor::decode(bytes)?;
            self.gathered.descriptors.add(out, &track)?;
            (track.thread.filter(|_| sequence.is_whole), track.chrome_thread.is_sandboxed)
        } else if sequence.is_whole {
            (Some(ThreadDescriptor::decode(bytes)?), false)
        } else {
            return Err(Stat::thread_descriptor_skipped_incremental_state_invalid);
        };
        if let Some(thread) = thread {
            let writer = find(&mut self.writers, &mut self.gathered, header.sequence);
            writer.bases.times =
                Some([nanos(thread.time_us), nanos(thread.thread_time_us), thread.instructions]);
            self.gathered.origins[writer.origin as usize].thread = Some(thread.ids(is_sandboxed));
        }
        Ok(())
    }

    /// Queues an event and returns its time if that is known, or says why it is of no use.
    #[inline(never)]
    pub fn event(
        &mut self,
        out: &mut Builder,
        found: &mut Scanned,
        kept: &Kept,
        header: &Header,
        event: &Summary,
        mut ts: PacketTime,
    ) -> Result<Option<Timestamp>, Stat> {
        let writer = find(&mut self.writers, &mut self.gathered, header.sequence);
        let Gathered { descriptors, origins, attachments, .. } = &mut self.gathered;
        let first = attachments.len();
        let own_time = match event.has_numbers {
            true => writer.times(kept.get(event.bytes), attachments)?,
            false => None,
        };
        if own_time.is_none() && header.timestamp.is_none() {
            return Err(Stat::track_event_missing_timestamp);
        }
        if let Some(time) = own_time.filter(|&time| time >= 0) {
            // A trace with no snapshots has only this one clock.
            ts = Ok(found.clocks.convert(ClockId::MONOTONIC, time).unwrap_or(Timestamp(time)));
        }
        if own_time.is_some_and(|time| time < 0) || ts.is_ok_and(|ts| ts.0 < 0) {
            return Err(Stat::track_event_invalid_timestamp);
        }

        let track = event.track.map(|uuid| descriptors.place(uuid)).or(writer.track);
        if event.r#type == Type::Counter {
            let track = track.ok_or(Stat::track_event_counter_missing_track_uuid)?;
            let value = event.value.ok_or(Stat::track_event_counter_missing_value)?;
            let value = writer.bases.absolute(descriptors, track, value);
            attachments.push(Attachment::Value(value.ok_or(Stat::track_event_counter_invalid_track_uuid)?));
        } else if event.r#type == Type::State && track.is_none() {
            return Err(Stat::track_event_state_missing_track_uuid);
        }
        if event.has_numbers {
            writer.extras(kept.get(event.bytes), descriptors, attachments)?;
        } else if let Some(value) = event.extra {
            attachments.push(writer.bases.extra(
                descriptors,
                writer.extra_tracks[0].first(),
                value as f64,
            )?);
        }
        found.expected.counters += attachments.len() - first;
        found.expected.slices += usize::from(
            matches!(event.r#type, Type::Begin | Type::Instant) || b"BXIiRbnSTp".contains(&event.phase),
        );
        if event.has_details {
            attachments.push(Attachment::Details(event.bytes));
        }

        let generation = origins[writer.origin as usize].generation;
        let text = |field, id| found.sequences.text_in(kept, generation, field, id);
        let mut label = |field, named| {
            Ok::<_, Malformed>(Label::Known(match named {
                Named::Not => Str::NULL,
                Named::Inline(text) => return Ok(Label::Inline(text)),
                Named::Interned(id) => match writer.labels.get(&(field, id)) {
                    Some(&known) => known,
                    None => match text(field, id) {
                        Some(text) => {
                            *writer.labels.entry((field, id)).or_insert(out.strings.intern_bytes(text))
                        }
                        None if field == CATEGORIES => out.strings.intern(&format!("unknown({id})")),
                        None => Str::NULL,
                    },
                },
                Named::Several => {
                    let Categories { ids, texts } = Categories::decode(kept.get(event.bytes))?;
                    let all: Vec<_> = ids.iter().filter_map(|&id| text(field, id)).chain(texts).collect();
                    out.strings.optional(Some(&all.join(&b',')[..]).filter(|text| !text.is_empty()))
                }
            }))
        };
        let labels = [label(NAMES, event.name)?, label(CATEGORIES, event.category)?];

        // Only a typed event can ask for the default track by its uuid.
        let asks = event.track.is_some() && event.r#type != Type::Unstated;
        let tid = track.filter(|&track| track != DEFAULT_TRACK || asks).unwrap_or(NO_TRACK);
        let (head, body) =
            queue::pack(event.r#type, event.phase, labels, writer.origin, first..attachments.len());
        let kind = Kind::Track { head, body };
        match ts {
            Ok(ts) => self.queue.push(Event { ts, tid, kind }),
            Err((clock, value)) => self.early.push((clock, Event { ts: Timestamp(value), tid, kind })),
        }
        Ok(ts.ok())
    }

    /// Moves a writer's time on. Returns its process, its thread, and that time on the monotonic clock.
    pub fn pass_time(&mut self, sequence: u32, delta_us: i64) -> (i64, i64, i64) {
        let writer = find(&mut self.writers, &mut self.gathered, sequence);
        let time = writer.bases.times.as_mut().map_or(0, |[time, ..]| {
            *time = time.saturating_add(nanos(delta_us));
            *time
        });
        self.gathered.origins[writer.origin as usize]
            .thread
            .map_or((0, 0, time), |ids| (ids.pid, ids.tid, time))
    }

    /// Ends the pass. Returns the events, in runs that are each in time order.
    pub fn finish(mut self, out: &mut Builder, clocks: &mut Clocks) -> (Gathered, Vec<Run>) {
        for (clock, event) in self.early {
            match clocks.convert(clock, event.ts.0) {
                Some(ts) if ts.0 >= 0 => self.queue.push(Event { ts, ..event }),
                Some(_) => out.stats.count(Stat::track_event_invalid_timestamp),
                None => out.stats.count(Stat::clock_sync_failure),
            }
        }
        (self.gathered, self.queue.into_runs())
    }
}

#[inline]
fn find<'w>(writers: &'w mut HashMap<u32, Writer>, gathered: &mut Gathered, sequence: u32) -> &'w mut Writer {
    writers.entry(sequence).or_insert_with(|| {
        gathered.origins.push(Origin { sequence, ..Origin::default() });
        Writer { origin: gathered.origins.len() as u32 - 1, ..Writer::default() }
    })
}

pub(super) fn nanos(micros: i64) -> i64 {
    micros.saturating_mul(1000)
}

impl Writer {
    /// Attaches an event's CPU time and instruction count. Returns its own time, on the monotonic clock.
    fn times(&mut self, bytes: &[u8], attachments: &mut Vec<Attachment>) -> Result<Option<i64>, Stat> {
        let times = Times::decode(bytes)?;
        let mut read =
            |at: usize, delta: Option<i64>, absolute: Option<i64>| match (delta, &mut self.bases.times) {
                (None, _) => Ok(absolute),
                (Some(_), None) => Err(Stat::track_event_skipped_timestamp_delta_without_valid_state),
                (Some(delta), Some(bases)) => {
                    bases[at] = bases[at].saturating_add(delta);
                    Ok(Some(bases[at]))
                }
            };
        let time =
            read(0, times.delta_us.map(nanos), Some(nanos(times.absolute_us)).filter(|&time| time != 0))?;
        let thread_time = read(1, times.thread_delta_us.map(nanos), times.thread_us.map(nanos))?;
        let instructions = read(2, times.instructions_delta, times.instructions)?;
        attachments.extend(thread_time.map(Attachment::ThreadTime));
        attachments.extend(instructions.map(Attachment::Instructions));
        Ok(time)
    }

    /// Attaches an event's values for other counters: the integers, then the reals.
    fn extras(
        &mut self,
        bytes: &[u8],
        descriptors: &mut Descriptors,
        attachments: &mut Vec<Attachment>,
    ) -> Result<(), Stat> {
        // The values and uuids of the integers, then of the reals; and how many there are of each.
        let (mut lists, mut counts) = ([[0; MAX_EXTRAS]; 4], [0; 4]);
        wire::each_field(bytes, |number, value| {
            if let Some(list) = [12, 31, 46, 45].iter().position(|&field| field == number) {
                if let Some(slot) = lists[list].get_mut(counts[list]) {
                    *slot = value.int();
                }
                counts[list] += 1;
            }
            Ok(())
        })?;
        if counts[0] + counts[2] > MAX_EXTRAS {
            return Err(Stat::track_event_extra_counter_exceeds_max);
        }
        for (defaults, list) in self.extra_tracks.iter().zip([0, 2]) {
            for (at, &bits) in lists[list][..counts[list]].iter().enumerate() {
                let track = match counts[list + 1] {
                    0 => defaults.get(at).copied(),
                    count => (at < count).then(|| descriptors.place(lists[list + 1][at])),
                };
                let value = if list == 0 { bits as i64 as f64 } else { f64::from_bits(bits) };
                attachments.push(self.bases.extra(descriptors, track.as_ref(), value)?);
            }
        }
        Ok(())
    }
}

impl Bases {
    /// What a value means, if its track is a counter's.
    #[inline]
    fn absolute(&mut self, descriptors: &Descriptors, track: u32, value: f64) -> Option<f64> {
        let Role::Counter(counter) = &descriptors.get(track)?.role else { return None };
        if !counter.is_incremental {
            return Some(value * counter.multiplier);
        }
        let total = self.counters.entry(track).or_default();
        *total += value * counter.multiplier;
        Some(*total)
    }

    #[inline]
    fn extra(
        &mut self,
        descriptors: &Descriptors,
        track: Option<&u32>,
        value: f64,
    ) -> Result<Attachment, Stat> {
        let &track = track.ok_or(Stat::track_event_extra_counter_missing_track_uuids)?;
        let value =
            self.absolute(descriptors, track, value).ok_or(Stat::track_event_extra_counter_invalid_track)?;
        Ok(Attachment::Extra(track, value))
    }
}
