//! Several events, added counters, and time off the CPU.

use droidperf_profile::OffCpu;

use super::*;

fn by_event(profile: &Profile) -> Vec<(&str, i64)> {
    profile.samples.iter().map(|it| (&profile.strings[profile.events[it.event].name], it.weight)).collect()
}

#[test]
fn each_sample_goes_to_its_own_event() {
    let mut recording = with_app(PerfBuilder::simpleperf());
    recording
        .add_event(3, 0x1_0003)
        .add_event(1, 9)
        .add_event(2, 5)
        .meta("event_type_info", "irq:softirq_entry,2,5");
    recording.event(3).sample(1, &[LEAF]).event(1).sample(2, &[LEAF]).event(0).sample(3, &[LEAF]);
    let profile = load(&recording);
    assert_eq!(by_event(&profile), [("irq:softirq_entry", 1), ("dTLB-load-misses", 2), ("cpu-clock", 3)]);
    assert_eq!(profile.events.len(), 3, "the dummy event is left out");
}

#[test]
fn an_added_counter_weighs_what_it_gained_since_the_last_sample() {
    for (recording, second) in [(PerfBuilder::simpleperf(), 10), (PerfBuilder::linux(), 12)] {
        let mut recording = with_app(recording);
        recording
            .add_counter(0, 1)
            .counts(&[10, 500])
            .sample(10, &[LEAF])
            .counts(&[22, 570])
            .sample(10, &[WORK]);
        let profile = load(&recording);
        let expected =
            [("cpu-clock", 10), ("instructions", 500), ("cpu-clock", second), ("instructions", 70)];
        assert_eq!(by_event(&profile), expected);
        assert_eq!(profile.events.last().unwrap().leader, profile.events.ids().next());
    }
}

#[test]
fn each_view_of_time_off_the_cpu() {
    let mut recording = with_app(PerfBuilder::simpleperf());
    recording.trace_off_cpu().at(100, 10, 10).sample(10, &[WORK]);
    recording.at(104, 10, 10).event(1).sample(1, &[LEAF]).switch(false).event(0);
    recording.at(500, 10, 11).switch(true).at(1104, 10, 10).switch(true).at(1110, 10, 10).sample(10, &[WORK]);
    // It never runs again, so nothing says how long it slept.
    recording.at(1111, 10, 10).event(1).sample(1, &[LEAF]);
    let (clock, off) = ("cpu-clock", "sched:sched_switch");
    let views: [(_, &[_]); 5] = [
        (None, &[(clock, 10), (clock, 1000), (clock, 10)]),
        (Some(OffCpu::On), &[(clock, 10), (clock, 10)]),
        (Some(OffCpu::Off), &[(off, 1000)]),
        (Some(OffCpu::Apart), &[(clock, 10), (off, 1000), (clock, 10)]),
        (Some(OffCpu::Elapsed), &[(clock, 4), (clock, 1006), (clock, 1)]),
    ];
    for (off_cpu, expected) in views {
        let profile = read(&recording.to_bytes(), &Options { off_cpu, ..Options::default() }).unwrap();
        assert_eq!(by_event(&profile), expected, "{off_cpu:?}");
        assert_eq!(profile.events.len(), 1 + usize::from(off_cpu == Some(OffCpu::Apart)));
    }
}

#[test]
fn linux_perfs_switches_are_counts_until_a_view_is_asked_for() {
    let mut recording = with_app(PerfBuilder::linux());
    recording.add_event(2, 47).meta("event_type_info", "sched:sched_switch,2,47");
    recording.at(100, 10, 10).event(1).sample(1, &[LEAF]).switch(false).at(800, 10, 10).switch(true);
    for (off_cpu, weight) in [(None, 1), (Some(OffCpu::Off), 700)] {
        let profile = read(&recording.to_bytes(), &Options { off_cpu, ..Options::default() }).unwrap();
        assert_eq!(by_event(&profile), [("sched:sched_switch", weight)]);
    }
}
