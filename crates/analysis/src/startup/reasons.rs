//! The reasons that a launch's time is divided among.

pub(super) const LAUNCH_DELAY: &str = "launch_delay";
pub(super) const IO: &str = "io";
pub(super) const IRQ: &str = "irq";
pub(super) const UNKNOWN: &str = "unknown";

/// The slices that are a reason, as a name pattern and the reason. The first match counts.
pub(super) const SLICE_REASONS: [(&str, &str); 19] = [
    ("bindApplication", "bind_application"),
    ("activityStart", "activity_start"),
    ("activityRestart", "activity_restart"),
    ("activityResume", "activity_resume"),
    ("clientTransactionExecuted", "client_transaction_executed"),
    ("Choreographer#doFrame*", "choreographer_do_frame"),
    ("inflate", "inflate"),
    ("ResourcesManager#getResources", "resources_manager_get_resources"),
    ("OpenDexFilesFromOat*", "open_dex_files_from_oat"),
    ("VerifyClass*", "verify_class"),
    ("dlopen*", "dlopen"),
    ("binder transaction", "binder"),
    ("binder reply", "binder"),
    ("monitor contention*", "monitor_contention"),
    ("Lock contention on a monitor lock*", "monitor_contention"),
    ("Lock contention*", "art_lock_contention"),
    ("Contending for pthread mutex", "mutex_contention"),
    ("GC: Wait For*", "userspace_memory_reclaim"),
    ("mm_vmscan_direct_reclaim", "kernel_memory_reclaim"),
];

/// What a reason means, in a few words.
pub fn meaning(reason: &str) -> &'static str {
    match reason {
        "bind_application" => "providers and Application.onCreate",
        "activity_start" => "creating the activity: onCreate",
        "activity_restart" => "restarting the activity: onRestart",
        "activity_resume" => "resuming the activity: onResume",
        "client_transaction_executed" => "other lifecycle work",
        "choreographer_do_frame" => "measuring, laying out and drawing",
        "inflate" => "inflating XML layouts",
        "resources_manager_get_resources" => "loading resources",
        "open_dex_files_from_oat" => "opening the app's code",
        "verify_class" => "verifying classes at run time",
        "dlopen" => "loading native libraries",
        "binder" => "calls to other processes",
        "monitor_contention" => "waiting for a Java lock",
        "art_lock_contention" => "waiting for a lock in the runtime",
        "mutex_contention" => "waiting for a native mutex",
        "userspace_memory_reclaim" => "waiting for the garbage collector",
        "kernel_memory_reclaim" => "the kernel freeing memory",
        LAUNCH_DELAY => "the system, before the app ran",
        IO => "waiting for storage",
        IRQ => "waiting for a CPU, after an IRQ",
        UNKNOWN => "the trace does not say",
        "Running" => "other code on the main thread",
        "R" => "waiting for a CPU",
        "R+" => "pushed off the CPU",
        "S" => "waiting for a message or a thread",
        "D" | "DK" => "blocked in the kernel",
        _ => "another scheduler state",
    }
}
