INCLUDE PERFETTO MODULE intervals.intersect;

-- For each partition of a table with `ts` and `dur`: the partition column, `trace_min_ts`, `trace_max_ts`,
-- `bucket_duration_ns`, and the `bucket_count` that covers that time.
CREATE PERFETTO MACRO _mipmap_bucket_metadata(source TableOrSubquery, part ColumnName, width Expr)
RETURNS TableOrSubquery AS (
  SELECT
    $part, min(ts) AS trace_min_ts, max(ts + dur) AS trace_max_ts, $width AS bucket_duration_ns,
    (max(ts + dur) - min(ts) + ($width) - 1) / ($width) AS bucket_count
  FROM $source GROUP BY $part
);

-- Those buckets: `id`, the partition column, `bucket_index`, `ts` and `dur`.
CREATE PERFETTO MACRO _mipmap_buckets_table(source TableOrSubquery, part ColumnName, width Expr)
RETURNS TableOrSubquery AS (
  WITH RECURSIVE __bucket(__part, bucket_index, bucket_count, ts, dur) AS (
    SELECT $part, 0, bucket_count, trace_min_ts, bucket_duration_ns FROM _mipmap_bucket_metadata!($source, $part, $width)
    UNION ALL
    SELECT __part, bucket_index + 1, bucket_count, ts + dur, dur FROM __bucket WHERE bucket_index + 1 < bucket_count
  )
  SELECT row_number() OVER (ORDER BY __part, bucket_index) AS id, __part AS $part, bucket_index, CAST(ts AS INT) AS ts, dur
  FROM __bucket
);

-- A coarse view of intervals. Each bucket goes to the `group_hash` that covers most of it, and successive buckets of
-- one group are joined. The result has the partition column, the lowest `id` of the group there, `ts`, `dur` and
-- `group_hash`.
CREATE PERFETTO MACRO _mipmap_merged(
  -- A table with `id`, `ts`, `dur`, `group_hash` and the partition column.
  source TableOrSubquery,
  -- The result of `_mipmap_buckets_table!`.
  buckets TableOrSubquery,
  -- The partition column.
  part ColumnName,
  -- The duration of a bucket.
  width Expr
) RETURNS TableOrSubquery AS (
  WITH
    __share AS (
      SELECT
        c7 AS __part, c2 AS bucket_index, c3 AS ts, c5 AS group_hash, min(c4) AS id,
        row_number() OVER (PARTITION BY c7, c2 ORDER BY sum(c1) DESC, min(c6), c5) AS place
      FROM __call!(__intersect(
        1, __rows!($buckets, ts, dur, $part, bucket_index, ts), __rows!($source, ts, dur, $part, id, group_hash, ts)
      ))
      GROUP BY c7, c2, c5
    ),
    -- Two counts of the winners keep the same difference for as long as one group goes on winning.
    __winner AS (
      SELECT
        *,
        row_number() OVER (PARTITION BY __part ORDER BY bucket_index)
          - row_number() OVER (PARTITION BY __part, group_hash ORDER BY bucket_index) AS streak
      FROM __share WHERE place = 1
    )
  SELECT
    __part AS $part, min(id) AS id, CAST(min(ts) AS INT) AS ts,
    (max(bucket_index) - min(bucket_index) + 1) * ($width) AS dur, group_hash
  FROM __winner GROUP BY __part, group_hash, streak ORDER BY 3
);
