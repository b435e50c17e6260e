//! Packets with call stacks, and those that give their frames names afterwards.

mod deobfuscation;
mod heap;
mod perf;
mod stacks;
mod streaming;
mod symbols;

pub use self::streaming::{Streamed, split};
use super::Timed;
use crate::build::{Builder, Stat};
use crate::wire::Decoded;

/// What the importers of profiles remember between packets.
#[derive(Default)]
pub struct Profiles {
    stacks: stacks::Stacks,
    perf: perf::Sessions,
    heap: heap::Heaps,
    /// Tools append these two kinds to a finished trace, so they wait until every frame is known.
    symbols: Vec<Box<[u8]>>,
    obfuscations: Vec<Box<[u8]>>,
}

impl Profiles {
    /// Imports a `PerfSample`.
    pub fn perf_sample(&mut self, out: &mut Builder, packet: &Timed<'_>) -> Decoded {
        self.perf.import(out, &mut self.stacks, packet)
    }

    /// Imports one sample of a `StreamingProfilePacket`.
    pub fn stack_sample(&mut self, out: &mut Builder, packet: &Timed<'_>) -> Decoded {
        streaming::import(out, &mut self.stacks, packet);
        Ok(())
    }

    /// Imports a `ProfilePacket`.
    pub fn heap_dump(&mut self, out: &mut Builder, mut packet: Timed<'_>) -> Decoded {
        self.heap.import(out, &mut self.stacks, &mut packet)
    }

    /// Takes in a `ModuleSymbols`.
    pub fn symbols(&mut self, packet: &Timed<'_>) -> Decoded {
        self.symbols.push(packet.bytes.into());
        Ok(())
    }

    /// Takes in a `DeobfuscationMapping`.
    pub fn obfuscation(&mut self, packet: &Timed<'_>) -> Decoded {
        self.obfuscations.push(packet.bytes.into());
        Ok(())
    }

    /// Names the frames.
    pub fn finish(self, out: &mut Builder) {
        self.heap.finish(out);
        let damaged = symbols::apply(out, &self.symbols) + deobfuscation::apply(out, &self.obfuscations);
        out.stats.add(Stat::packet_malformed, damaged as i64);
    }
}
