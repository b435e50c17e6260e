//! Functions that read the trace or steer the engine.

use droidperf_table::Value;
use droidperf_trace::ArgSetId;

use crate::{Call, Item, Output, Result};

pub(crate) const ITEMS: &[Item] = &[
    Item::Function("trace_start", Some(0), |call| Ok(call.context.trace().bounds.start.0.into())),
    Item::Function("trace_end", Some(0), |call| Ok(call.context.trace().bounds.end.0.into())),
    Item::Function("trace_dur", Some(0), |call| {
        let bounds = call.context.trace().bounds;
        Ok((bounds.end - bounds.start).0.into())
    }),
    Item::Function("create_function", Some(3), |call| define(call, "", "")),
    Item::Function("create_view_function", Some(3), |call| define(call, "TABLE(", ")")),
    Item::Function("extract_arg", Some(2), extract_arg),
    Item::Function("extract_metadata", Some(1), extract_metadata),
    Item::Function("import", Some(1), |call| {
        call.context.include(&call.text(0)?.unwrap_or_default()).map(|()| Output::Void)
    }),
    Item::Function("experimental_memoize", Some(1), |call| {
        call.context.memoize(&call.text(0)?.unwrap_or_default()).map(|()| Output::Void)
    }),
];

/// The form that `CREATE PERFETTO FUNCTION` replaced: the prototype, the result and the body, as strings.
fn define<'a>(call: &Call<'a>, open: &str, close: &str) -> Result<Output<'a>> {
    let part = |index| call.text(index)?.ok_or_else(|| call.mistyped(index, "STRING"));
    let (prototype, result, body) = (part(0)?, part(1)?, part(2)?);
    let body = body.trim_end().trim_end_matches(';');
    call.context.queue(
        &prototype,
        format!("CREATE OR REPLACE PERFETTO FUNCTION {prototype} RETURNS {open}{result}{close} AS {body}"),
    );
    Ok(Output::Void)
}

fn extract_arg<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    let trace = call.context.trace();
    let Some(set) = call.int(0)?.and_then(|set| set.try_into().ok()) else { return Ok(Output::NULL) };
    let key = call.text(1)?.and_then(|key| trace.strings.find(&key));
    Ok(Output::Cell(
        key.and_then(|key| trace.args.get(ArgSetId(set), key)).map_or(Value::Null, |arg| arg.value()),
    ))
}

fn extract_metadata<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    let row = call.text(0)?.and_then(|name| call.context.trace().metadata(&name)).unwrap_or_default();
    Ok(Output::Cell(if row.str_value.is_null() { row.int_value } else { Value::Str(row.str_value) }))
}
