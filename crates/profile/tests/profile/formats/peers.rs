//! Other tools read what we write, and we read what other tools wrote.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use droidperf_profile::Profile;

use super::export::{awkward, sampled};
use super::{callgrind, export, read, try_read};

/// What a command prints for a file, with single spaces.
fn run(command: &[&str], bytes: &[u8]) -> String {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let output = Command::new(command[0]).args(&command[1..]).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Vec::from_iter(String::from_utf8_lossy(&output.stdout).split_whitespace()).join(" ")
}

fn example() -> Profile {
    sampled(&[(vec![0, 1, 1], 50), (vec![0, 2, 3], 30), (vec![0, 2], 20)])
}

#[test]
#[ignore = "needs go"]
fn pprof_reads_our_export() {
    let top = run(&["go", "tool", "pprof", "-top", "-symbolize=none"], &export(example(), "pprof"));
    for row in [
        "50 50.00% 50.00% 50 50.00% f1",
        "30 30.00% f3 (inline)",
        "20 20.00% 100% 50 50.00% f2",
        "100 100% f0",
    ] {
        assert!(top.contains(row), "{row} in {top}");
    }
}

#[test]
#[ignore = "needs Valgrind"]
fn callgrind_annotate_reads_our_export() {
    let annotate = |inclusive, profile| {
        run(
            &["callgrind_annotate", "--auto=no", "--show-percs=no", "--threshold=100", inclusive],
            &export(profile, "callgrind"),
        )
    };
    for (text, rows) in [
        (annotate("--inclusive=no", example()), ["100 PROGRAM TOTALS", "50 a.c:f1", "20 a.c:f2"]),
        (annotate("--inclusive=yes", example()), ["100 a.c:f0", "50 a.c:f1", "50 a.c:f2"]),
        (
            annotate("--inclusive=no", read(callgrind::PROGRAM)),
            ["135 9 PROGRAM", "60 6 main.c:even", "inline.h:main"],
        ),
    ] {
        rows.iter().for_each(|row| assert!(text.contains(row), "{row} in {text}"));
    }
}

#[test]
#[ignore = "needs xmllint"]
fn a_flame_graph_is_xml_whose_names_are_text() {
    let svg = export(awkward(), "svg");
    assert_eq!(run(&["xmllint", "--xpath", "count(//*[local-name()='script'])"], &svg), "1");
    let title = run(&["xmllint", "--xpath", "string(//*[@id='frames']/*[3]/*[1])"], &svg);
    assert_eq!(title, "</title><script>alert(1)</script>]]>&amp; (9 bytes, 100.00%)");
}

#[test]
#[ignore = "needs ../shared"]
fn real_files_have_the_totals_that_their_own_tools_give() {
    // From each file's `totals:`, `go tool pprof`, and the outermost slices in Perfetto.
    for (file, event, total) in [
        ("callgrind/pprof-export.callgrind", "cpu(ms)", 1120),
        ("callgrind/valgrind3.21-rust-cachesim.callgrind", "Ir", 325_259),
        ("pprof/go-sample.cpu.pprof", "cpu", 1_760_000_000),
        ("pprof/speedscope-simple.pprof", "cpu", 1_500_000_000),
        ("art/firefox-regular.trace.gz", "wall-time", 202_892_358_000),
        ("art/firefox-streaming.trace.gz", "wall-time", 435_520_501_000),
        ("art/yamp-legacy.trace", "wall-time", 26_824_986_000),
        ("perf/display_bitmaps.proto_data", "cpu-clock", 131_250_000),
    ] {
        let bytes =
            std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus").join(file))
                .unwrap();
        let copies = ["pprof", "callgrind"].map(|format| export(read(&bytes), format));
        for profile in [&bytes, &copies[0], &copies[1]].map(|bytes| try_read(bytes).unwrap()) {
            assert_eq!(
                (super::costs(&profile, event).values().sum::<i64>(), profile.warnings),
                (total, vec![]),
                "{file}"
            );
        }
    }
}
