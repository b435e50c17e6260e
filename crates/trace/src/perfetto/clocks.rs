//! Converts timestamps from any clock to the trace's.
//!
//! A snapshot reads several clocks at one moment. A timestamp converts by the last snapshot before it, in
//! as few steps between clocks as the snapshots allow.

use std::collections::VecDeque;

use droidperf_table::{Str, Timestamp};
use foldhash::HashMap;

use crate::ClockReading;
use crate::build::{Builder, Stat};
use crate::wire::{Decode, Decoded, messages};

/// More clocks than any recorder puts in one snapshot. Each pair of them is stored.
const MAX_READINGS: usize = 64;

/// How many clocks the search for a route looks at. Each writer can have one of its own, so a search through
/// all of them, for each of them, would be quadratic.
const MAX_SEARCHED: usize = 128;

/// A clock. Numbers 64 to 127 are private to the sequence of packets that defines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClockId {
    number: u32,
    sequence: u32,
}

impl ClockId {
    pub const REALTIME: Self = Self { number: 1, sequence: 0 };
    pub const MONOTONIC: Self = Self { number: 3, sequence: 0 };
    pub const MONOTONIC_RAW: Self = Self { number: 5, sequence: 0 };
    pub const BOOTTIME: Self = Self { number: 6, sequence: 0 };

    pub fn new(number: u32, sequence: u32) -> Self {
        Self { number, sequence: if (64..128).contains(&number) { sequence } else { 0 } }
    }

    fn is_system(self) -> bool {
        self.number < 64
    }

    fn name(self) -> Option<&'static str> {
        let names =
            ["REALTIME", "REALTIME_COARSE", "MONOTONIC", "MONOTONIC_COARSE", "MONOTONIC_RAW", "BOOTTIME"];
        names.get((self.number as usize).checked_sub(1)?).copied()
    }
}

/// One clock's part of a snapshot.
#[derive(Clone, Copy)]
pub struct Reading {
    pub clock: ClockId,
    pub value: i64,
    pub unit: i64,
    /// Whether each of its timestamps counts from the one before.
    pub is_incremental: bool,
}

impl Reading {
    pub fn plain(clock: ClockId, value: i64) -> Self {
        Self { clock, value, unit: 1, is_incremental: false }
    }

    fn nanoseconds(&self) -> i64 {
        self.value.wrapping_mul(self.unit)
    }
}

struct Clock {
    last_snapshot: Reading,
    /// In nanoseconds, for an incremental clock.
    last_timestamp: i64,
    /// Whether it was set back, as wall time can be. One of its values may then mean two moments.
    is_ambiguous: bool,
    /// The clocks that share a snapshot with it, the system's before the writers' own.
    neighbours: Vec<ClockId>,
}

/// Every clock that snapshots have mentioned.
#[derive(Default)]
pub struct Clocks {
    /// `None` until a snapshot or a conversion has settled it.
    trace_clock: Option<ClockId>,
    clocks: HashMap<ClockId, Clock>,
    /// For two clocks, what they read at the same moments.
    pairs: HashMap<(ClockId, ClockId), Vec<(i64, i64)>>,
    /// The clocks that lead from one to the trace's.
    routes: HashMap<ClockId, Vec<ClockId>>,
    /// Clocks without a route, until a snapshot links a new pair.
    stranded: foldhash::HashSet<ClockId>,
    snapshots: u32,
}

messages! {
    struct Snapshot { 1 clocks: Vec<SnapshotClock>, 2 primary: u32 }
    struct SnapshotClock { 1 number: u32, 2 value: i64, 3 is_incremental: bool, 4 unit: i64 }
}

impl Clocks {
    /// The number of the trace's clock.
    pub fn trace_clock_number(&self) -> u32 {
        self.trace_clock.unwrap_or(ClockId::BOOTTIME).number
    }

    pub fn is_trace_clock(&mut self, clock: ClockId) -> bool {
        *self.trace_clock.get_or_insert(ClockId::BOOTTIME) == clock
    }

    /// Imports a `ClockSnapshot` message.
    pub fn import(&mut self, out: &mut Builder, sequence: u32, bytes: &[u8]) -> Decoded {
        let snapshot = Snapshot::decode(bytes)?;
        if snapshot.primary != 0 {
            self.trace_clock.get_or_insert(ClockId::new(snapshot.primary, sequence));
        }
        let reading = |clock: &SnapshotClock| Reading {
            clock: ClockId::new(clock.number, sequence),
            value: clock.value,
            unit: clock.unit.max(1),
            is_incremental: clock.is_incremental,
        };
        self.add(out, &snapshot.clocks.iter().map(reading).collect::<Vec<_>>());
        Ok(())
    }

