//! The interval modules and the span joins.

use droidperf_fixture::TraceBuilder;
use droidperf_sql::Engine;

use crate::{answer, engine, failure};

/// The trace runs from 0 to 100. Table `a` is out of order, and has a row without a partition.
fn tables() -> Engine {
    let mut trace = TraceBuilder::new();
    trace
        .at(0, 1)
        .begin("outer")
        .after(10)
        .begin("middle")
        .after(10)
        .slice("inner", 30)
        .after(10)
        .end()
        .after(40)
        .end();
    let mut engine = engine(&trace);
    answer(
        &mut engine,
        "INCLUDE PERFETTO MODULE intervals.*; INCLUDE PERFETTO MODULE slices.*; INCLUDE PERFETTO MODULE counters.*;
         CREATE TABLE a(id, ts, dur, cpu, x);
         INSERT INTO a VALUES (1, 30, 10, 2, 'r'), (2, 20, 10, 1, 'q'), (3, 0, 10, 1, 'p'), (4, 0, 50, NULL, 's');
         CREATE TABLE b(ts, dur, cpu, y);
         INSERT INTO b VALUES (5, 20, 1, 7), (0, 5, 3, 8);
         CREATE VIEW c AS SELECT rowid AS id, * FROM b;
         CREATE VIEW everywhere AS SELECT 25 AS ts, 10 AS dur, 9 AS z",
    );
    engine
}

fn joined(using: &str, columns: &str) -> String {
    answer(&mut tables(), &format!("CREATE VIRTUAL TABLE j USING {using}; SELECT {columns} FROM j"))
}

#[test]
fn span_joins_keep_the_time_of_their_kind() {
    let both = |kind| joined(&format!("{kind}(a PARTITIONED cpu, b PARTITIONED cpu)"), "ts, dur, cpu, x, y");
    assert_eq!(both("span_join"), "5,5,1,p,7 20,5,1,q,7");
    assert_eq!(both("SPAN_LEFT_JOIN"), "0,5,1,p,NULL 5,5,1,p,7 20,5,1,q,7 25,5,1,q,NULL 30,10,2,r,NULL");
    assert_eq!(
        both("span_outer_join"),
        "0,5,1,p,NULL 5,5,1,p,7 10,10,1,NULL,7 20,5,1,q,7 25,5,1,q,NULL 30,10,2,r,NULL 0,5,3,NULL,8"
    );
}

#[test]
fn conditions_apply_before_a_span_join() {
    let engine = &mut tables();
    answer(
        engine,
        "CREATE VIEW nested AS SELECT ts, dur, name, depth FROM slice;
         CREATE VIEW halves AS SELECT 0 AS ts, 40 AS dur, 'it''s' AS half UNION ALL SELECT 40, 60, 'late';
         CREATE VIRTUAL TABLE j USING span_join(nested, halves);
         CREATE VIRTUAL TABLE l USING span_left_join(nested, halves)",
    );
    for table in ["j", "l"] {
        let mut rows = |test: &str| answer(engine, &format!("SELECT ts, dur FROM {table} WHERE {test}"));
        for test in ["depth = 2", "depth > 1.5", "name GLOB 'in*'", "name IN ('inner', 'none')"] {
            assert_eq!(rows(test), "20,20 40,10", "{test}");
        }
        assert_eq!(rows("depth = 2 AND half = 'it''s'"), "20,20");
    }
    assert_eq!(answer(engine, "SELECT count(*) FROM l WHERE depth = 0 AND half IS NULL"), "0");
}

#[test]
fn conditions_do_not_change_a_join_of_disjoint_spans() {
    let engine = &mut tables();
    for kind in ["span_join", "span_left_join", "span_outer_join"] {
        answer(
            engine,
            &format!(
                "CREATE VIRTUAL TABLE {kind}_j USING {kind}(a PARTITIONED cpu, b PARTITIONED cpu);
                 CREATE TABLE {kind}_copy AS SELECT * FROM {kind}_j"
            ),
        );
        for test in
            ["cpu = 1", "cpu IN (2, 3)", "x IS NULL", "y IS NULL", "x != 'p'", "x = 'q' OR cpu = 2", "ts > 0"]
        {
            let [joined, copied] = ["j", "copy"].map(|table| {
                answer(engine, &format!("SELECT * FROM {kind}_{table} WHERE {test} ORDER BY cpu, ts"))
            });
            assert_eq!(joined, copied, "{kind}: {test}");
        }
    }
}

#[test]
fn a_table_without_partitions_joins_each_partition() {
    assert_eq!(joined("span_join(everywhere, a PARTITIONED cpu)", "*"), "25,5,1,9,2,q 30,5,2,9,1,r");
    assert_eq!(joined("span_join(everywhere, a PARTITIONED cpu)", "x"), "q r");
}

#[test]
fn a_span_join_says_what_is_wrong_with_its_tables() {
    let message = |using: &str| {
        let tables = "CREATE TABLE t(ts, dur, k, v); CREATE TABLE u(ts, v); CREATE TABLE w(dur)";
        failure(&format!("{tables}; CREATE VIRTUAL TABLE j USING span_join({using})")).message().to_owned()
    };
    assert!(message("t, w").contains("w has no column ts"));
    assert!(message("t, u").contains("both t and u have a column v"));
    assert!(message("u, u").contains("neither u nor u has a column dur"));
    assert!(message("t PARTITIONED k, u PARTITIONED v").contains("t is partitioned by k, but u by v"));
    assert!(message("t PARTITIONED j, u").contains("t has no column j"));
    assert!(message("t").contains("expected two tables"));
}

