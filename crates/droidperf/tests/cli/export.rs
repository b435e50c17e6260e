use std::fs;

use droidperf_fixture::PerfBuilder;

use crate::run;

const STACKS: &[u8] = b"main;work 3\nmain 1\n";

#[test]
fn each_format_goes_to_a_file_and_comes_back() {
    let folder = tempfile::tempdir().unwrap();
    for format in ["folded", "PPROF", "callgrind", "simpleperf-proto"] {
        let written = run(folder.path(), &["export", "-", "--to", format, "-o", "out"], STACKS);
        assert_eq!((written.code, &*written.stdout), (Some(0), ""), "{}", written.stderr);
        let back = run(folder.path(), &["export", "out", "--to", "folded"], b"");
        assert!(
            back.stdout.ends_with("main;work 3\n") && back.stdout.contains("main 1\n"),
            "{}",
            back.stdout
        );
        assert_eq!(back.stderr.contains("estimate"), format == "callgrind");
    }
}

#[test]
fn a_failure_leaves_files_as_they_were() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), STACKS).unwrap();
    fs::write(folder.path().join("out"), "old").unwrap();
    for (arguments, code, message) in [
        (&["in", "--to", "svg", "-o", "in"][..], 1, "would replace"),
        (
            &["in", "--to", "svg", "-o", "out", "--event", "cycles"],
            1,
            "in: there are no samples of the event",
        ),
        (&["out", "--to", "svg"], 1, "out: not a profile"),
        (&["in", "--to", "png", "-o", "out"], 2, "simpleperf-proto"),
    ] {
        let failed = run(folder.path(), &[&["export"], arguments].concat(), b"");
        assert!(failed.code == Some(code) && failed.stderr.contains(message), "{}", failed.stderr);
    }
    assert_eq!(["in", "out"].map(|name| fs::read(folder.path().join(name)).unwrap()), [STACKS, b"old"]);
}

#[test]
fn the_default_file_is_exported_with_its_program_first_and_events_go_by_their_bare_names() {
    let (folder, mut recording) = (tempfile::tempdir().unwrap(), PerfBuilder::simpleperf());
    recording.meta("event_type_info", "cpu-clock:u,1,0");
    recording.map("/no/libc.so", 0x1000, 0x1000, 0).map("/no/app", 0x2000, 0x1000, 0);
    fs::write(folder.path().join("perf.data"), recording.sample(1, &[0x1010, 0x2010]).to_bytes()).unwrap();
    let written = run(folder.path(), &["export", "--to", "pprof", "-e", "cpu-clock", "-o", "out"], b"");
    assert_eq!(written.code, Some(0), "{}", written.stderr);
    let profile = droidperf_profile::open(&folder.path().join("out"), &Default::default()).unwrap();
    assert_eq!(profile.binary_path(profile.mappings.first().map(|first| first.binary)), "/no/app");
}
