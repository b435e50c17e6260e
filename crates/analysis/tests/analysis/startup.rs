//! Launches in synthetic traces.

use droidperf_analysis::startup::{LaunchType, Missing, Startups, explain};
use droidperf_fixture::{Launch, SYSTEM_SERVER, Script, TraceBuilder};
use droidperf_table::{Duration, Timestamp};
use droidperf_trace::Trace;
use proptest::prelude::*;

const PACKAGE: &str = "org.sample.notebook.app";
const APP: i32 = 300;
const LAUNCH: Launch<'_> =
    Launch { sdk: 34, id: 5, ts: 1000, dur: 1000, launch_type: "cold", activities: &[(PACKAGE, 10)] };

fn load(trace: &TraceBuilder) -> Trace {
    droidperf_trace::load(trace.to_bytes().as_slice(), None, &|_| {}).unwrap()
}

fn device(sdk: u32) -> TraceBuilder {
    let mut trace = TraceBuilder::new();
    trace.system_info(sdk, "test", "5.10.0").android().packages(&[(PACKAGE, 10_050)]);
    trace.process(APP, 1, 10_050, PACKAGE).thread(APP + 1, APP, "RenderThread");
    trace
}

/// From 1100: 300 of binding, 200 of starting, 100 of resuming, then a frame that is drawn by 1950.
fn cold_start(trace: &mut TraceBuilder, vsync: Option<i64>) -> Script<'_> {
    let mut app = trace.script(1100, APP);
    app.section("bindApplication", |app| app.run(100).read_disk(50).run(10).call_system(100).run(40));
    app.section("activityStart", |app| app.run(20).work("inflate", 80).sleep(90).run(10));
    app.work("activityResume", 100).run(10).frame(vsync, 140, |app| app.run(100)).run(10);
    app
}

fn reasons(trace: &Trace) -> Vec<(&str, i64)> {
    explain(trace).launches[0].reasons.iter().map(|time| (time.reason, time.dur.0)).collect()
}

fn table_total(trace: &Trace, reason: &str) -> i64 {
    Startups::new(trace)
        .breakdown()
        .iter()
        .filter(|piece| piece.reason == reason)
        .map(|piece| piece.span.dur.0)
        .sum()
}

#[test]
fn every_api_level_gives_the_same_cold_start() {
    for (sdk, vsync, start) in [(28, None, 1010), (30, None, 1000), (32, Some(7), 1000), (34, Some(7), 1000)]
    {
        let mut trace = device(sdk);
        cold_start(&mut trace, vsync).sleep(500).finish();
        let trace = load(trace.launch(Launch { sdk, ..LAUNCH }));
        let explained = explain(&trace);
        let [report] = &explained.launches[..] else { panic!("API {sdk}: {explained:?}") };
        assert_eq!((report.launch.span.ts.0, report.launch.span.end().0), (start, 2000));
        assert_eq!((report.launch.package, report.launch.launch_type), (PACKAGE, Some(LaunchType::Cold)));
        assert_eq!((report.ttid, report.ttfd), (Some(Duration(1950 - start)), None));
        assert_eq!(explained.missing, []);

        let expected = [
            ("S", 180),
            ("activity_resume", 100),
            ("activity_start", 120),
            ("bind_application", 150),
            ("choreographer_do_frame", 100),
            ("inflate", 80),
            ("io", 50),
            ("launch_delay", 1100 - start),
        ];
        for (reason, dur) in expected {
            assert!(reasons(&trace).contains(&(reason, dur)), "API {sdk}: {reason} in {:?}", reasons(&trace));
            assert_eq!(table_total(&trace, reason), dur);
        }
    }
}

#[test]
fn the_type_follows_from_what_the_app_did() {
    let cases = [
        (&["activityStart", "activityResume"][..], LaunchType::Warm),
        (&["activityResume"], LaunchType::Hot),
    ];
    for (slices, expected) in cases {
        let mut trace = device(30);
        slices.iter().fold(trace.at(1100, APP), |app, name| app.slice(name, 50));
        let trace = load(trace.launch(Launch { sdk: 30, ..LAUNCH }));
        assert_eq!(Startups::new(&trace).launches()[0].launch_type, Some(expected));
    }
}

