-- An interval, as `ts` and `dur`, from each start to the first end that is later than it.
CREATE PERFETTO MACRO _interval_create(
  -- A table with `ts`.
  starts_table TableOrSubquery,
  -- A table with `ts`.
  ends_table TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT __columns!(ts, dur) FROM __call!(__pair_times(__rows!($starts_table, ts), __rows!($ends_table, ts)))
);
