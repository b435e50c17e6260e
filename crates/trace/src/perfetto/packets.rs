//! Packets other than kernel events. To import another, write its function and add a line to [`importer`].

mod battery;
mod config;
mod cpu_info;
mod device_state;
mod frame_timeline;
mod kernel_keys;
mod logcat;
mod packages;
mod power_rails;
mod process_stats;
mod process_tree;
mod profiles;
mod recorder_stats;
mod service;
mod sys_stats;
mod system_info;

use droidperf_table::Timestamp;

pub use self::frame_timeline::FrameTimeline;
pub use self::power_rails::Rails;
pub use self::profiles::{Profiles, Streamed};
pub use self::service::Triggers;
pub use self::sys_stats::Disks;
use super::clocks::Clocks;
use super::event::{Kept, Span};
use super::import::Memory;
use super::scan::Scan;
use super::sequences::State;
use super::track_event;
use crate::build::Builder;
use crate::wire::Decoded;

/// The field of `TracePacket` that says what the tracing service did.
pub const SERVICE_EVENT: u32 = 69;

/// A packet's content, when its turn has come.
pub struct Timed<'a> {
    pub ts: Timestamp,
    pub bytes: &'a [u8],
    /// For a part of a packet, what was [queued](Scan::queue_part) with it.
    pub note: u32,
    pub clocks: &'a mut Clocks,
    pub state: State<'a>,
    pub rails: &'a Rails,
    pub streamed: &'a [Streamed],
    pub page_size: u32,
}

/// A packet's content, whose parts have times of their own.
pub struct Whole<'a> {
    pub ts: Timestamp,
    pub field: u32,
    pub bytes: &'a [u8],
    pub span: Span,
    pub kept: &'a Kept,
}

/// What imports a kind of packet, and when.
pub enum Importer {
    /// Before any event: for facts that hold for the whole trace.
    InFileOrder(fn(&mut Scan<'_>, Timestamp, &[u8]) -> Decoded),
    /// Among the events.
    InTimeOrder(fn(&mut Builder, &mut Memory, Timed<'_>) -> Decoded),
    /// The first function [queues](Scan::queue_part) each part, and the second gets it among the events.
    InParts(fn(&mut Scan<'_>, Whole<'_>) -> Decoded, fn(&mut Builder, &mut Memory, Timed<'_>) -> Decoded),
    /// By [`Scan`] itself, because other packets' times depend on it.
    ClockSnapshot,
}

/// What imports the content that is field `number` of `TracePacket`.
pub fn importer(number: u32) -> Option<Importer> {
    use Importer::{InFileOrder, InParts, InTimeOrder};
    Some(match number {
        2 => InTimeOrder(|out, _, packet| process_tree::import(out, packet)),
        6 => Importer::ClockSnapshot,
        7 => InTimeOrder(|out, memory, packet| {
            sys_stats::import(out, &mut memory.disks, packet.ts, packet.page_size, packet.bytes)
        }),
        9 => InTimeOrder(|out, _, packet| process_stats::import(out, packet.ts, packet.bytes)),
        33 => InFileOrder(|scan, _, bytes| config::import(scan.out, bytes)),
        34 => InFileOrder(|scan, _, bytes| recorder_stats::ftrace(scan, bytes)),
        35 => InFileOrder(|scan, _, bytes| recorder_stats::service(scan.out, bytes)),
        37 => InTimeOrder(|out, memory, packet| memory.profiles.heap_dump(out, packet)),
        38 => InTimeOrder(|out, _, packet| battery::import(out, packet.ts, packet.bytes)),
        39 => InParts(logcat::split, |out, _, packet| logcat::import(out, &packet)),
        40 => InParts(power_rails::split, |out, _, packet| power_rails::import(out, &packet)),
        43 => InTimeOrder(|out, memory, packet| {
            track_event::process(out, &mut memory.track_events, packet.bytes)
        }),
        44 => InTimeOrder(|out, _, packet| track_event::thread(out, packet.bytes)),
        45 => InFileOrder(|scan, _, bytes| system_info::import(scan.out, &mut scan.found.page_size, bytes)),
        46 => InTimeOrder(|out, memory, packet| memory.triggers.import(out, &packet, false)),
        47 => InFileOrder(|scan, _, bytes| packages::import(scan, bytes)),
        54 => InParts(profiles::split, |out, memory, packet| memory.profiles.stack_sample(out, &packet)),
        60 => InTimeOrder(|out, memory, packet| memory.track_events.descriptor(out, packet.bytes)),
        61 => InTimeOrder(|_, memory, packet| memory.profiles.symbols(&packet)),
        64 => InTimeOrder(|_, memory, packet| memory.profiles.obfuscation(&packet)),
        66 => InTimeOrder(|out, memory, packet| memory.profiles.perf_sample(out, &packet)),
        67 => InFileOrder(|scan, _, bytes| cpu_info::import(scan.out, bytes)),
        SERVICE_EVENT => InFileOrder(service::event),
        70 => InTimeOrder(|out, _, packet| device_state::display(out, packet.ts, packet.bytes)),
        71 => InTimeOrder(|out, _, packet| device_state::gpu_memory(out, packet.ts, packet.bytes)),
        76 => InTimeOrder(|out, memory, packet| memory.frames.import(out, packet.ts, packet.bytes)),
        86 => InTimeOrder(|out, _, packet| device_state::properties(out, packet.ts, packet.bytes)),
        89 => InFileOrder(|scan, _, bytes| config::uuid(scan.out, bytes)),
        113 => InTimeOrder(|out, memory, packet| memory.triggers.import(out, &packet, true)),
        126 => InFileOrder(|scan, _, bytes| config::attributes(scan.out, bytes)),
        _ => return None,
    })
}
