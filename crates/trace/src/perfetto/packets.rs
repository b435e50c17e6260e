//! Packets other than kernel events. To import another, write its function and add a line to [`importer`].

mod config;
mod cpu_info;
mod frame_timeline;
mod packages;
mod process_stats;
mod process_tree;
mod recorder_stats;
mod service;
mod system_info;

use droidperf_table::Timestamp;

pub use self::frame_timeline::FrameTimeline;
pub use self::service::Triggers;
use super::clocks::Clocks;
use super::import::Memory;
use super::scan::Scan;
use crate::build::Builder;
use crate::wire::Decoded;

/// A packet's content, when its turn has come.
pub struct Timed<'a> {
    pub ts: Timestamp,
    pub bytes: &'a [u8],
    pub clocks: &'a mut Clocks,
}

/// What imports a kind of packet, and when.
pub enum Importer {
    /// Before any event: for facts that hold for the whole trace.
    InFileOrder(fn(&mut Scan<'_>, Timestamp, &[u8]) -> Decoded),
    /// Among the events.
    InTimeOrder(fn(&mut Builder, &mut Memory, Timed<'_>) -> Decoded),
    /// By [`Scan`] itself, because other packets' times depend on it.
    ClockSnapshot,
}

/// What imports the content that is field `number` of `TracePacket`.
pub fn importer(number: u32) -> Option<Importer> {
    use Importer::{InFileOrder, InTimeOrder};
    Some(match number {
        2 => InTimeOrder(|out, _, packet| process_tree::import(out, packet)),
        6 => Importer::ClockSnapshot,
        9 => InTimeOrder(|out, _, packet| process_stats::import(out, packet.ts, packet.bytes)),
        33 => InFileOrder(|scan, _, bytes| config::import(scan.out, bytes)),
        34 => InFileOrder(|scan, _, bytes| recorder_stats::ftrace(scan, bytes)),
        35 => InFileOrder(|scan, _, bytes| recorder_stats::service(scan.out, bytes)),
        45 => InFileOrder(|scan, _, bytes| system_info::import(scan.out, bytes)),
        46 => InTimeOrder(|out, memory, packet| memory.triggers.import(out, &packet, false)),
        47 => InFileOrder(|scan, _, bytes| packages::import(scan, bytes)),
        67 => InFileOrder(|scan, _, bytes| cpu_info::import(scan.out, bytes)),
        69 => InFileOrder(service::event),
        76 => InTimeOrder(|out, memory, packet| memory.frames.import(out, packet.ts, packet.bytes)),
        89 => InFileOrder(|scan, _, bytes| config::uuid(scan.out, bytes)),
        113 => InTimeOrder(|out, memory, packet| memory.triggers.import(out, &packet, true)),
        126 => InFileOrder(|scan, _, bytes| config::attributes(scan.out, bytes)),
        _ => return None,
    })
}
