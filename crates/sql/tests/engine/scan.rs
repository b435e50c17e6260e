//! A columnar table answers as a plain SQLite table with the same rows does.

use droidperf_sql::Engine;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{answer, empty};

const INTS: &[&str] = &["NULL", "0", "1", "2", "3", "-1", "10", "9007199254740993"];
const REALS: &[&str] = &["NULL", "0.0", "1.0", "2.5", "-1.5", "10.0", "9007199254740992.0"];
const TEXTS: &[&str] = &["NULL", "''", "'a'", "'A'", "'ab'", "'b'", "'1'", "'10'", "'2.5'", "'01'", "'é'"];
const OTHERS: &[&str] =
    &["x'00'", "1e300", "-1e999", "9223372036854775807", "-9223372036854775808", "CAST(1 AS INT)", "7"];
const COLUMNS: &[&str] = &["id", "sorted", "i", "r", "s"];

fn rows() -> impl Strategy<Value = String> {
    prop::collection::vec((0..3, select(INTS), select(REALS), select(TEXTS)), 0..120).prop_map(|rows| {
        let mut sorted = 0;
        let rows = rows.into_iter().zip(1..).map(|((step, i, r, s), id)| {
            sorted += step / 2;
            format!(", ({id}, {sorted}, {i}, {r}, {s})")
        });
        format!("(0, 0, 1, 1.0, 'a'){}", rows.collect::<String>())
    })
}

fn literal() -> impl Strategy<Value = String> {
    prop_oneof![select(INTS), select(REALS), select(TEXTS), select(OTHERS)].prop_map(String::from)
}

/// A condition on the table `a`, with `operand` on the other side.
fn term<S: Strategy<Value = String> + 'static>(operand: fn() -> S) -> impl Strategy<Value = String> {
    let test = prop_oneof![
        6 => (select(&["=", "=", "!=", "<", "<=", ">", ">=", "IS", "IS NOT"][..]), operand(), select(&["", "", "", " COLLATE NOCASE"][..]))
            .prop_map(|(op, operand, collation)| format!("{op} {operand}{collation}")),
        2 => prop::collection::vec(operand(), 1..4).prop_map(|items| format!("IN ({})", items.join(", "))),
        1 => (operand(), operand()).prop_map(|(low, high)| format!("BETWEEN {low} AND {high}")),
        1 => select(COLUMNS).prop_map(|column| format!("IN (SELECT {column} FROM plain WHERE id < 3)")),
        2 => select(&["IS NULL", "IS NOT NULL", "GLOB 'a*'", "GLOB '1*'", "LIKE 'a%'", "LIKE '_'", "REGEXP '^.$'", "> 0"][..]).prop_map(String::from),
    ];
    // Text against a range of numbers follows Perfetto, and has its own test.
    let differs = |column: &str, test: &str| {
        let is_number = |word: &str| word.parse::<f64>().is_ok() || word.starts_with("CAST");
        column == "s" && test.starts_with(['<', '>', 'B']) && test.split(' ').any(is_number)
    };
    (select(COLUMNS), test)
        .prop_filter("as in SQLite", move |(column, test)| !differs(column, test))
        .prop_map(|(column, test)| format!("a.{column} {test}"))
}

fn condition<S: Strategy<Value = String> + 'static>(operand: fn() -> S) -> impl Strategy<Value = String> {
    (prop::collection::vec(term(operand), 1..4), select(&[" AND ", " AND ", " OR "][..]))
        .prop_map(|(terms, joint)| terms.join(joint))
}

fn of_b() -> impl Strategy<Value = String> {
    prop_oneof![3 => select(COLUMNS).prop_map(|column| format!("b.{column}")), 1 => literal()]
}

/// `@` stands for the table under test. `ORDER BY` ties are in row order for both kinds of table.
fn query() -> impl Strategy<Value = String> {
    let filter = || prop_oneof![1 => Just("1".to_owned()), 4 => condition(literal)];
    let order = || {
        let term =
            (select(COLUMNS), select(&["", " DESC"][..])).prop_map(|(column, way)| format!("{column}{way}"));
        prop::collection::vec(term, 1..3).prop_map(|terms| terms.join(", "))
    };
    let aggregates = select(
        &[
            "count()",
            "count(*), sum(a.i), count(a.s)",
            "min(a.i), max(a.sorted), avg(a.sorted), total(a.sorted)",
            "count(DISTINCT a.s), max(a.s), sum(a.id) / 2 AS half",
            "sum(a.i + 1), count(1)",
        ][..],
    );
    let limit = select(&["", "LIMIT 3", "LIMIT 2 OFFSET 4", "LIMIT 0", "LIMIT -1 OFFSET 2"][..]);
    prop_oneof![
        (filter(), order(), limit.clone()).prop_map(|(filter, order, limit)| format!("SELECT * FROM @ a WHERE {filter} ORDER BY {order}, id {limit}")),
        order().prop_map(|order| format!("SELECT * FROM @ a ORDER BY {order}")),
(filter(), order(), limit).prop_map(|(filter, order, limit)| format!(
            "CREATE OR REPLACE PERFETTO TABLE copy AS SELECT s, id, r FROM @ a WHERE {filter} ORDER BY {order}, id {limit};
             SELECT * FROM copy"
        )),
        (filter(), select(COLUMNS)).prop_map(|(filter, column)| format!("SELECT DISTINCT {column} FROM @ a WHERE {filter} ORDER BY 1 DESC")),
        (filter(), aggregates.clone()).prop_map(|(filter, all)| format!("SELECT {all} FROM @ a WHERE {filter}")),
        (filter(), aggregates.clone(), select(COLUMNS))
            .prop_map(|(filter, all, by)| format!("SELECT a.{by}, {all} FROM @ a WHERE {filter} GROUP BY 1")),
        (condition(of_b), aggregates, select(&["JOIN", "LEFT JOIN", "CROSS JOIN"][..]))
            .prop_map(|(on, all, join)| format!("SELECT b.s, {all} FROM @ a {join} plain b ON {on} GROUP BY 1")),
        condition(of_b).prop_map(|on| format!("SELECT b.id, count(a.id), sum(a.id) FROM plain b LEFT JOIN @ a ON {on} GROUP BY 1")),
        (condition(of_b), order())
            .prop_map(|(on, order)| format!("SELECT (SELECT id FROM @ a WHERE {on} ORDER BY {order}, id LIMIT 1) FROM plain b")),
    ]
}

