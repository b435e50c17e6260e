//! Facts about the device and the recording.

use droidperf_fixture::{Message, TraceBuilder};

use crate::support::{load, rows, stat};

#[test]
fn an_old_recorders_api_level_comes_from_the_fingerprint() {
    let mut trace = TraceBuilder::new();
    trace.packet(
        Message::new().message(45, Message::new().bytes(2, "acme/a/a:8.1.0/OPM1/4567:user/release-keys")),
    );
    trace.packages(&[("com.example", 10_001)]).packages(&[("com.example", 10_001), ("org.example", 10_002)]);
    let trace = load(&trace);
    let facts = rows(&trace, "metadata", "name int_value str_value");
    assert!(
        facts.contains(&"android_sdk_version 27 -".into())
            && facts.contains(&"android_incremental_build - 4567".into())
    );
    assert_eq!(rows(&trace, "machine", "android_sdk_version"), ["27"]);
    assert_eq!(rows(&trace, "package_list", "package_name uid"), ["com.example 10001", "org.example 10002"]);
}

#[test]
fn cores_are_clustered_by_speed() {
    let cpu = |top: i32| Message::new().int(2, 300).int(2, top);
    let mut trace = TraceBuilder::new();
    trace.packet(
        Message::new().message(67, Message::new().repeated(1, [cpu(2800), cpu(1800), cpu(1800), cpu(2200)])),
    );
    let trace = load(&trace);
    assert_eq!(rows(&trace, "cpu", "cluster_id"), ["2", "0", "0", "1"]);
    assert_eq!(trace.cpu_frequencies.len(), 8);
}

#[test]
fn the_configuration_is_kept_as_text() {
    let source = Message::new().bytes(1, "linux.ftrace").message(100, Message::new().bytes(2, "a\"m"));
    let mut trace = TraceBuilder::new();
    trace.packet(
        Message::new()
            .message(33, Message::new().message(2, Message::new().message(1, source)).int(27, 1).int(28, -1)),
    );
    let trace = load(&trace);
    let text = |name| &trace.strings[trace.metadata(name).unwrap().str_value];
    assert_eq!(
        text("trace_config_pbtxt").split_whitespace().collect::<Vec<_>>().join(" "),
        r#"data_sources { config { name: "linux.ftrace" ftrace_config { atrace_categories: "a\"m" } } }"#
    );
    assert_eq!(text("trace_uuid"), "00000000-0000-0001-ffff-ffffffffffff");
}

#[test]
fn what_the_recorder_lost_becomes_a_warning() {
    let ftrace = |phase: i32, overrun: i32| {
        Message::new().int(1, phase).message(2, Message::new().int(1, 3).int(3, overrun))
    };
    let mut trace = TraceBuilder::new();
    trace.packet_at(1, 34, ftrace(1, 10)).packet_at(2, 34, ftrace(2, 14));
    trace.packet_at(3, 35, Message::new().message(1, Message::new().int(18, 6)));
    trace.packet(Message::new().int(98, 77).int(8, 4).message(46, Message::new()));
    let trace = load(&trace);
    let lost = ["ftrace_cpu_overrun_delta", "traced_buf_chunks_discarded", "packet_from_other_machine"];
    assert_eq!(lost.map(|name| stat(&trace, name)), [4, 6, 1]);
    assert_eq!(trace.warnings().len(), 3);
}

#[test]
fn a_page_padded_with_zeros_is_no_loss() {
    let warnings = |status: i32| {
        load(TraceBuilder::new().packet_at(1, 34, Message::new().int(1, 2).int(9, status))).warnings().len()
    };
    assert_eq!([12, 11].map(warnings), [0, 1]);
}

#[test]
fn cpu_features_have_names() {
    let cpus = Message::new().repeated(1, [1, 6].map(|bits| Message::new().int(5, bits)));
    let trace = load(TraceBuilder::new().packet(Message::new().message(67, cpus)));
    let mut keys = rows(&trace, "_args", "key");
    keys.retain(|key| key.contains("mte"));
    assert_eq!(keys, ["cpu_features.mte", "cpu_features.mte3"]);
    assert_eq!(stat(&trace, "cpu_info_unknown_cpu_features"), 1);
}
