//! `USING window(start, dur, quantum)`: a span of time cut into equal steps, to join other spans with.

use crate::error::bail;
use crate::{ColumnSpec, Context, Frame, Item, Result, Vector, VirtualTable};

pub(crate) const ITEMS: &[Item] = &[Item::Using("window", create), Item::Using("__intrinsic_window", create)];

const MAX_STEPS: i64 = 50_000_000;

fn create(_: &Context, arguments: &[&str]) -> Result<VirtualTable> {
    let numbers: Option<Vec<i64>> = arguments.iter().map(|argument| argument.parse().ok()).collect();
    let Some(&[start, dur @ 0..=i64::MAX, quantum @ 0..=i64::MAX]) = numbers.as_deref() else {
        bail!(
            "window takes three integers: a start, a duration, and the duration of a step (0 for one step)"
        );
    };
    let step = if quantum == 0 { dur.max(1) } else { quantum };
    let count = dur / step + i64::from(dur % step != 0);
    if count > MAX_STEPS {
        bail!("window has {count} steps; the limit is {MAX_STEPS}");
    }
    let column = move |value: &dyn Fn(i64) -> i64| Vector::Ints((0..count).map(value).collect());
    Ok(VirtualTable {
        columns: ["ts", "dur", "quantum_ts"]
            .map(|name| ColumnSpec { name: name.into(), sql_type: "INTEGER".into() })
            .into(),
        rows: Box::new(move |_, _| {
            Ok(Frame::new(vec![
                column(&|at| start.wrapping_add(at * step)),
                column(&|_| step),
                column(&|at| at),
            ]))
        }),
    })
}
