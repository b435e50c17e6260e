//! `perfetto_table_info(name)`: what each column of a table holds, in Perfetto's terms.

use droidperf_table::{Cells, StringPool, Value};

use crate::error::bail;
use crate::scan::compare;
use crate::{ColumnSpec, Context, Datum, Frame, Input, Item, Result, Vector};

pub(crate) const ITEMS: &[Item] = &[Item::TableFunction("perfetto_table_info", 1, columns, rows)];

/// The values of the column `sorted`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    /// Each value is its row's number.
    RowNumbers,
    /// Each value is the number of the first row that has it.
    Sets,
    Ascending,
    None,
}

fn columns() -> Vec<ColumnSpec> {
    let names = ["id", "table_name", "name", "col_type", "nullable", "sorted"];
    names.map(|name| ColumnSpec { name: name.into(), sql_type: String::new() }).into()
}

fn rows(context: &Context, inputs: &[Input]) -> Result<Frame> {
    let Input::Value(Datum::Text(table)) = &inputs[0] else {
        bail!("perfetto_table_info takes a table's name")
    };
    let relation = context.relation_named(table);
    let Some((relation, frame)) = relation.as_ref().and_then(|relation| Some((relation, relation.frame()?)))
    else {
        bail!("perfetto_table_info: {table} is not a PERFETTO TABLE; try PRAGMA table_info({table})");
    };
    let own = relation.columns.iter().enumerate().map(|(at, column)| (&*column.name, frame.column(at)));
    let mut vectors = vec![Vector::default(); columns().len()];
    for ((name, cells), id) in own.chain([("_auto_id", Cells::RowNumber)]).zip(0..) {
        let values = (0..frame.len()).map(|row| cells.get(row));
        let nullable = values.clone().any(|value| value == Value::Null);
        let is_unknown = frame.is_empty() && !matches!(cells, Cells::RowNumber);
        let order =
            if nullable || is_unknown { Order::None } else { order(values.clone(), &context.strings()) };
        let col_type = if order == Order::RowNumbers { "id" } else { narrowest_type(values) };
        let [table, name, col_type] = [table, name, col_type].map(|text| Value::Str(context.intern(text)));
        let row =
            [Value::Int(id), table, name, col_type, Value::Int(nullable.into()), Value::Int(order as i64)];
        vectors.iter_mut().zip(row).for_each(|(vector, value)| vector.push(value));
    }
    Ok(Frame::new(vectors))
}

fn order(values: impl Iterator<Item = Value> + Clone, strings: &StringPool) -> Order {
    let mut numbered = values.clone().zip((0..).map(Value::Int));
    let mut last = Value::Null;
    if numbered.clone().all(|(value, row)| value == row) {
        Order::RowNumbers
    } else if numbered.all(|(value, row)| std::mem::replace(&mut last, value) == value || value == row) {
        Order::Sets
    } else if values.is_sorted_by(|&left, &right| compare(left, right, strings).is_le()) {
        Order::Ascending
    } else {
        Order::None
    }
}

fn narrowest_type(values: impl Iterator<Item = Value>) -> &'static str {
    let (mut unsigned, mut signed) = (true, true);
    for value in values {
        match value {
            Value::Null => {}
            Value::Int(int) => {
                unsigned &= u32::try_from(int).is_ok();
                signed &= i32::try_from(int).is_ok();
            }
            Value::Real(_) => return "double",
            Value::Str(_) => return "string",
        }
    }
    match (unsigned, signed) {
        (true, _) => "uint32",
        (false, true) => "int32",
        (false, false) => "int64",
    }
}
