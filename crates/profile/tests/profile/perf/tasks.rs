//! Threads, processes and their mappings through time.

use droidperf_profile::{Filter, Moment, Timestamp};

use super::*;

#[test]
fn an_app_that_forks_from_zygote_gets_its_own_name() {
    let mut recording = with_app(PerfBuilder::simpleperf());
    recording.comm("zygote64").at(10, 20, 20).fork(10, 10).sample(1, &[MAIN]);
    recording.at(11, 20, 21).fork(20, 20).comm("RenderThread").sample(2, &[WORK]);
    recording.at(12, 20, 20).comm("com.example").sample(3, &[LEAF]).at(13, 10, 10).sample(4, &[LEAF]);
    let mut profile = load(&recording);
    let names: Vec<_> =
        profile.samples.iter().map(|it| &profile.strings[profile.threads[it.thread].name]).collect();
    assert_eq!(names, ["zygote64", "RenderThread", "com.example", "zygote64"]);

    Filter { processes: vec!["com.example".into()], ..Filter::default() }.select_samples(&mut profile);
    assert_eq!(stacks(&profile), ["main 1", "work(int) 2", "leaf 3"]);
}

#[test]
fn a_sample_sees_the_mappings_of_its_time_wherever_they_are_in_the_file() {
    let mut recording = with_app(PerfBuilder::linux());
    recording.symbols("/plugin.so", SavedKind::Elf, &[(0, 0x100, "plugin")]);
    // Each CPU has its own buffer, so a mapping can be written after the samples that it explains.
    recording.at(30, 10, 10).sample(3, &[WORK, MAIN]).at(31, 11, 11).sample(4, &[WORK]);
    recording.at(20, 10, 10).map("/plugin.so", APP + 0x200, 0x100, 0).at(15, 11, 11).fork(10, 10);
    recording.at(10, 10, 10).sample(1, &[WORK, MAIN]);
    assert_eq!(stacks(&load(&recording)), ["main;work(int) 1", "main;plugin 3", "work(int) 4"]);
}

#[test]
fn processes_share_the_stacks_of_a_program_that_they_map_at_different_addresses() {
    let mut recording = with_app(PerfBuilder::linux());
    recording.sample(1, &[LEAF, MAIN]).at(1, 11, 11).map("/no/such/app", 2 * APP, 0x1000, 0);
    let profile = load(recording.sample(1, &[APP + LEAF, APP + MAIN]));
    assert_eq!((profile.samples[0].stack, profile.stacks.len()), (profile.samples[1].stack, 2));
}

#[test]
fn jit_addresses_are_absolute_and_can_be_reused() {
    let mut recording = with_app(PerfBuilder::simpleperf());
    for (time, range, name) in [(1, "0-500", "a.B.first"), (2, "500-900", "a.B.second")] {
        let path = format!("/data/local/tmp/perf.data_jit_app_cache:{range}");
        recording.symbols(&path, SavedKind::Elf, &[(0x9000_0040, 0x20, name)]);
        recording.at(time, 10, 10).map(&path, 0x9000_0040, 0x20, 500 * time).sample(time, &[0x9000_0050]);
    }
    let profile = load(&recording);
    assert_eq!(stacks(&profile), ["a.B.first 1", "a.B.second 2"]);
    assert_eq!(profile.binary_path(profile.functions.first().unwrap().binary), "[JIT app cache]");
}

#[test]
fn a_symbol_map_names_only_its_own_process() {
    let mut recording = with_app(PerfBuilder::simpleperf());
    recording.symbols("perf-10.map", SavedKind::SymbolMap, &[(0x9000, 0x10, "compiled")]);
    recording.map("//anon", 0x9000, 0x1000, 0).sample(1, &[0x9004, MAIN]);
    recording.at(1, 11, 11).map("//anon", 0x9000, 0x1000, 0).sample(2, &[0x9004]);
    assert_eq!(stacks(&load(&recording)), ["main;compiled 1", "[unknown][+4] 2"]);
}

#[test]
fn filters_keep_what_passes_all_of_them() {
    let mut recording = with_app(PerfBuilder::simpleperf());
    (100..106).for_each(|time| _ = recording.at(time, 10, 10 + time as u32 % 3).sample(time, &[LEAF]));
    let weights = |filter: Filter| {
        let mut profile = load(&recording);
        filter.select_samples(&mut profile);
        profile.samples.iter().map(|sample| sample.weight).collect::<Vec<_>>()
    };
    let (from, until) = (Some(Moment::After(1)), Some(Moment::At(Timestamp(104))));
    assert_eq!(weights(Filter { from, until, ..Filter::default() }), [101, 102, 103]);
    assert_eq!(weights(Filter { tids: vec![10, 11], cpus: vec![1..=3], ..Filter::default() }), [103, 105]);
    assert_eq!(weights(Filter { pids: vec![11], ..Filter::default() }), [0; 0]);
}
