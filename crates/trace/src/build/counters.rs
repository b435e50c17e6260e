//! The `counter` table.

use droidperf_table::{Opt, RowId, Str, Timestamp, slot};

use super::{Builder, Dimension, TrackKind};
use crate::{ArgSetId, ArgValue, Counter, CounterId, TrackId, Utid};

/// A process's counter that the kernel reports through one of its threads. It goes on a track of the thread
/// if the trace never says which process that is. The dimensions after the first are strings.
pub struct ThreadOwned {
    pub process: TrackKind,
    pub thread: TrackKind,
}

/// Memory use in bytes, by `process_memory_key`.
pub static PROCESS_MEMORY: ThreadOwned = ThreadOwned {
    process: TrackKind::counter(
        "process_memory",
        &["upid", "process_memory_key"],
        "mem.{process_memory_key}",
    ),
    thread: TrackKind::counter(
        "process_memory_thread_fallback",
        &["utid", "process_memory_key"],
        "mem.{process_memory_key}",
    ),
};

/// How willing the system is to kill a process.
pub static OOM_SCORE: ThreadOwned = ThreadOwned {
    process: TrackKind::counter("oom_score_adj", &["upid"], "oom_score_adj"),
    thread: TrackKind::counter("oom_score_adj_thread_fallback", &["utid"], "oom_score_adj"),
};

/// A value whose track must wait until its thread's process is known.
struct Waiting {
    row: CounterId,
    kind: &'static ThreadOwned,
    utid: Utid,
    keys: [Str; 2],
    key_count: usize,
}

#[derive(Default)]
pub(super) struct Counters {
    waiting: Vec<Waiting>,
    /// For each thread, the arguments that name it as the writer of a value.
    writers: Vec<Opt<ArgSetId>>,
}

impl Builder {
    /// Adds a value.
    #[inline]
    pub fn counter(&mut self, ts: Timestamp, track_id: TrackId, value: f64) -> CounterId {
        self.trace.counter.push(Counter { ts, track_id, value, arg_set_id: Opt::NONE })
    }

    /// Adds a value to the one track of this kind with these dimensions.
    #[inline]
    pub fn set_counter(
        &mut self,
        ts: Timestamp,
        kind: &'static TrackKind,
        dimensions: &[Dimension],
        value: f64,
    ) -> CounterId {
        let track = self.track(kind, dimensions);
        self.counter(ts, track, value)
    }

    /// Adds a value, with the thread that wrote it as its `utid` argument.
    #[inline]
    pub fn counter_by(&mut self, ts: Timestamp, track_id: TrackId, value: f64, utid: Utid) -> CounterId {
        let mut arg_set_id = *slot(&mut self.counters.writers, utid.index());
        if arg_set_id.is_none() {
            arg_set_id = self.args(&[("utid", ArgValue::Uint(utid.0.into()))]).into();
            self.counters.writers[utid.index()] = arg_set_id;
        }
        self.trace.counter.push(Counter { ts, track_id, value, arg_set_id })
    }

    /// Adds a value for the process that this thread is in, or later turns out to be in.
    #[inline]
    pub fn process_counter(
        &mut self,
        ts: Timestamp,
        kind: &'static ThreadOwned,
        utid: Utid,
        keys: &[Str],
        value: f64,
    ) {
        if self.tasks.threads.upid[utid].is_some() {
            let track = self.owned_track(kind, utid, keys);
            self.counter_by(ts, track, value, utid);
        } else {
            let row = self.counter_by(ts, TrackId::default(), value, utid);
            let padded = [0, 1].map(|at| keys.get(at).copied().unwrap_or_default());
            self.counters.waiting.push(Waiting { row, kind, utid, keys: padded, key_count: keys.len() });
        }
    }

    pub(super) fn assign_waiting_counters(&mut self) {
        for Waiting { row, kind, utid, keys, key_count } in std::mem::take(&mut self.counters.waiting) {
            self.trace.counter.track_id[row] = self.owned_track(kind, utid, &keys[..key_count]);
        }
    }

    #[inline(always)]
    fn owned_track(&mut self, kind: &'static ThreadOwned, utid: Utid, keys: &[Str]) -> TrackId {
        let (kind, owner) = match self.tasks.threads.upid[utid].get() {
            Some(upid) => (&kind.process, upid.into()),
            None => (&kind.thread, utid.into()),
        };
        let key = |at: usize| keys.get(at).copied().unwrap_or_default().into();
        self.track(kind, &[owner, key(0), key(1)][..=keys.len()])
    }
}
