-- Counter samples as intervals that last until the next sample of their track, or the end of the trace: `id`, `ts`,
-- `dur`, `track_id`, `value`, `next_value`, and `delta_value`, the change from the sample before. Of a run of equal
-- values only the first two are kept, and the last if another value follows.
CREATE PERFETTO MACRO counter_leading_intervals(
  -- A table with `id`, `ts`, `track_id` and `value`.
  counter_table TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT c3 AS id, c0 AS ts, c1 AS dur, c2 AS track_id, c4 AS value, c5 AS next_value, c6 AS delta_value
  FROM __call!(__counter_intervals((SELECT __rows(ts, NULL, track_id, id, CAST(value AS REAL)) FROM $counter_table)))
);
