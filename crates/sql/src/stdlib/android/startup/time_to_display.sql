INCLUDE PERFETTO MODULE android.startup.startups;

-- For each launch, how long the app took to draw its first frame, and the one after `reportFullyDrawn`.
CREATE PERFETTO VIEW android_startup_time_to_display AS
SELECT startup_id, time_to_initial_display, time_to_full_display, ttid_frame_id, ttfd_frame_id, upid
FROM _launch_display;
