//! `droidperf report`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use droidperf_fixture::{PerfBuilder, SavedKind, shell};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::run;

/// A folder with a `perf.data` of two threads.
fn recorded() -> TempDir {
    let mut recording = PerfBuilder::simpleperf();
    let symbols = [(0x100, 16, "main"), (0x200, 16, "_Z5parseii"), (0x300, 16, "=lex\x1b[2J")];
    recording.symbols("/bin/app", SavedKind::Elf, &symbols).build_id("/lib/gone.so", [0xab; 20]);
    recording.at(0, 7, 7).comm("app").map("/bin/app", 0x1000, 0x1000, 0).map(
        "/lib/gone.so",
        0x8000,
        0x1000,
        0,
    );
    recording.at(1_000_000_000, 7, 7).sample(50, &[0x1300, 0x1200, 0x1200, 0x1100]);
    recording.at(2_000_000_000, 7, 7).sample(30, &[0x1200, 0x1100]).sample(15, &[0x8040, 0x1100]);
    recording.at(3_000_000_000, 7, 8).comm("worker").sample(5, &[0x1200]);
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("perf.data"), recording.to_bytes()).unwrap();
    folder
}

fn report(folder: &Path, arguments: &str) -> String {
    let run =
        run(folder, &[&["report"], &arguments.split_whitespace().collect::<Vec<_>>()[..]].concat(), b"");
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    run.stdout
}

fn first_event(folder: &Path, arguments: &str) -> Value {
    serde_json::from_str::<Value>(&report(folder, &format!("--json {arguments}"))).unwrap()["events"][0]
        .take()
}

