//! `droidperf query`.

use std::fs;

use droidperf_fixture::TraceBuilder;
use tempfile::TempDir;

use crate::{command, run};

const NAMES: &str = "SELECT name FROM slice";
const NAMES_CSV: &str = "\"name\"\n\"inflate\"\n";

/// A folder that holds `trace`.
fn folder() -> TempDir {
    let mut trace = TraceBuilder::new();
    trace.process(10, 1, 10_001, "app").at(100, 10).slice("inflate", 50);
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("trace"), trace.to_bytes()).unwrap();
    folder
}

fn printed(format: &str, sql: &str) -> String {
    let run = run(folder().path(), &["query", "trace", sql, "--format", format], b"");
    assert_eq!((run.code, &*run.stderr), (Some(0), ""));
    run.stdout
}

#[test]
fn csv_is_perfettos() {
    let sql =
        "SELECT 1 a, 0.5 b, NULL c, 'x\"y' d, x'00' e; CREATE TABLE t(x); SELECT import('time.conversion');
               SELECT 1 AS suppress_query_output; SELECT * FROM t";
    assert_eq!(
        printed("csv", sql),
        "\"a\",\"b\",\"c\",\"d\",\"e\"\n1,0.500000,\"[NULL]\",\"x\"y\",\"<raw bytes>\"\n\n\"x\"\n"
    );
}

#[test]
fn other_formats_keep_text_as_text() {
    let sql = "SELECT '=1+\"2\"' a, -1 b, NULL b UNION ALL SELECT char(27) || '日', 2.5, 'z'";
    assert_eq!(
        printed("rfc4180", sql),
        "\"a\",\"b\",\"b\"\r\n\"'=1+\"\"2\"\"\",-1,\r\n\"\u{1b}日\",2.5,\"z\"\r\n"
    );
    assert_eq!(
        printed("table", sql),
        "a           b  b\n--------  ---  ----\n=1+\"2\"     -1  NULL\n\\u{1b}日  2.5  z\n"
    );
    let json: serde_json::Value = serde_json::from_str(&printed("json", sql)).unwrap();
    assert_eq!(
        json,
        serde_json::json!([{"a": "=1+\"2\"", "b": -1, "b:1": null}, {"a": "\u{1b}日", "b": 2.5, "b:1": "z"}])
    );
    assert_eq!(printed("json", "SELECT 1 WHERE 0"), "[]\n");
}

#[test]
fn sql_and_trace_come_from_anywhere() {
    let folder = folder();
    let folder = folder.path();
    let saved = format!("\u{feff}-- Names.\r\n{NAMES};\r\n");
    fs::write(folder.join("narrow.sql"), &saved).unwrap();
    fs::write(folder.join("returns.sql"), saved.replace('\n', "")).unwrap();
    fs::write(folder.join("wide.sql"), saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .unwrap();
    for (arguments, stdin) in [
        (&["query", "--no-ftrace-raw", "trace"][..], NAMES.into()),
        (&["query", "trace", &format!("-- Names.\n{NAMES}")], Vec::new()),
        (&["query", "trace", "-f", "narrow.sql"], Vec::new()),
        (&["query", "trace", "-f", "returns.sql"], Vec::new()),
        (&["query", "-f", "wide.sql", "trace"], Vec::new()),
        (&["query", "-", NAMES], fs::read(folder.join("trace")).unwrap()),
    ] {
        assert_eq!(run(folder, arguments, &stdin).stdout, NAMES_CSV, "{arguments:?}");
    }
}

#[test]
fn failures_name_their_cause_and_set_the_exit_code() {
    let folder = folder();
    fs::write(folder.path().join("empty"), "").unwrap();
    fs::write(folder.path().join("bad.sql"), "\nSELECT nme FROM slice").unwrap();
    for (arguments, code, message) in [
        (&["query", "empty", NAMES][..], 0, "droidperf: empty: warning: the file is empty"),
        (&["query", "missing", NAMES], 1, "droidperf: missing: "),
        (&["query", "trace", "-f", "missing.sql"], 1, "droidperf: missing.sql: "),
        (&["query", "trace", "-f", "bad.sql"], 1, "droidperf: bad.sql:2:8: no such column: nme"),
        (&["query", "trace", "/* nothing */"], 1, "droidperf: query: there is no statement"),
        (
            &["query", "trace", NAMES, "-o", "trace"],
            1,
            "droidperf: trace: the results would replace this input",
        ),
        (&["query", "trace", "-f", "bad.sql", "-o", "bad.sql"], 1, "droidperf: bad.sql: the results would"),
        (&["query", "trace", "--formt"], 2, "error: "),
        (&["query", "-"], 2, "error: the trace is on standard input"),
    ] {
        let run = run(folder.path(), arguments, b"");
        assert!(run.code == Some(code) && run.stderr.starts_with(message), "{arguments:?}: {}", run.stderr);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_trace_on_standard_input_is_not_replaced_by_the_results() {
    let folder = folder();
    let path = folder.path().join("trace");
    let (before, redirected) = (fs::read(&path).unwrap(), fs::File::open(&path).unwrap());
    let mut query = crate::command(folder.path(), &["query", "-", NAMES, "-o", "trace"]);
    assert_eq!(query.stdin(redirected).output().unwrap().status.code(), Some(1));
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn an_output_file_is_replaced_only_on_success() {
    let folder = folder();
    for (sql, code) in [(NAMES, 0), ("SELECT 1; SELECT nothing_here", 1)] {
        assert_eq!(run(folder.path(), &["query", "trace", sql, "-o", "out.csv"], b"").code, Some(code));
        assert_eq!(fs::read_to_string(folder.path().join("out.csv")).unwrap(), NAMES_CSV);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn rows_stream_and_a_closed_pipe_is_success() {
    let folder = folder();
    let endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x FROM n";
    let mut child = command(folder.path(), &["query", "trace", endless]).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
