//! `droidperf annotate`.

use std::fs;

use tempfile::TempDir;

use crate::{Run, run};

const PROFILE: &str = "events: Ir Dr\nfl=/ci/app/src/main.c\nfn=main\n2 100 1\ncfi=/usr/lib.c\ncfn=leaf\ncalls=1 7\n12 600\n\
    12 299 3\n7 1\nfl=/usr/lib.c\nfn=leaf\n7 600\n";

fn project() -> TempDir {
    let folder = TempDir::new().unwrap();
    let lines: String = (1..=12)
        .map(|line| format!("\tline{line}();{}\r\n", if line == 2 { "\x1b[2J" } else { "" }))
        .collect();
    fs::create_dir(folder.path().join("src")).unwrap();
    fs::write(folder.path().join("src/main.c"), format!("\u{feff}{lines}")).unwrap();
    fs::write(folder.path().join("out"), PROFILE).unwrap();
    folder
}

fn annotate(folder: &TempDir, arguments: &str) -> Run {
    run(folder.path(), &["annotate"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>(), b"")
}

#[test]
fn shows_costs_beside_the_source() {
    let expected = r"Event: Ir
Event count: 1000

    Self  File
  60.00%  /usr/lib.c (not in the source folders)
  40.00%  src/main.c

src/main.c: 40.00%
Children     Self   Line
                       1      line1();
  10.00%   10.00%      2      line2();\u{1b}[2J
                       3      line3();
                     ...
                      11      line11();
  89.90%   29.90%     12      line12();

/usr/lib.c: 60.00%
Children     Self   Line
  60.00%   60.00%      7  in leaf
";
    let folder = project();
    for arguments in ["out -C 1 --source-dirs src", "-C 1 --source-dirs src out"] {
        let run = annotate(&folder, arguments);
        assert_eq!((run.code, &*run.stdout.replace("src\\", "src/"), &*run.stderr), (Some(0), expected, ""));
    }
}

#[test]
fn without_folders_no_source_is_read() {
    let folder = project();
    let source = folder.path().join("src/main.c");
    fs::write(folder.path().join("out"), PROFILE.replace("/ci/app/src/main.c", source.to_str().unwrap()))
        .unwrap();
    let run = annotate(&folder, "out");
    assert!(run.stdout.contains("12  in main") && !run.stdout.contains("line12"), "{}", run.stdout);
    assert!(run.stderr.contains("--source-dirs"));
}

#[test]
fn json_has_every_line_of_the_chosen_event_and_code() {
    let run = annotate(&project(), "out --json -e Dr --symbols main");
    let json: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    let line =
        |line, cost| serde_json::json!({"line": line, "symbol": "main", "self": cost, "inclusive": cost});
    assert_eq!((&json["event"], &json["total"]), (&"Dr".into(), &4.into()));
    assert_eq!(json["files"][0]["lines"], serde_json::json!([line(2, 1), line(12, 3)]));
}

#[test]
fn says_what_to_do_when_there_is_nothing_to_show() {
    let folder = project();
    assert!(annotate(&folder, "out --asm").stderr.contains("--dump-instr=yes"));
    assert!(annotate(&folder, "out --symbols other").stderr.contains("No code passes"));
    let run = annotate(&folder, "out -s missing");
    assert!(run.code == Some(1) && run.stderr.starts_with("droidperf: missing: "), "{}", run.stderr);
    assert_eq!(annotate(&folder, "out -o copy").code, Some(2));
}

#[test]
fn a_copy_keeps_each_lines_number_and_ending() {
    let folder = project();
    // The second run finds the first one's copy inside the source folder, and replaces it.
    for _ in 0..2 {
        assert_eq!(annotate(&folder, "out -s . --raw-period -o copy").code, Some(0));
        let copy = fs::read_to_string(folder.path().join("copy/src/main.c")).unwrap();
        let lines: Vec<_> = copy.split("\r\n").collect();
        assert_eq!((lines[0].trim_start(), lines[11]), ("line1();", "/*      899      299 */ \tline12();"));
        assert!(fs::read_to_string(folder.path().join("copy/summary.txt")).unwrap().starts_with("Event: Ir"));
    }
    fs::write(folder.path().join("copy/notes"), "mine").unwrap();
    assert_eq!(annotate(&folder, "out -s src -o copy").code, Some(0));
    let exists = ["main.c", "src/main.c", "notes"].map(|name| folder.path().join("copy").join(name).exists());
    assert_eq!(exists, [true, false, true]);
}

#[test]
fn a_copy_never_replaces_the_source() {
    let folder = project();
    let before = fs::read(folder.path().join("src/main.c")).unwrap();
    let run = annotate(&folder, "out -s src -o src");
    assert!(run.code == Some(1) && run.stderr.contains("not an annotated copy"), "{}", run.stderr);
    assert_eq!(fs::read(folder.path().join("src/main.c")).unwrap(), before);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Valgrind"]
fn callgrinds_counts_are_beside_their_instructions_and_lines() {
    let folder = project();
    let source = "int work(int n) {\n  int sum = 0;\n  for (int i = 0; i < n; i++)\n    sum ^= i;\n  return sum;\n}\n\
        int main() { return work(100000); }\n";
    fs::write(folder.path().join("src/main.c"), source).unwrap();
    let script =
        "cc -g src/main.c; valgrind -q --tool=callgrind --dump-instr=yes --callgrind-out-file=out ./a.out";
    droidperf_fixture::shell(folder.path(), script);
    let run = annotate(&folder, "out --asm --raw-period --symbols work -s src");
    let mut lines = run.stdout.lines().skip_while(|line| !line.ends_with("main.c:4  sum ^= i;"));
    assert!(
        lines.nth(1).is_some_and(|line| line.trim_start().starts_with("100000   100000 ")),
        "{}",
        run.stdout
    );
}

#[test]
fn a_download_server_in_the_environment_is_not_asked() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let mut recording = droidperf_fixture::PerfBuilder::linux();
    recording.build_id("/lib/gone.so", [0xab; 20]);
    recording.at(0, 7, 7).map("/lib/gone.so", 0x8000, 0x1000, 0).at(1, 7, 7).sample(1, &[0x8040]);
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("perf.data"), recording.to_bytes()).unwrap();
    for name in ["report", "annotate"] {
        let url = format!("http://{}", server.local_addr().unwrap());
        let output = crate::command(folder.path(), &[name]).env("DEBUGINFOD_URLS", url).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("not found"), "{output:?}");
    }
    assert_eq!(server.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}
