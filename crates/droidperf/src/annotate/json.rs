//! The annotation as JSON.

use std::io::{self, Write};

use droidperf_annotate::{FileCosts, FunctionCosts, Gap, Instruction};
use serde_json::{Value, json};

use super::View;

pub fn write(view: &View, out: &mut dyn Write) -> io::Result<()> {
    let (profile, annotation) = (view.profile, view.annotation);
    let sources = view.sources.iter().map(|source| source.as_ref().ok().map(|it| it.path.to_string_lossy()));
    let gap =
        |gap: &Gap| json!({"dso": profile.binary_path(gap.binary), "self": gap.own, "reason": gap.reason});
    let mut document = json!({
        "event": &profile.strings[profile.events[view.event].name],
        "total": annotation.total,
        "files": Value::from_iter(annotation.files.iter().zip(sources).map(|(costs, source)| file(costs, source.as_deref()))),
        "without_source": Value::from_iter(annotation.gaps.iter().map(gap)),
    });
    if view.arguments.asm {
        document["functions"] = view.functions().map(|costs| function(view, costs)).collect();
    }
    serde_json::to_writer(&mut *out, &document)?;
    writeln!(out)
}

fn file(costs: &FileCosts, source: Option<&str>) -> Value {
    let lines = costs.lines.iter().map(|(line, (cost, symbol))| json!({"line": line, "symbol": symbol, "self": cost.own, "inclusive": cost.inclusive}));
    let methods = costs
        .methods
        .iter()
        .map(|(cost, symbol)| json!({"symbol": symbol, "self": cost.own, "inclusive": cost.inclusive}));
    json!({
        "path": costs.path,
        "source": source,
        "self": costs.own,
        "lines": Value::from_iter(lines),
        "methods": Value::from_iter(methods),
    })
}

fn function(view: &View, costs: &FunctionCosts) -> Value {
    let instruction = |Instruction { address, text, target, source, cost, .. }| {
        json!({
            // A kernel's addresses are beyond the integers that JavaScript can hold.
            "address": format!("{address:#x}"),
            "text": text,
            "target": target,
            "file": source.file,
            "line": source.line,
            "self": cost.own,
            "inclusive": cost.inclusive,
        })
    };
    let instructions = view.annotator.disassemble(costs);
    let error = instructions.as_ref().err().cloned();
    json!({
        "symbol": view.profile.function_name(costs.function),
        "dso": view.profile.binary_path(Some(costs.binary)),
        "self": costs.own,
        "instructions": Value::from_iter(instructions.into_iter().flatten().map(instruction)),
        "error": error,
    })
}
