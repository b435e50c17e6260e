//! The statements that PerfettoSQL adds.

use crate::{answer, empty, failure};

#[track_caller]
fn check(sql: &str, expected: &str) {
    assert_eq!(answer(&mut empty(), sql), expected);
}

#[track_caller]
fn refused(sql: &str, expected: &str) {
    let error = failure(sql);
    assert!(error.message().contains(expected), "{error}");
}

#[test]
fn semicolons_in_strings_comments_and_triggers_end_nothing() {
    check("\u{feff}SELECT 1;; -- a;\r\n/* ; */ SELECT ';' AS [;], 'it''s' -- end", ";,it's");
    check(
        "CREATE TABLE a(x); CREATE TABLE b(x); CREATE TRIGGER t AFTER INSERT ON a BEGIN INSERT INTO b VALUES (2); END;
         INSERT INTO a VALUES (1); SELECT * FROM b",
        "2",
    );
    assert!(droidperf_sql::is_complete("SELECT 1; -- done") && !droidperf_sql::is_complete("SELECT ';"));
}

#[test]
fn a_table_can_be_replaced_from_itself_and_dropped() {
    let table = "CREATE PERFETTO TABLE t AS SELECT 1 AS x;";
    check(
        &format!(
            "{table} CREATE OR REPLACE PERFETTO TABLE T AS SELECT x + 1 AS x FROM t; SELECT x, _auto_id FROM t"
        ),
        "2,0",
    );
    check(&format!("{table} DROP TABLE t; {table} SELECT * FROM t"), "1");
    refused(&format!("{table} {table}"), "already exists");
    refused("CREATE PERFETTO TABLE slice AS SELECT 1 AS x", "already exists");
}

#[test]
fn a_failed_replacement_keeps_the_old_object() {
    let mut engine = empty();
    answer(
        &mut engine,
        "CREATE PERFETTO TABLE t AS SELECT 1 AS x; CREATE PERFETTO FUNCTION f() RETURNS LONG AS SELECT 2",
    );
    engine.rows("CREATE OR REPLACE PERFETTO TABLE t AS SELECT nothing").unwrap_err();
    engine.rows("CREATE OR REPLACE PERFETTO FUNCTION f() RETURNS LONG AS SELECT nothing").unwrap_err();
    assert_eq!(answer(&mut engine, "SELECT x, f() FROM t"), "1,2");
}

#[test]
fn columns_have_one_type_and_match_their_schema() {
    check("CREATE PERFETTO TABLE t AS SELECT 1 AS x UNION ALL SELECT 2.5; SELECT * FROM t", "1.0 2.5");
    check(
        "CREATE PERFETTO TABLE t(b DOUBLE, a JOINID(slice.id)) AS SELECT 1 AS a, 2 AS b; SELECT * FROM t",
        "1,2.0",
    );
    check(
        "CREATE PERFETTO TABLE t AS SELECT -9223372036854775808 AS x; SELECT * FROM t WHERE x < 0",
        "-9223372036854775808",
    );
    check(
        "CREATE PERFETTO TABLE t(x DURATION) AS SELECT 1 AS x UNION ALL SELECT 2.5; SELECT * FROM t",
        "1.0 2.5",
    );
    refused("CREATE PERFETTO TABLE t AS SELECT 1 AS x UNION ALL SELECT 'a'", "mixes strings and numbers");
    refused("CREATE PERFETTO TABLE t(x LONG) AS SELECT 'a' AS x", "is declared LONG, but holds a STRING");
    refused("CREATE PERFETTO VIEW v(x LONG) AS SELECT 1 AS x, 2 AS y", "has a column y");
    refused("CREATE PERFETTO TABLE t AS SELECT 1 AS x, 2 AS x", "more than one column");
    refused("CREATE PERFETTO TABLE t AS SELECT 1 + 1", "give it one with AS");
    refused("CREATE PERFETTO TABLE t(x NUMBER) AS SELECT 1 AS x", "expected a type");
}

#[test]
fn functions_check_their_arguments_and_recurse_to_a_limit() {
    let depth =
        "CREATE PERFETTO FUNCTION depth(n LONG) RETURNS LONG AS SELECT iif($n = 0, 0, 1 + depth($n - 1));";
    check(&format!("{depth} SELECT depth(2000)"), "2000");
    refused(&format!("{depth} SELECT depth(-1)"), "nest more than 10000 deep");
    refused(&format!("{depth} SELECT depth('a')"), "must be LONG, but is STRING");
    refused("CREATE PERFETTO FUNCTION f() RETURNS LONG AS SELECT $x", "no parameter $x");
    refused("CREATE PERFETTO FUNCTION f() RETURNS LONG AS VALUES (1), (2); SELECT f()", "more than one row");
    check(
        "CREATE PERFETTO FUNCTION fib(n LONG) RETURNS LONG AS SELECT iif($n < 2, $n, fib($n - 1) + fib($n - 2));
         SELECT experimental_memoize('fib'); SELECT fib(80)",
        "23416728348467685",
    );
}