#[test]
fn the_default_report_ends_with_what_lacks_symbols() {
    let expected = "\
Arch: x86_64
Event: cpu-clock
Samples: 4
Event count: 100 ns (0.000 s)
Whole stacks: 75.0% (3 of 4)

Overhead  Command  Pid  Tid  Shared Object  Symbol
50.00%    app      7    7    /bin/app       =lex\\u{1b}[2J
30.00%    app      7    7    /bin/app       parse(int, int)
15.00%    app      7    7    /lib/gone.so   gone.so[+40]
5.00%     worker   7    8    /bin/app       parse(int, int)

These files lack symbols:
  /lib/gone.so (1 sample, build id abababababababababababababababababababab): not found
Name a folder";
    let text = report(recorded().path(), "");
    assert!(text.starts_with(expected), "{text}");
}

#[test]
fn call_graphs_go_either_way() {
    let folder = recorded();
    let callees = "\
100.00%   0.00%   main
       |
       -- main
          |
          |--84.21%-- parse(int, int)
          |    |--37.50%-- [hit in function]
          |    |
          |     --62.50%-- parse(int, int)
          |                =lex\\u{1b}[2J
          |
           --15.79%-- gone.so[+40]
84.21%    31.58%  parse(int, int)
       [skipped in brief callgraph mode]
";
    let text = report(folder.path(), "-g perf.data --sort symbol --comms app");
    assert!(text.contains(callees), "{text}");
    let text =
        report(folder.path(), "-g callee --sort symbol --symbols parse --max-stack 1 --full-callgraph");
    let callers = "       -- parse(int, int)\n          |\n          |--58.82%-- parse(int, int)\n          |\n           --35.29%-- main\n";
    assert!(text.contains(callers), "{text}");
}

#[test]
fn csv_is_one_table_that_a_spreadsheet_will_not_run() {
    let expected = "\
Children,Self,Sample,Symbol,AccEventCount,SelfEventCount,EventName
95.00%,0.00%,0,main,95,0,cpu-clock
85.00%,35.00%,2,\"parse(int, int)\",85,35,cpu-clock
50.00%,50.00%,1,'=lex\\u{1b}[2J,50,50,cpu-clock
";
    assert_eq!(
        report(recorded().path(), "-i perf.data --csv --children -n --sort symbol --percent-limit 20"),
        expected
    );
}

#[test]
fn json_has_every_function_whatever_the_keys() {
    let event = first_event(recorded().path(), "--sort comm");
    assert_eq!(
        (&event["name"], &event["samples"], &event["total"]),
        (&json!("cpu-clock"), &json!(4), &json!(100))
    );
    let parse =
        json!({"symbol": "parse(int, int)", "dso": "/bin/app", "self": 35, "inclusive": 85, "samples": 2});
    assert_eq!((&event["functions"][1], &event["functions"][3]["symbol"]), (&parse, &json!("main")));
    assert_eq!(event["rows"][1], json!({"comm": "worker", "self": 5, "inclusive": 5, "samples": 1}));
}

#[test]
fn filters_choose_samples_in_every_command() {
    let folder = recorded();
    let cases = [
        ("--tids 8", 5),
        ("--time 1.5,3", 45),
        ("--time +1001ms,", 5),
        ("--dsos gone.so", 15),
        ("--pids 9", 0),
    ];
    for (filter, total) in cases {
        assert_eq!(first_event(folder.path(), filter)["total"], total, "{filter}");
    }
    let folded =
        run(folder.path(), &["export", "perf.data", "--to", "folded", "--comms", "worker"], b"").stdout;
    assert!(folded.ends_with("parse(int, int) 5\n") && folded.lines().count() == 1, "{folded}");
    let counted =
        run(folder.path(), &["query", "perf.data", "SELECT count(*) n FROM perf_sample", "--tids", "7"], b"");
    assert_eq!(counted.stdout.trim(), "\"n\"\n3");
    let empty = run(folder.path(), &["report", "--time", "7,8"], b"");
    assert!(empty.stderr.contains("They run from 1.000000 to 3.000000"), "{}", empty.stderr);
}

#[test]
fn code_without_a_cost_has_no_row() {
    let stacks = b"main;other;kept 3\nidle;wait 0\n";
    let text = run(Path::new("."), &["report", "-", "--children"], stacks).stdout;
    assert!(text.contains("other") && !text.contains("idle") && !text.contains("wait"), "{text}");
}

#[test]
fn an_empty_view_is_explained_by_its_own_cause() {
    let stderr = run(recorded().path(), &["report", "--trace-offcpu", "off-cpu"], b"").stderr;
    assert!(stderr.contains("no time off the CPU") && !stderr.contains("Record for longer"), "{stderr}");
}

#[test]
fn mistakes_are_named() {
    let folder = recorded();
    fs::write(folder.path().join("short.data"), b"PERFILE2\x68\0\0\0\0\0\0\0\x90").unwrap();
    let cases: [(&[_], _, _); 7] = [
        (&["--csv", "--csv-separator", ""], 2, "--csv-separator"),
        (&["short.data"], 1, "short.data: corrupt profile: the header is cut off at byte 17"),
        (&["-e", "cycles"], 1, "there is no event cycles; the profile has cpu-clock"),
        (&["--symfs", "nowhere"], 1, "nowhere: "),
        (&["-o", "perf.data"], 1, "would replace"),
        (&["perf.data", "-g", "both"], 2, "-g takes caller or callee"),
        (&["--time", "1,soon"], 2, "soon is not a time"),
    ];
    for (arguments, code, message) in cases {
        let run = run(folder.path(), &[&["report"], arguments].concat(), b"");
        assert!(run.code == Some(code) && run.stderr.contains(message), "{arguments:?}: {}", run.stderr);
    }
}

#[test]
fn a_project_file_above_the_working_folder_gives_defaults() {
    let folder = TempDir::new().unwrap();
    let below = folder.path().join("app");
    fs::create_dir(&below).unwrap();
    fs::write(below.join("stacks"), "main;a.b.c 3\n").unwrap();
    fs::write(folder.path().join("mapping.txt"), "app.Main -> a.b:\n    void draw() -> c\n").unwrap();
    let project = "\u{feff}r8-mapping = \"mapping.txt\"\r\nsymbol-dirs = [\"not-built\"]\r\n";
    fs::write(folder.path().join("droidperf.toml"), project).unwrap();
    assert_eq!(first_event(&below, "stacks")["functions"][0]["symbol"], "app.Main.draw");

    fs::write(folder.path().join("droidperf.toml"), "symdir = 1").unwrap();
    let stderr = run(&below, &["report", "stacks"], b"").stderr;
    assert!(stderr.contains("droidperf.toml") && stderr.contains("symbol-dirs"), "{stderr}");
}

const PROGRAM: &str = "
#define STEP __attribute__((noinline)) void
volatile long sink;
STEP spin(long n) { while (n--) sink++; }
STEP odd(int depth);
STEP even(int depth) { spin(200000); if (depth) odd(depth - 1); sink++; }
STEP odd(int depth) { for (long n = 0; n < 100000; n++) sink++; if (depth) even(depth - 1); sink++; }
int main(void) { for (int i = 0; i < 60; i++) { even(6); spin(500000); } }
";

#[test]
#[ignore = "needs perf, and permission to record"]
fn totals_equal_those_of_perf_report() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("work.c"), PROGRAM).unwrap();
    shell(folder.path(), "cc -O0 -fno-omit-frame-pointer -o work work.c");
    let ours = ["main", "even", "odd", "spin"];
    for flags in ["-g -o perf.data", "--call-graph dwarf -o perf.data", "-g -z -o perf.data"] {
        // With a fixed period, perf's percentages of samples give its inclusive totals exactly.
        shell(folder.path(), &format!("perf record -N -q -e cpu-clock:u -c 250000 {flags} ./work"));
        let text =
            shell(folder.path(), "perf report --stdio --children --no-inline -g none -n --sort sym -t '|'");
        let event = first_event(folder.path(), "");
        assert!(text.contains(&format!("Event count (approx.): {}\n", event["total"])), "{flags}: {text}");
        let samples = event["samples"].as_f64().unwrap();
        let theirs = text.lines().filter_map(|line| {
            let fields: Vec<_> = line.split('|').map(str::trim).collect();
            let name = fields.get(3)?.strip_prefix("[.] ").filter(|name| ours.contains(name))?;
            let inclusive =
                (fields[0].strip_suffix('%')?.parse::<f64>().ok()? * samples / 100.0).round() as u64;
            Some((name, (250_000 * fields[2].parse::<u64>().ok()?, 250_000 * inclusive)))
        });
        let functions = event["functions"].as_array().unwrap().iter().filter_map(|it| {
            let name = it["symbol"].as_str().filter(|name| ours.contains(name))?;
            Some((name, (it["self"].as_u64()?, it["inclusive"].as_u64()?)))
        });
        let (theirs, functions) = (BTreeMap::from_iter(theirs), BTreeMap::from_iter(functions));
        assert_eq!((functions.len(), &functions), (4, &theirs), "{flags}");
    }
}
