INCLUDE PERFETTO MODULE slices.with_context;

-- Each launch of an activity, from the request until the system saw its window drawn.
CREATE PERFETTO VIEW android_startups AS
SELECT startup_id, ts, ts_end, dur, dur_without_trampoline, package, startup_type FROM _launch;

-- The processes that resumed an activity for each launch. There are several if the first one died.
CREATE PERFETTO VIEW android_startup_processes AS
SELECT startup_id, upid, pid, startup_type FROM _launch_process;

-- Every thread of each launch's processes, with the time of the launch.
CREATE PERFETTO TABLE android_startup_threads AS
SELECT startup_id, ts, dur, upid, pid, utid, tid, name AS thread_name, is_main_thread
FROM _launch_process JOIN _launch USING (startup_id) CROSS JOIN thread USING (upid);

-- The slices that those threads began during each launch.
CREATE PERFETTO VIEW android_thread_slices_for_all_startups AS
SELECT
  launch.ts AS startup_ts, launch.ts + launch.dur AS startup_ts_end, startup_id, utid, tid, thread_name,
  is_main_thread, arg_set_id, slice_id, slice.name AS slice_name, slice.ts AS slice_ts, slice.dur AS slice_dur
FROM android_startup_threads launch
CROSS JOIN thread_track USING (utid)
CROSS JOIN slice ON track_id = thread_track.id AND slice.ts >= launch.ts AND slice.ts <= launch.ts + launch.dur;

-- The slices in which the runtime loaded a class during each launch. Each is named after its class.
CREATE PERFETTO VIEW android_class_loading_for_startup AS
SELECT slice_id, startup_id, slice_name, slice_ts, slice_dur, thread_name, tid, arg_set_id
FROM android_thread_slices_for_all_startups WHERE slice_name GLOB 'L*;';

-- The slices of one launch whose names match a pattern.
CREATE PERFETTO FUNCTION android_slices_for_startup_and_slice_name(
  -- The launch.
  startup_id LONG,
  -- A `GLOB` pattern.
  slice_name STRING
) RETURNS TABLE(
  slice_id LONG, slice_name STRING, slice_ts TIMESTAMP, slice_dur DURATION, thread_name STRING, tid LONG,
  arg_set_id ARGSETID
) AS
SELECT slice_id, slice_name, slice_ts, slice_dur, thread_name, tid, arg_set_id
FROM android_thread_slices_for_all_startups WHERE slice_name GLOB $slice_name AND startup_id = $startup_id;

-- The slow binder calls of one launch, each with the name of the process that it went to.
CREATE PERFETTO FUNCTION android_binder_transaction_slices_for_startup(
  -- The launch.
  startup_id LONG,
  -- The nanoseconds that a call must exceed.
  threshold DOUBLE
) RETURNS TABLE(
  id LONG, slice_dur DURATION, thread_name STRING, process STRING, arg_set_id ARGSETID, is_main_thread BOOL
) AS
SELECT slice_id AS id, slice_dur, thread_name, server.name AS process, call.arg_set_id, is_main_thread
FROM android_thread_slices_for_all_startups call
CROSS JOIN process server ON server.pid = extract_arg(call.arg_set_id, 'destination process')
WHERE slice_name = 'binder transaction' AND slice_dur > $threshold AND startup_id = $startup_id;

-- The total time of one launch's slices whose names match a pattern.
CREATE PERFETTO FUNCTION android_sum_dur_for_startup_and_slice(
  -- The launch.
  startup_id LONG,
  -- A `GLOB` pattern.
  slice_name STRING
) RETURNS LONG AS
SELECT sum(slice_dur) FROM android_slices_for_startup_and_slice_name($startup_id, $slice_name);

-- The same total, on the main thread alone.
CREATE PERFETTO FUNCTION android_sum_dur_on_main_thread_for_startup_and_slice(
  -- The launch.
  startup_id LONG,
  -- A `GLOB` pattern.
  slice_name STRING
) RETURNS LONG AS
SELECT sum(slice_dur) FROM android_thread_slices_for_all_startups
WHERE is_main_thread AND slice_name GLOB $slice_name AND startup_id = $startup_id;
