INCLUDE PERFETTO MODULE android.startup.startups;
INCLUDE PERFETTO MODULE intervals.overlap;
INCLUDE PERFETTO MODULE slices.hierarchy;

-- Each launch cut into stretches that have one reason, from the slices and states of the app's main thread.
CREATE PERFETTO VIEW android_startup_opinionated_breakdown AS
SELECT ts, dur, startup_id, slice_id, thread_state_id, reason FROM _launch_piece;
