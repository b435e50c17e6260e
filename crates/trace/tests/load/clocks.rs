//! Timestamps on other clocks than the trace's.

use droidperf_fixture::{Message, TraceBuilder};

use crate::support::{load, rows, stat};

const REALTIME: u32 = 1;
const MONOTONIC: u32 = 3;
const BOOTTIME: u32 = 6;

/// Adds a packet that becomes a slice.
fn trigger(trace: &mut TraceBuilder, clock: u32, ts: i64) {
    trace.packet(
        Message::new().int(8, ts).int(58, clock).int(10, 1).message(46, Message::new().bytes(1, "t")),
    );
}

#[test]
fn a_timestamp_converts_by_the_last_snapshot_before_it() {
    let mut trace = TraceBuilder::new();
    trigger(&mut trace, MONOTONIC, 90);
    trace
        .clock_snapshot(&[(MONOTONIC, 100), (BOOTTIME, 1100)])
        .clock_snapshot(&[(MONOTONIC, 200), (BOOTTIME, 5200)]);
    trigger(&mut trace, MONOTONIC, 199);
    trigger(&mut trace, MONOTONIC, 200);
    trigger(&mut trace, REALTIME, 1);
    let trace = load(&trace);
    assert_eq!(rows(&trace, "slice", "ts"), ["1090", "1199", "5200"]);
    assert_eq!(stat(&trace, "clock_sync_failure"), 1);
    assert_eq!(rows(&trace, "clock_snapshot", "ts clock_name clock_value")[2], "5200 MONOTONIC 200");
}

#[test]
fn a_private_incremental_clock_converts_through_another() {
    let own = Message::new().int(1, 64).int(2, 10).bool(3, true).int(4, 1000);
    let clocks = Message::new().message(1, own).message(1, Message::new().int(1, MONOTONIC).int(2, 10_000));
    let mut trace = TraceBuilder::new();
    trace
        .clock_snapshot(&[(MONOTONIC, 0), (BOOTTIME, 7)])
        .packet(Message::new().int(10, 1).message(6, clocks));
    trigger(&mut trace, 64, 1);
    trigger(&mut trace, 64, 2);
    assert_eq!(rows(&load(&trace), "slice", "ts"), ["11007", "13007"]);
}

#[test]
fn a_clock_that_was_set_back_is_refused() {
    let mut trace = TraceBuilder::new();
    trace
        .clock_snapshot(&[(REALTIME, 900), (BOOTTIME, 100)])
        .clock_snapshot(&[(REALTIME, 850), (BOOTTIME, 200)]);
    trigger(&mut trace, REALTIME, 910);
    let trace = load(&trace);
    assert_eq!((trace.slice.len(), stat(&trace, "clock_sync_failure")), (0, 1));
}

#[test]
fn kernel_events_follow_the_primary_clock_and_their_own() {
    let reading = |clock: u32, value: i32| Message::new().int(1, clock).int(2, value);
    let mut trace = TraceBuilder::new();
    let clocks =
        Message::new().repeated(1, [reading(MONOTONIC, 0), reading(BOOTTIME, 1000)]).int(2, MONOTONIC);
    trace.packet(Message::new().message(6, clocks)).at(1500, 7).instant("boot time");
    let print = Message::new().int(1, 30).int(2, 7).message(3, Message::new().bytes(2, "I|7|own clock"));
    let bundle = Message::new().int(1, 1).message(2, print).int(5, 2).int(6, 20).int(7, 1200);
    trace.packet(Message::new().int(10, 1).message(1, bundle));
    assert_eq!(rows(&load(&trace), "slice", "ts name"), ["210 own clock", "500 boot time"]);
}

#[test]
fn the_recordings_start_is_converted_to_the_primary_clock() {
    let reading = |clock: u32, value: i32| Message::new().int(1, clock).int(2, value);
    let clocks =
        Message::new().repeated(1, [reading(MONOTONIC, 0), reading(BOOTTIME, 1000)]).int(2, MONOTONIC);
    let mut trace = TraceBuilder::new();
    trace.packet(Message::new().message(6, clocks)).packet_at(1200, 69, Message::new().bool(2, true));
    trace.at(1100, 7).instant("left over").after(400).instant("recorded");
    assert_eq!(rows(&load(&trace), "slice", "ts name"), ["500 recorded"]);
}

#[test]
fn a_route_is_found_past_many_writers_clocks() {
    let mut trace = TraceBuilder::new();
    for sequence in 1..1000 {
        let readings = [64, MONOTONIC].map(|clock| Message::new().int(1, clock).int(2, 0));
        trace.packet(Message::new().int(10, sequence).message(6, Message::new().repeated(1, readings)));
    }
    trace
        .clock_snapshot(&[(MONOTONIC, 0), (REALTIME, 10)])
        .clock_snapshot(&[(REALTIME, 10), (BOOTTIME, 500)]);
    trigger(&mut trace, 64, 3);
    assert_eq!(rows(&load(&trace), "slice", "ts"), ["503"]);
}
