//! Macros that work on lists, and the way from a query to an operator.

use std::rc::Rc;

use crate::error::bail;
use crate::{Aggregate, Call, Frame, Item, Output, Result, Vector, list};

pub(crate) const ITEMS: &[Item] = &[
    Item::Macro("__intrinsic_stringify", stringify),
    Item::Macro("__intrinsic_token_apply", |arguments| Ok(apply(arguments)?.join(", "))),
    Item::Macro("__intrinsic_token_apply_and", |arguments| Ok(apply(arguments)?.join(" AND "))),
    Item::Macro("__intrinsic_token_apply_prefix", |arguments| prefixed(", ", arguments)),
    Item::Macro("__intrinsic_token_apply_and_prefix", |arguments| prefixed(" AND ", arguments)),
    Item::Macro("__rows", rows),
    Item::Macro("__columns", columns),
    Item::Aggregate("__rows", None, || Box::<Collector>::default()),
];

fn stringify(arguments: &[&str]) -> Result<String> {
    let [text] = arguments else { bail!("expected one argument") };
    Ok(format!("'{}'", text.replace('\'', "''")))
}

/// A call of the macro in the first argument for each item of one list, or each pair from two.
fn apply(arguments: &[&str]) -> Result<Vec<String>> {
    Ok(match arguments {
        [name, items] => list(items).iter().map(|item| format!("{name}!({item})")).collect(),
        [name, left, right] => list(left)
            .iter()
            .zip(list(right))
            .map(|(left, right)| format!("{name}!({left}, {right})"))
            .collect(),
        _ => bail!("expected a macro's name and one or two lists"),
    })
}

fn prefixed(prefix: &str, arguments: &[&str]) -> Result<String> {
    Ok(apply(arguments)?.iter().flat_map(|call| [prefix, call]).collect())
}

fn flatten<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    arguments.iter().flat_map(|argument| list(argument)).collect()
}

fn rows(arguments: &[&str]) -> Result<String> {
    let [table, columns @ ..] = arguments else { bail!("expected a table and its columns") };
    // SQLite drops the ORDER BY of a subquery under an aggregate only for count, min and max.
    Ok(format!("(SELECT __rows({}) FROM {table})", flatten(columns).join(", ")))
}

fn columns(arguments: &[&str]) -> Result<String> {
    let named = flatten(arguments).into_iter().enumerate().map(|(index, name)| format!("c{index} AS {name}"));
    Ok(named.collect::<Vec<_>>().join(", "))
}

#[derive(Default)]
struct Collector(Vec<Vector>);

impl Aggregate for Collector {
    fn step(&mut self, call: &Call<'_>) -> Result<()> {
        self.0.resize_with(call.count(), Vector::default);
        for (index, vector) in self.0.iter_mut().enumerate() {
            vector.push(call.context.store(&call.get(index))?);
        }
        Ok(())
    }

    fn value(&mut self) -> Result<Output<'static>> {
        Ok(Output::Rows(Rc::new(Frame::new(std::mem::take(&mut self.0)))))
    }
}
