//! The `android.startup` modules, on the example launch.

use droidperf_sql::Engine;

use crate::{answer, empty};

const INCLUDE: &str = "INCLUDE PERFETTO MODULE android.startup.*;";

fn example(sql: &str) -> String {
    let trace = droidperf_trace::load(&droidperf_fixture::example_startup()[..], None, &|_| ()).unwrap();
    answer(&mut Engine::new(trace.into()).unwrap(), &format!("{INCLUDE} {sql}"))
}

#[test]
fn the_tables_describe_the_launch() {
    assert_eq!(
        example("SELECT * FROM android_startups"),
        "1,60000000000,60520900000,520900000,520900000,com.example.synthetic,cold"
    );
    assert_eq!(
        example("SELECT pid, tid, is_main_thread FROM android_startup_threads"),
        "4200,4200,1 4200,4201,0"
    );
    assert_eq!(
        example(
            "SELECT time_to_initial_display, time_to_full_display, ttid_frame_id, ttfd_frame_id, pid
             FROM android_startup_time_to_display JOIN process USING (upid)"
        ),
        "518600000,733500000,9001,9015,4200"
    );
}

#[test]
fn the_breakdown_covers_the_launch() {
    assert_eq!(example("SELECT sum(dur) FROM android_startup_opinionated_breakdown"), "520900000");
    assert_eq!(
        example(
            "SELECT piece.dur, name, state FROM android_startup_opinionated_breakdown piece
             JOIN slice USING (slice_id) JOIN thread_state ON thread_state.id = thread_state_id WHERE reason = 'io'"
        ),
        "14600000,OpenDexFilesFromOat(base.apk),D 22900000,bindApplication,D"
    );
}

#[test]
fn the_functions_find_the_slices_of_a_launch() {
    assert_eq!(
        example(
            "SELECT android_sum_dur_for_startup_and_slice(1, 'DrawFrame*'),
             android_sum_dur_on_main_thread_for_startup_and_slice(1, 'DrawFrame*')"
        ),
        "17300000,NULL"
    );
    assert_eq!(
        example("SELECT slice_dur, process FROM android_binder_transaction_slices_for_startup(1, 1e7)"),
        "11200000,system_server"
    );
}

#[test]
fn a_trace_without_launches_has_empty_tables() {
    for table in
        ["startups", "startup_time_to_display", "startup_opinionated_breakdown", "class_loading_for_startup"]
    {
        assert_eq!(answer(&mut empty(), &format!("{INCLUDE} SELECT count() FROM android_{table}")), "0");
    }
}
