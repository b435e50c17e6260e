//! Trace time on other clocks, and as text.

use std::collections::BTreeMap;

use crate::{Call, Item, Output, Result};

pub(crate) const ITEMS: &[Item] = &[
    Item::Function("abs_time_str", Some(1), abs_time_str),
    Item::Function("to_monotonic", Some(1), |call| Ok(convert::<MONOTONIC>(call)?.into())),
    Item::Function("to_realtime", Some(1), |call| Ok(convert::<REALTIME>(call)?.into())),
    Item::Function("to_timecode", Some(1), |call| Ok(call.int(0)?.map(timecode).into())),
];

const REALTIME: i64 = 1;
const MONOTONIC: i64 = 3;

/// What one clock read at each moment of trace time.
struct Readings<const CLOCK: i64>(BTreeMap<i64, i64>);

/// A clock runs on from its last reading, but never past its next: it may have stopped during a suspend.
fn convert<const CLOCK: i64>(call: &Call<'_>) -> Result<Option<i64>> {
    let Some(ts) = call.int(0)? else { return Ok(None) };
    let readings = call.context.cached(|| {
        let rows = call.context.trace().clock_snapshot.rows().rev().filter(|row| row.clock_id == CLOCK);
        Readings::<CLOCK>(rows.map(|row| (row.ts.0, row.clock_value)).collect())
    });
    let since =
        readings.0.range(..=ts).next_back().map(|(&then, &value)| value.wrapping_add(ts.wrapping_sub(then)));
    Ok(since.into_iter().chain(readings.0.range(ts..).next().map(|(_, &value)| value)).min())
}

fn abs_time_str<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    let time = convert::<REALTIME>(call)?.and_then(|time| jiff::Timestamp::from_nanosecond(time.into()).ok());
    Ok(time.map(|time| time.strftime("%Y-%m-%dT%H:%M:%S.%N").to_string()).into())
}

fn timecode(ts: i64) -> String {
    let (sign, nanos) = (if ts < 0 { "-" } else { "" }, ts.unsigned_abs());
    let [ns, us, ms] = [1, 1_000, 1_000_000].map(|unit| nanos / unit % 1000);
    let seconds = nanos / 1_000_000_000;
    format!(
        "{sign}{:02}:{:02}:{:02} {ms:03} {us:03} {ns:03}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    )
}
