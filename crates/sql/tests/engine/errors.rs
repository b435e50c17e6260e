//! Errors point at the user's text and say what was probably meant.

use crate::failure;

fn places(sql: &str) -> Vec<(usize, usize)> {
    failure(sql).locations().iter().map(|location| (location.line, location.column)).collect()
}

#[test]
fn an_error_shows_its_line() {
    let shown = failure("SELECT 1;\r\nSELECT 'é', nme\r\nFROM slice").to_string();
    assert_eq!(
        shown,
        "query:2:13: no such column: nme\n    SELECT 'é', nme\n                ^\n  help: did you mean name?"
    );
}

#[test]
fn places_lead_through_macros_and_functions() {
    let define = "CREATE PERFETTO MACRO m(x Expr) RETURNS Expr AS\n$x + dur;\n";
    assert_eq!(places(&format!("{define}SELECT m!(1)")), [(3, 8), (2, 6)]);
    assert_eq!(places(&format!("{define}SELECT m!(oops) FROM slice")), [(3, 11)]);
    assert_eq!(places(&format!("{define}SELECT m!(1), oops FROM slice")), [(3, 15)]);
    assert_eq!(
        places("CREATE PERFETTO FUNCTION f() RETURNS LONG AS\nSELECT unhex('z');\n  SELECT f()"),
        [(3, 10), (2, 8)]
    );
    assert_eq!(places("CREATE PERFETTO VIEW v AS\nSELECT * FORM slice"), [(2, 10)]);
}

#[test]
fn a_fault_in_an_operators_input_is_shown_there() {
    let include = "INCLUDE PERFETTO MODULE intervals.*;\n";
    let misspelt =
        "SELECT * FROM _interval_intersect!((slice,\n(SELECT id, ts, durr AS dur FROM sched)), ())";
    assert_eq!(places(&format!("{include}{misspelt}")), [(3, 17)]);
    assert_eq!(
        places(&format!("{include}SELECT * FROM _interval_intersect!((slice,\n  shed), ())")),
        [(3, 3)]
    );
    for call in
        ["interval_merge_overlapping!((SELECT 1 AS ts), 0)", "_interval_intersect!((slice, counter), ())"]
    {
        assert_eq!(failure(&format!("{include}SELECT * FROM {call}")).message(), "no such column: dur");
    }
}

#[test]
fn unfinished_and_pasted_text_is_pointed_out() {
    assert_eq!(places("SELECT * FROM slice\nWHERE dur AND;"), [(2, 14)]);
    assert_eq!(failure("SELECT\u{a0}1").help(), Some("replace the character U+00A0 with a plain space"));
    assert_eq!(failure("SELECT ‘a’").help(), Some("replace the character U+2018 with a straight quote"));
}

#[test]
fn near_names_and_modules_are_suggested() {
    for (sql, help) in [
        ("SELECT * FROM thread_slice", "thread_slice needs `INCLUDE PERFETTO MODULE slices.with_context;`"),
        ("SELECT time_to_ms(1)", "time_to_ms needs `INCLUDE PERFETTO MODULE time.conversion;`"),
        (
            "SELECT * FROM proces_slice",
            "did you mean process_slice, from `INCLUDE PERFETTO MODULE slices.with_context;`?",
        ),
        ("SELECT * FROM thread_states", "did you mean thread_state?"),
        ("SELECT s.durr FROM slice s", "did you mean dur?"),
        ("SELECT extract_args(1, 'a')", "did you mean extract_arg?"),
        ("SELECT cast_itn!(1)", "did you mean cast_int?"),
        ("INCLUDE PERFETTO MODULE time.conversions", "did you mean time.conversion?"),
        ("INCLUDE PERFETTO MODULE conversion", "did you mean time.conversion?"),
    ] {
        assert_eq!(failure(sql).help(), Some(help), "{sql}");
    }
    assert_eq!(failure("SELECT * FROM zebra").help(), None);
}

#[test]
fn every_prefix_of_a_script_runs_or_fails_cleanly() {
    let script = "CREATE PERFETTO MACRO é(x Expr) RETURNS Expr AS $x; CREATE PERFETTO TABLE \"é\"(a ID(b.c)) AS /* é */ \
                  SELECT é!([é]) AS a FROM (SELECT 1 é); CREATE VIRTUAL TABLE w USING window(0, 1, 1); SELECT count(), max(a) FROM `é`";
    let results: Vec<_> =
        (0..=script.len()).filter_map(|end| script.get(..end)).map(|sql| crate::empty().rows(sql)).collect();
    assert!(
        results
            .iter()
            .filter_map(|result| result.as_ref().err())
            .all(|error| error.to_string().starts_with("query:1:"))
    );
    assert!(results.last().unwrap().is_ok());
}
