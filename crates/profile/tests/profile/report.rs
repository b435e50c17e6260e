//! Sums and call graphs.

use std::collections::{BTreeMap, BTreeSet};

use droidperf_profile::report::{Direction, Grouping, Key, Limits, RowId, Table, Value, tables};
use droidperf_profile::{Builder, Call, Filter, Profile, Sample, Shape, Thread, Unit};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const NO_LIMITS: Limits = Limits { depth: usize::MAX, share: 0.0 };

/// Each sample has a thread, a stack with one letter for each function, and a weight.
fn profile_of(samples: &[(u32, impl AsRef<str>, i64)]) -> Builder {
    let mut out = Builder::default();
    let event = out.named_event("cost", Unit::Count);
    for (tid, stack, weight) in samples {
        let frames: Vec<_> = stack.as_ref().bytes().map(|name| out.named_frame([name], None)).collect();
        let (thread, stack) = (out.thread(Thread { tid: *tid, ..Thread::default() }), out.stack_of(frames));
        out.samples.push(Sample::new(event, thread, stack, *weight));
    }
    out
}

fn table<'a>(profile: &'a Profile, keys: &'a [Key], filter: &'a Filter) -> Table<'a> {
    tables(profile, Grouping { keys, filter, merge_unnamed: false }).remove(0)
}

fn name(table: &Table<'_>, row: RowId) -> String {
    let Value::Text(name) = table.value(row, Key::Symbol) else { panic!("no name") };
    name.into()
}

fn graph(table: &Table<'_>, of: &str, direction: Direction, limits: Limits) -> Vec<String> {
    let row = table.rows.ids().find(|&row| name(table, row) == of).unwrap();
    let branches = table.graph(row, direction, limits).into_iter();
    branches.map(|it| format!("{}{} {}", "-".repeat(it.depth), name(table, it.row), it.cost)).collect()
}

#[test]
fn a_graph_has_each_cost_once() {
    let (profile, filter) = (profile_of(&[(1, "mfgfx", 5), (1, "mfg", 2), (1, "mhf", 1)]), Filter::default());
    let table = table(&profile, &[Key::Symbol], &filter);
    assert_eq!(graph(&table, "f", Direction::Callees, NO_LIMITS), ["-g 7", "--f 5", "---x 5"]);
    let callers = ["-g 5", "--f 5", "---m 5", "-m 2", "-h 1", "--m 1"];
    assert_eq!(graph(&table, "f", Direction::Callers, NO_LIMITS), callers);
    assert_eq!(
        graph(&table, "f", Direction::Callers, Limits { depth: 2, share: 0.2 }),
        ["-g 5", "--f 5", "-m 2"]
    );
}

#[test]
fn chosen_functions_keep_the_cost_of_their_callees() {
    let profile = profile_of(&[(1, "mfx", 5), (1, "mf", 2), (1, "m", 1)]);
    let filter = Filter { symbols: vec!["f".into()], ..Filter::default() };
    let table = table(&profile, &[Key::Symbol], &filter);
    let rows: Vec<_> =
        table.ranked(true).iter().map(|&row| (name(&table, row), table.rows[row].inclusive)).collect();
    assert_eq!((rows, table.total, table.whole), (vec![("f".into(), 7)], 2, 8));
}

#[test]
fn a_very_deep_stack_needs_no_deep_recursion() {
    let (profile, filter) = (profile_of(&[(1, "ab".repeat(100_000), 3)]), Filter::default());
    let table = table(&profile, &[Key::Symbol], &filter);
    assert!(table.rows.iter().all(|row| row.inclusive == 3));
    assert_eq!(table.graph(table.ranked(true)[0], Direction::Callees, NO_LIMITS).len(), 199_999);
}

#[test]
fn calls_within_a_cycle_do_not_count_again() {
    // m calls f, f and g call each other, g calls x, and x calls itself.
    let mut profile = profile_of(&[(1, "m", 1), (1, "f", 20), (1, "g", 30), (1, "x", 400)]);
    profile.shape = Shape::Edges;
    for (caller, callee, cost) in
        [("m", "f", 450), ("f", "g", 700), ("g", "f", 300), ("g", "x", 400), ("x", "x", 900)]
    {
        let (caller, callee) = (profile.named_frame(caller, None), profile.named_frame(callee, None));
        let thread = profile.threads.ids().next().unwrap();
        profile.calls.push(Call { thread, caller, callee, count: 2, costs: [cost].into() });
    }
    let filter = Filter::default();
    let table = table(&profile, &[Key::Symbol], &filter);
    let describe =
        |id| (name(&table, id), table.rows[id].inclusive, table.rows[id].calls, table.rows[id].cycle);
    let expected = [("m", 451, 0, None), ("f", 450, 4, Some(1)), ("g", 430, 2, Some(1)), ("x", 400, 4, None)];
    let rows: Vec<_> = table.ranked(true).into_iter().map(describe).collect();
    assert_eq!(rows, expected.map(|(name, cost, calls, cycle)| (name.to_owned(), cost, calls, cycle)));
    assert_eq!(graph(&table, "g", Direction::Callees, NO_LIMITS), ["-x 400", "-f 300"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn sums_are_those_of_a_walk_over_every_stack(
        samples in prop::collection::vec((1..4u32, "[a-d]{1,7}", 1..100i64), 1..30),
    ) {
        let mut expected = BTreeMap::<_, (i64, i64)>::new();
        for (tid, stack, weight) in &samples {
            for function in stack.chars().collect::<BTreeSet<_>>() {
                let sums = expected.entry((Value::Number((*tid).into()), function.to_string())).or_default();
                *sums = (sums.0 + if stack.ends_with(function) { *weight } else { 0 }, sums.1 + weight);
            }
        }
        let (profile, filter) = (profile_of(&samples), Filter::default());
        let table = table(&profile, &[Key::Tid, Key::Symbol], &filter);
        let rows = table.rows.entries().map(|(id, it)| ((table.value(id, Key::Tid), name(&table, id)), (it.own, it.inclusive)));
        prop_assert_eq!(rows.collect::<BTreeMap<_, _>>(), expected);
        for (id, row) in table.rows.entries() {
            for direction in [Direction::Callees, Direction::Callers] {
                let branches = table.graph(id, direction, NO_LIMITS);
                let first: i64 = branches.iter().filter(|it| it.depth == 1).map(|it| it.cost).sum();
                prop_assert!(first <= row.inclusive && branches.iter().all(|it| it.ends_here >= 0));
                prop_assert_eq!(branches.iter().map(|it| it.ends_here).sum::<i64>(), first);
            }
        }
    }
}
