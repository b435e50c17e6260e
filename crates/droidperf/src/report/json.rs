//! The report as JSON.

use std::collections::BTreeMap;
use std::io::Write;

use droidperf_profile::report::{self, Direction, Grouping, Key, Limits, RowId, Table, Value};
use droidperf_profile::{Shape, Unit};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::json;

use super::Report;
use super::columns::SortKey;

const FUNCTION: [SortKey; 2] = [SortKey::Symbol, SortKey::Dso];

#[derive(serde::Serialize)]
struct Document<'a> {
    format: &'a str,
    facts: &'a BTreeMap<String, String>,
    events: Vec<Event<'a>>,
    missing_symbols: Vec<serde_json::Value>,
    lost: BTreeMap<&'a str, u64>,
    warnings: &'a [String],
}

#[derive(serde::Serialize)]
struct Event<'a> {
    name: &'a str,
    unit: &'a str,
    samples: u64,
    total: i64,
    stacks: serde_json::Value,
    functions: Vec<Row<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<Vec<Row<'a>>>,
}

/// It is written straight from its table, because there can be a million of them.
struct Row<'a> {
    report: &'a Report<'a>,
    table: &'a Table<'a>,
    keys: &'a [SortKey],
    id: RowId,
}

impl Row<'_> {
    fn key(&self, id: RowId, key: SortKey) -> serde_json::Value {
        match self.table.value(id, key.key()) {
            Value::Unknown if FUNCTION.contains(&key) => "unknown".into(),
            Value::Unknown => serde_json::Value::Null,
            Value::Number(number) => number.into(),
            // A kernel address is more than JavaScript's numbers hold.
            Value::Address(address) => format!("{address:#x}").into(),
            Value::Text(text) => text.into(),
        }
    }

    fn neighbours(&self, direction: Direction) -> Vec<serde_json::Value> {
        let branches = self.table.graph(self.id, direction, Limits { depth: 1, share: 0.0 });
        let describe = |branch: report::Branch| {
            let keys = self.keys.iter().map(|&key| (key.name(), self.key(branch.row, key)));
            let calls =
                branch.calls.map(|calls| [("calls", calls.into()), ("recursive", branch.recursive.into())]);
            keys.chain([("cost", branch.cost.into())]).chain(calls.into_iter().flatten()).collect()
        };
        branches.into_iter().map(describe).collect()
    }
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (row, mut map) = (&self.table.rows[self.id], serializer.serialize_map(None)?);
        self.keys.iter().try_for_each(|&key| map.serialize_entry(key.name(), &self.key(self.id, key)))?;
        map.serialize_entry("self", &row.own)?;
        map.serialize_entry("inclusive", &row.inclusive)?;
        map.serialize_entry("samples", &row.samples)?;
        if self.report.profile.shape == Shape::Edges {
            map.serialize_entry("calls", &row.calls)?;
            map.serialize_entry("cycle", &row.cycle)?;
        }
        if self.report.graph.is_some() {
            map.serialize_entry("callers", &self.neighbours(Direction::Callers))?;
            map.serialize_entry("callees", &self.neighbours(Direction::Callees))?;
        }
        map.end()
    }
}

pub fn write(report: &Report<'_>, grouping: Grouping<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
    let profile = report.profile;
    let sorted = !report.arguments.sort.is_empty();
    let by_function =
        sorted.then(|| report::tables(profile, Grouping { keys: &[Key::Dso, Key::Symbol], ..grouping }));
    let wholeness = report::wholeness(profile);
    let rows =
        |table, keys, ids: Vec<RowId>| ids.into_iter().map(|id| Row { report, table, keys, id }).collect();
    let tables = by_function.as_deref().unwrap_or(report.tables).iter().zip(report.tables);
    let events = tables.map(|(functions, table)| {
        let (event, stacks) = (&profile.events[table.event], wholeness[table.event]);
        let mut ranked = functions.ranked(true);
        if !report.inclusive() {
            ranked.sort_by_key(|&id| std::cmp::Reverse(functions.rows[id].own));
        }
        Event {
            name: &profile.strings[event.name],
            unit: match event.unit {
                Unit::Count => "count",
                Unit::Nanoseconds => "nanoseconds",
                Unit::Bytes => "bytes",
            },
            samples: table.samples,
            total: table.total,
            stacks: json!({"whole": stacks.whole, "cut": stacks.cut, "unknown": stacks.unknown}),
            functions: rows(functions, &FUNCTION[..], ranked),
            rows: sorted.then(|| rows(table, report.keys, report.rows(table))),
        }
    });
    let missing = report::missing_symbols(profile).into_iter().map(|file| {
        json!({
            "dso": profile.binary_path(Some(file.binary)),
            "build_id": profile.strings.get(profile.binaries[file.binary].build_id),
            "reason": file.reason,
            "samples": file.samples,
        })
    });
    let document = Document {
        format: profile.format,
        facts: &profile.facts,
        events: events.collect(),
        missing_symbols: missing.collect(),
        lost: profile.losses.iter().map(|(loss, &count)| (loss.name, count)).collect(),
        warnings: &profile.warnings,
    };
    // As an `io::Error`, a closed pipe is known for what it is.
    serde_json::to_writer(&mut *out, &document).map_err(std::io::Error::from)?;
    Ok(writeln!(out)?)
}
