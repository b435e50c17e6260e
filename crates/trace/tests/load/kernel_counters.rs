//! Frequencies, memory and fences.

use droidperf_fixture::{Message, TraceBuilder};

use crate::support::{load, rows, stat};

fn numbers(values: &[i64]) -> Message {
    (1..).zip(values).fold(Message::new(), |message, (field, &value)| message.int(field, value))
}

#[test]
fn frequencies_go_on_the_cpu_that_they_name() {
    let mut trace = TraceBuilder::new();
    trace.at(100, 0).event(11, numbers(&[1_800_000, 5])).event(13, numbers(&[u32::MAX.into(), 2]));
    trace
        .at(101, 0)
        .event(12, numbers(&[300, 900, 1]))
        .event(16, Message::new().bytes(1, "{cpu}bus").int(2, 19));
    let trace = load(&trace);
    assert_eq!(
        rows(&trace, "counter", "track_id.name track_id.cpu value"),
        [
            "cpufreq 5 1800000",
            "cpuidle 2 4294967295",
            "Cpu 1 Max Freq Limit 1 900",
            "Cpu 1 Min Freq Limit 1 300",
            "{cpu}bus Frequency - 19"
        ]
    );
    assert_eq!(trace.cpu.len(), 6);
}

#[test]
fn reclaimed_memory_is_charged_to_its_owner() {
    let mut trace = TraceBuilder::new();
    trace.process(10, 0, 0, "app").process(90, 2, 0, "kswapd0");
    trace.at(100, 10).event(313, numbers(&[0, 8192, 1, 77]));
    trace.at(110, 90).event(313, numbers(&[0, 4096, 0, 77])).event(313, numbers(&[0, 1, 0, 78]));
    trace
        .at(120, 55)
        .event(359, numbers(&[1, 2, 79, 512]))
        .event(326, Message::new().int(2, 0xfc18).int(3, 10));
    let trace = load(&trace);
    assert_eq!(
        rows(&trace, "counter", "track_id.name track_id.upid.pid track_id.utid.tid value"),
        ["mem.rss.file 10 - 8192", "mem.rss.file 10 - 4096", "mem.swap - 55 512", "oom_score_adj 10 - -1000"]
    );
    assert_eq!(stat(&trace, "rss_stat_unknown_thread_for_mm_id"), 1);
}

#[test]
fn a_graphics_buffer_is_a_slice_from_allocation_to_release() {
    let mut trace = TraceBuilder::new();
    trace.at(100, 10).event(351, numbers(&[7, 8192, 8192])).after(50).event(351, numbers(&[7, -8192, 0]));
    let trace = load(&trace);
    assert_eq!(rows(&trace, "slice", "name dur track_id.name"), ["8 kB 50 mem.dma_buffer"]);
    assert_eq!(rows(&trace, "counter", "value arg_set_id.inode"), ["8192 -", "8192 7", "0 -", "-8192 7"]);
}

#[test]
fn fences_queue_on_their_timeline_and_block_their_waiter() {
    let fence = |number: i32| Message::new().int(1, 4).int(3, number).bytes(4, "gfx");
    let mut trace = TraceBuilder::new();
    trace.at(100, 10).event(414, fence(1)).event(414, fence(2)).after(5).event(417, fence(1));
    trace.at(120, 0).cpu(1).event(416, fence(1)).after(10).event(416, fence(2));
    trace.at(121, 10).event(418, fence(1));
    assert_eq!(
        rows(&load(&trace), "slice", "ts dur name track_id.name arg_set_id.fence~seqno"),
        ["100 20 fence fence-gfx-4 1", "105 16 dma_fence_wait - 1", "120 10 fence fence-gfx-4 2"]
    );
}

#[test]
fn direct_reclaim_is_a_slice_of_its_thread() {
    let (begin, end) = (Message::new().int(1, 2), Message::new().int(1, 32));
    let mut trace = TraceBuilder::new();
    trace.at(100, 7).begin("work").event(47, end.clone());
    trace.at(110, 7).event(46, begin).after(20).event(47, end).after(10).end();
    assert_eq!(
        rows(
            &load(&trace),
            "slice",
            "name dur arg_set_id.direct_reclaim_order arg_set_id.direct_reclaim_nr_reclaimed"
        ),
        ["work 40 - -", "mm_vmscan_direct_reclaim 20 2 32"]
    );
}
