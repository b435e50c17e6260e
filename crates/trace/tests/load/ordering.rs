//! The order in which events are imported.

use droidperf_fixture::TraceBuilder;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::{load, seeded};

/// Loads bundles of counter events, each a CPU and its timestamps. Returns each event's time and CPU and its
/// number in the file, first as loaded and then as the stated rule orders them.
fn loaded_and_expected(bundles: &[(u32, Vec<i64>)]) -> [Vec<(i64, u32, i64)>; 2] {
    let mut trace = TraceBuilder::new();
    let mut events = Vec::new();
    for (cpu, times) in bundles {
        let mut times = times.clone();
        times.sort_unstable();
        for ts in times {
            trace.at(ts, 1).cpu(*cpu).counter("n", events.len() as i64);
            events.push((ts, *cpu, events.len() as i64));
        }
        trace.flush();
    }
    let loaded = load(&trace)
        .counter
        .rows()
        .map(|row| (row.ts.0, events[row.value as usize].1, row.value as i64))
        .collect();

    events.sort_unstable();
    let mut previous = None;
    for tie in events.chunk_by_mut(|a, b| a.0 == b.0) {
        tie.sort_by_key(|&(_, cpu, _)| Some(cpu) != previous);
        previous = tie.last().map(|&(_, cpu, _)| cpu);
    }
    [loaded, events]
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn bundles_in_any_order_merge_by_time_and_then_by_the_rule_for_ties(
        bundles in vec((0..4u32, vec(prop_oneof![0..20i64, 0..1i64 << 40, Just(i64::MAX)], 1..20)), 1..12),
    ) {
        let [loaded, expected] = loaded_and_expected(&bundles);
        prop_assert_eq!(loaded, expected);
    }
}

#[test]
fn the_rule_holds_across_blocks_and_windows() {
    let bundle =
        |n: i64| ((n % 5) as u32, (0..400).map(|at| (n * 7919 % 97) * 50 + at * (n % 3 + 1)).collect());
    let [loaded, expected] = loaded_and_expected(&(0..120).map(bundle).collect::<Vec<_>>());
    assert!(loaded == expected && loaded.len() == 48_000);
}
