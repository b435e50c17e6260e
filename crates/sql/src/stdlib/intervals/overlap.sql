INCLUDE PERFETTO MODULE intervals.intersect;

-- How many intervals are open, as `ts` and `value`, from each moment at which one begins or ends.
CREATE PERFETTO MACRO intervals_overlap_count(
  -- The intervals.
  segments TableOrSubquery,
  -- The column of their starts.
  ts_column ColumnName,
  -- The column of their durations. One of -1 never ends.
  dur_column ColumnName
) RETURNS TableOrSubquery AS (
  SELECT __columns!(ts, value)
  FROM __call!(__overlap_count((SELECT __rows($ts_column, coalesce($dur_column, -1)) FROM $segments)))
);

-- The same count within each group: `ts`, `value` and `group_name`.
CREATE PERFETTO MACRO intervals_overlap_count_by_group(
  -- The intervals.
  segments TableOrSubquery,
  -- The column of their starts.
  ts_column ColumnName,
  -- The column of their durations. One of -1 never ends.
  dur_column ColumnName,
  -- The column to group by.
  group_column ColumnName
) RETURNS TableOrSubquery AS (
  SELECT __columns!(ts, value, group_name)
  FROM __call!(__overlap_count((SELECT __rows($ts_column, coalesce($dur_column, -1), $group_column) FROM $segments)))
);

-- Whether any finished interval of a table with `ts` and `dur` begins before the one before it ends.
CREATE PERFETTO MACRO _intervals_overlap_in_table(intervals TableOrSubquery) RETURNS Expr AS (
  SELECT coalesce(max(early), 0) AS has_overlaps
  FROM (SELECT ts < lag(ts + dur) OVER (ORDER BY ts) AS early FROM $intervals WHERE dur != -1)
);

-- The input of `_intervals_flatten!`, from children that name their root. A root without any gets one row of NULLs.
CREATE PERFETTO MACRO _intervals_merge_root_and_children(
  -- A table with `id`, `ts` and `dur`.
  roots_table TableOrSubquery,
  -- A table with `root_id`, `id`, `parent_id`, `ts` and `dur`.
  children_table TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT root.id AS root_id, root.ts AS root_ts, root.dur AS root_dur, child.id, child.parent_id, child.ts, child.dur
  FROM $roots_table root LEFT JOIN $children_table child ON child.root_id = root.id AND child.dur > 0
  WHERE root.dur > 0
);

-- The input of `_intervals_flatten!`, with each child cut to the roots that it overlaps and shares a key with.
CREATE PERFETTO MACRO _intervals_merge_root_and_children_by_intersection(
  -- A table with `id`, `ts`, `dur` and the key.
  roots_table TableOrSubquery,
  -- A table with `id`, `parent_id`, `ts`, `dur` and the key. A child without a parent gets its root as one.
  children_table TableOrSubquery,
  -- The key.
  key ColumnName
) RETURNS TableOrSubquery AS (
  SELECT
    c0 AS ts, c1 AS dur, c2 AS id, coalesce(c3, c4) AS parent_id, c4 AS root_id, c5 AS root_ts, c6 AS root_dur,
    c7 AS $key
  FROM __call!(__intersect(
    1,
    (SELECT __rows(ts, dur, $key, id, parent_id) FROM $children_table WHERE dur > 0),
    (SELECT __rows(ts, dur, $key, id, ts, dur) FROM $roots_table WHERE dur > 0)
  ))
);

-- Cuts each root into pieces that do not overlap, as `root_id`, `id`, `ts` and `dur`. `id` is the innermost child
-- that is open, or else the root.
CREATE PERFETTO MACRO _intervals_flatten(
  -- A table with `root_id`, `root_ts`, `root_dur`, `id`, `parent_id`, `ts` and `dur`.
  children_with_roots_table TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT c2 AS root_id, c3 AS id, c0 AS ts, c1 AS dur
  FROM __call!(__flatten((
    SELECT __rows(ts, dur, root_id, root_ts, root_dur, id, coalesce(parent_id, root_id))
    FROM $children_with_roots_table WHERE root_dur > 0 AND coalesce(dur, 1) > 0
  )))
);

-- Joins intervals that overlap or touch, and gives `ts` and `dur`. One whose `dur` is -1 lasts until the trace ends.
CREATE PERFETTO MACRO interval_merge_overlapping(
  -- A table with `ts` and `dur`.
  intervals TableOrSubquery,
  -- The longest gap to bridge, in nanoseconds.
  epsilon Expr
) RETURNS TableOrSubquery AS (
  SELECT __columns!(ts, dur)
  FROM __call!(__merge_overlapping((SELECT __rows(ts, dur) FROM $intervals WHERE dur >= -1), CAST($epsilon AS INT)))
);

-- Joins the finished intervals of each partition that overlap or touch: `ts`, `dur` and the partition columns.
CREATE PERFETTO MACRO interval_merge_overlapping_partitioned(
  -- A table with `ts`, `dur` and the partition columns.
  intervals TableOrSubquery,
  -- The partition columns, in parentheses.
  partition_columns ColumnNameList
) RETURNS TableOrSubquery AS (
  SELECT __columns!(ts, dur, $partition_columns)
  FROM __call!(__merge_overlapping(__rows!((SELECT * FROM $intervals WHERE dur >= 0), ts, dur, $partition_columns)))
);
