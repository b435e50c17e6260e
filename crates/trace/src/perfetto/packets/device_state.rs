//! How things stood when the recording began. Markers and kernel events carry these tracks on.

use droidperf_table::{Str, Timestamp};

use crate::atrace::{BATTERY_STATS, DEVICE_STATE, SCREEN_STATE};
use crate::build::{Builder, Fact, Scope, TrackKind};
use crate::perfetto::ftrace;
use crate::wire::{self, Decode, Decoded, messages};

static PROPERTY: TrackKind = TrackKind::counter("sysprop_counter", &["sysprop_name"], "");

messages! {
    struct Display { 1 state: i32 }
    struct Property<'a> { 1 name: &'a [u8], 2 value: &'a [u8] }
    struct GpuMemory { 1 gpu: u32, 2 pid: u32, 3 bytes: u64 }
}

pub fn display(out: &mut Builder, ts: Timestamp, bytes: &[u8]) -> Decoded {
    Display::decode(bytes).map(|display| _ = out.set_counter(ts, &SCREEN_STATE, &[], display.state.into()))
}

pub fn gpu_memory(out: &mut Builder, ts: Timestamp, bytes: &[u8]) -> Decoded {
    GpuMemory::decode(bytes).map(|total| ftrace::gpu_memory(out, ts, total.gpu, total.pid, total.bytes))
}

/// The system properties in which Android publishes its state for tracing.
pub fn properties(out: &mut Builder, ts: Timestamp, bytes: &[u8]) -> Decoded {
    wire::each(bytes, 1, |Property { name, value }| {
        property(out, ts, name, value);
        Ok(())
    })
}

fn property(out: &mut Builder, ts: Timestamp, name: &[u8], value: &[u8]) -> Option<()> {
    let name = str::from_utf8(name).ok()?;
    let number = || str::from_utf8(value).ok()?.parse::<i32>().ok();
    match name.strip_prefix("debug.tracing.")? {
        "device_state" => {
            let (track, state) = (out.track(&DEVICE_STATE, &[]), out.strings.intern_bytes(value));
            out.instant(ts, track, Str::NULL, state);
        }
        "wallpaper.package_name" | "wallpaper.class_name" => {
            out.set_fact(Scope::Machine, name, Fact::Text(value))
        }
        key @ ("profile_boot_classpath" | "profile_system_server") => {
            out.set_fact(Scope::Machine, &format!("android_{key}"), Fact::Int(number()?.into()));
        }
        "screen_state" => _ = out.set_counter(ts, &SCREEN_STATE, &[], number()?.into()),
        key if key.starts_with("battery_stats.") => {
            let key = out.strings.intern(key);
            out.set_counter(ts, &BATTERY_STATS, &[key.into()], number()?.into());
        }
        key => {
            let title = match key {
                "battery_status" => "BatteryStatus",
                "plug_type" => "PlugType",
                "mcc" | "mnc" | "desktop_mode_visible_tasks" => key,
                _ => return None,
            };
            let (value, name) = (number()?, out.strings.intern(name));
            let track = out.track(&PROPERTY, &[name.into()]);
            out.trace.track.name[track] = out.strings.intern(title);
            out.counter(ts, track, value.into());
        }
    }
    Some(())
}