#[test]
fn an_old_hot_start_lasts_until_its_frame() {
    let mut trace = device(26);
    trace.script(1000, APP).work("activityResume", 50).frame(None, 30, |app| app.run(20)).run(100).finish();
    let trace = load(&trace);
    let launch = Startups::new(&trace).launches()[0];
    assert_eq!(
        (launch.span.dur.0, launch.package, launch.launch_type),
        (100, PACKAGE, Some(LaunchType::Hot))
    );
}

#[test]
fn a_trampoline_is_part_of_one_launch() {
    for sdk in [31, 34] {
        let mut trace = device(sdk);
        cold_start(&mut trace, Some(7)).finish();
        let trace = load(trace.launch(Launch {
            sdk,
            activities: &[("org.sample.hop", 10), (PACKAGE, 400)],
            ..LAUNCH
        }));
        let launches = explain(&trace).launches;
        let found: Vec<_> =
            launches.iter().map(|r| (r.launch.span.dur.0, r.launch.dur_without_trampoline.0)).collect();
        assert_eq!((found, launches[0].launch.package), (vec![(1000, 600)], PACKAGE));
    }
}

#[test]
fn a_name_cut_to_15_characters_matches_its_package() {
    for installed in [&[][..], &[(PACKAGE, 10_050)]] {
        let mut trace = TraceBuilder::new();
        trace.sdk(34).android().packages(installed).at(900, 700).new_process(APP, "main");
        trace.at(950, APP).rename("le.notebook.app").new_thread(APP + 1, "RenderThread");
        cold_start(&mut trace, Some(7)).finish();
        let trace = load(trace.launch(LAUNCH));
        assert_eq!(table_total(&trace, "inflate"), 80);
        assert_eq!(explain(&trace).launches[0].ttid, Some(Duration(950)));
    }
}

#[test]
fn a_shared_uid_is_told_apart_by_name() {
    let mut trace = TraceBuilder::new();
    trace.sdk(34).android().packages(&[("org.sample", 10_050), (PACKAGE, 10_050)]);
    trace.process(APP, 1, 10_050, PACKAGE).process(400, 1, 10_050, "org.sample:sync");
    trace.at(1100, 400).slice("activityResume", 10);
    trace.at(1200, APP).slice("activityResume", 10);
    let trace = load(trace.launch(LAUNCH));
    let pids: Vec<_> = Startups::new(&trace).processes().iter().map(|p| trace.process.pid[p.upid]).collect();
    assert_eq!(pids, [i64::from(APP)]);
}

#[test]
fn a_report_after_do_frame_counts_for_the_next_frame() {
    for (sdk, first, second) in [(30, None, None), (34, Some(7), Some(9))] {
        let mut trace = device(sdk);
        let mut app = cold_start(&mut trace, first);
        app.work("reportFullyDrawn() for Main", 10).sleep(370).frame(second, 50, |app| app.run(50)).finish();
        trace.at(3000, APP).instant("end");
        let trace = load(trace.launch(Launch { sdk, ..LAUNCH }));
        assert_eq!(explain(&trace).launches[0].ttfd, Some(Duration(1300)));
        assert_eq!(Startups::new(&trace).displays()[0].full.map(|shown| shown.after), Some(Duration(950)));
    }
}

#[test]
fn a_later_launch_keeps_its_own_frames() {
    let mut trace = device(34);
    cold_start(&mut trace, Some(7)).finish();
    let mut app = trace.script(5100, APP);
    app.work("activityResume", 50)
        .work("reportFullyDrawn()", 50)
        .frame(Some(9), 50, |app| app.run(50))
        .finish();
    let trace = load(trace.launch(LAUNCH).launch(Launch { id: 6, ts: 5000, launch_type: "hot", ..LAUNCH }));
    let times: Vec<_> = explain(&trace).launches.iter().map(|report| report.ttfd).collect();
    assert_eq!(times, [None, Some(Duration(300))]);
}

#[test]
fn frames_are_found_without_the_timeline() {
    let mut trace = device(34);
    trace.at(1100, APP).slice("activityResume", 100).slice("Choreographer#doFrame 7", 100);
    trace.at(1290, APP + 1).slice("DrawFrames 7", 60);
    assert_eq!(explain(&load(trace.launch(LAUNCH))).launches[0].ttid, Some(Duration(350)));
}

