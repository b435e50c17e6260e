-- Recordings of `perf_event_open` samples, with the command that made each.
CREATE PERFETTO VIEW perf_session AS
SELECT id, id AS perf_session_id, cmdline FROM _perf_session;

-- The running totals of the events that samples read. The timebase is the event that triggers the samples.
CREATE PERFETTO TABLE perf_counter_track AS
SELECT
  id, name, type, parent_id, source_arg_set_id, machine_id, unit, description,
  extract_arg(dimension_arg_set_id, 'perf_session_id') AS perf_session_id, cpu,
  extract_arg(source_arg_set_id, 'is_timebase') AS is_timebase
FROM _counter_track WHERE type IN ('perf_cpu_counter', 'perf_global_counter');

-- Perfetto's name for `aggregate_profile`.
CREATE PERFETTO VIEW __intrinsic_aggregate_profile AS SELECT * FROM aggregate_profile;

-- Perfetto's name for `aggregate_sample`.
CREATE PERFETTO VIEW __intrinsic_aggregate_sample AS SELECT * FROM aggregate_sample;
