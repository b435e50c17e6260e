//! The overlaps between two lists of spans.

use super::Span;

/// Calls `found` with the positions and the shared time of every overlapping pair.
///
/// Each list must be in order of `ts`, with no negative duration; its spans may overlap each other. An
/// instant meets a span from the span's start up to, but not at, its end, and meets an equal instant.
/// The partners of any one span come in the order of their list. Time is linear in input plus output.
pub fn intersect(left: &[Span], right: &[Span], mut found: impl FnMut(usize, usize, Span)) {
    let (mut l, mut r) = (0, 0);
    while let (Some(&a), Some(&b)) = (left.get(l), right.get(r)) {
        // Whichever begins first meets all of its remaining partners now, and is then done.
        if a.ts <= b.ts {
            beginning_within(a, &right[r..]).for_each(|(skip, shared)| found(l, r + skip, shared));
            l += 1;
        } else {
            beginning_within(b, &left[l..]).for_each(|(skip, shared)| found(l + skip, r, shared));
            r += 1;
        }
    }
}

fn beginning_within(first: Span, later: &[Span]) -> impl Iterator<Item = (usize, Span)> {
    let within = later.iter().take_while(move |span| span.ts < first.end() || span.ts == first.ts);
    within.map(move |span| Span::between(span.ts, span.end().min(first.end()))).enumerate()
}
