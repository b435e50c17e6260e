//! Single passes over one timeline.

use droidperf_table::{Duration, Timestamp};

use super::Span;

/// How many spans are open from each moment at which one begins or ends. An unfinished span never ends.
/// The spans may be in any order.
pub fn overlap_counts(spans: &[Span]) -> Vec<(Timestamp, i64)> {
    let ends = spans.iter().filter(|span| span.dur != Duration::UNFINISHED).map(|span| (span.end(), -1));
    let mut steps: Vec<_> = spans.iter().map(|span| (span.ts, 1)).chain(ends).collect();
    steps.sort_by_key(|&(ts, _)| ts);
    let mut open = 0;
    let moments = steps.chunk_by(|a, b| a.0 == b.0).map(|moment| {
        open += moment.iter().map(|&(_, step)| step).sum::<i64>();
        (moment[0].0, open)
    });
    moments.collect()
}

/// Joins spans that overlap, touch or lie at most `slack` apart. They must be in order of `ts`, with no
/// negative duration.
pub fn merge_overlapping(spans: &[Span], slack: Duration) -> Vec<Span> {
    let mut merged: Vec<Span> = Vec::new();
    for &span in spans {
        match merged.last_mut() {
            Some(last) if span.ts - last.end() <= slack => {
                *last = Span::between(last.ts, last.end().max(span.end()))
            }
            _ => merged.push(span),
        }
    }
    merged
}

/// A span from each start to the first end that is later than it. Both lists must be in order.
pub fn pair_starts_with_ends(starts: &[Timestamp], ends: &[Timestamp]) -> Vec<Span> {
    let mut ends = ends.iter().copied().peekable();
    let paired = starts.iter().map_while(|&start| {
        while ends.next_if(|&end| end <= start).is_some() {}
        ends.peek().map(|&end| Span::between(start, end))
    });
    paired.collect()
}

/// The positions of the samples that show how a counter changed. Of a run of equal values these are the
/// first, the second (where the change falls to zero) and, if another value follows, the last.
pub fn value_changes(values: &[f64]) -> impl Iterator<Item = usize> {
    (0..values.len()).filter(|&at| {
        let settled = at >= 2 && values[at - 2] == values[at] && values[at - 1] == values[at];
        !settled || values.get(at + 1).is_some_and(|&next| next != values[at])
    })
}
