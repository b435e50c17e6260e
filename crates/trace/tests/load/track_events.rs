//! Typed track events and their tracks.

use droidperf_fixture::{Message, TraceBuilder, Track, TrackEvent, Writer};
use droidperf_trace::Trace;

use crate::support::{load, rows, stat};

pub const PROCESS: u64 = 1;
pub const THREAD: u64 = 2;

/// Loads what `write` adds as thread 11 of process 10.
pub fn written(write: impl FnOnce(&mut Writer<'_>)) -> Trace {
    let mut trace = TraceBuilder::new();
    let mut writer = trace.writer(1);
    write(
        writer.clear().track(Track::process(PROCESS, 10, "app")).track(Track::thread(THREAD, 10, 11, "ui")),
    );
    load(&trace)
}

fn interned(name: u64, categories: &[u64]) -> TrackEvent {
    TrackEvent::of_type(3)
        .with(|event| categories.iter().fold(event.uint(10, name), |event, &id| event.uint(3, id)))
}

#[test]
fn slices_nest_on_their_thread_beside_atrace() {
    let mut trace = TraceBuilder::new();
    trace.thread(11, 10, "short name").at(15, 11).slice("marker", 2);
    let mut writer = trace.writer(1);
    writer.clear().track(Track::process(PROCESS, 10, "app")).track(Track::thread(THREAD, 10, 11, "ui"));
    writer.event(10, TrackEvent::begin("outer").on(THREAD)).event(30, TrackEvent::end());
    writer.event(20, TrackEvent::instant("tick")).event(40, TrackEvent::begin("open"));
    assert_eq!(
        rows(&load(&trace), "slice", "ts dur depth name track_id.utid.name track_id.utid.upid.name"),
        ["10 20 0 outer ui app", "15 2 1 marker ui app", "20 0 1 tick ui app", "40 -1 0 open ui app"]
    );
}

#[test]
fn interned_names_and_defaults_last_until_the_state_is_cleared() {
    let trace = written(|writer| {
        writer.track(Track::new(5).name("jobs")).defaults(Message::new().uint(11, 5));
        writer.intern(2, 1, "old").intern(1, 1, "io").intern(1, 2, "net");
        writer.event(1, interned(1, &[1])).event(2, interned(1, &[1, 2]).with(|event| event.bytes(22, "x")));
        writer.clear().event(3, interned(1, &[1])).intern(2, 1, "new").event(4, interned(1, &[]));
    });
    assert_eq!(
        rows(&trace, "slice", "name category track_id.name"),
        ["old io jobs", "old io,net,x jobs", "- unknown(1) -", "new - -"]
    );
}

#[test]
fn siblings_with_one_name_share_as_few_tracks_as_they_can() {
    let trace = written(|writer| {
        (5..8).for_each(|uuid| _ = writer.track(Track::new(uuid).name("fetch").under(PROCESS)));
        writer.track(Track::new(8).name("fetch").under(PROCESS).with(|track| track.int(15, 2)));
        writer.track(Track::new(9).name("retry").under(5));
        writer.event(1, TrackEvent::begin("a").on(5)).event(2, TrackEvent::begin("b").on(6));
        writer.event(3, TrackEvent::end().on(5)).event(4, TrackEvent::begin("c").on(7));
        writer.event(5, TrackEvent::instant("d").on(8)).event(6, TrackEvent::instant("e").on(9));
    });
    assert_eq!(
        rows(
            &trace,
            "slice",
            "name track_id track_id.type track_id.upid.pid track_id.parent_id track_id.track_group_id"
        ),
        [
            "a 1 process_merged_track_event 10 - 0",
            "b 2 process_merged_track_event 10 - 0",
            "c 1 process_merged_track_event 10 - 0",
            "d 3 process_track_event 10 - -",
            "e 4 process_merged_track_event 10 1 1",
        ]
    );
}

#[test]
fn a_track_with_no_name_takes_its_first_events() {
    let trace = written(|writer| {
        writer.event(1, TrackEvent::instant("first").on(77)).event(2, TrackEvent::instant("second").on(77));
        writer.event(3, TrackEvent::instant("third").on(0));
    });
    assert_eq!(rows(&trace, "slice", "track_id.name"), ["first", "first", "Default Track"]);
}

#[test]
fn a_second_descriptor_for_the_same_ids_is_another_thread() {
    let trace = written(|writer| _ = writer.track(Track::thread(3, 10, 11, "reborn")));
    assert_eq!(rows(&trace, "thread", "tid name upid.pid")[2..], ["11 ui 10", "11 reborn 10"]);
}

#[test]
fn counters_are_scaled_and_summed() {
    let trace = written(|writer| {
        writer.track(
            Track::counter(5, Message::new().int(3, 3).int(4, 1024).bool(5, true))
                .name("heap")
                .under(PROCESS),
        );
        writer.track(Track::counter(6, Message::new().bytes(6, "fps")).name("rate"));
        writer.event(1, TrackEvent::counter(2).on(5)).event(2, TrackEvent::counter(3).on(5));
        writer.clear().event(3, TrackEvent::counter(1).on(5));
        writer.event(4, TrackEvent::instant("frame").with(|event| event.uint(45, 6).double(46, 59.5)));
    });
    assert_eq!(
        rows(&trace, "counter", "track_id.type track_id.name value track_id.unit"),
        [
            "process_counter_track_event heap 2048 bytes",
            "process_counter_track_event heap 5120 bytes",
            "process_counter_track_event heap 1024 bytes",
            "global_counter_track_event rate 59.5 fps",
        ]
    );
}

#[test]
fn a_threads_own_counters_give_slices_their_cpu_time() {
    let trace = written(|writer| {
        writer.track(Track::counter(5, Message::new().int(1, 1).bool(5, true)).under(THREAD));
        writer.track(Track::counter(6, Message::new().int(1, 2)).under(THREAD));
        writer.defaults(Message::new().uint(31, 5).uint(31, 6));
        writer.event(10, TrackEvent::begin("work").with(|event| event.int(12, 100).int(12, 7000)));
        writer.event(20, TrackEvent::instant("mark").with(|event| event.int(12, 3)));
        writer.event(30, TrackEvent::end().with(|event| event.int(12, 4).int(12, 7500)));
    });
    assert_eq!(
        rows(&trace, "slice", "thread_ts thread_dur thread_instruction_count thread_instruction_delta"),
        ["100 7 7000 500", "103 0 - -"]
    );
}

#[test]
fn a_flow_passes_through_slices_until_it_terminates() {
    let trace = written(|writer| {
        for (ts, name, field) in
            [(1, "a", 47), (2, "b", 47), (3, "c", 48), (4, "d", 47), (5, "e", 48), (6, "f", 48)]
        {
            writer.event(ts, TrackEvent::instant(name).with(|event| event.fixed64(field, 9)));
        }
    });
    assert_eq!(rows(&trace, "flow", "slice_out.name slice_in.name trace_id"), ["a b 9", "b c 9", "d e 9"]);
}

#[test]
fn a_state_lasts_until_another() {
    let state = || TrackEvent::of_type(5).on(5);
    let trace = written(|writer| {
        writer.track(Track::new(5).name("radio").with(|track| track.message(18, Message::new())));
        writer.event(1, state().name("on")).event(2, state().name("on")).event(4, state().name("off"));
        writer.event(7, state()).event(9, state().name("on")).event(9, TrackEvent::of_type(5).on(THREAD));
    });
    assert_eq!(rows(&trace, "state", "ts dur value"), ["1 3 on", "4 3 off", "9 -1 on"]);
    assert_eq!(stat(&trace, "track_event_parser_errors"), 1);
}

#[test]
fn an_incremental_clock_counts_from_the_packet_before() {
    let mut trace = TraceBuilder::new();
    let clocks = [
        Message::new().int(1, 64).int(2, 5).bool(3, true).int(4, 1000),
        Message::new().int(1, 6).int(2, 100),
    ];
    let mut writer = trace.writer(1);
    writer.clear().packet(Message::new().message(59, Message::new().int(58, 64)));
    writer.packet(Message::new().message(6, Message::new().repeated(1, clocks)));
    writer.event(1, TrackEvent::begin("a")).event(2, TrackEvent::end());
    assert_eq!(rows(&load(&trace), "slice", "ts dur"), ["1100 2000"]);
}

#[test]
fn writers_are_merged_by_time_and_ties_keep_the_order_of_the_file() {
    // Long runs are merged and short ones sorted, over more events than one allocation holds.
    for run in [1, 500] {
        let mut trace = TraceBuilder::new();
        (1..3).for_each(|sequence| _ = trace.writer(sequence).clear());
        for start in (0..40_000).step_by(2 * run) {
            for (sequence, name) in [(1, "first"), (2, "second")] {
                let mut writer = trace.writer(sequence);
                for ts in (start..).take(2 * run) {
                    writer.event(ts, TrackEvent::instant(name).on(sequence.into()));
                }
            }
        }
        let expected = (0..40_000).flat_map(|ts| [format!("{ts} first"), format!("{ts} second")]);
        assert!(rows(&load(&trace), "slice", "ts name").into_iter().eq(expected));
    }
}
