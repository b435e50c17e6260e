//! Algorithms on spans of time. They know nothing of tables: callers partition and sort their rows, and
//! get positions in their own input back.

mod flatten;
mod intersect;
mod join;
mod sweep;

use droidperf_table::{Duration, Timestamp};

pub use flatten::{Child, flatten};
pub use intersect::intersect;
pub use join::{JoinKind, Joined, span_join};
pub use sweep::{merge_overlapping, overlap_counts, pair_starts_with_ends, value_changes};

/// The time from `ts` up to, but not including, `ts + dur`. With no duration it is an instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// When it begins.
    pub ts: Timestamp,
    /// How long it lasts.
    pub dur: Duration,
}

impl Span {
    /// The span with this start and length, in nanoseconds.
    #[inline]
    pub fn new(ts: i64, dur: i64) -> Self {
        Self { ts: Timestamp(ts), dur: Duration(dur) }
    }

    /// The span from `start` to `end`.
    #[inline]
    pub fn between(start: Timestamp, end: Timestamp) -> Self {
        Self { ts: start, dur: end - start }
    }

    /// The first moment after it.
    #[inline]
    pub fn end(self) -> Timestamp {
        Timestamp(self.ts.0.saturating_add(self.dur.0))
    }

    /// Whether it covers any time. An instant and an unfinished span do not.
    #[inline]
    pub fn has_length(self) -> bool {
        self.dur > Duration::ZERO
    }

    /// This span, made to last until `end` if it is unfinished.
    #[inline]
    #[must_use]
    pub fn finished_by(self, end: Timestamp) -> Self {
        if self.dur == Duration::UNFINISHED { Self::between(self.ts, end.max(self.ts)) } else { self }
    }
}
