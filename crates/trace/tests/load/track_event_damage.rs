//! Track events and descriptors that make no sense.

use droidperf_fixture::{Message, Track, TrackEvent};
use proptest::prelude::*;

use crate::polled::any_message;
use crate::support::{rows, seeded, stat};
use crate::track_events::{THREAD, written};

#[test]
fn a_bad_event_is_counted_and_the_next_is_imported() {
    let instant = || TrackEvent::instant("bad");
    for (event, name) in [
        (instant().with(|event| event.raw([0x22, 9])), "packet_malformed"),
        (TrackEvent::of_type(0), "track_event_parser_errors"),
        (TrackEvent::of_type(77), "track_event_parser_errors"),
        (instant().with(|event| event.int(16, -5)), "track_event_invalid_timestamp"),
        (TrackEvent::counter(1), "track_event_counter_missing_track_uuid"),
        (TrackEvent::of_type(4).on(5), "track_event_counter_missing_value"),
        (TrackEvent::counter(1).on(THREAD), "track_event_counter_invalid_track_uuid"),
        (instant().with(|event| event.int(12, 1)), "track_event_extra_counter_missing_track_uuids"),
        (
            instant().with(|event| event.int(12, 1).uint(31, THREAD)),
            "track_event_extra_counter_invalid_track",
        ),
        (
            instant().with(|event| (0..9).fold(event, |event, n| event.int(12, n))),
            "track_event_extra_counter_exceeds_max",
        ),
    ] {
        let trace = written(|writer| _ = writer.event(1, event).event(2, TrackEvent::instant("good")));
        assert_eq!(
            (stat(&trace, name), rows(&trace, "slice", "name")),
            (1, vec!["good".to_owned()]),
            "{name}"
        );
    }
}

#[test]
fn a_bad_descriptor_is_counted() {
    for (track, name) in [
        (Track::new(THREAD), "track_descriptor_conflicting_reservation"),
        (Track::new(0).under(THREAD), "track_descriptor_default_track_with_parent"),
        (
            Track::new(5).with(|track| track.message(4, Message::new())),
            "track_descriptor_thread_missing_pid_tid",
        ),
        (
            Track::new(5).with(|track| track.message(3, Message::new())),
            "track_descriptor_process_missing_pid",
        ),
        (Track::new(5).under(5), "track_event_track_hierarchy_loop"),
        (Track::new(5).under(6), "track_hierarchy_missing_uuid"),
    ] {
        assert_eq!(stat(&written(|writer| _ = writer.track(track)), name), 1, "{name}");
    }
}

#[test]
fn a_track_has_at_most_a_hundred_ancestors() {
    let trace = written(|writer| {
        (10..5000)
            .for_each(|uuid| _ = writer.track(Track::new(uuid).under(if uuid == 10 { 0 } else { uuid - 1 })));
        writer
            .event(1, TrackEvent::instant("deepest").on(109))
            .event(2, TrackEvent::instant("too deep").on(4999));
    });
    assert_eq!((rows(&trace, "slice", "name"), trace.track.len()), (vec!["deepest".to_owned()], 100));
    assert!(stat(&trace, "track_event_track_hierarchy_too_deep") > 0);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn arbitrary_events_leave_slices_in_order_and_inside_their_parents_track(
        packets in prop::collection::vec((0..12u32, 0..6u64, 0..6u64, any_message(40), any_message(56)), 1..24),
    ) {
        let trace = written(|writer| {
            for (ts, (kind, uuid, other, inner, fields)) in (0..).zip(packets) {
                let phase = ['B', 'E', 'X', 'b', 'e', 'n', 's', 'f', 'M', 'I'][ts as usize % 10];
                match kind {
                    0 => writer.track(Track::new(uuid).under(other).with(|track| track.raw(inner))),
                    1..=5 => {
                        let event = TrackEvent::of_type(kind).on(uuid).annotation("a", inner);
                        writer.event(ts, event.with(|event| event.raw(fields)))
                    }
                    6 => writer.track(Track::counter(uuid, inner)),
                    7 => writer.packet(Message::new().message([12, 43, 44, 59, 60, 11][other as usize], inner)),
                    _ => writer.event(ts, TrackEvent::legacy(phase, "a", inner.uint(6, other)).on(uuid)),
                };
            }
        });
        prop_assert!(trace.slice.ts.as_slice().is_sorted() && trace.counter.ts.as_slice().is_sorted());
        for slice in trace.slice.rows() {
            prop_assert!(slice.parent_id.get().is_none_or(|parent| trace.slice.track_id[parent] == slice.track_id));
        }
    }
}
