//! The parts of the `slices.*` modules that work with nesting.

use droidperf_analysis::slices::{kept_parent, self_durations};
use droidperf_table::{Duration, RowId, Table, Value, table};
use droidperf_trace::SliceId;

use crate::error::bail;
use crate::{Context, Frame, Input, Item, Result, Vector};

pub(crate) const SELF_DUR: &[Item] = &[Item::Table(SelfDurTable::schema, |context| {
    let rows = self_durations(&context.trace().slice).into_iter().map(|self_dur| SelfDur { self_dur });
    Ok(Frame::from_table(SelfDurTable::from_iter(rows)))
})];
pub(crate) const HIERARCHY: &[Item] = &[Item::Operator("__reparent", reparent)];

table! {
    /// The time that each slice spent outside its children. `id` is the slice's.
    "slice_self_dur": SelfDurTable of SelfDur by SelfDurId {
        /// Its duration less those of its children.
        self_dur: Duration,
    }
}

/// From the slices to keep, as `id`, `parent_id`, `depth` and one more column, to the same columns. Those at
/// depth 0 come first, unchanged.
fn reparent(context: &Context, inputs: &[Input]) -> Result<Frame> {
    let (frame, slices) = (inputs[0].rows()?, &context.trace().slice);
    let (mut kept, mut rows, mut nested) = (vec![false; slices.len()], Vec::new(), Vec::new());
    for row in 0..frame.len() {
        let id = match frame.column(0).get(row) {
            Value::Int(id) if (0..slices.len() as i64).contains(&id) => SliceId::new(id as usize),
            _ => bail!("_slice_remove_nulls_and_reparent: each id must be that of a slice"),
        };
        kept[id.index()] = true;
        if frame.column(2).get(row) == Value::Int(0) {
            rows.push(row as u32)
        } else {
            nested.push((id, row as u32))
        }
    }
    let [mut parents, mut depths] = [1, 2].map(|column| Vector::gather(frame.column(column), &rows));
    nested.sort_unstable();
    for (id, row) in nested {
        if let Some(parent) = kept_parent(slices, id, |id| kept[id.index()]) {
            rows.push(row);
            parents.push(Value::Int(parent.0.into()));
            depths.push(Value::Int(slices.depth[parent].into()));
        }
    }
    let [ids, others] = [0, 3].map(|column| Vector::gather(frame.column(column), &rows));
    Ok(Frame::new(vec![ids, parents, depths, others]))
}
