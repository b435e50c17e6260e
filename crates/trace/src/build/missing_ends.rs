//! Notices when a thread's atrace markers lack an end.
//!
//! An end marker has no name, so after a missing one each later end closes the slice one level too deep.
//! The outermost slice stays open for good, and what should have followed it lands inside it. A slice that
//! was merely still running when the trace stopped looks the same, except for that last sign.

use droidperf_table::{Duration, RowId};
use foldhash::{HashMap, HashSet};

use super::{Builder, Stat};
use crate::{SliceId, TrackId};

/// Work that Android's main and render threads start from their message loops, never from inside each other.
const LOOP_WORK: &[&str] =
    &["bindApplication", "activityStart", "activityResume", "Choreographer#doFrame", "DrawFrame"];

/// A name without the frame or call number that often ends it.
fn stem(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == ' ')
}

impl Builder {
    /// Counts and reports the threads whose outermost unfinished slice has swallowed one of its peers.
    pub(super) fn count_missing_ends(&mut self) {
        let (slices, tracks) = (&self.trace.slice, &self.trace.track);
        // Slices with a category are from binder or track events, not from markers.
        let on_thread = |&id: &SliceId| {
            slices.depth[id] == 0
                && slices.category[id].is_null()
                && tracks.utid[slices.track_id[id]].is_some()
        };
        let mut open: HashMap<TrackId, SliceId> = HashMap::default();
        let mut is_open = vec![false; tracks.len()];
        for id in self.left_open().filter(on_thread) {
            open.insert(slices.track_id[id], id);
            is_open[slices.track_id[id].index()] = true;
        }

        let name = |id| stem(&self.strings[slices.name[id]]);
        let is_loop_work = |id| LOOP_WORK.iter().any(|work| name(id).starts_with(work));
        let mut suspects = HashSet::default();
        let first = open.values().min().map_or(slices.len(), |id| id.index());
        for id in slices.ids().skip(first).filter(|&id| is_open[slices.track_id[id].index()]) {
            let outer = open[&slices.track_id[id]];
            if slices.parent_id[id] == outer.into()
                && slices.dur[id] > Duration::ZERO
                && (name(id) == name(outer)
                    || is_loop_work(outer) && is_loop_work(id) && !name(id).contains("resynced"))
            {
                suspects.insert(outer);
            }
        }

        if let Some(&first) = suspects.iter().min() {
            let tid =
                tracks.utid[slices.track_id[first]].get().map_or(0, |utid| self.tasks.threads.tid[utid]);
            let example = format!("{:?} on thread {tid}", &self.strings[slices.name[first]]);
            self.stats.set(Stat::slice_end_missing, suspects.len() as i64);
            self.stats.explain(Stat::slice_end_missing, example);
        }
    }
}
