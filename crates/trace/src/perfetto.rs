//! Perfetto's protobuf format.
//!
//! A load has four stages:
//!
//! 1. [`blocks`] cuts the stream into blocks of whole packets.
//! 2. [`decode`], on every core, turns a block's kernel events into fixed-size [`event::Event`]s, and keeps
//!    the bytes of the other packets.
//! 3. [`scan`] goes through the packets in file order, for what builds on earlier packets: clocks and
//!    interned data.
//! 4. [`order`] merges all events by time, and [`import`] gives them to the table builders.

mod blocks;
mod clocks;
mod decode;
mod event;
mod ftrace;
mod import;
mod order;
mod packets;
mod scan;
mod sequences;
mod track_event;

use std::io::Read;

pub use self::blocks::starts_like_a_trace;
use crate::build::{Builder, Fact, Scope, Stat};
use crate::{LoadError, Progress, parallel};

/// Reads a whole trace. `progress` follows the last stage.
pub fn read(input: impl Read + Send, out: &mut Builder, progress: Progress<'_>) -> Result<(), LoadError> {
    let mut blocks = blocks::Blocks::new(input);
    let mut decoders = decode::Decoder::team(parallel::cores());
    let mut scan = scan::Scan::new(out);
    parallel::in_order(
        &mut decoders,
        |decoder| blocks.next(&mut decoder.buffer),
        |decoder, block| decoder.decode(block?),
        |chunk| scan.take(chunk?),
    )?;
    let (texts, slabs) = decode::Decoder::disband(decoders);
    let (scanned, runs) = scan.finish(slabs)?;

    let mut import = import::Import::new(out, scanned, texts);
    order::merge(runs, progress, |events| import.take(events));
    import.finish();

    out.set_fact(Scope::Trace, "trace_type", Fact::Text(b"proto"));
    out.set_fact(Scope::Trace, "trace_size_bytes", Fact::Int(blocks.bytes_read() as i64));
    if let Some(offset) = blocks.cut_at() {
        out.stats.set(Stat::trace_cut_off, 1);
        out.stats.explain(Stat::trace_cut_off, format!("the packet at byte {offset} is incomplete"));
    }
    Ok(())
}
