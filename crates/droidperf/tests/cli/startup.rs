//! `droidperf startup`.

use std::fs;
use std::path::Path;

use droidperf_fixture::{Launch, TraceBuilder, example_startup};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{command, run};

/// A folder that holds the example launch as `cold`.
fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("cold"), example_startup()).unwrap();
    folder
}

#[test]
fn the_manual_shows_what_the_example_prints() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let done = run(&root, &["startup", "examples/synthetic-startup.pftrace"], b"");
    assert_eq!((done.code, done.stderr.as_str()), (Some(0), ""));
    assert!(done.stdout.starts_with("com.example.synthetic: cold start in 520.9 ms\n"));
    let manual = fs::read_to_string(root.join("docs/startup.md")).unwrap().replace('\r', "");
    assert!(manual.contains(&done.stdout), "{}", done.stdout);
}

#[test]
fn json_has_the_contracts_keys() {
    let done = run(Path::new("."), &["startup", "-", "--json"], &example_startup());
    let mut report: Value = serde_json::from_str(&done.stdout).unwrap();
    let reasons = report["startups"][0]["reasons"].take();
    assert_eq!(reasons.as_object().unwrap().values().filter_map(Value::as_i64).sum::<i64>(), 520_900_000);
    assert_eq!(reasons["io"], 37_500_000);
    let launch = json!({
        "file": "-", "package": "com.example.synthetic", "type": "cold", "ts": 60_000_000_000_i64,
        "dur": 520_900_000, "dur_without_trampoline": 520_900_000, "ttid": 518_600_000, "ttfd": 733_500_000,
        "reasons": null, "findings": [],
    });
    assert_eq!(report, json!({ "startups": [launch] }));
}

#[test]
fn a_bad_file_does_not_stop_the_others() {
    let folder = folder();
    fs::write(folder.path().join("empty"), "").unwrap();
    let done = run(folder.path(), &["startup", "absent", "cold", "empty", "cold"], b"");
    assert_eq!((done.code, done.stdout.matches("cold start in").count()), (Some(1), 2));
    let blamed: Vec<_> = done.stderr.lines().map(|line| line.split(": ").nth(1).unwrap()).collect();
    assert_eq!(blamed, ["absent", "empty"]);
}

#[test]
fn a_trace_without_a_launch_says_what_to_record() {
    let mut trace = TraceBuilder::new();
    trace.recorded_with(&["sched/sched_switch"], &["view"]).script(10, 5).work("inflate", 10).finish();
    let done = run(Path::new("."), &["startup", "-", "--json"], &trace.to_bytes());
    assert_eq!(
        (done.code, serde_json::from_str(&done.stdout).ok()),
        (Some(0), Some(json!({ "startups": [] })))
    );
    assert!(
        done.stderr.contains("without the `am` atrace category")
            && done.stderr.contains("adb shell perfetto")
    );
}

#[test]
fn a_package_name_cannot_steer_the_terminal() {
    let launch =
        Launch { sdk: 34, id: 1, ts: 10, dur: 10, launch_type: "hot", activities: &[("a\x1b[2Jb", 1)] };
    let bytes = TraceBuilder::new().sdk(34).android().launch(launch).to_bytes();
    let done = run(Path::new("."), &["startup", "-"], &bytes);
    assert!(done.stdout.starts_with("a\\u{1b}[2Jb: hot start"), "{}", done.stdout);
    assert!(done.stderr.contains("the process of a\\u{1b}[2Jb was not found"), "{}", done.stderr);
}

#[test]
fn a_file_gets_no_colour_and_is_never_lost() {
    let folder = folder();
    let report = || fs::read_to_string(folder.path().join("report")).unwrap();
    let forced = |arguments| {
        command(folder.path(), arguments).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR").output()
    };
    assert!(forced(&["startup", "cold"]).unwrap().stdout.contains(&0x1b));
    forced(&["startup", "cold", "-o", "report"]).unwrap();
    let plain = run(folder.path(), &["startup", "cold"], b"").stdout;
    assert_eq!(report(), plain);

    assert_eq!(run(folder.path(), &["startup", "absent", "-o", "report"], b"").code, Some(1));
    assert_eq!(report(), plain);
    assert_eq!(run(folder.path(), &["startup", "cold", "-o", "cold"], b"").code, Some(1));
    assert_eq!(fs::read(folder.path().join("cold")).unwrap(), example_startup());
}

#[test]
fn json_spells_out_every_control_character() {
    const NAME: &str = "a\x7f\u{9b}2J";
    let launch = Launch { sdk: 34, id: 1, ts: 10, dur: 10, launch_type: "hot", activities: &[(NAME, 1)] };
    let bytes = TraceBuilder::new().sdk(34).android().launch(launch).to_bytes();
    let json = run(Path::new("."), &["startup", "--json", "-"], &bytes).stdout;
    assert!(json.is_ascii(), "{json}");
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["startups"][0]["package"], NAME);
}
