INCLUDE PERFETTO MODULE callstacks.stack_profile;

-- The call tree of everything in `perf_sample`: one row for each function at each place in a stack. `self_count`
-- is the number of samples that end there, and `cumulative_count` adds those of its callees.
CREATE PERFETTO TABLE linux_perf_samples_summary_tree AS
SELECT * FROM _callstack_summary_tree!(perf_sample);
