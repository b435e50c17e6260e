CREATE PERFETTO MACRO __slice_and(relatives TableOrSubquery, id Expr) RETURNS TableOrSubquery AS
SELECT id, ts, dur, track_id, category, name, depth, parent_id, arg_set_id, thread_ts, thread_dur
FROM slice WHERE id = $id
UNION ALL
SELECT id, ts, dur, track_id, category, name, depth, parent_id, arg_set_id, thread_ts, thread_dur
FROM $relatives($id);

-- A slice, then those that enclose it.
CREATE PERFETTO FUNCTION _slice_ancestor_and_self(slice_id LONG) RETURNS TABLE(
  id LONG, ts TIMESTAMP, dur DURATION, track_id LONG, category STRING, name STRING, depth LONG, parent_id LONG,
  arg_set_id ARGSETID, thread_ts TIMESTAMP, thread_dur LONG
) AS __slice_and!(ancestor_slice, $slice_id);

-- A slice, then those that it encloses.
CREATE PERFETTO FUNCTION _slice_descendant_and_self(slice_id LONG) RETURNS TABLE(
  id LONG, ts TIMESTAMP, dur DURATION, track_id LONG, category STRING, name STRING, depth LONG, parent_id LONG,
  arg_set_id ARGSETID, thread_ts TIMESTAMP, thread_dur LONG
) AS __slice_and!(descendant_slice, $slice_id);

-- The rows of a table in which a column is not NULL, as `id`, `parent_id`, `depth` and that column. A nested slice's
-- parent becomes its nearest ancestor that is left, or else its outermost one; as in Perfetto, its `depth` becomes
-- that parent's depth in `slice`.
CREATE PERFETTO MACRO _slice_remove_nulls_and_reparent(
  -- Rows of `slice`, with `id`, `parent_id`, `depth` and the column.
  slice_table TableOrSubquery,
  -- The column.
  column_name ColumnName
) RETURNS TableOrSubquery AS (
  SELECT __columns!(id, parent_id, depth, $column_name)
  FROM __call!(__reparent(
    (SELECT __rows(id, parent_id, depth, $column_name) FROM $slice_table WHERE $column_name NOT NULL)
  ))
);
