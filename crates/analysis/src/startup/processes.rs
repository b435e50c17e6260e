//! Finds the process that a launch started or woke.

use droidperf_trace::{Trace, Upid, Utid};
use foldhash::{HashMap, HashMapExt};

use super::markers::Markers;
use super::{Launch, LaunchProcess, LaunchType, Rules, within};
use crate::packages::{cut_name, package_of, process_name};
use crate::slices::ThreadSlice;

/// The processes of the launch's package that resumed an activity during it, oldest first.
pub(super) fn resumed(
    trace: &Trace,
    markers: &Markers<'_>,
    launch: &Launch<'_>,
    rules: Rules,
) -> Vec<LaunchProcess> {
    let during =
        |slices| within(slices, launch.span.ts..launch.span.end(), |slice: &ThreadSlice| slice.span.ts);
    let mut candidates: Vec<_> =
        during(&markers.resumes).iter().filter_map(|s| Some((s.upid?, s.utid))).collect();
    candidates.sort_unstable();
    candidates.dedup();

    let in_package = |&(upid, _): &(Upid, Utid)| {
        if trace.package_list.is_empty() {
            process_name(trace, upid).starts_with(launch.package)
        } else {
            package_of(trace, upid)
                .is_some_and(|id| &trace.strings[trace.package_list.package_name[id]] == launch.package)
        }
    };
    let (mut found, others): (Vec<_>, Vec<_>) = candidates.into_iter().partition(in_package);
    // Without a package list, `com.example.debug` passes for a process of `com.example`.
    let is_own =
        |&(upid, _): &(Upid, Utid)| process_name(trace, upid).split(':').next() == Some(launch.package);
    if rules == Rules::Report && trace.package_list.is_empty() && found.iter().any(is_own) {
        found.retain(is_own);
    }
    if found.is_empty() {
        let cut = cut_name(launch.package);
        found.extend(others.into_iter().filter(|&(upid, utid)| {
            [trace.process.name[upid], trace.thread.name[utid]]
                .iter()
                .any(|&name| Some(&trace.strings[name]) == cut)
        }));
    }

    let describe = |(upid, main_thread)| {
        let ran = |slices| during(slices).iter().any(|slice| slice.utid == main_thread);
        let launch_type =
            launch.launch_type.unwrap_or_else(|| match (ran(&markers.binds), ran(&markers.starts)) {
                (true, true) => LaunchType::Cold,
                (false, true) => LaunchType::Warm,
                (_, false) => LaunchType::Hot,
            });
        LaunchProcess { launch_id: launch.id, upid, main_thread, launch_type }
    };
    found.into_iter().map(describe).collect()
}

/// Processes by name, for launches in which none was seen to resume an activity.
pub(super) struct ByName<'t>(HashMap<&'t str, Vec<Upid>>);

impl<'t> ByName<'t> {
    pub fn new(trace: &'t Trace) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (upid, name) in trace.process.name.iter() {
            by_name.entry(&trace.strings[name]).or_default().push(upid);
        }
        Self(by_name)
    }

    /// The processes named after `package`, oldest first.
    pub fn get(&self, package: &str) -> &[Upid] {
        self.0.get(package).or_else(|| self.0.get(cut_name(package)?)).map_or(&[], Vec::as_slice)
    }
}
