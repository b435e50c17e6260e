//! The engine, through its public interface.

mod errors;
mod intervals;
mod language;
mod prelude;
mod profiles;
mod scan;
mod startup;

use droidperf_fixture::TraceBuilder;
use droidperf_sql::{Engine, Error};

/// An engine over a trace with no data.
fn empty() -> Engine {
    Engine::new(Default::default()).unwrap()
}

fn engine(trace: &TraceBuilder) -> Engine {
    Engine::new(droidperf_trace::load(&trace.to_bytes()[..], None, &|_| ()).unwrap().into()).unwrap()
}

/// The last result set, with commas between values and spaces between rows.
#[track_caller]
fn answer(engine: &mut Engine, sql: &str) -> String {
    let rows = engine.rows(sql).unwrap_or_else(|error| panic!("{error}"));
    let line = |row: &Vec<_>| row.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
    rows.iter().map(line).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn failure(sql: &str) -> Error {
    empty().rows(sql).expect_err(sql)
}
