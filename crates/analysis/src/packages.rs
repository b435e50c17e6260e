//! Which Android package a process belongs to.

use droidperf_trace::{PackageId, Trace, Upid};

/// The kernel keeps this many bytes of a thread's name, and Android gives it the last ones.
const COMM_LENGTH: usize = 15;

/// What a process is called between its fork and its app's start.
const ZYGOTE_NAMES: [&str; 3] = ["zygote", "zygote64", "<pre-initialized>"];

/// The installed package that a process runs, judged by its app id and, where packages share one, its name.
pub fn package_of(trace: &Trace, upid: Upid) -> Option<PackageId> {
    let packages = &trace.package_list;
    let app_id = match i64::from(trace.process.android_appid[upid].get()?) {
        // An app's SDK sandbox and its private-compute process have ids at fixed offsets from its own.
        id @ 20_000..40_000 => 10_000 + id % 10_000,
        id => id,
    };
    let isolated = (90_000..100_000).contains(&app_id);
    let sole_owner = packages.uid.as_slice().iter().filter(|&&uid| uid == app_id).count() == 1;
    let process_name = &trace.strings[trace.process.name[upid]];
    let name = |id: PackageId| &trace.strings[packages.package_name[id]];
    let candidates = packages.uid.iter().filter(|&(id, uid)| {
        (uid == app_id && sole_owner) || ((uid == app_id || isolated) && process_name.starts_with(name(id)))
    });
    candidates.map(|(id, _)| id).rev().max_by_key(|&id| name(id).len())
}

/// The name of a process, taken from its command line if the kernel cut it short.
pub fn process_name(trace: &Trace, upid: Upid) -> &str {
    let (name, cmdline) =
        (&trace.strings[trace.process.name[upid]], &trace.strings[trace.process.cmdline[upid]]);
    let cut = name.len() == COMM_LENGTH && (cmdline.ends_with(name) || ZYGOTE_NAMES.contains(&cmdline));
    if cut { cmdline } else { name }
}

/// What the kernel calls the main thread of `package`, if that is not the whole name.
pub(crate) fn cut_name(package: &str) -> Option<&str> {
    package.get(package.len().checked_sub(COMM_LENGTH).filter(|&cut| cut > 0)?..)
}