fn tables(rows: &str) -> Engine {
    let mut engine = empty();
    let sql = format!(
        "CREATE TABLE plain(id INTEGER, sorted INTEGER, i INTEGER, r DOUBLE, s TEXT);
         INSERT INTO plain VALUES {rows};
         CREATE PERFETTO TABLE stored AS SELECT * FROM plain;
         CREATE PERFETTO FUNCTION computed() RETURNS TABLE(id LONG, sorted LONG, i LONG, r DOUBLE, s STRING) AS
         SELECT * FROM plain;
         PRAGMA automatic_index = OFF"
    );
    answer(&mut engine, &sql);
    engine
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 300, ..Default::default() })]

    #[test]
    fn answers_equal_those_of_a_plain_table(rows in rows(), queries in prop::collection::vec(query(), 1..20)) {
        let mut engine = tables(&rows);
        for query in queries {
            let expected = answer(&mut engine, &query.replace('@', "plain"));
            for table in ["stored", "computed"] {
                prop_assert_eq!(&answer(&mut engine, &query.replace('@', table)), &expected, "{} on {}", query, table);
            }
        }
    }
}

/// Each of these would take billions of steps if every probe scanned the table.
#[test]
fn repeated_probes_are_not_quadratic() {
    let mut engine = empty();
    let sql = "CREATE PERFETTO TABLE t AS
        WITH RECURSIVE n(x) AS (SELECT 0 UNION ALL SELECT x + 1 FROM n WHERE x < 59999)
        SELECT x AS ts, x * 7919 % 60000 AS shuffled, x % 3 AS lane, 'n' || x AS name, '' || x AS digits FROM n";
    answer(&mut engine, sql);
    for (on, expected) in [
        ("a.shuffled = b.ts", "60000"),
        ("a.name = b.name", "60000"),
        ("a.shuffled IN (b.ts, b.ts + 1)", "119999"),
        ("a.lane = b.lane AND a.ts BETWEEN b.ts AND b.ts + 3", "119997"),
        ("a.shuffled BETWEEN b.ts AND b.ts + 1", "119999"),
        ("a.digits = b.ts", "60000"),
    ] {
        assert_eq!(
            answer(&mut engine, &format!("SELECT count() FROM t b CROSS JOIN t a ON {on}")),
            expected,
            "{on}"
        );
    }
    let previous = "SELECT count((SELECT ts FROM t a WHERE a.lane = b.lane AND a.ts < b.ts ORDER BY ts DESC LIMIT 1)) FROM t b";
    assert_eq!(answer(&mut engine, previous), "59997");
}

#[test]
fn a_folded_query_keeps_its_column_names_and_its_overflow() {
    let mut engine = tables(&["(0, 0, 9223372036854775807, 1.0, 'a')"; 20].join(", "));
    assert_eq!(answer(&mut engine, r#"SELECT "count( )" FROM (SELECT count( ) FROM stored)"#), "20");
    assert_eq!(answer(&mut engine, "WITH stored(i) AS (VALUES (4)) SELECT sum(i) FROM stored"), "4");
    assert_eq!(answer(&mut engine, "SELECT avg(i) > 9e18 FROM stored"), "1");
    assert_eq!(engine.rows("SELECT sum(i) FROM stored").unwrap_err().message(), "integer overflow");
}

#[test]
fn text_is_above_every_number() {
    let mut engine = tables("(0, 0, 0, 0.0, '1'), (1, 0, 0, 0.0, NULL)");
    assert_eq!(answer(&mut engine, "SELECT id FROM stored WHERE s > 3"), "0");
    assert_eq!(answer(&mut engine, "SELECT id FROM stored WHERE s < 3"), "");
}

#[test]
fn a_join_does_not_reread_an_in_list_for_each_row() {
    let engine = &mut crate::empty();
    crate::answer(
        engine,
        "CREATE PERFETTO TABLE t AS SELECT column1 a, column2 b FROM (VALUES (1, 5), (2, 6))",
    );
    let join = "SELECT x.a FROM t x CROSS JOIN t y ON y.a = x.a AND y.b IN (SELECT b + 1 FROM t)";
    assert_eq!(crate::answer(engine, join), "2");
    assert!(!crate::answer(engine, &format!("EXPLAIN {join}")).contains("VInitIn"));
    assert!(crate::answer(engine, "EXPLAIN SELECT a FROM t WHERE b IN (6, 7)").contains("VInitIn"));
}
