//! Binder calls.

use droidperf_fixture::{Message, TraceBuilder};

use crate::support::{load, rows};

const SENT: u32 = 50;
const RECEIVED: u32 = 51;
const COMMAND: u32 = 485;
const RETURN: u32 = 486;

fn id(id: i32) -> Message {
    Message::new().int(1, id)
}

fn client_and_server() -> TraceBuilder {
    let mut trace = TraceBuilder::new();
    trace.process(10, 0, 0, "client").process(20, 0, 0, "server").thread(21, 20, "binder:20_1");
    trace
}

#[test]
fn a_call_and_its_reply_are_linked() {
    let mut trace = client_and_server();
    trace
        .at(100, 10)
        .event(SENT, id(1).int(3, 20).int(6, 3).int(7, 0x10))
        .event(323, Message::new().int(1, 64));
    // Arguments that another slice gets in between make the call's own move.
    trace.at(105, 20).async_slice("other", 1, 1);
    trace
        .at(110, 21)
        .event(RECEIVED, id(1))
        .after(1)
        .slice("work", 5)
        .after(4)
        .event(SENT, id(2).int(4, 10).int(5, 1));
    trace.at(130, 10).event(RECEIVED, id(2));
    let trace = load(&trace);
    assert_eq!(
        rows(
            &trace,
            "slice",
            "name dur depth arg_set_id.destination~name arg_set_id.data~size arg_set_id.transaction~id"
        ),
        [
            "binder transaction 30 0 binder:20_1 64 1",
            "other 1 0 - - -",
            "binder reply 10 0 - - 2",
            "work 5 1 - - -"
        ]
    );
    assert_eq!(
        rows(&trace, "slice", "arg_set_id.code arg_set_id.flags")[0],
        "0x03 Java Layer Dependent 0x10 allow replies with file descriptors; "
    );
    assert_eq!(rows(&trace, "flow", "slice_out.name slice_in.name"), ["binder transaction binder reply"]);
    assert_eq!(rows(&trace, "_args", "key").iter().filter(|key| *key == "data size").count(), 1);
}

#[test]
fn a_one_way_call_is_two_instants() {
    let mut trace = client_and_server();
    trace.at(100, 10).event(SENT, id(1).int(7, 1));
    trace.at(150, 21).event(RECEIVED, id(1)).event(RECEIVED, id(77));
    let trace = load(&trace);
    assert_eq!(
        rows(&trace, "slice", "name dur arg_set_id.calling~tid"),
        ["binder transaction async 0 10", "binder async rcv 0 10"]
    );
    assert_eq!(trace.flow.len(), 1);
}

#[test]
fn an_error_ends_only_the_call_that_it_answers() {
    let (send, dead) = (id(0x4040_6300), id(0x7205));
    let mut trace = client_and_server();
    trace
        .at(100, 10)
        .begin("outer")
        .event(COMMAND, send.clone())
        .event(SENT, id(1))
        .after(5)
        .event(RETURN, dead.clone());
    trace.at(110, 10).event(COMMAND, send).event(RETURN, dead).after(10).end();
    assert_eq!(rows(&load(&trace), "slice", "name dur"), ["outer 20", "binder transaction 5"]);
}

#[test]
fn a_call_that_fails_after_a_callback_still_ends() {
    let (send, reply, accepted, dead) = (id(0x4040_6300), id(0x4040_6301), id(0x7206), id(0x7205));
    let mut trace = client_and_server();
    trace.at(100, 10).event(COMMAND, send.clone()).event(SENT, id(1));
    trace.at(110, 21).event(RECEIVED, id(1)).event(COMMAND, send).event(SENT, id(2));
    trace.at(120, 10).event(RETURN, accepted.clone()).event(RECEIVED, id(2));
    trace.at(130, 10).event(COMMAND, reply).event(SENT, id(3).int(5, 1)).event(RETURN, accepted);
    trace.at(150, 10).event(RETURN, dead);
    let slices = rows(&load(&trace), "slice", "track_id.utid.tid name dur");
    assert_eq!([&slices[0], &slices[3]], ["10 binder transaction 50", "10 binder reply 10"]);
}
