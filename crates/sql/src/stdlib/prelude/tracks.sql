-- Every timeline that holds slices or counter values.
CREATE PERFETTO VIEW track AS
SELECT id, name, type, dimension_arg_set_id, parent_id, source_arg_set_id, machine_id, track_group_id FROM _track;

-- The tracks of slices that belong to a thread.
CREATE PERFETTO TABLE thread_track AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, utid
FROM _track WHERE is_counter = 0 AND utid IS NOT NULL AND type != 'thread_state_track_event';

-- The tracks of slices that belong to a process.
CREATE PERFETTO TABLE process_track AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, upid
FROM _track WHERE is_counter = 0 AND upid IS NOT NULL AND type != 'process_state_track_event';

-- The tracks of slices that belong to a CPU.
CREATE PERFETTO TABLE cpu_track AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, cpu
FROM _track WHERE is_counter = 0 AND cpu IS NOT NULL;

-- The tracks of slices that come from a GPU or its driver.
CREATE PERFETTO TABLE gpu_track AS
SELECT
  id, name, type, parent_id, source_arg_set_id, dimension_arg_set_id, machine_id, type AS scope,
  extract_arg(source_arg_set_id, 'description') AS description,
  extract_arg(dimension_arg_set_id, 'context_id') AS context_id
FROM _track
WHERE type IN (
  'drm_fence', 'drm_sched_ring', 'drm_vblank', 'gpu_log', 'gpu_render_stage', 'graphics_frame_event',
  'mali_mcu_state', 'vulkan_events'
);

-- The tracks of the rows in `state`.
CREATE PERFETTO VIEW state_track AS
SELECT id, name, parent_id, type, dimension_arg_set_id, source_arg_set_id, machine_id
FROM _track WHERE type GLOB '*_state_track_event';

-- The tracks of states that belong to a thread.
CREATE PERFETTO VIEW thread_state_track AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, utid
FROM _track WHERE type = 'thread_state_track_event';

-- The tracks of states that belong to a process.
CREATE PERFETTO VIEW process_state_track AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, upid
FROM _track WHERE type = 'process_state_track_event';

-- The tracks of counter values, with the columns of all the views below.
CREATE PERFETTO VIEW _counter_track AS
SELECT *, extract_arg(source_arg_set_id, 'description') AS description FROM _track WHERE is_counter = 1;

-- The tracks of counter values.
CREATE PERFETTO VIEW counter_track AS
SELECT id, name, parent_id, type, dimension_arg_set_id, source_arg_set_id, machine_id, unit, description
FROM _counter_track;

-- The counters that belong to a thread.
CREATE PERFETTO TABLE thread_counter_track AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, unit, description, utid
FROM _counter_track WHERE utid IS NOT NULL;

-- The counters that belong to a process.
CREATE PERFETTO TABLE process_counter_track AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, unit, description, upid
FROM _counter_track WHERE upid IS NOT NULL;

-- The counters that belong to a CPU.
CREATE PERFETTO TABLE cpu_counter_track AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, unit, description, cpu
FROM _counter_track WHERE cpu IS NOT NULL;

-- The counters that belong to a GPU.
CREATE PERFETTO TABLE gpu_counter_track AS
SELECT
  id, name, type, parent_id, source_arg_set_id, machine_id, unit, description,
  extract_arg(dimension_arg_set_id, 'ugpu') AS ugpu,
  extract_arg(dimension_arg_set_id, 'gpu') AS gpu_id
FROM _counter_track WHERE ugpu IS NOT NULL;
