//! Chrome's older track events.

use droidperf_fixture::{Message, TraceBuilder, Track, TrackEvent};

use crate::support::{load, rows, stat};
use crate::track_events::written;

fn plain(phase: char, name: &str) -> TrackEvent {
    TrackEvent::legacy(phase, name, Message::new())
}

fn with(phase: char, name: &str, field: u32, value: i64) -> TrackEvent {
    TrackEvent::legacy(phase, name, Message::new().int(field, value))
}

#[test]
fn deltas_count_from_the_thread_descriptor_until_a_packet_is_lost() {
    let mut trace = TraceBuilder::new();
    trace.clock_snapshot(&[(3, 0), (6, 500)]);
    let after = |event: TrackEvent, us: i64| event.with(|event| event.int(1, us).int(2, 1));
    let mut writer = trace.writer(1);
    let thread = Message::new().int(1, 10).int(2, 11).int(4, 8).int(6, 100).int(7, 20);
    writer.clear().packet(Message::new().message(44, thread));
    writer.untimed_event(after(plain('B', "a"), 1)).untimed_event(after(plain('E', "a"), 5));
    writer.packet(Message::new().int(42, 1)).untimed_event(after(plain('B', "lost"), 1));
    let trace = load(&trace);
    assert_eq!(
        rows(&trace, "slice", "ts dur thread_ts thread_dur track_id.utid.name"),
        ["101500 5000 21000 1000 Compositor"]
    );
    assert_eq!(rows(&trace, "counter", "track_id.name value"), ["thread_time 21000", "thread_time 22000"]);
    assert_eq!(stat(&trace, "track_event_skipped_timestamp_delta_without_valid_state"), 1);
}

#[test]
fn each_phase_finds_its_track() {
    let trace = written(|writer| {
        writer.event(1000, with('X', "whole", 3, 2)).event(4000, with('I', "all", 14, 1));
        writer.event(5000, with('i', "app", 14, 2)).event(6000, with('R', "elsewhere", 19, 12));
        writer.event(7000, plain('O', "snapshot")).event(8000, with('X', "backwards", 3, -1));
    });
    assert_eq!(
        rows(&trace, "slice", "name dur track_id.type track_id.utid.tid"),
        [
            "whole 2000 thread_execution 11",
            "all 0 legacy_chrome_global_instants -",
            "app 0 chrome_process_instant -",
            "elsewhere 0 thread_execution 12",
        ]
    );
    assert_eq!(
        ["track_event_phase_unsupported", "track_event_parser_errors"].map(|name| stat(&trace, name)),
        [1, 1]
    );
}

#[test]
fn asynchronous_slices_nest_by_id() {
    let trace = written(|writer| {
        writer
            .event(1, with('b', "load", 6, 1))
            .event(2, with('b', "load", 6, 2))
            .event(3, with('n', "step", 6, 1));
        writer.event(4, with('e', "load", 6, 1)).event(5, with('b', "load", 10, 1));
    });
    assert_eq!(
        rows(&trace, "slice", "name dur depth track_id track_id.type arg_set_id.legacy_trace_source_id"),
        [
            "load 3 0 0 legacy_async_global_slice 1",
            "load -1 0 1 legacy_async_global_slice 2",
            "step 0 1 0 legacy_async_global_slice 1",
            "load -1 0 2 legacy_async_process_slice 1",
        ]
    );
}

#[test]
fn flow_events_mark_the_slice_around_them_or_the_next() {
    let trace = written(|writer| {
        writer.event(1, with('s', "outside", 6, 1));
        writer.event(2, plain('B', "post")).event(3, with('s', "task", 6, 1)).event(4, plain('E', "post"));
        writer.event(5, with('f', "task", 6, 1)).event(6, plain('I', "run"));
        for (ts, name, direction) in [(7, "out", 2), (8, "through", 3), (9, "in", 1)] {
            writer.event(ts, TrackEvent::legacy('I', name, Message::new().int(8, 0).int(13, direction)));
        }
    });
    assert_eq!(
        rows(&trace, "flow", "slice_out.name slice_in.name arg_set_id.name"),
        ["post run task", "out through -", "through in -"]
    );
    assert_eq!(stat(&trace, "flow_no_enclosing_slice"), 1);
}

#[test]
fn names_come_from_types_and_metadata() {
    let trace = written(|writer| {
        let typed = |kind: i64| move |track: Message| track.message(6, Message::new().int(1, kind));
        writer
            .track(Track::process(5, 20, "chrome").with(typed(2)))
            .track(Track::process(6, 30, "mine").with(typed(6)));
        writer
            .event(1, with('M', "thread_name", 19, 12).annotation("name", Message::new().bytes(6, "audio")));
    });
    assert_eq!(rows(&trace, "process", "name")[1..], ["app", "Renderer", "mine"]);
    assert_eq!(rows(&trace, "thread", "tid name").last().unwrap(), "12 audio");
}
