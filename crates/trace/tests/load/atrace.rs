//! Markers from programs and from drivers.

use droidperf_fixture::{Message, TraceBuilder};

use crate::support::{load, rows, stat};

fn app() -> TraceBuilder {
    let mut trace = TraceBuilder::new();
    trace.process(10, 1, 10_001, "app").thread(11, 10, "worker");
    trace
}

#[test]
fn slices_nest_on_each_thread() {
    let mut trace = app();
    trace.at(100, 10).begin("outer").after(10).slice("a|b", 20);
    trace.at(115, 11).cpu(1).slice("elsewhere", 5);
    trace.at(140, 10).instant("mark").after(10).print("E\n").after(10).end().begin("never ends");
    assert_eq!(
        rows(&load(&trace), "slice", "ts dur name parent_id.name track_id.utid.tid"),
        [
            "100 50 outer - 10",
            "110 20 a|b outer 10",
            "115 5 elsewhere - 11",
            "140 0 mark outer 10",
            "160 -1 never ends - 10"
        ]
    );
}

#[test]
fn overlapping_async_slices_take_lanes_and_reuse_them() {
    let mut trace = app();
    trace.at(100, 10).async_slice("load", 1, 50);
    trace.at(110, 11).async_slice("load", 2, 10);
    trace.at(130, 10).begin_async("load", 3).after(1).begin_async("load", 3).after(1).end_async("load", 3);
    assert_eq!(
        rows(&load(&trace), "slice", "ts dur depth track_id track_id.track_group_id arg_set_id.cookie"),
        ["100 50 0 0 0 1", "110 10 0 1 0 2", "130 2 0 1 0 3"]
    );
}

#[test]
fn named_tracks_nest_by_cookie_and_take_both_forms_of_end() {
    let mut trace = app();
    trace.at(100, 10).begin_on("net", "get", 7).after(5).begin_on("net", "dns", 7).instant_on("net", "ping");
    trace.at(110, 11).print("H|10|net|dns|7\n").after(5).end_on("net", 7);
    assert_eq!(
        rows(&load(&trace), "slice", "ts dur name depth track_id.name track_id.upid.pid"),
        ["100 15 get 0 net 10", "105 5 dns 1 net 10", "105 0 ping 0 net 10"]
    );
}

#[test]
fn counters_belong_to_the_process_unless_they_are_global() {
    let mut trace = app();
    trace.at(100, 11).counter("queue", -3).counter("ScreenState", 2).counter("battery_stats.gps", 1);
    trace.at(110, 10).print("C|10|queue|9|extra\n");
    assert_eq!(
        rows(&load(&trace), "counter", "track_id.name track_id.upid.pid value"),
        ["queue 10 -3", "ScreenState - 2", "battery_stats.gps - 1", "queue 10 9"]
    );
}

#[test]
fn low_memory_kills_go_on_the_victim() {
    let mut trace = app();
    trace
        .at(100, 50)
        .counter("kill_one_process", 10)
        .counter("kill_one_process", 0)
        .after(1)
        .slice("lmk,10,2,900", 1);
    assert_eq!(
        rows(&load(&trace), "slice", "name track_id.upid.pid"),
        ["mem.lmk 10", "lmk,10,2,900 -", "mem.lmk 10"]
    );
}

#[test]
fn text_that_is_no_marker_is_counted() {
    let mut trace = app();
    for text in
        ["hello", "", "B|x|name", "C|10|n|1.5", "C|10|n|", "S|10|n", "C|10|n|-", "trace_event_clock_sync: x"]
    {
        trace.at(100, 10).print(text);
    }
    let trace = load(&trace);
    assert_eq!((stat(&trace, "systrace_parse_failure"), trace.slice.len(), trace.counter.len()), (7, 0, 0));
}

#[test]
fn drivers_write_markers_too() {
    let zero = |flag: u32, value: i32| Message::new().int(1, flag).bytes(2, "zero").int(3, 10).int(4, value);
    let dpu = |letter: u8| Message::new().int(1, 11).bytes(4, "dpu").int(5, letter).int(6, -4);
    let mdss = |begins| Message::new().int(1, 10).bytes(2, "mdss").bool(3, begins);
    let mut trace = app();
    trace.at(100, 11).event(331, zero(1, 0)).event(331, zero(4, 8)).after(1).event(348, dpu(b'B'));
    trace.at(102, 11).event(80, mdss(true)).after(1).event(80, mdss(false)).after(1).event(348, dpu(b'E'));
    trace.at(105, 11).event(331, zero(2, 0)).event(349, dpu(b'C').int(1, 10));
    let trace = load(&trace);
    assert_eq!(
        rows(&trace, "slice", "name dur depth track_id.utid.name"),
        ["zero 5 0 worker", "dpu 3 1 worker", "mdss 1 2 worker"]
    );
    assert_eq!(rows(&trace, "counter", "track_id.name value"), ["zero 8", "dpu -4"]);
}

#[test]
fn a_missing_end_keeps_its_nesting_and_is_reported() {
    let mut trace = app();
    trace
        .at(100, 10)
        .begin("Choreographer#doFrame 1")
        .after(1)
        .begin("draw")
        .after(1)
        .begin("leak")
        .after(1)
        .end()
        .after(1)
        .end();
    trace.at(200, 10).slice("Choreographer#doFrame 2", 10);
    let trace = load(&trace);
    assert_eq!(rows(&trace, "slice", "dur depth"), ["-1 0", "3 1", "1 2", "10 1"]);
    assert_eq!(stat(&trace, "slice_end_missing"), 1);
    assert!(
        trace.warnings()[0].contains("\"Choreographer#doFrame 1\" on thread 10"),
        "{:?}",
        trace.warnings()
    );
}

#[test]
fn a_slice_in_progress_when_the_trace_stops_is_no_cause_for_warning() {
    let mut trace = app();
    trace
        .at(100, 10)
        .begin("Choreographer#doFrame 1")
        .after(1)
        .slice("Choreographer#doFrame - resynced to 2", 1)
        .after(1)
        .begin("draw");
    assert_eq!(load(&trace).warnings(), [""; 0]);
}

#[test]
fn nesting_stops_at_the_limit() {
    let mut trace = app();
    (0..600).for_each(|ts| _ = trace.at(ts, 10).begin("deep"));
    let trace = load(&trace);
    assert_eq!((trace.slice.len(), stat(&trace, "slice_max_depth_exceeded")), (512, 88));
}
