//! Walks from a slice to those above it, below it, and linked to it by flows.

use std::collections::VecDeque;

use droidperf_table::{Cells, RowId, Table};
use droidperf_trace::{FlowTable, SliceId, SliceTable};
use foldhash::HashSet;

use crate::error::bail;
use crate::scan::scatter;
use crate::{Call, ColumnSpec, Context, Frame, Input, Item, Output, Result, Vector};

pub(crate) const ITEMS: &[Item] = &[
    Item::TableFunction("ancestor_slice", 1, slice_columns, |context, inputs| {
        slices(context, inputs, ancestors)
    }),
    Item::TableFunction("descendant_slice", 1, slice_columns, |context, inputs| {
        slices(context, inputs, descendants)
    }),
    Item::TableFunction("directly_connected_flow", 1, flow_columns, |context, inputs| {
        flows(context, inputs, &[Direction::Back, Direction::Forward], |_, _| Vec::new())
    }),
    Item::TableFunction("following_flow", 1, flow_columns, |context, inputs| {
        flows(context, inputs, &[Direction::Forward], descendants)
    }),
    Item::TableFunction("preceding_flow", 1, flow_columns, |context, inputs| {
        flows(context, inputs, &[Direction::Back], ancestors)
    }),
    Item::Function("slice_is_ancestor", Some(2), slice_is_ancestor),
];

/// The columns of `slice` that are not aliases, which come last.
const SLICE_COLUMNS: usize = 13;

fn specs<T: Table>() -> impl Iterator<Item = ColumnSpec> {
    T::schema().columns.into_iter().map(|column| ColumnSpec {
        name: column.name.into(),
        sql_type: if column.sql_type == "STRING" { "TEXT" } else { "INTEGER" }.into(),
    })
}

fn slice_columns() -> Vec<ColumnSpec> {
    specs::<SliceTable>().take(SLICE_COLUMNS).collect()
}

fn flow_columns() -> Vec<ColumnSpec> {
    specs::<FlowTable>().collect()
}

type Relatives = fn(&Context, SliceId) -> Vec<u32>;

/// Rows grouped by a slice's id.
struct BySlice(Vec<u32>, Vec<u32>);

impl BySlice {
    fn new(context: &Context, slices: impl Iterator<Item = Option<SliceId>>) -> Self {
        let none = context.trace().slice.len();
        let groups: Vec<_> = slices.map(|slice| slice.map_or(none as u32, |slice| slice.0)).collect();
        let (rows, starts) = scatter(0.., &groups, none + 1);
        Self(rows, starts)
    }

    fn get(&self, slice: u32) -> &[u32] {
        &self.0[self.1[slice as usize] as usize..self.1[slice as usize + 1] as usize]
    }
}

/// Outermost first.
fn ancestors(context: &Context, slice: SliceId) -> Vec<u32> {
    let parent = |slice: &SliceId| context.trace().slice.parent_id[*slice].get();
    let mut all: Vec<_> = std::iter::successors(parent(&slice), parent).map(|slice| slice.0).collect();
    all.reverse();
    all
}

/// In the order of their ids.
fn descendants(context: &Context, slice: SliceId) -> Vec<u32> {
    struct Children(BySlice);
    let parents = context.trace().slice.parent_id.iter().map(|(_, parent)| parent.get());
    let children = context.cached(|| Children(BySlice::new(context, parents)));
    let (mut all, mut visited) = (children.0.get(slice.0).to_vec(), 0);
    while let Some(&next) = all.get(visited) {
        all.extend_from_slice(children.0.get(next));
        visited += 1;
    }
    all.sort_unstable();
    all
}

fn slice_id(context: &Context, id: i64) -> Option<SliceId> {
    usize::try_from(id).ok().filter(|&id| id < context.trace().slice.len()).map(SliceId::new)
}

fn start(context: &Context, inputs: &[Input]) -> Result<Option<SliceId>> {
    let Some(id) = inputs[0].int()? else { return Ok(None) };
    match slice_id(context, id) {
        None => bail!("no slice has the id {id}"),
        found => Ok(found),
    }
}

fn gather(columns: &[Cells<'_>], rows: &[u32]) -> Vec<Vector> {
    columns.iter().map(|&cells| Vector::gather(cells, rows)).collect()
}

fn slices(context: &Context, inputs: &[Input], relatives: Relatives) -> Result<Frame> {
    let rows = start(context, inputs)?.map(|slice| relatives(context, slice)).unwrap_or_default();
    Ok(Frame::new(if rows.is_empty() {
        Vec::new()
    } else {
        gather(&context.trace().slice.columns()[..SLICE_COLUMNS], &rows)
    }))
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Back,
    Forward,
}

/// The flows reached breadth first. A path keeps its direction, and may step to a slice's `relatives` between flows.
fn flows(
    context: &Context,
    inputs: &[Input],
    directions: &[Direction],
    relatives: Relatives,
) -> Result<Frame> {
    struct Links([BySlice; 2]);
    let flow = &context.trace().flow;
    let ends = [&flow.slice_in, &flow.slice_out];
    let links = context
        .cached(|| Links(ends.map(|end| BySlice::new(context, end.iter().map(|(_, slice)| Some(slice))))));
    let first = start(context, inputs)?.map(|slice| slice.0);
    let mut seen: HashSet<_> = first.into_iter().collect();
    // Each slice, with the directions open from it and whether its relatives are still to be visited.
    let mut queue: VecDeque<_> = first.map(|slice| (slice, directions, true)).into_iter().collect();
    let mut rows = Vec::new();
    while let Some((slice, directions, widen)) = queue.pop_front() {
        if widen {
            let unseen =
                relatives(context, SliceId(slice)).into_iter().filter(|&relative| seen.insert(relative));
            queue.extend(unseen.map(|relative| (relative, directions, false)));
        }
        for direction in directions {
            let found = links.0[*direction as usize].get(slice);
            rows.extend_from_slice(found);
            let far_ends = found.iter().map(|&row| ends[1 - *direction as usize].as_slice()[row as usize].0);
            queue.extend(
                far_ends
                    .filter(|&end| seen.insert(end))
                    .map(|end| (end, std::slice::from_ref(direction), true)),
            );
        }
    }
    let mut columns = gather(&flow.columns(), &rows);
    // As in Perfetto, `id` counts the rows of the result.
    columns[0] = Vector::Ints((0..rows.len() as i64).collect());
    Ok(Frame::new(columns))
}

/// Decided by time, as in Perfetto: on one track, the first is less deep and covers the second.
fn slice_is_ancestor<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    let row = |id: Option<i64>| Some(call.context.trace().slice.row(slice_id(call.context, id?)?));
    let pair = row(call.int(0)?).zip(row(call.int(1)?));
    let encloses = pair.map(|(outer, inner)| {
        let covers =
            outer.ts <= inner.ts && (outer.dur.0 == -1 || outer.ts + outer.dur >= inner.ts + inner.dur);
        outer.track_id == inner.track_id && outer.depth < inner.depth && covers
    });
    Ok(encloses.into())
}
