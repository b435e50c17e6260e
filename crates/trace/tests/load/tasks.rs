//! Threads and processes over their lives.

use droidperf_fixture::{EndState, Message, TraceBuilder};

use crate::support::{load, rows};

#[test]
fn an_app_forks_from_zygote_and_is_renamed() {
    let mut trace = TraceBuilder::new();
    trace.process(5, 0, 0, "zygote64");
    trace.at(100, 5).new_process(20, "main");
    trace.at(110, 20).rename("example.app").new_thread(21, "example.app");
    trace.at(120, 21).rename("RenderThread");
    let trace = load(&trace);
    assert_eq!(
        rows(&trace, "process", "pid name start_ts parent_upid.name")[2],
        "20 example.app 100 zygote64"
    );
    assert_eq!(
        rows(&trace, "thread", "tid name upid.pid is_main_thread")[2..],
        ["20 example.app 20 1", "21 RenderThread 20 0"]
    );
}

#[test]
fn a_reused_pid_is_a_new_process_with_new_threads() {
    let mut trace = TraceBuilder::new();
    trace.process(20, 0, 1_010_123, "first").thread(21, 20, "old worker");
    trace.at(100, 0).free(20);
    trace.at(200, 0).new_process(20, "second");
    trace.at(300, 0).switch_to(21, EndState::RUNNABLE);
    let trace = load(&trace);
    assert_eq!(
        rows(&trace, "process", "pid name start_ts end_ts android_user_id android_appid")[1..],
        ["20 first - 100 10 10123", "20 second 200 - - -"]
    );
    assert_eq!(rows(&trace, "thread", "tid upid.name")[1..], ["20 first", "21 first", "20 second", "21 -"]);
}

#[test]
fn threads_learn_their_process_from_a_sibling_later() {
    let mut trace = TraceBuilder::new();
    let rss = Message::new().int(1, 1).int(2, 4096);
    trace.at(100, 31).new_thread(32, "child").new_process(40, "forked").event(313, rss);
    trace.at(200, 32).print("B|30|now we know\n");
    let trace = load(&trace);
    assert_eq!(rows(&trace, "thread", "tid upid.pid")[1..], ["31 30", "32 30", "40 40", "30 30"]);
    assert_eq!(rows(&trace, "process", "pid parent_upid.pid")[1], "40 30");
    assert_eq!(rows(&trace, "counter", "track_id.name track_id.upid.pid"), ["mem.rss.anon 30"]);
}

#[test]
fn a_marker_with_the_wrong_pid_does_not_capture_the_thread() {
    let mut trace = TraceBuilder::new();
    trace.process(10, 0, 0, "app");
    trace.at(100, 10).begin("own").print("B|99|stray\n").print("E|99\n").after(5).end();
    trace.at(110, 0).print("B|99|from an interrupt\n").after(1).switch_to(0, EndState::RUNNABLE);
    let trace = load(&trace);
    assert_eq!(rows(&trace, "slice", "name dur track_id.utid.upid.pid")[..2], ["own 5 10", "stray 0 99"]);
    assert_eq!(rows(&trace, "sched", "utid.is_idle"), ["1"]);
}

#[test]
fn proc_gives_names_and_memory() {
    let process = |pid: i32, parent: i32, words: &[&str]| {
        words.iter().fold(Message::new().int(1, pid).int(2, parent), |process, word| process.bytes(3, word))
    };
    let tree = [
        process(3, 2, &["kworker/0:1-events"]),
        process(4, 0, &["/bin/sh", "-c", "ls"]),
        process(5, 0, &["chrome --gpu"]),
    ];
    let mut trace = TraceBuilder::new();
    trace.packet_at(10, 2, Message::new().repeated(1, tree));
    trace.packet_at(
        20,
        9,
        Message::new().message(1, Message::new().int(3, 2).int(10, -900).int(17, 1).int(1, 4)),
    );
    let trace = load(&trace);
    assert_eq!(
        rows(&trace, "process", "name cmdline")[2..],
        ["kworker/0:1 kworker/0:1", "/bin/sh /bin/sh -c ls", "chrome chrome --gpu"]
    );
    assert_eq!(
        rows(&trace, "counter", "ts track_id.name track_id.upid.pid value"),
        ["20 mem.rss 4 2048", "20 oom_score_adj 4 -900", "20 mem.smaps.pss 4 1024"]
    );
}

#[test]
fn an_id_is_searched_for_among_its_latest_holders_only() {
    let mut trace = TraceBuilder::new();
    for (ts, pid) in (1..).zip((1000..1300).chain([1200, 1000])) {
        trace.at(ts, 7).print(format!("I|{pid}|stray"));
    }
    let writers = rows(&load(&trace), "slice", "track_id.utid");
    assert_eq!((writers[300] == writers[200], writers[301] == writers[0]), (true, false));
}
