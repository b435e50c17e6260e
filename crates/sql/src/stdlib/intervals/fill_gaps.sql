-- The intervals of a table, and more with NULL data, so that each group covers the whole trace. The result has `ts`,
-- `dur`, the group columns and the data columns. A row with a NULL `ts` only makes its group exist.
CREATE PERFETTO MACRO _intervals_fill_gaps(
  -- The columns to group by, in parentheses; `(NULL)` for one group. A group's intervals must not overlap.
  group_cols ColumnNameList,
  -- The other columns to keep, in parentheses.
  data_cols ColumnNameList,
  -- The table.
  data TableOrSubquery
) RETURNS TableOrSubquery AS (
  WITH __given AS (SELECT ts, dur, __items!($group_cols, $data_cols) FROM $data)
  SELECT * FROM (
    SELECT * FROM __given
    UNION ALL
    SELECT
      lag(ts + dur, 1, trace_start()) OVER in_group, ts - lag(ts + dur, 1, trace_start()) OVER in_group,
      __items!($group_cols), __nulls!($data_cols)
    FROM __given WHERE ts NOT NULL WINDOW in_group AS (PARTITION BY __items!($group_cols) ORDER BY ts)
    UNION ALL
    -- The join gives an empty table one group.
    SELECT
      coalesce(max(ts + dur), trace_start()), trace_end() - coalesce(max(ts + dur), trace_start()),
      __items!($group_cols), __nulls!($data_cols)
    FROM (SELECT 1) LEFT JOIN __given GROUP BY __items!($group_cols)
  )
  WHERE dur > 0 ORDER BY ts
);
