-- One row: the first and last moment at which the trace has data.
CREATE PERFETTO VIEW trace_bounds AS SELECT trace_start() AS start_ts, trace_end() AS end_ts;

-- Key-value arguments. `display_value` is the value as text, whatever its type.
CREATE PERFETTO VIEW args AS
SELECT
  *,
  CASE value_type
    WHEN 'bool' THEN iif(int_value, 'true', 'false')
    WHEN 'pointer' THEN format('0x%x', int_value)
    WHEN 'uint' THEN format('%u', int_value)
    ELSE CAST(coalesce(string_value, int_value, real_value) AS TEXT)
  END AS display_value
FROM _args;

-- Another name for `slice`.
CREATE PERFETTO VIEW slices AS SELECT * FROM slice;

-- The slices that take no time.
CREATE PERFETTO VIEW instant AS SELECT ts, track_id, name, arg_set_id FROM slice WHERE dur = 0;

-- `sched` without `ts_end`.
CREATE PERFETTO VIEW sched_slice AS SELECT id, ts, dur, cpu, utid, end_state, priority, ucpu FROM sched;

-- Counter values with their track's name and unit, in order of time.
CREATE PERFETTO VIEW counters AS
SELECT counter.*, name, unit FROM counter JOIN _track ON _track.id = track_id ORDER BY ts;

-- When each frame was meant to be drawn and shown.
CREATE PERFETTO TABLE expected_frame_timeline_slice AS
SELECT
  slice.id, ts, dur, track_id, category, slice.name, depth, slice.parent_id, arg_set_id,
  extract_arg(arg_set_id, 'Display frame token') AS display_frame_token,
  extract_arg(arg_set_id, 'Surface frame token') AS surface_frame_token,
  upid,
  extract_arg(arg_set_id, 'Layer name') AS layer_name
FROM slice JOIN _track ON _track.id = track_id
WHERE track_id IN (SELECT id FROM _track WHERE type = 'android_expected_frame_timeline')
ORDER BY slice.id;

-- When each frame was drawn and shown, and what SurfaceFlinger made of it.
CREATE PERFETTO TABLE actual_frame_timeline_slice AS
SELECT
  slice.id, ts, dur, track_id, category, slice.name, depth, slice.parent_id, arg_set_id,
  extract_arg(arg_set_id, 'Display frame token') AS display_frame_token,
  extract_arg(arg_set_id, 'Surface frame token') AS surface_frame_token,
  upid,
  extract_arg(arg_set_id, 'Layer name') AS layer_name,
  extract_arg(arg_set_id, 'Present type') AS present_type,
  extract_arg(arg_set_id, 'On time finish') AS on_time_finish,
  extract_arg(arg_set_id, 'GPU composition') AS gpu_composition,
  extract_arg(arg_set_id, 'Jank type') AS jank_type,
  extract_arg(arg_set_id, 'Jank severity type') AS jank_severity_type,
  extract_arg(arg_set_id, 'Prediction type') AS prediction_type,
  extract_arg(arg_set_id, 'Jank tag') AS jank_tag,
  extract_arg(arg_set_id, 'Jank tag (experimental)') AS jank_tag_experimental,
  CAST(extract_arg(arg_set_id, 'Jank Severity Score') AS REAL) AS jank_score,
  extract_arg(arg_set_id, 'Latched unsignaled count') AS latched_unsignaled_count,
  extract_arg(arg_set_id, 'Addressable unsignaled latch count') AS addressable_unsignaled_latch_count,
  extract_arg(arg_set_id, 'Latched fence state') AS latched_fence_state
FROM slice JOIN _track ON _track.id = track_id
WHERE track_id IN (SELECT id FROM _track WHERE type = 'android_actual_frame_timeline')
ORDER BY slice.id;

-- A value of `metadata` for one machine.
CREATE PERFETTO FUNCTION extract_metadata_for_machine(machine_id LONG, name STRING) RETURNS ANY AS
SELECT coalesce(str_value, int_value) FROM metadata WHERE name = $name AND machine_id = $machine_id LIMIT 1;

-- A value of `metadata` for one trace file.
CREATE PERFETTO FUNCTION extract_metadata_for_trace(trace_id LONG, name STRING) RETURNS ANY AS
SELECT coalesce(str_value, int_value) FROM metadata WHERE name = $name AND trace_id = $trace_id LIMIT 1;

-- A value of `metadata` for one machine in one trace file.
CREATE PERFETTO FUNCTION extract_exact_metadata(machine_id LONG, trace_id LONG, name STRING) RETURNS ANY AS
SELECT coalesce(str_value, int_value) FROM metadata
WHERE name = $name AND machine_id = $machine_id AND trace_id = $trace_id LIMIT 1;