#[test]
fn without_sched_the_slices_still_explain_the_launch() {
    let mut trace = device(34);
    trace.at(1100, APP).slice("bindApplication", 500).slice("activityResume", 150);
    let trace = load(trace.launch(LAUNCH));
    assert_eq!(
        reasons(&trace),
        [("bind_application", 500), ("unknown", 250), ("activity_resume", 150), ("launch_delay", 100)]
    );
    assert_eq!(explain(&trace).missing, [Missing::Sched, Missing::Frames(PACKAGE)]);
    assert_eq!(Startups::new(&trace).breakdown(), []);
}

#[test]
fn no_launch_comes_with_its_cause() {
    let cause = |build: &dyn Fn(&mut TraceBuilder), expected: Missing<'_>| {
        let mut trace = device(34);
        trace.script(10, APP).run(10).finish();
        build(&mut trace);
        assert_eq!(explain(&load(&trace)).missing, [expected]);
    };
    cause(&|_| {}, Missing::Slices);
    cause(&|trace| _ = trace.at(20, APP).slice("work", 5), Missing::Launch { recorded: false });
    cause(&|trace| _ = trace.recorded_with(&[], &["camera", "view"]), Missing::LaunchCategory);
    cause(&|trace| _ = trace.recorded_with(&[], &["am"]), Missing::Launch { recorded: true });
    let completed = |outcome| format!("launchingActivity#1:completed-{outcome}:{PACKAGE}");
    cause(&|trace| _ = trace.at(20, SYSTEM_SERVER).instant(&completed("cold")), Missing::LaunchStart);
    cause(
        &|trace| {
            _ = trace
                .at(20, SYSTEM_SERVER)
                .async_slice("launchingActivity#1", 0, 5)
                .instant(&completed("same-process"))
        },
        Missing::Completion,
    );
    cause(
        &|trace| {
            _ = trace
                .at(20, SYSTEM_SERVER)
                .begin_async("launchingActivity#1", 0)
                .begin_async("launching: a.b", 0)
        },
        Missing::LaunchEnd { ts: Timestamp(20), package: Some("a.b") },
    );
}

#[test]
fn unfinished_slices_and_states_are_clipped_to_the_launch() {
    let mut trace = device(34);
    let mut app = trace.script(1100, APP);
    app.work("activityResume", 100).here().begin("Choreographer#doFrame 7");
    app.run(100).work("inflate", 100).run(100).finish();
    trace.at(1450, APP + 1).begin("DrawFrames 7");
    let trace = load(trace.launch(LAUNCH));
    assert_eq!(
        reasons(&trace),
        [("choreographer_do_frame", 700), ("activity_resume", 100), ("inflate", 100), ("launch_delay", 100)]
    );
    let explained = explain(&trace);
    assert_eq!((explained.launches[0].reasons[0].blocked, explained.launches[0].ttid), (Duration(500), None));
    assert!(explained.missing.contains(&Missing::SliceEnd("Choreographer#doFrame 7")));
    assert_eq!((table_total(&trace, "choreographer_do_frame"), table_total(&trace, "Running")), (0, 200));
}

#[test]
fn a_launch_inside_another_has_no_rows_but_is_reported() {
    let mut trace = device(34);
    cold_start(&mut trace, Some(7)).sleep(500).finish();
    let trace = load(trace.launch(LAUNCH).launch(Launch { id: 6, ts: 1500, dur: 400, ..LAUNCH }));
    assert!(Startups::new(&trace).breakdown().iter().all(|piece| piece.launch_id == 5));
    assert_eq!(explain(&trace).launches[1].reasons.iter().map(|time| time.dur.0).sum::<i64>(), 400);
}

#[test]
fn a_slice_before_the_first_state_is_not_launch_delay() {
    let mut trace = device(34);
    trace.at(1100, APP).slice("activityResume", 400);
    trace.script(1600, APP).run(500).finish();
    assert_eq!(
        reasons(&load(trace.launch(LAUNCH))),
        [("Running", 400), ("activity_resume", 400), ("launch_delay", 100), ("unknown", 100)]
    );
}

#[test]
fn a_package_with_a_longer_name_is_another_app() {
    let mut trace = TraceBuilder::new();
    trace.sdk(34).android().process(APP, 1, 10_050, PACKAGE).process(
        400,
        1,
        10_051,
        &format!("{PACKAGE}.debug"),
    );
    trace.at(1100, 400).slice("activityResume", 10);
    trace.at(1200, APP).slice("activityResume", 300);
    assert!(reasons(&load(trace.launch(LAUNCH))).contains(&("activity_resume", 300)));
}

