-- The tracks of threads, each with its thread and process.
CREATE PERFETTO TABLE _thread_track_context AS
SELECT
  track.id AS track_id, track.name AS track_name, thread.name AS thread_name, utid, tid, is_main_thread,
  process.name AS process_name, upid, pid
FROM thread_track track JOIN thread USING (utid) LEFT JOIN process USING (upid);

-- The tracks of processes, each with its process.
CREATE PERFETTO TABLE _process_track_context AS
SELECT track.id AS track_id, track.name AS track_name, process.name AS process_name, upid, pid
FROM process_track track JOIN process USING (upid);

-- The slices on threads' tracks, with the names and ids of the track, thread and process.
CREATE PERFETTO VIEW thread_slice AS
SELECT
  id, ts, dur, category, name, track_id, track_name, thread_name, utid, tid, is_main_thread,
  process_name, upid, pid, depth, parent_id, arg_set_id, thread_ts, thread_dur
FROM slice JOIN _thread_track_context USING (track_id);

-- The slices on processes' tracks, with the names and ids of the track and process.
CREATE PERFETTO VIEW process_slice AS
SELECT
  id, ts, dur, category, name, track_id, track_name, process_name, upid, pid, depth, parent_id, arg_set_id,
  thread_ts, thread_dur
FROM slice JOIN _process_track_context USING (track_id);

-- `thread_slice`, then `process_slice` with NULL for the thread.
CREATE PERFETTO VIEW thread_or_process_slice AS
SELECT
  id, ts, dur, category, name, track_id, track_name, thread_name, utid, tid, process_name, upid, pid,
  depth, parent_id, arg_set_id
FROM thread_slice
UNION ALL
SELECT
  id, ts, dur, category, name, track_id, track_name, NULL, NULL, NULL, process_name, upid, pid,
  depth, parent_id, arg_set_id
FROM process_slice;
