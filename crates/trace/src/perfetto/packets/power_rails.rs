//! The energy that each part of a phone has used, in microwatt-seconds.

use droidperf_table::Timestamp;
use foldhash::HashMap;

use super::{Timed, Whole};
use crate::build::{Builder, Dimension, Stat, TrackKind};
use crate::perfetto::clocks::ClockId;
use crate::perfetto::scan::Scan;
use crate::wire::{self, Decode, Decoded, messages};
use crate::{ArgSetId, ArgValue, TrackId};

static RAIL: TrackKind = TrackKind::counter("power_rails", &["name", "session_uuid"], "");

/// What Pixel phones' rails feed, by how their names end.
#[rustfmt::skip]
const CONSUMERS: &[(&str, &str)] = &[
    ("M_VDD_CPUCL0", "cpu.little"), ("M_VDD_CPUCL0_M", "cpu.little.mem"), ("M_VDD_CPUCL1", "cpu.mid"),
    ("M_VDD_CPUCL1_M", "cpu.mid.mem"), ("M_VDD_CPUCL2", "cpu.big"), ("S_VDD_G3D", "gpu"), ("S_VDD_G3D_L2", "gpu.l2"),
    ("M_VDD_TPU", "tpu"), ("S_VDD_AOC", "aoc.logic"), ("S_VDD_AOC_RET", "aoc.memory"),
    ("M_VDD_INT", "system.fabric"), ("M_VDD_MIF", "memory.interface"), ("S_PLL_MIPI_UFS", "ufs"),
    ("S_VDDQ_MEM", "ddr.a"), ("S_VDD2L", "ddr.b"), ("S_VDD2L_MEM", "ddr.b"), ("S_VDD2H_MEM", "ddr.c"),
    ("VSYS_PWR_DISP", "display"), ("VSYS_PWR_DISPLAY", "display"), ("S_UDFPS", "udfps"),
    ("VSYS_PWR_CAMERA", "camera"), ("S_VDD_CAM", "multimedia"),
    ("VSYS_PWR_MODEM", "modem"), ("VSYS_PWR_MMWAVE", "mmwave"), ("VSYS_PWR_RFFE", "radio.frontend"),
    ("VSYS_PWR_WLAN_BT", "wifi.bt"), ("S_GNSS_CORE", "gps"),
    ("M_LLDO1", "ldo.main.a"), ("M_DISP", "ldo.main.a.display"), ("M_LLDO2", "ldo.main.b"), ("S_LLDO1", "ldo.sub"),
];

messages! {
    struct Packet<'a> { 1 rails: Vec<Rail<'a>>, 3 session: u64 }
    struct Rail<'a> { 1 index: u32, 2 name: &'a [u8], 3 subsystem: Option<&'a [u8]> }
    struct Reading { 1 index: u32, 2 boot_time_ms: Option<i64>, 3 energy: u64 }
}

/// What readings refer to.
#[derive(Default)]
pub struct Rails {
    /// By recording session and index.
    tracks: HashMap<(u64, u32), TrackId>,
    /// Each packet's session, and the arguments of its readings.
    packets: Vec<(u64, ArgSetId)>,
}

/// Adds a packet's rails, and queues its readings. Each has its own time.
pub fn split(scan: &mut Scan<'_>, packet: Whole<'_>) -> Decoded {
    let Packet { rails, session } = Packet::decode(packet.bytes)?;
    for rail in rails {
        let track = add_track(scan.out, &rail, session);
        scan.found.rails.tracks.insert((session, rail.index), track);
    }
    let number = scan.found.rails.packets.len() as u32;
    let args = scan.out.args(&[("packet_ts", ArgValue::Uint(packet.ts.0 as u64))]);
    scan.found.rails.packets.push((session, args));
    wire::each(packet.bytes, 2, |reading: &[u8]| {
        let ts: Option<Timestamp> = match Reading::decode(reading)?.boot_time_ms {
            Some(time) => scan.found.clocks.convert(ClockId::BOOTTIME, time.saturating_mul(1_000_000)),
            None => Some(packet.ts),
        };
        scan.queue_part(ts, &packet, reading, number);
        Ok(())
    })
}

/// Imports one reading.
pub fn import(out: &mut Builder, packet: &Timed<'_>) -> Decoded {
    let (reading, (session, args)) =
        (Reading::decode(packet.bytes)?, packet.rails.packets[packet.note as usize]);
    match packet.rails.tracks.get(&(session, reading.index)) {
        Some(&track) => {
            let row = out.counter(packet.ts, track, reading.energy as f64);
            out.trace.counter.arg_set_id[row] = args.into();
        }
        None => out.stats.count(Stat::power_rail_unknown_index),
    }
    Ok(())
}

fn add_track(out: &mut Builder, rail: &Rail<'_>, session: u64) -> TrackId {
    let raw_name = out.strings.intern_bytes(rail.name);
    let track = out.track(&RAIL, &[raw_name.into(), Dimension::Int((session as u32).into())]);
    if out.trace.track.name[track].is_null() {
        let name = match CONSUMERS.iter().find(|(end, _)| rail.name.ends_with(end.as_bytes())) {
            Some((_, consumer)) => format!("power.rails.{consumer}"),
            None => format!("power.{}_uws", &out.strings[raw_name]),
        };
        out.trace.track.name[track] = out.strings.intern(&name);
        let subsystem = out.strings.optional(rail.subsystem);
        let args = [("raw_name", ArgValue::Str(raw_name)), ("subsystem_name", ArgValue::Str(subsystem))];
        out.trace.track.source_arg_set_id[track] = out.args(&args).into();
    }
    track
}
