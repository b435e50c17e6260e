//! `_interval_intersect!`.

use droidperf_analysis::intervals::{Span, intersect};

use super::timeline::{KEYS, Partitioner, Times, gather};
use crate::error::bail;
use crate::{Context, Frame, Input, Item, Result, list};

pub(crate) const ITEMS: &[Item] = &[
    Item::Macro("_interval_intersect", call),
    Item::Macro("__count", |lists| {
        Ok(lists.iter().map(|items| list(items).len()).sum::<usize>().to_string())
    }),
    Item::Operator("__intersect", run),
];

const MAX_TABLES: usize = 15;
const MAX_KEYS: i64 = 20;

fn call(arguments: &[&str]) -> Result<String> {
    let [tables, keys] = arguments else {
        bail!("expected a list of tables and a list of partition columns")
    };
    let tables = list(tables);
    if !(1..=MAX_TABLES).contains(&tables.len()) {
        bail!("expected 1 to {MAX_TABLES} tables, found {}", tables.len());
    }
    let ids: String = (0..tables.len()).map(|table| format!("id_{table}, ")).collect();
    let inputs: String =
        tables.iter().map(|table| format!(", __rows!({table}, ts, dur, {keys}, id)")).collect();
    Ok(format!(
        "(SELECT __columns!(ts, dur, {ids}{keys}) FROM __call!(__intersect({}{inputs})))",
        list(keys).len()
    ))
}

/// `__intersect(keys, tables...)`. Each table has `ts`, `dur`, that many key columns, and any others. The
/// result has `ts`, `dur`, the other columns of each table, and the keys.
fn run(context: &Context, inputs: &[Input]) -> Result<Frame> {
    let (Some(keys @ 0..=MAX_KEYS), [_, _, ..]) = (inputs[0].int()?, inputs) else {
        bail!("expected up to {MAX_KEYS} partition columns, and a table");
    };
    let keys = keys as usize;
    let frames: Vec<_> = inputs[1..].iter().map(Input::rows).collect::<Result<_>>()?;
    let mut partitioner = Partitioner::new(keys);
    let split = |frame: &&Frame| partitioner.split(frame)?.finished_by(context.trace().bounds.end);
    let timelines: Vec<_> = frames.iter().map(split).collect::<Result<_>>()?;

    let (mut times, mut rows) = (Times::default(), vec![Vec::new(); frames.len()]);
    for partition in 0..partitioner.count() {
        let (first_rows, first_spans) = timelines[0].partition(partition);
        // The time that the tables so far share, and for each table the row that covers it.
        let (mut shared, mut covering) = (first_spans.to_vec(), vec![first_rows.to_vec()]);
        for timeline in &timelines[1..] {
            let (next_rows, next_spans) = timeline.partition(partition);
            let mut found: Vec<(Span, u32, u32)> = Vec::new();
            intersect(&shared, next_spans, |known, next, span| {
                found.push((span, known as u32, next_rows[next]))
            });
            found.sort_by_key(|(span, ..)| span.ts);
            shared = found.iter().map(|&(span, ..)| span).collect();
            for table in &mut covering {
                *table = found.iter().map(|&(_, known, _)| table[known as usize]).collect();
            }
            covering.push(found.into_iter().map(|(.., row)| row).collect());
        }
        shared.into_iter().for_each(|span| times.push(span));
        rows.iter_mut().zip(covering).for_each(|(all, these)| all.extend(these));
    }
    let others = frames
        .iter()
        .zip(&rows)
        .flat_map(|(frame, rows)| gather(frame, KEYS + keys..frame.columns().len(), rows));
    Ok(times.with(others.chain(gather(frames[0], KEYS..KEYS + keys, &rows[0]))))
}
