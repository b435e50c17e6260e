//! The arguments of track events.

use droidperf_fixture::{Message, TrackEvent};
use droidperf_trace::Trace;

use crate::support::{rows, stat};
use crate::track_events::written;

fn int(value: i64) -> Message {
    Message::new().int(4, value)
}

fn array(values: impl IntoIterator<Item = Message>) -> Message {
    Message::new().repeated(12, values)
}

fn args(trace: &Trace) -> Vec<String> {
    rows(trace, "_args", "key flat_key int_value string_value")
        .into_iter()
        .filter(|row| row.starts_with("debug"))
        .collect()
}

fn annotated(value: Message) -> Trace {
    written(|writer| _ = writer.event(1, TrackEvent::instant("event").annotation("v", value)))
}

#[test]
fn values_keep_their_types() {
    let trace = written(|writer| {
        let new = Message::new;
        let values = [new().bool(2, true), new().uint(3, 1), int(-1), new().double(5, 0.5), new().uint(7, 1)];
        let event = ["a", "b", "c", "d", "e.[f]"].into_iter().zip(values);
        let event =
            event.fold(TrackEvent::instant("event"), |event, (name, value)| event.annotation(name, value));
        writer.intern(3, 1, "who").intern(29, 4, "me");
        writer.event(1, event.with(|event| event.message(4, new().uint(1, 1).uint(17, 4))));
    });
    assert_eq!(
        rows(&trace, "_args", "key value_type")[1..],
        [
            "debug.a bool",
            "debug.b uint",
            "debug.c int",
            "debug.d real",
            "debug.e__f_ pointer",
            "debug.who string"
        ]
    );
}

#[test]
fn the_three_forms_of_nesting_give_the_same_keys() {
    let new = Message::new;
    let current = array([int(1), new(), new().message(11, new().bytes(6, "x").bytes(10, "k"))]);
    let dictionary = new().int(1, 1).bytes(2, "k").message(3, new().bytes(8, "x"));
    let older = new().message(8, new().int(1, 2).repeated(4, [new().int(5, 1), new(), dictionary]));
    for value in [current, older, new().bytes(9, r#"[1, null, {"k": "x"}]"#)] {
        assert_eq!(args(&annotated(value)), ["debug.v[0] debug.v 1 -", "debug.v[1].k debug.v.k - x"]);
    }
}

#[test]
fn an_end_replaces_values_and_continues_arrays() {
    let trace = written(|writer| {
        writer
            .event(1, TrackEvent::begin("work").annotation("n", int(1)).annotation("list", array([int(7)])));
        writer.event(2, TrackEvent::end().annotation("n", int(2)).annotation("list", array([int(8)])));
    });
    assert_eq!(
        args(&trace),
        ["debug.n debug.n 2 -", "debug.list[0] debug.list 7 -", "debug.list[1] debug.list 8 -"]
    );
    assert_eq!(rows(&trace, "slice", "arg_set_id.debug.n"), ["2"]);
}

#[test]
fn endless_nesting_and_huge_keys_are_refused() {
    let deep = (0..2000).fold(int(1), |inner, _| array([inner]));
    let long = Message::new().message(11, int(1).bytes(10, "k".repeat(5000)));
    for trace in [deep, long].map(annotated) {
        assert_eq!(
            (trace.slice.len(), args(&trace).len(), stat(&trace, "track_event_argument_too_deep")),
            (1, 0, 1)
        );
    }
}

#[test]
fn a_bad_annotation_does_not_cost_the_others() {
    let trace = written(|writer| {
        let event = TrackEvent::instant("event").annotation("json", Message::new().bytes(9, "{"));
        writer.event(1, event.with(|event| event.message(4, int(1).uint(1, 99))).annotation("good", int(2)));
    });
    assert_eq!(args(&trace), ["debug.good debug.good 2 -"]);
    assert_eq!(stat(&trace, "track_event_parser_errors"), 2);
}

#[test]
fn locations_become_arguments_and_messages_reach_the_log() {
    let trace = written(|writer| {
        let location = Message::new().uint(1, 3).bytes(2, r"net\dns.cc").bytes(3, "Resolve").int(4, 42);
        writer.intern_message(4, location).intern(20, 1, "timed out");
        let log = Message::new().uint(1, 3).uint(2, 1).int(3, 5);
        writer.event(8, TrackEvent::instant("log").with(|event| event.uint(34, 3).message(21, log)));
    });
    assert_eq!(
        rows(&trace, "slice", "arg_set_id.source.file_name arg_set_id.source.line_number"),
        ["net/dns.cc 42"]
    );
    assert_eq!(rows(&trace, "android_logs", "ts utid.tid prio tag msg"), [r"8 11 5 net\dns.cc:42 timed out"]);
}
