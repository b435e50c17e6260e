//! The frame timeline.

use droidperf_fixture::{Message, TraceBuilder};

use crate::support::{load, rows, stat};

fn event(trace: &mut TraceBuilder, ts: i64, kind: u32, body: Message) {
    trace.packet_at(ts, 76, Message::new().message(kind, body));
}

#[test]
fn an_apps_frame_flows_into_the_display_frame_that_shows_it() {
    let surface =
        |cookie: i32| Message::new().int(1, cookie).int(2, 500).int(3, 900).int(4, 10).bytes(5, "layer");
    let mut trace = TraceBuilder::new();
    // SurfaceFlinger writes a frame's events long after they happened, and not in order.
    event(&mut trace, 130, 2, Message::new().int(1, 4).int(2, 900).int(3, 20).int(4, 1).int(7, 1));
    event(&mut trace, 100, 3, surface(1));
    event(&mut trace, 100, 3, surface(2));
    event(&mut trace, 101, 4, surface(3).int(6, 2).int(9, 64 | 128));
    for (ts, cookie) in [(116, 1), (116, 2), (125, 3), (140, 4), (150, 99)] {
        event(&mut trace, ts, 5, Message::new().int(1, cookie));
    }
    event(&mut trace, 160, 4, Message::new().int(1, 5));
    let trace = load(&trace);
    assert_eq!(
        rows(
            &trace,
            "slice",
            "name dur track_id.name track_id.upid.pid arg_set_id.Jank~type arg_set_id.Jank~tag arg_set_id.Present~type"
        ),
        [
            "500 16 Expected Timeline 10 - - -",
            "500 24 Actual Timeline 10 App Deadline Missed, Buffer Stuffing Self Jank Late Present",
            "900 10 Actual Timeline 20 None No Jank On-time Present",
        ]
    );
    assert_eq!(rows(&trace, "flow", "slice_out.ts slice_in.ts"), ["101 130"]);
    assert_eq!(
        (
            stat(&trace, "frame_timeline_unpaired_end_event"),
            stat(&trace, "frame_timeline_event_parser_errors")
        ),
        (1, 1)
    );
}
