-- `_interval_intersect!((tables...), (partition columns...))` is written in Rust. Each table has `id`, `ts` and
-- `dur`. The result has `ts`, `dur`, `id_0`, `id_1` and so on, and the partition columns. An interval whose `dur` is
-- -1 lasts until the trace ends.

-- The parts of a table's intervals that lie in one span of time: `id`, `ts` and `dur`.
CREATE PERFETTO MACRO _interval_intersect_single(ts Expr, dur Expr, t TableOrSubquery) RETURNS TableOrSubquery AS (
  SELECT c2 AS id, c0 AS ts, c1 AS dur
  FROM __call!(__intersect(0, __rows!($t, ts, dur, id), __rows!((SELECT $ts AS ts, $dur AS dur), ts, dur)))
);

-- `_interval_intersect!` for two tables whose columns have other names.
CREATE PERFETTO MACRO _interval_intersect_with_col_names(
  tab1 TableOrSubquery, id_col1 ColumnName, ts_col1 ColumnName, dur_col1 ColumnName,
  tab2 TableOrSubquery, id_col2 ColumnName, ts_col2 ColumnName, dur_col2 ColumnName,
  agg_columns ColumnNameList
) RETURNS TableOrSubquery AS (
  SELECT __columns!(ts, dur, id_0, id_1, $agg_columns)
  FROM __call!(__intersect(
    __count!($agg_columns),
    __rows!($tab1, $ts_col1, $dur_col1, $agg_columns, $id_col1),
    __rows!($tab2, $ts_col2, $dur_col2, $agg_columns, $id_col2)
  ))
);

-- Cuts time wherever an interval begins or ends, and numbers the pieces in `group_id`. Each piece has a row for
-- every interval that covers it, and one with `interval_ends_at_ts` for every interval that ends where it begins.
CREATE PERFETTO MACRO interval_self_intersect(
  -- A table with `id`, `ts` and `dur`.
  intervals TableOrSubquery
) RETURNS TableOrSubquery AS (
  WITH __pieces AS (
    SELECT row_number() OVER by_time AS id, ts, coalesce(lead(ts) OVER by_time, ts) - ts AS dur
    FROM (SELECT ts FROM $intervals UNION SELECT ts + dur FROM $intervals)
    WINDOW by_time AS (ORDER BY ts)
  )
  SELECT ts, dur, id_0 AS group_id, id_1 AS id, 0 AS interval_ends_at_ts
  FROM _interval_intersect!((__pieces, $intervals), ()) WHERE dur > 0
  UNION ALL
  SELECT ts, dur, __pieces.id, ended.id, 1
  FROM (SELECT DISTINCT id, ts + dur AS ts FROM $intervals) ended JOIN __pieces USING (ts)
);