#[test]
fn intersections_have_an_id_for_each_table() {
    let engine = &mut tables();
    assert_eq!(answer(engine, "SELECT * FROM _interval_intersect!((a, c), (cpu))"), "5,5,3,1,1 20,5,2,1,1");
    let three = "_interval_intersect!((a, c, (SELECT 0 AS id, 22 AS ts, 0 AS dur)), ())";
    assert_eq!(answer(engine, &format!("SELECT * FROM {three} ORDER BY id_0")), "22,0,2,1,0 22,0,4,1,0");
}

#[test]
fn an_unfinished_interval_lasts_until_the_trace_ends() {
    let with = |dur| {
        format!(
            "SELECT * FROM _interval_intersect_single!(60, 500, (SELECT 1 AS id, 90 AS ts, {dur} AS dur))"
        )
    };
    assert_eq!(answer(&mut tables(), &with(-1)), "1,90,10");
    assert!(tables().rows(&with(-2)).unwrap_err().message().contains("negative dur"));
}

#[test]
fn flattening_gives_each_moment_to_the_innermost_interval() {
    let roots = "(SELECT 99 AS id, 15 AS ts, 50 AS dur, track_id FROM slice LIMIT 1)";
    let children =
        "(SELECT id, nullif(parent_id, 0) AS parent_id, ts, dur, track_id FROM slice WHERE depth > 0)";
    let merged =
        format!("_intervals_merge_root_and_children_by_intersection!({roots}, {children}, track_id)");
    let sql = format!("SELECT id, ts, dur FROM _intervals_flatten!({merged}) WHERE dur > 0");
    assert_eq!(answer(&mut tables(), &sql), "1,15,5 2,20,30 1,50,10 99,60,5");
}

#[test]
fn overlaps_are_counted_and_merged() {
    let engine = &mut tables();
    assert_eq!(answer(engine, "SELECT * FROM intervals_overlap_count!(b, ts, dur)"), "0,1 5,1 25,0");
    assert_eq!(
        answer(engine, "SELECT * FROM interval_merge_overlapping!((SELECT * FROM a WHERE cpu), 9)"),
        "0,10 20,20"
    );
    assert_eq!(
        answer(engine, "SELECT * FROM interval_merge_overlapping_partitioned!(b, (cpu))"),
        "5,20,1 0,5,3"
    );
    assert_eq!(answer(engine, "SELECT * FROM _interval_create!(b, (SELECT ts FROM a))"), "0,20 5,15");
}

#[test]
fn gaps_are_filled_to_the_ends_of_the_trace() {
    let sql = "SELECT * FROM _intervals_fill_gaps!((cpu), (y), b) ORDER BY cpu, ts";
    assert_eq!(answer(&mut tables(), sql), "0,5,1,NULL 5,20,1,7 25,75,1,NULL 0,5,3,8 5,95,3,NULL");
}

#[test]
fn a_mipmap_gives_each_bucket_to_its_largest_group() {
    let source = "(SELECT column1 AS id, column2 AS ts, column3 AS dur, column4 AS group_hash, 0 AS k
        FROM (VALUES (1, 0, 8, 'a'), (2, 8, 4, 'b'), (3, 12, 9, 'a'), (4, 21, 9, 'b')))";
    let sql =
        format!("SELECT * FROM _mipmap_merged!({source}, _mipmap_buckets_table!({source}, k, 10), k, 10)");
    assert_eq!(answer(&mut tables(), &sql), "0,1,0,20,a 0,4,20,10,b");
}

#[test]
fn a_counter_sample_lasts_until_the_next() {
    let samples = "(SELECT id, ts, 1 AS track_id, id * 2 AS value FROM a WHERE cpu)";
    assert_eq!(
        answer(&mut tables(), &format!("SELECT * FROM counter_leading_intervals!({samples})")),
        "3,0,20,1,6.0,4.0,NULL 2,20,10,1,4.0,2.0,-2.0 1,30,70,1,2.0,NULL,-2.0"
    );
}

#[test]
fn slices_know_their_nesting() {
    let engine = &mut tables();
    assert_eq!(answer(engine, "SELECT * FROM slice_self_dur"), "0,50 1,20 2,30");
    assert_eq!(answer(engine, "SELECT name FROM _slice_ancestor_and_self(1)"), "middle outer");
    let kept = "(SELECT id, parent_id, depth, nullif(name, 'middle') AS name FROM slice)";
    let sql = format!("SELECT id, parent_id, name FROM _slice_remove_nulls_and_reparent!({kept}, name)");
    assert_eq!(answer(engine, &sql), "0,NULL,outer 2,0,inner");
}

#[test]
fn an_or_keeps_the_rows_of_operators_and_table_functions() {
    let engine = &mut tables();
    let both = "_interval_intersect!((a, c), (cpu)) i";
    assert_eq!(answer(engine, &format!("SELECT ts FROM {both} WHERE id_0 = 3 OR dur = 9 ORDER BY 1")), "5");
    let joined = format!("SELECT count() FROM a CROSS JOIN {both} ON id_0 = a.id OR i.ts = a.ts");
    assert_eq!(answer(engine, &joined), "2");
    let function =
        "CREATE PERFETTO FUNCTION f(unused LONG) RETURNS TABLE(ts LONG, dur LONG) AS SELECT ts, dur FROM b;
                    SELECT count() FROM f(NULL) JOIN a USING (ts) WHERE f.ts = 0 OR f.dur = 20";
    assert_eq!(answer(engine, function), "2");
}
