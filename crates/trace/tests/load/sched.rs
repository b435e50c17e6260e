//! Context switches and wake-ups.

use droidperf_fixture::{EndState, Message, TraceBuilder};

use crate::support::{load, rows, stat};

fn sleep_and_wake(compact: bool) -> TraceBuilder {
    let mut trace = TraceBuilder::new();
    trace.system_info(34, "", "6.1.0").compact_sched(compact);
    trace.at(50, 0).switch_to(0, EndState::RUNNABLE).after(50).switch_to(1, EndState::RUNNABLE);
    trace.at(110, 1).switch_to(2, EndState::UNINTERRUPTIBLE).after(10).in_irq().wake(1);
    trace.at(121, 2).blocked_reason(1, true, "wait_on_page").after(1).wake(1);
    trace.at(130, 2).switch_to(1, EndState::PREEMPTED);
    trace
}

#[test]
fn both_encodings_give_the_same_states() {
    for compact in [false, true] {
        let trace = load(&sleep_and_wake(compact));
        assert_eq!(
            rows(
                &trace,
                "thread_state",
                "ts dur utid.tid state cpu io_wait blocked_function waker_utid.tid waker_id.ts"
            ),
            [
                "100 10 1 Running 0 - - - -",
                "110 10 1 D - 1 wait_on_page - -",
                "110 20 2 Running 0 - - - -",
                "120 10 1 R - - - 2 110",
                "130 -1 2 R+ - - - - -",
                "130 -1 1 Running 0 - - - -",
            ]
        );
        assert!(rows(&trace, "sched", "ts ts_end utid.name end_state").ends_with(
            &["100 110 thread-1 D", "110 130 thread-2 R+", "130 129 thread-1 -"].map(String::from)
        ));
        assert_eq!(rows(&trace, "spurious_sched_wakeup", "ts utid.tid"), ["122 1"]);
        assert_eq!(rows(&trace, "thread_state", "irq_context")[3], if compact { "1" } else { "-" });
        assert_eq!((trace.bounds.end.0, trace.warnings().len()), (130, 0));
    }
}

#[test]
fn a_lost_switch_leaves_rows_unfinished_and_is_reported() {
    let mut trace = TraceBuilder::new();
    trace.at(100, 0).switch_to(1, EndState::RUNNABLE);
    trace.at(200, 2).switch_to(3, EndState::SLEEPING);
    let trace = load(&trace);
    assert_eq!(rows(&trace, "sched", "utid.tid dur"), ["1 -1", "3 -1"]);
    assert_eq!((stat(&trace, "mismatched_sched_switch_tids"), trace.warnings().len()), (1, 1));
}

#[test]
fn events_are_trusted_only_once_every_cpu_has_data() {
    let mut trace = TraceBuilder::new();
    // CPU 1's first surviving bundle says that the one before it ended at 500, so this slice's end is gone.
    trace.packet(Message::new().message(1, Message::new().int(1, 1).int(10, 500)));
    trace.at(100, 7).begin("its end was on CPU 1");
    trace.at(600, 7).slice("whole", 10);
    let trace = load(&trace);
    assert_eq!(rows(&trace, "slice", "name dur depth"), ["whole 10 0"]);
    assert_eq!(stat(&trace, "ftrace_events_before_all_cpus_valid"), 1);
    assert!(trace.warnings()[0].contains("ring buffer"));
}

#[test]
fn a_ring_buffer_that_wrapped_without_marking_the_cut_is_reported() {
    let mut trace = TraceBuilder::new();
    trace.at(100, 7).slice("early", 10).after(500).cpu(1).slice("late", 10);
    assert_eq!(load(&trace).warnings(), [""; 0]);
    let trace = load(trace.packet_at(700, 35, Message::new().message(1, Message::new().int(3, 2))));
    assert_eq!((trace.slice.len(), stat(&trace, "ftrace_start_uncertain")), (2, 1));
    assert!(trace.warnings()[0].contains("from ts 620"), "{:?}", trace.warnings());
}

#[test]
fn events_from_before_the_recording_are_dropped_quietly() {
    let mut trace = TraceBuilder::new();
    trace.packet_at(500, 69, Message::new().bool(2, true));
    trace.at(100, 7).slice("stale", 10).after(500).slice("fresh", 10);
    let trace = load(&trace);
    assert_eq!((rows(&trace, "slice", "name"), trace.bounds.start.0), (vec!["fresh".into()], 610));
    assert_eq!((stat(&trace, "ftrace_packet_before_tracing_start"), trace.warnings().len()), (2, 0));
}
