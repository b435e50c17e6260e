use std::fs;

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
