//! The operators that pass once over each partition of a table.

use droidperf_analysis::intervals::{self, Child, Span};
use droidperf_table::{Duration, Value};

use super::timeline::{KEYS, Partitioner, Times, gather};
use crate::scan::compare;
use crate::{Context, Frame, Input, Item, Result, Vector, list};

pub(crate) const OVERLAP: &[Item] = &[
    Item::Operator("__overlap_count", overlap_count),
    Item::Operator("__merge_overlapping", merge_overlapping),
    Item::Operator("__flatten", flatten),
];
pub(crate) const CREATE: &[Item] = &[Item::Operator("__pair_times", pair_times)];
pub(crate) const COUNTERS: &[Item] = &[Item::Operator("__counter_intervals", counter_intervals)];
pub(crate) const FILL_GAPS: &[Item] = &[
    Item::Macro("__items", |lists| {
        Ok(lists.iter().flat_map(|items| list(items)).collect::<Vec<_>>().join(", "))
    }),
    Item::Macro("__nulls", |lists| {
        Ok(vec!["NULL"; lists.iter().map(|items| list(items).len()).sum()].join(", "))
    }),
];

/// Calls `visit` with the rows and spans of each partition, in the order of the `keys` columns.
fn each_partition(
    context: &Context,
    frame: &Frame,
    keys: usize,
    mut visit: impl FnMut(&[u32], &[Span]),
) -> Result<()> {
    let mut partitioner = Partitioner::new(keys);
    let timeline = partitioner.split(frame)?;
    let mut partitions: Vec<_> =
        (0..partitioner.count()).map(|partition| timeline.partition(partition)).collect();
    let strings = context.strings();
    partitions.sort_by(|(a, _), (b, _)| {
        let by = |column| {
            compare(
                frame.column(column).get(a[0] as usize),
                frame.column(column).get(b[0] as usize),
                &strings,
            )
        };
        (KEYS..KEYS + keys).map(by).find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
    });
    partitions.into_iter().for_each(|(rows, spans)| visit(rows, spans));
    Ok(())
}

/// From `ts`, `dur` and any keys, to `ts`, the number of open spans, and the keys.
fn overlap_count(context: &Context, inputs: &[Input]) -> Result<Frame> {
    let frame = inputs[0].rows()?;
    let keys = frame.columns().len().saturating_sub(KEYS);
    let mut counts = Vec::new();
    each_partition(context, frame, keys, |rows, spans| {
        counts.extend(intervals::overlap_counts(spans).into_iter().map(|(ts, open)| (ts.0, open, rows[0])));
    })?;
    counts.sort_by_key(|&(ts, ..)| ts);
    let (ts, open, rows): (_, _, Vec<_>) = counts.into_iter().collect();
    Ok(Frame::new(
        [ts, open].map(Vector::Ints).into_iter().chain(gather(frame, KEYS..KEYS + keys, &rows)).collect(),
    ))
}

/// From `ts`, `dur` and any keys, and the gap to bridge, to the same columns.
fn merge_overlapping(context: &Context, inputs: &[Input]) -> Result<Frame> {
    let frame = inputs[0].rows()?;
    let slack = inputs.get(1).map(Input::int).transpose()?.flatten().unwrap_or(0);
    let keys = frame.columns().len().saturating_sub(KEYS);
    let (mut times, mut firsts) = (Times::default(), Vec::new());
    each_partition(context, frame, keys, |rows, spans| {
        let finished: Vec<_> =
            spans.iter().map(|span| span.finished_by(context.trace().bounds.end)).collect();
        for span in intervals::merge_overlapping(&finished, Duration(slack)) {
            times.push(span);
            firsts.push(rows[0]);
        }
    })?;
    Ok(times.with(gather(frame, KEYS..KEYS + keys, &firsts)))
}

/// From `ts`, `dur`, `root_id`, `root_ts`, `root_dur`, `id` and `parent_id`, to `ts`, `dur`, `root_id` and `id`.
fn flatten(context: &Context, inputs: &[Input]) -> Result<Frame> {
    let frame = inputs[0].rows()?;
    let cell = |column: usize, row: u32| frame.column(KEYS + column).get(row as usize);
    let (mut times, mut roots, mut ids) = (Times::default(), Vector::default(), Vector::default());
    each_partition(context, frame, 1, |rows, spans| {
        let (root_id, Value::Int(ts), Value::Int(dur)) =
            (cell(0, rows[0]), cell(1, rows[0]), cell(2, rows[0]))
        else {
            return;
        };
        let children = rows.iter().zip(spans).filter(|(_, span)| span.has_length());
        let children: Vec<_> =
            children.map(|(&row, &span)| Child { span, label: cell(3, row), parent: cell(4, row) }).collect();
        for (span, id) in intervals::flatten(Span::new(ts, dur), root_id, &children) {
            times.push(span);
            roots.push(root_id);
            ids.push(id);
        }
    })?;
    Ok(times.with([roots, ids]))
}

/// From a table of starts and one of ends, each only `ts`, to `ts` and `dur`.
fn pair_times(context: &Context, inputs: &[Input]) -> Result<Frame> {
    let mut lists = [Vec::new(), Vec::new()];
    for (input, times) in inputs.iter().zip(&mut lists) {
        each_partition(context, input.rows()?, 0, |_, spans| times.extend(spans.iter().map(|span| span.ts)))?;
    }
    let mut times = Times::default();
    intervals::pair_starts_with_ends(&lists[0], &lists[1]).into_iter().for_each(|span| times.push(span));
    Ok(times.with([]))
}

/// From `ts`, an unused column, `track_id`, `id` and a real `value`, to `ts`, `dur`, `track_id`, `id`, `value`,
/// the next value, and the change from the last.
fn counter_intervals(context: &Context, inputs: &[Input]) -> Result<Frame> {
    let frame = inputs[0].rows()?;
    let value = |&row: &u32| {
        if let Value::Real(real) = frame.column(KEYS + 2).get(row as usize) { real } else { 0.0 }
    };
    let (mut times, mut kept_rows, mut reals) =
        (Times::default(), Vec::new(), (Vec::new(), Vec::new(), Vec::new()));
    each_partition(context, frame, 1, |rows, spans| {
        let values: Vec<_> = rows.iter().map(value).collect();
        let (mut kept, mut last) = (intervals::value_changes(&values).peekable(), f64::NAN);
        while let Some(at) = kept.next() {
            let (end, next) =
                kept.peek().map_or((context.trace().bounds.end, f64::NAN), |&at| (spans[at].ts, values[at]));
            times.push(Span::between(spans[at].ts, end));
            kept_rows.push(rows[at]);
            reals.extend([(values[at], next, values[at] - last)]);
            last = values[at];
        }
    })?;
    Ok(times.with(
        gather(frame, KEYS..KEYS + 2, &kept_rows).chain([reals.0, reals.1, reals.2].map(Vector::Reals)),
    ))
}
