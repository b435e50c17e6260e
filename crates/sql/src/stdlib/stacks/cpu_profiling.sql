INCLUDE PERFETTO MODULE callstacks.stack_profile;

-- The samples of CPU time that have a stack, from any profiler, in order of time. Samples of events such as cache
-- misses are left out. `id` is that of the row in `perf_sample` if `source` is `linux.perf`; ids of other sources
-- follow on from those.
CREATE PERFETTO TABLE cpu_profiling_samples AS
WITH sample AS (
  SELECT sample.id, ts, utid, cpu, callsite_id, 'linux.perf' AS source
  FROM perf_sample sample JOIN _perf_session session ON session.id = perf_session_id
  WHERE callsite_id IS NOT NULL AND timebase_unit IS NOT 'count'
  UNION ALL
  SELECT
    id + (SELECT count() FROM perf_sample), ts, utid, NULL, callsite_id,
    iif(extract_metadata('trace_type') = 'simpleperf_proto', 'simpleperf', 'chrome')
  FROM cpu_profile_stack_sample
)
SELECT sample.id, ts, utid, tid, name AS thread_name, cpu AS ucpu, cpu, callsite_id, source
FROM sample JOIN thread USING (utid) ORDER BY ts, sample.id;

-- The call tree of `cpu_profiling_samples`: one row for each function at each place in a stack. `self_count` is
-- the number of samples that end there, and `cumulative_count` adds those of its callees.
CREATE PERFETTO TABLE cpu_profiling_summary_tree AS
SELECT * FROM _callstack_summary_tree!(cpu_profiling_samples);
