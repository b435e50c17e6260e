//! The tables and functions that need no `INCLUDE`.

use droidperf_fixture::{TraceBuilder, Track, TrackEvent};

use crate::{answer, empty, engine, failure};

#[test]
fn scalar_functions() {
    for (expressions, expected) in [
        (
            "floor(-1.5), ceil(2), ln(0), sqrt(-1), pow('2', 3), log(2, 8), mod(7, 4), exp('x')",
            "-2.0,2,NULL,NULL,8.0,3.0,3.0,NULL",
        ),
        (
            "str_split('a::b', '::', 1), str_split('a', ',', 1), reverse('añb'), unhex(' 0xfF')",
            "b,NULL,bña,255",
        ),
        ("'Ab' REGEXP '^a', regexp('^a', 'Ab', 'i'), regexp_extract('x=12', '=(\\d+)')", "0,1,12"),
        ("regexp_replace_simple('a1b22', '[0-9]+', '$0'), hash('a') = -5808556873153909620", "a$0b$0,1"),
        (
            "base64_encode(x'6869'), CAST(base64_decode('aGk=') AS TEXT), demangle('_Z1fi'), demangle('f')",
            "aGk=,hi,f(int),NULL",
        ),
        ("to_timecode(3723004005006), cast_int!(2.9)", "01:02:03 004 005 006,2"),
    ] {
        assert_eq!(answer(&mut empty(), &format!("SELECT {expressions}")), expected);
    }
    assert!(failure("SELECT 'a' REGEXP '('").message().contains("unclosed group"));
}

#[test]
fn aggregate_and_window_functions() {
    let data = "WITH t(ts, x) AS (VALUES (1, 40), (2, NULL), (3, 10), (4, 20), (50, 30)) SELECT";
    for (select, expected) in [
        (
            "percentile(x, 25), median(x), percentile_disc(x, 0.5), value_at_max_ts(ts, x)",
            "17.5,25.0,20.0,30",
        ),
        ("median(x) OVER (ORDER BY ts ROWS 1 PRECEDING)", "40.0 40.0 10.0 15.0 25.0"),
        ("last_non_null(x) OVER (ORDER BY ts)", "40 40 10 20 30"),
        ("internal_layout(ts, ifnull(x, 0)) OVER (ORDER BY ts ROWS UNBOUNDED PRECEDING)", "0 1 1 2 0"),
    ] {
        assert_eq!(answer(&mut empty(), &format!("{data} {select} FROM t")), expected);
    }
    assert!(failure("SELECT percentile(1, 101)").message().contains("from 0 to 100"));
}

#[test]
fn a_window_has_equal_steps() {
    assert_eq!(
        answer(&mut empty(), "CREATE VIRTUAL TABLE w USING window(10, 5, 2); SELECT * FROM w"),
        "10,2,0 12,2,1 14,2,2"
    );
}

#[test]
fn slices_have_relatives_and_context() {
    let mut trace = TraceBuilder::new();
    trace.process(10, 1, 10_001, "app").thread(11, 10, "worker");
    trace.at(100, 11).begin("outer").after(1).begin("middle").after(1).slice("inner", 1);
    trace.at(110, 11).end().after(1).slice("second", 1);
    trace.at(120, 11).end().counter("load", 3);
    let engine = &mut engine(&trace);
    let of = |name| format!("(SELECT id FROM slice WHERE name = '{name}')");
    assert_eq!(answer(engine, &format!("SELECT name FROM ancestor_slice({})", of("inner"))), "outer middle");
    assert_eq!(
        answer(engine, &format!("SELECT name FROM descendant_slice({})", of("outer"))),
        "middle inner second"
    );
    assert_eq!(
        answer(engine, "SELECT slice_is_ancestor(0, 2), slice_is_ancestor(1, 3), slice_is_ancestor(0, 9)"),
        "1,0,NULL"
    );
    assert_eq!(
        engine.rows("SELECT * FROM ancestor_slice(9)").unwrap_err().message(),
        "no slice has the id 9"
    );
    let context = "INCLUDE PERFETTO MODULE slices.*; SELECT DISTINCT thread_name, process_name FROM thread_or_process_slice";
    assert_eq!(answer(engine, context), "worker,app");
    assert_eq!(
        answer(
            engine,
            "SELECT c.name, value, pid FROM counters c JOIN process_counter_track t ON t.id = track_id JOIN process USING (upid)"
        ),
        "load,3.0,10"
    );
    assert_eq!(answer(engine, "SELECT *, trace_dur() FROM trace_bounds"), "100,120,20");
}

#[test]
fn flows_are_followed_through_nested_slices() {
    const FLOW_IDS: u32 = 36;
    let mut trace = TraceBuilder::new();
    let in_flow = |event: TrackEvent, flow: u64| event.on(1).with(|message| message.uint(FLOW_IDS, flow));
    let mut writer = trace.writer(1);
    writer.clear().track(Track::new(1).name("work"));
    writer.event(10, in_flow(TrackEvent::instant("send"), 1));
    writer.event(20, in_flow(TrackEvent::begin("handle"), 1));
    writer.event(21, in_flow(TrackEvent::instant("forward"), 2));
    writer.event(22, TrackEvent::end().on(1));
    writer.event(30, in_flow(TrackEvent::instant("receive"), 2));
    let engine = &mut engine(&trace);
    for (call, expected) in [
        ("following_flow(0)", "0,1 2,3"),
        ("preceding_flow(3)", "2,3 0,1"),
        ("directly_connected_flow(1)", "0,1"),
    ] {
        assert_eq!(answer(engine, &format!("SELECT slice_out, slice_in FROM {call}")), expected);
    }
}

#[test]
fn clocks_convert_from_the_nearest_readings() {
    let mut trace = TraceBuilder::new();
    trace.clock_snapshot(&[(6, 100), (3, 50), (1, 86_400_000_000_000)]).clock_snapshot(&[(6, 200), (3, 60)]);
    let sql = "SELECT to_monotonic(105), to_monotonic(150), to_monotonic(210), abs_time_str(101)";
    assert_eq!(answer(&mut engine(&trace), sql), "55,60,70,1970-01-02T00:00:00.000000001");
}

#[test]
fn metadata_is_found_by_machine_and_trace() {
    let mut trace = droidperf_fixture::TraceBuilder::new();
    trace.at(0, 1).slice("work", 10);
    let sql = "SELECT
          count(*) > 0,
          min(extract_metadata_for_machine(machine_id, name) IS extract_metadata(name) OR machine_id ISNULL),
          min(extract_metadata_for_trace(trace_id, name) IS extract_metadata(name) OR trace_id ISNULL),
          count(extract_metadata_for_trace(trace_id, name)) > 0,
          count(extract_exact_metadata(9, trace_id, name))
        FROM metadata";
    assert_eq!(crate::answer(&mut crate::engine(&trace), sql), "1,1,1,1,0");
}
