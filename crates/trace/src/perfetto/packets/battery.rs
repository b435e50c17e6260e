//! A battery's charge, current and voltage.

use droidperf_table::Timestamp;

use crate::build::{Builder, TrackKind};
use crate::wire::{Decode, Decoded, messages};

const DIMENSIONS: &[&str] = &["battery_name", "counter_name"];
static UNNAMED: TrackKind = TrackKind::counter("battery_counter", DIMENSIONS, "batt.{counter_name}");
static NAMED: TrackKind =
    TrackKind::counter("battery_counter", DIMENSIONS, "batt.{battery_name}.{counter_name}");

messages! {
    /// All but the percentage are in millionths: of an ampere-hour, an ampere, a watt-hour and a volt.
    struct Battery<'a> {
        1 charge: Option<i64>, 2 percent: Option<f32>, 3 current: Option<i64>, 4 mean_current: Option<i64>,
        5 name: Option<&'a [u8]>, 6 energy: Option<i64>, 7 voltage: Option<i64>,
    }
}

pub fn import(out: &mut Builder, ts: Timestamp, bytes: &[u8]) -> Decoded {
    let Battery { charge, percent, current, mean_current, name, energy, voltage } = Battery::decode(bytes)?;
    let real = |value: Option<i64>| value.map(|value| value as f64);
    // Laptops often give the energy that is left, and not the charge.
    let from_energy = energy.zip(voltage.filter(|&voltage| voltage > 0));
    let from_energy =
        from_energy.map(|(energy, voltage)| (i128::from(energy) * 1_000_000 / i128::from(voltage)) as f64);
    let power = current.zip(voltage).map(|(current, voltage)| i128::from(current) * i128::from(voltage));
    let kind = if name.unwrap_or_default().is_empty() { &UNNAMED } else { &NAMED };
    for (counter, value) in [
        ("charge_uah", real(charge).or(from_energy)),
        ("capacity_pct", percent.map(f64::from)),
        ("current_ua", real(current)),
        ("current.avg_ua", real(mean_current)),
        ("voltage_uv", real(voltage)),
        ("power_mw", power.map(|picowatts| (picowatts.abs() / 1_000_000_000) as f64)),
    ] {
        if let Some(value) = value {
            let dimensions = [out.strings.optional(name).into(), out.strings.name(counter).into()];
            out.set_counter(ts, kind, &dimensions, value);
        }
    }
    Ok(())
}
