use droidperf_fixture::{Message, TraceBuilder};

use crate::{answer, engine};

/// Three samples of the event with this number: two in `work`, which has `step` inlined, and one in `main`.
fn trace(counter: u64) -> TraceBuilder {
    let text = |id, text| Message::new().uint(1, id).bytes(2, text);
    let frame = |id| Message::new().uint(1, id).uint(2, id).uint(3, 1).uint(4, id);
    let interned = Message::new()
        .repeated(5, [text(1, "main"), text(2, "")])
        .message(17, text(1, "app"))
        .message(19, Message::new().uint(1, 1).uint(7, 1))
        .repeated(6, [frame(1), frame(2)])
        .repeated(7, [Message::new().uint(1, 1).uint(2, 1), Message::new().uint(1, 2).uint(2, 1).uint(2, 2)]);
    let defaults = Message::new().message(12, Message::new().message(1, Message::new().uint(4, counter)));
    let lines = ["step", "_Z4workv"].map(|name| Message::new().bytes(1, name).bytes(2, "a.cc").uint(3, 9));
    let mut trace = TraceBuilder::new();
    trace.packet(Message::new().uint(13, 1).message(12, interned).message(59, defaults));
    for (ts, stack) in [(10, 2), (20, 1), (30, 2)] {
        trace.packet_at(ts, 66, Message::new().uint(1, 3).uint(2, 5).uint(3, 6).uint(4, stack).int(6, ts));
    }
    trace.packet_at(
        0,
        61,
        Message::new().bytes(1, "/app").message(3, Message::new().uint(1, 2).repeated(2, lines)),
    );
    trace
}

#[test]
fn a_summary_tree_has_a_node_for_each_inlined_function() {
    for (module, tree) in [
        ("linux.perf.samples", "linux_perf_samples_summary_tree"),
        ("stacks.cpu_profiling", "cpu_profiling_summary_tree"),
    ] {
        let columns = "id, ifnull(parent_id, '-'), name, mapping_name, self_count, cumulative_count";
        let sql = format!("INCLUDE PERFETTO MODULE {module}; SELECT {columns} FROM {tree}");
        assert_eq!(
            answer(&mut engine(&trace(1)), &sql),
            "0,-,main,/app,1,3 1,2,step,/app,2,2 2,0,work(),/app,0,2"
        );
        assert_eq!(answer(&mut crate::empty(), &sql), "");
    }
}

#[test]
fn only_samples_of_cpu_time_are_cpu_profiling_samples() {
    let sql = "INCLUDE PERFETTO MODULE stacks.cpu_profiling; SELECT ts, tid, cpu, source FROM cpu_profiling_samples";
    assert_eq!(answer(&mut engine(&trace(1)), sql), "10,6,3,linux.perf 20,6,3,linux.perf 30,6,3,linux.perf");
    let mut cache_misses = engine(&trace(13));
    assert_eq!(answer(&mut cache_misses, sql), "");
    let tracks =
        "SELECT name, cpu, is_timebase FROM perf_counter_track JOIN perf_session USING (perf_session_id)";
    assert_eq!(answer(&mut cache_misses, tracks), "cache-misses,3,1");
}
