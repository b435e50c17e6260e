//! Reads tables as lines of text, so that a test states its rows as they would be seen.

use droidperf_fixture::TraceBuilder;
use droidperf_table::{Table, Value};
use droidperf_trace::{ArgSetId, LoadError, Trace};

pub fn try_load(bytes: &[u8]) -> Result<Trace, LoadError> {
    droidperf_trace::load(bytes, Some(bytes.len() as u64), &|_| {})
}

pub fn load(builder: &TraceBuilder) -> Trace {
    try_load(&builder.to_bytes()).unwrap()
}

fn show(trace: &Trace, value: Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Int(number) => number.to_string(),
        Value::Real(number) => number.to_string(),
        Value::Str(text) => trace.strings[text].into(),
    }
}

/// The cell of a table. `track_id.name` follows an id into the table that it refers to.
fn cell(trace: &Trace, table: &str, path: &str, row: usize) -> Value {
    let entry = Trace::TABLES.iter().find(|entry| (entry.schema)().name == table).unwrap();
    let (column, rest) = path.split_once('.').unwrap_or((path, ""));
    let at = (entry.schema)().columns.iter().position(|known| known.name == column).unwrap();
    let value = (entry.get)(trace).columns()[at].get(row);
    let (Value::Int(id), false) = (value, rest.is_empty()) else { return value };
    let target = match column {
        "track_id" => "_track",
        "utid" | "waker_utid" => "thread",
        "upid" | "parent_upid" => "process",
        "slice_in" | "slice_out" => "slice",
        "arg_set_id" => {
            let found = trace
                .strings
                .find(&rest.replace('~', " "))
                .and_then(|key| trace.args.get(ArgSetId(id as u32), key));
            return found.map_or(Value::Null, |found| found.value());
        }
        _ => table,
    };
    cell(trace, target, rest, id as usize)
}

/// Each row's cells, joined by spaces, with `-` for NULL. In the key of an argument, `~` stands for a space.
pub fn rows(trace: &Trace, table: &str, columns: &str) -> Vec<String> {
    let entry = Trace::TABLES.iter().find(|entry| (entry.schema)().name == table).unwrap();
    let table_rows: &dyn Table = (entry.get)(trace);
    let line =
        |row| columns.split(' ').map(|path| show(trace, cell(trace, table, path, row))).collect::<Vec<_>>();
    (0..table_rows.row_count()).map(|row| line(row).join(" ")).collect()
}

/// The sum of a statistic's rows.
pub fn stat(trace: &Trace, name: &str) -> i64 {
    let name = trace.strings.find(name).unwrap();
    trace.stats.rows().filter(|row| row.name == name).map(|row| row.value).sum()
}

/// Seeded, so that a failure repeats.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