#[test]
fn table_functions_join_and_filter() {
    let pair =
        "CREATE PERFETTO FUNCTION pair(n LONG) RETURNS TABLE(x LONG) AS SELECT $n AS x UNION ALL SELECT -$n;";
    check(
        &format!("{pair} SELECT b.x FROM pair(2) a, pair(a.x * 10) b WHERE b.x = 20 OR b.x > 100"),
        "20 20",
    );
    refused(&format!("{pair} SELECT * FROM pair"), "pair takes 1 argument");
    refused("CREATE PERFETTO FUNCTION f() RETURNS TABLE(x LONG) AS SELECT 1 AS y", "RETURNS TABLE has (x)");
}

#[test]
fn functions_can_be_defined_the_old_way() {
    check(
        "SELECT create_function('f(x INT)', 'INT', 'SELECT $x + 1;');
         SELECT create_view_function('g(x INT)', 'y INT', 'SELECT f($x) AS y'); SELECT * FROM g(1)",
        "2",
    );
}

#[test]
fn macros_nest_and_take_lists() {
    check(
        "CREATE PERFETTO MACRO twice(x Expr) RETURNS Expr AS ($x + $x);
         SELECT twice!(twice!(max(1, 2))), '$x twice!(1)', __intrinsic_token_apply!(twice, (1, 2))",
        "8,$x twice!(1),2,4",
    );
    refused("SELECT cast_int!(1, 2)", "wrong number of arguments");
    refused("CREATE PERFETTO MACRO m() RETURNS Expr AS m!(); SELECT m!()", "nest more than 128 deep");
    let doubling = format!("{}1{}", "twice!(".repeat(60), ")".repeat(60));
    refused(
        &format!("CREATE PERFETTO MACRO twice(x Expr) RETURNS Expr AS $x + $x; SELECT {doubling}"),
        "more than 16 MiB",
    );
}

#[test]
fn indexes_are_checked() {
    let index = "CREATE PERFETTO TABLE t AS SELECT 1 AS x; CREATE PERFETTO INDEX i ON t(x);";
    check(
        &format!("{index} DROP PERFETTO INDEX i ON t; CREATE PERFETTO INDEX i ON t(x); SELECT * FROM t"),
        "1",
    );
    refused(&format!("{index} CREATE PERFETTO INDEX i ON t(x)"), "already exists");
    refused(&format!("{index} CREATE PERFETTO INDEX j ON t(y)"), "no such column: y");
    refused(&format!("{index} DROP PERFETTO INDEX j ON t"), "no such index");
}

#[test]
fn every_object_of_every_module_can_be_made() {
    let mut engine = empty();
    let names =
        answer(&mut engine, "INCLUDE PERFETTO MODULE *; SELECT name FROM sqlite_master WHERE type = 'view'");
    assert!(names.contains("thread_slice"));
    names.split(' ').for_each(|name| _ = answer(&mut engine, &format!("SELECT * FROM {name}")));
}

#[test]
fn pragmas_see_tables_not_yet_used() {
    check("SELECT name FROM pragma_table_info('trace_bounds')", "start_ts end_ts");
}

#[test]
fn sql_cannot_reach_files() {
    refused("ATTACH ':memory:' AS other", "too many attached databases");
}

#[test]
fn a_negative_argument_starts_no_comment() {
    check("CREATE PERFETTO MACRO less(x Expr) RETURNS Expr AS 5-$x; SELECT less!(-2)", "7");
}

#[test]
fn a_float_as_text_has_fifteen_digits() {
    check("SELECT (0.1 + 0.2) || ' ' || (1.0 / 3)", "0.3 0.333333333333333");
}

#[test]
fn table_info_describes_what_columns_hold() {
    check(
        "CREATE PERFETTO TABLE t AS SELECT column1 a, column2 b, column3 c, column4 d, column5 e
         FROM (VALUES (0, 0, -1, 'x', 1e3), (1, 0, 4, NULL, 0.5), (2, 2, 4, 'y', 2.0));
         SELECT name, col_type, nullable, sorted FROM perfetto_table_info('t')",
        "a,id,0,0 b,uint32,0,1 c,int32,0,2 d,string,1,3 e,double,0,3 _auto_id,id,0,0",
    );
    check("SELECT name FROM perfetto_table_info('thread') LIMIT 2", "utid id");
    refused("SELECT * FROM perfetto_table_info('args')", "args is not a PERFETTO TABLE");
}