    /// Adds a snapshot, unless it contradicts earlier ones.
    pub fn add(&mut self, out: &mut Builder, readings: &[Reading]) {
        let trace_clock = self.trace_clock.unwrap_or(ClockId::BOOTTIME);
        let contradicts = |(at, new): (usize, &Reading)| {
            readings[..at].iter().any(|earlier| earlier.clock == new.clock)
                || new.clock == trace_clock && (new.unit != 1 || new.is_incremental)
                || self
                    .clocks
                    .get(&new.clock)
                    .map(|clock| clock.last_snapshot)
                    .is_some_and(|old| (old.unit, old.is_incremental) != (new.unit, new.is_incremental))
        };
        if readings.len() > MAX_READINGS || readings.iter().enumerate().any(contradicts) {
            return out.stats.count(Stat::invalid_clock_snapshots);
        }
        readings.iter().for_each(|reading| self.link(reading, readings));

        let own = readings.iter().find(|reading| reading.clock == trace_clock);
        let moment = own
            .or(readings.first())
            .and_then(|any| self.follow_route(any.clock, any.nanoseconds(), trace_clock));
        for reading in readings {
            let Some(ts) = moment else { break };
            out.trace.clock_snapshot.push(ClockReading {
                ts,
                clock_id: reading.clock.number.into(),
                clock_name: reading.clock.name().map_or(Str::NULL, |name| out.strings.name(name)),
                clock_value: reading.nanoseconds(),
                snapshot_id: self.snapshots,
            });
        }
        self.snapshots += 1;
    }

    /// A timestamp in trace time. On an incremental clock, a success also moves the clock on.
    pub fn convert(&mut self, from: ClockId, value: i64) -> Option<Timestamp> {
        if self.is_trace_clock(from) {
            return Some(Timestamp(value));
        }
        let clock = self.clocks.get(&from)?;
        let base = if clock.last_snapshot.is_incremental { clock.last_timestamp } else { 0 };
        let nanoseconds = base.wrapping_add(value.wrapping_mul(clock.last_snapshot.unit));
        let converted = self.follow_route(from, nanoseconds, self.trace_clock?)?;
        self.clocks.get_mut(&from)?.last_timestamp = nanoseconds;
        Some(converted)
    }

    /// The time of one of the tracing service's own events, which it takes from boot time whatever the trace's
    /// clock is. Without a snapshot to convert by, it stays as it is.
    pub fn service_time(&mut self, value: i64) -> Timestamp {
        self.trace_clock.and_then(|_| self.convert(ClockId::BOOTTIME, value)).unwrap_or(Timestamp(value))
    }

    fn link(&mut self, reading: &Reading, all: &[Reading]) {
        let now = reading.nanoseconds();
        let new = || Clock {
            last_snapshot: *reading,
            last_timestamp: now,
            is_ambiguous: false,
            neighbours: Vec::new(),
        };
        let clock = self.clocks.entry(reading.clock).or_insert_with(new);
        (clock.last_snapshot, clock.last_timestamp) = (*reading, now);
        for other in all.iter().filter(|other| other.clock != reading.clock) {
            let pairs = self.pairs.entry((reading.clock, other.clock)).or_insert_with(|| {
                let before = |known: &ClockId| known.is_system() || !other.clock.is_system();
                clock.neighbours.insert(clock.neighbours.partition_point(before), other.clock);
                self.stranded.clear();
                Vec::new()
            });
            let pair = (now, other.nanoseconds());
            // Snapshots from different writers can reach the file out of order. Then both clocks are behind.
            let at = pairs.partition_point(|&(known, _)| known <= now);
            if pairs.get(at).is_some_and(|&(_, later)| later <= pair.1) && !clock.is_ambiguous {
                clock.is_ambiguous = true;
                self.routes.clear();
            }
            pairs.insert(at, pair);
        }
    }

    fn follow_route(&mut self, mut from: ClockId, mut value: i64, target: ClockId) -> Option<Timestamp> {
        if from != target && self.routes.get(&from).is_none_or(|route| route.last() != Some(&target)) {
            let route = if self.stranded.contains(&from) { None } else { self.find_route(from, target) };
            self.routes.insert(from, route.or_else(|| self.stranded.replace(from).and(None))?);
        }
        for &to in self.routes.get(&from).filter(|_| from != target).into_iter().flatten() {
            let pairs = &self.pairs[&(from, to)];
            let (here, there) = pairs[pairs.partition_point(|&(known, _)| known <= value).saturating_sub(1)];
            (from, value) = (to, value.wrapping_sub(here).wrapping_add(there));
        }
        Some(Timestamp(value))
    }

    fn find_route(&self, from: ClockId, target: ClockId) -> Option<Vec<ClockId>> {
        let mut reached_from = HashMap::from_iter([(from, from)]);
        let mut queue = VecDeque::from([from]);
        while let Some(id) = queue.pop_front() {
            let Some(clock) = self.clocks.get(&id).filter(|clock| !clock.is_ambiguous) else { continue };
            if self.pairs.contains_key(&(id, target)) {
                let back =
                    std::iter::successors(Some(id), |id| Some(reached_from[id])).take_while(|&id| id != from);
                let mut route: Vec<_> = [target].into_iter().chain(back).collect();
                route.reverse();
                return Some(route);
            }
            for &next in clock.neighbours.iter().take(MAX_SEARCHED - reached_from.len()) {
                reached_from.entry(next).or_insert_with(|| {
                    queue.push_back(next);
                    id
                });
            }
        }
        None
    }
}
