//! What was mapped where, at any time.
//!
//! Samples are decoded on all cores and in no order, so an address space keeps its whole history.

use std::ops::Range;
use std::sync::OnceLock;

use super::files::RegionId;

/// One mapping, from the time it was made until others cover it.
#[derive(Clone, Copy, Debug)]
pub struct Map {
    pub start: u64,
    pub end: u64,
    pub time: u64,
    pub region: RegionId,
}

/// The answer to a lookup, with the addresses and times for which it is the same.
#[derive(Clone, Debug)]
pub struct Found {
    pub map: Option<Map>,
    pub addresses: Range<u64>,
    pub times: Range<u64>,
}

/// The mappings of a process or of the kernel.
#[derive(Debug, Default)]
pub struct Space {
    /// In order of time.
    pub maps: Vec<Map>,
    /// The earlier space that this one is a copy of, and when the copy was made.
    pub parent: Option<(usize, u64)>,
    /// The region for the symbols that the process's JIT wrote to a `perf-PID.map`.
    pub symbol_map: Option<RegionId>,
    index: OnceLock<Index>,
}

/// A segment tree over the ranges between all starts and ends. Each map is listed at the few nodes that
/// make up its range, so a lookup stays logarithmic however often a JIT reuses an address.
#[derive(Debug)]
struct Index {
    bounds: Vec<u64>,
    /// Pairs of a node and a map, sorted.
    listed: Vec<(u32, u32)>,
}

impl Index {
    fn new(maps: &[Map]) -> Self {
        let mut bounds: Vec<u64> =
            maps.iter().flat_map(|map| [map.start, map.end]).chain([0, u64::MAX]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let leaf = |address| (bounds.len() + bounds.partition_point(|&bound| bound < address)) as u32;
        let mut listed = Vec::with_capacity(maps.len());
        for (map, number) in maps.iter().zip(0..) {
            let (mut low, mut high) = (leaf(map.start), leaf(map.end));
            while low < high {
                listed.extend((low % 2 == 1).then_some((low, number)));
                listed.extend((high % 2 == 1).then_some((high - 1, number)));
                (low, high) = (low.div_ceil(2), high / 2);
            }
        }
        listed.sort_unstable();
        Self { bounds, listed }
    }
}

impl Space {
    fn find_own(&self, address: u64, time: u64) -> Found {
        let Index { bounds, listed } = self.index.get_or_init(|| Index::new(&self.maps));
        let range = bounds.partition_point(|&bound| bound <= address).min(bounds.len() - 1) - 1;
        let made = self.maps.partition_point(|map| map.time <= time) as u32;
        let (mut newest, mut until) = (None, u64::MAX);
        let mut node = (bounds.len() + range) as u32;
        while node > 0 {
            let (before, after) = listed.split_at(listed.partition_point(|&entry| entry < (node, made)));
            let here =
                |entry: Option<&(u32, u32)>| entry.filter(|entry| entry.0 == node).map(|entry| entry.1);
            newest = newest.max(here(before.last()));
            until = until.min(here(after.first()).map_or(u64::MAX, |next| self.maps[next as usize].time));
            node /= 2;
        }
        let map = newest.map(|number| self.maps[number as usize]);
        Found {
            map,
            addresses: bounds[range]..bounds[range + 1],
            times: map.map_or(0, |map| map.time)..until,
        }
    }
}

/// What `spaces[space]` had at `address` at `time`.
pub fn find(spaces: &[Space], mut space: usize, address: u64, time: u64) -> Found {
    let mut found = spaces[space].find_own(address, time);
    while let (None, Some((parent, forked))) = (found.map, spaces[space].parent) {
        let Found { map, addresses, .. } = spaces[parent].find_own(address, forked);
        found.addresses = found.addresses.start.max(addresses.start)..found.addresses.end.min(addresses.end);
        (found.map, space) = (map, parent);
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Id;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_newest_map_wins_throughout_the_stated_ranges(
            ranges in prop::collection::vec((0..30u64, 1..12u64), 0..20),
            address in 0..45u64,
            time in 0..12u64,
        ) {
            let map = |(number, &(start, size)): (usize, &(u64, u64))| {
                Map { start, end: start + size, time: number as u64 / 2, region: RegionId::new(number) }
            };
            let space = Space { maps: ranges.iter().enumerate().map(map).collect(), ..Space::default() };
            let found = space.find_own(address, time);
            prop_assert!(found.addresses.contains(&address) && found.times.contains(&time));
            for address in found.addresses.take(50) {
                for time in found.times.clone().take(15) {
                    let covers = |map: &&Map| map.time <= time && (map.start..map.end).contains(&address);
                    let newest = space.maps.iter().rfind(covers);
                    prop_assert_eq!(newest.map(|map| map.region), found.map.map(|map| map.region));
                }
            }
        }
    }
}
