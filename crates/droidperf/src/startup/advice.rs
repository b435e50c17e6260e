//! What to tell the user about a trace that lacks something.

use droidperf_analysis::startup::Missing;
use droidperf_table::Timestamp;

use super::text::seconds;

/// A command that records all that the analysis uses.
pub const HOW_TO_RECORD: &str = "to record a launch, stop the app, run this, and open the app while it runs:
  adb shell perfetto -o /data/misc/perfetto-traces/launch.pftrace -t 10s --app PACKAGE \\
      sched am view gfx dalvik binder_driver";

/// What is missing, what that costs, and how to get it.
pub fn sentence(missing: &Missing<'_>, trace_start: Timestamp) -> String {
    match missing {
        Missing::Slices => {
            "no launch found: the trace has no atrace markers; record the `am` category".into()
        }
        Missing::LaunchCategory => {
            "no launch found: the trace was recorded without the `am` atrace category, which marks launches"
                .into()
        }
        Missing::Launch { recorded: true } => {
            "no launch found: the `am` category was recorded, but no app was launched meanwhile".into()
        }
        Missing::Launch { recorded: false } => {
            "no launch found: either no app was launched, or the `am` atrace category was not recorded".into()
        }
        Missing::Data => "no launch found, but part of the recording is lost: \
            the file is cut off, or a trace buffer was too small"
            .into(),
        Missing::FirstFrame(package) => format!(
            "the first frame of {package} began after its launch had ended, so its time to display may be too long"
        ),
        Missing::LaunchEnd { ts, package } => format!(
            "the launch of {} at {} had not finished when the trace ended; record for longer",
            package.unwrap_or("an app"),
            seconds(*ts - trace_start),
        ),
        Missing::LaunchStart => {
            "no whole launch found: one had begun before the trace did; start recording earlier".into()
        }
        Missing::Completion => {
            "no launch found: an activity was started, but inside an app that was already on screen, \
            or it never drew"
                .into()
        }
        Missing::Sched => "the trace has no scheduler data, so running cannot be told from waiting; \
            record the `sched` category"
            .into(),
        Missing::Process(package) => format!(
            "the process of {package} was not found, so its launch has no reasons; \
            record with `--app {package}` and the `sched` category"
        ),
        Missing::Frames(package) => format!(
            "the trace has no finished frame of {package} for a launch, so that has no time to display; \
            record the `view` and `gfx` categories"
        ),
        Missing::SliceEnd(name) => {
            format!("the slice `{name}` never ends, and is counted up to the end of its launch")
        }
        Missing::Categories(categories) => format!(
            "recorded without the atrace {} `{}`, so some time is under a broader reason",
            if categories.len() == 1 { "category" } else { "categories" },
            categories.join("`, `"),
        ),
    }
}