#[test]
fn a_launch_id_can_be_used_again() {
    let again = Launch { ts: 5000, dur: 300, launch_type: "hot", activities: &[("a.b", 10)], ..LAUNCH };
    let trace = load(device(34).launch(LAUNCH).launch(again));
    let found: Vec<_> =
        explain(&trace).launches.iter().map(|r| (r.launch.package, r.launch.span.dur.0)).collect();
    assert_eq!(found, [(PACKAGE, 1000), ("a.b", 300)]);
}

#[test]
fn an_intent_in_the_middle_does_not_hide_a_launch() {
    let mut trace = device(30);
    trace.at(1500, SYSTEM_SERVER).slice("MetricsLogger:launchObserverNotifyIntentStarted", 1);
    let trace = load(trace.launch(Launch { sdk: 30, ..LAUNCH }));
    let durations: Vec<_> = explain(&trace).launches.iter().map(|report| report.launch.span.dur.0).collect();
    assert_eq!((durations, Startups::new(&trace).launches().len()), (vec![1000], 0));
}

#[test]
fn an_old_hot_start_does_not_end_with_another_apps_frame() {
    let mut trace = device(26);
    trace.process(400, 1, 10_051, "launcher").thread(401, 400, "RenderThread");
    trace.script(1010, 400).frame(None, 10, |launcher| launcher.run(10)).finish();
    trace.script(1000, APP).work("activityResume", 50).frame(None, 30, |app| app.run(20)).run(100).finish();
    let trace = load(&trace);
    assert_eq!(explain(&trace).launches[0].launch.span.dur.0, 100);
    assert_eq!(Startups::new(&trace).launches()[0].span.dur.0, 30);
}

#[test]
fn a_late_first_frame_and_a_report_without_a_frame_are_told() {
    let mut trace = device(34);
    let mut app = trace.script(1100, APP);
    app.work("activityResume", 50).sleep(5000).frame(Some(7), 10, |app| app.run(10));
    app.run(50).work("reportFullyDrawn()", 5).finish();
    let trace = load(trace.launch(LAUNCH));
    let explained = explain(&trace);
    assert_eq!(explained.missing, [Missing::FirstFrame(PACKAGE)]);
    assert_eq!((explained.launches[0].ttfd, explained.launches[0].reported_fully_drawn), (None, true));
}

#[test]
fn a_cut_off_trace_may_have_lost_its_launch() {
    let mut trace = device(34);
    trace.recorded_with(&[], &["am"]).script(10, APP).run(10).finish();
    let bytes = [trace.to_bytes(), vec![0x0a, 0x40]].concat();
    let trace = droidperf_trace::load(bytes.as_slice(), None, &|_| {}).unwrap();
    assert_eq!(explain(&trace).missing, [Missing::Data]);
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn reasons_add_up_to_the_launch(steps in proptest::collection::vec((0..9u8, 10..90i64), 0..40), start in 500..1500i64) {
        let mut trace = device(34);
        let mut app = trace.script(start, APP);
        for (step, dur) in steps {
            match step {
                0 => _ = app.here().begin("bindApplication"),
                1 => _ = app.here().begin("inflate"),
                2 => _ = app.here().begin("the app's own"),
                3 => _ = app.here().end(),
                4 => _ = app.sleep(dur).run(1),
                5 => _ = app.read_disk(dur).run(1),
                6 => _ = app.preempted(dur).run(1),
                7 => _ = app.call_system(dur).run(1),
                _ => _ = app.work("activityResume", dur),
            }
        }
        let trace = load(trace.launch(LAUNCH));
        let report = &explain(&trace).launches[0];
        prop_assert_eq!(report.reasons.iter().map(|time| time.dur.0).sum::<i64>(), 1000);
        prop_assert!(report.reasons.iter().all(|time| time.running + time.runnable + time.blocked <= time.dur));

        let mut rows: Vec<_> = Startups::new(&trace).breakdown().iter().map(|piece| piece.span).collect();
        rows.sort();
        prop_assert!(rows.iter().all(|span| span.has_length() && span.ts.0 >= 1000 && span.end().0 <= 2000));
        prop_assert!(rows.windows(2).all(|pair| pair[0].end() == pair[1].ts));
    }
}
