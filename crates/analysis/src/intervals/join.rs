//! Lays two timelines side by side.

use droidperf_table::{Duration, Timestamp};

use super::Span;

/// Which time a [`span_join`] keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    /// Time that both sides cover.
    Inner,
    /// Time that the left side covers.
    Left,
    /// Time that either side covers.
    Outer,
}

/// A stretch of time in which neither side changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Joined {
    /// The time.
    pub span: Span,
    /// The position of the left span that covers it.
    pub left: Option<usize>,
    /// The position of the right span that covers it.
    pub right: Option<usize>,
}

/// A span of one side, or the gap between two.
#[derive(Clone, Copy)]
struct Stretch {
    start: Timestamp,
    end: Timestamp,
    row: Option<usize>,
}

impl Stretch {
    /// The end, with an unfinished span taken as an instant.
    #[inline]
    fn reach(self) -> Timestamp {
        if self.end < self.start && self.end - self.start == Duration::UNFINISHED {
            self.start
        } else {
            self.end
        }
    }

    #[inline]
    fn holds(self, ts: Timestamp) -> bool {
        self.start <= ts && ts < self.reach()
    }
}

/// The spans of one side in turn, with the gaps around them if those are wanted.
struct Timeline<'a> {
    spans: &'a [Span],
    next: usize,
    with_gaps: bool,
    /// Where the gap before `spans[next]` begins, if it has yet to be given.
    gap: Option<Timestamp>,
}

impl<'a> Timeline<'a> {
    fn new(spans: &'a [Span], with_gaps: bool) -> Self {
        Self { spans, next: 0, with_gaps, gap: with_gaps.then_some(Timestamp(i64::MIN)) }
    }
}

impl Iterator for Timeline<'_> {
    type Item = Stretch;

    #[inline]
    fn next(&mut self) -> Option<Stretch> {
        let span = self.spans.get(self.next);
        let gap_end = span.map_or(Timestamp(i64::MAX), |span| span.ts);
        if let Some(start) = self.gap.take().filter(|&start| start != gap_end) {
            return Some(Stretch { start, end: gap_end, row: None });
        }
        let stretch = span.map(|span| Stretch { start: span.ts, end: span.end(), row: Some(self.next) })?;
        self.next += 1;
        self.gap = self.with_gaps.then(|| stretch.reach());
        Some(stretch)
    }
}

/// Cuts time wherever either side changes, and calls `found` with each piece that `kind` keeps, in order.
///
/// Each side must be in order of `ts`, and its spans should not overlap each other: where they do, some
/// pairs are missed. An unfinished span is matched as an instant, and its piece stays unfinished.
pub fn span_join(kind: JoinKind, left: &[Span], right: &[Span], mut found: impl FnMut(Joined)) {
    let mut lefts = Timeline::new(left, kind == JoinKind::Outer);
    let mut rights = Timeline::new(right, kind != JoinKind::Inner);
    let (mut l, mut r) = (lefts.next(), rights.next());
    while let (Some(a), Some(b)) = (l, r) {
        let meet = match (a.row, b.row) {
            (None, None) => false,
            (Some(_), Some(_)) if a.start == b.start => true,
            _ => a.holds(b.start) || b.holds(a.start),
        };
        if meet {
            found(Joined {
                span: Span::between(a.start.max(b.start), a.end.min(b.end)),
                left: a.row,
                right: b.row,
            });
        }
        // A gap gives way first, since an instant may follow it at its very end.
        if (a.reach(), a.row.is_some()) < (b.reach(), b.row.is_some()) {
            l = lefts.next();
        } else {
            r = rights.next();
        }
    }
}
