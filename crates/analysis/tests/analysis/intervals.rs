//! Each algorithm against a model that looks at every nanosecond or every pair.

use droidperf_analysis::intervals::*;
use droidperf_table::{Duration, Timestamp};
use proptest::collection::vec;
use proptest::prelude::*;

const HORIZON: i64 = 200;

fn covers(span: Span, ts: i64) -> bool {
    span.ts.0 <= ts && ts < span.end().0
}

/// Spans in order of time, which may overlap or be instants.
fn any_spans() -> impl Strategy<Value = Vec<Span>> {
    vec((-10..40i64, 0..12i64), 0..12).prop_map(|pairs| {
        let mut spans: Vec<_> = pairs.into_iter().map(|(ts, dur)| Span::new(ts, dur)).collect();
        spans.sort_by_key(|span| span.ts);
        spans
    })
}

/// Spans that follow one another.
fn timeline() -> impl Strategy<Value = Vec<Span>> {
    vec((0..4i64, 1..8i64), 0..10).prop_map(|steps| {
        let mut now = -10;
        let next = |(gap, dur)| {
            now += gap + dur;
            Span::new(now - dur, dur)
        };
        steps.into_iter().map(next).collect()
    })
}

fn joined(kind: JoinKind, left: &[Span], right: &[Span]) -> Vec<Joined> {
    let mut rows = Vec::new();
    span_join(kind, left, right, |row| rows.push(row));
    rows
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn intersect_finds_each_pair_once(left in any_spans(), right in any_spans()) {
        let mut expected = Vec::new();
        for (l, a) in left.iter().enumerate() {
            for (r, b) in right.iter().enumerate() {
                if a.ts == b.ts || covers(*a, b.ts.0) || covers(*b, a.ts.0) {
                    expected.push((l, r, Span::between(a.ts.max(b.ts), a.end().min(b.end()))));
                }
            }
        }
        let mut found = Vec::new();
        intersect(&left, &right, |l, r, span| found.push((l, r, span)));
        found.sort_by_key(|&(l, ..)| l);
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn a_span_join_labels_each_moment_once(left in timeline(), right in timeline()) {
        for kind in [JoinKind::Inner, JoinKind::Left, JoinKind::Outer] {
            let rows = joined(kind, &left, &right);
            prop_assert!(rows.iter().all(|row| row.span.has_length()));
            prop_assert!(rows.windows(2).all(|pair| pair[0].span.end() <= pair[1].span.ts));
            for ts in -20..HORIZON {
                let [l, r] = [&left, &right].map(|side| side.iter().position(|&span| covers(span, ts)));
                let kept = match kind {
                    JoinKind::Inner => l.and(r),
                    JoinKind::Left => l,
                    JoinKind::Outer => l.or(r),
                };
                let found = rows.iter().find(|row| covers(row.span, ts)).map(|row| (row.left, row.right));
                prop_assert_eq!(found, kept.map(|_| (l, r)));
            }
        }
    }

    #[test]
    fn flatten_gives_each_moment_to_the_innermost_span(outer in timeline(), insets in vec((1..3i64, 0..3i64), 10)) {
        let root = Span::new(-10, HORIZON);
        let mut children = Vec::new();
        for (&span, (before, after)) in outer.iter().zip(insets) {
            let label = children.len() + 1;
            children.push(Child { span, label, parent: 0 });
            let inner = Span::new(span.ts.0 + before, span.dur.0 - before - after);
            children.extend(inner.has_length().then_some(Child { span: inner, label: label + 1, parent: label }));
        }
        let pieces = flatten(root, 0, &children);
        prop_assert_eq!(pieces.iter().map(|(span, _)| span.dur).sum::<Duration>(), root.dur);
        for ts in root.ts.0..root.end().0 {
            let innermost = children.iter().rfind(|child| covers(child.span, ts)).map_or(0, |child| child.label);
            prop_assert_eq!(pieces.iter().find(|(span, _)| covers(*span, ts)).map(|piece| piece.1), Some(innermost));
        }
    }

    #[test]
    fn counting_and_merging_agree_with_the_spans(spans in any_spans()) {
        let (counts, merged) = (overlap_counts(&spans), merge_overlapping(&spans, Duration::ZERO));
        prop_assert!(merged.windows(2).all(|pair| pair[0].end() < pair[1].ts));
        for ts in -20..HORIZON {
            let open = spans.iter().filter(|&&span| covers(span, ts)).count() as i64;
            prop_assert_eq!(counts.iter().rfind(|(from, _)| from.0 <= ts).map_or(0, |count| count.1), open);
            prop_assert_eq!(merged.iter().any(|&span| covers(span, ts)), open > 0);
        }
    }
}

#[test]
fn an_unfinished_span_joins_as_an_instant() {
    let rows = joined(JoinKind::Inner, &[Span::new(5, -1)], &[Span::new(0, 6), Span::new(6, 10)]);
    assert_eq!(rows, [Joined { span: Span::new(5, -1), left: Some(0), right: Some(0) }]);
}

#[test]
fn a_start_is_paired_with_a_later_end() {
    let [starts, ends] = [[1, 2, 5, 9], [0, 5, 8, 9]].map(|times| times.map(Timestamp));
    assert_eq!(pair_starts_with_ends(&starts, &ends), [Span::new(1, 4), Span::new(2, 3), Span::new(5, 3)]);
}

#[test]
fn a_run_of_equal_values_keeps_its_edges() {
    let kept: Vec<_> = value_changes(&[1.0, 1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 2.0]).collect();
    assert_eq!(kept, [0, 1, 4, 5, 6]);
}
