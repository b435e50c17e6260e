//! Makes a long trace for benchmarks by playing a short real one over and over.

use std::io::{BufWriter, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use droidperf_wire::{self as wire, Decoded, Field, Malformed, Message};

/// The quiet time between two rounds.
const PAUSE: u64 = 50_000_000;

/// How much the ids of launches, frames and binder calls grow with each round.
const ID_STEP: u64 = 1_000_000;

/// Markers in which a number follows these words, and must be new in each round.
const NUMBERED: &[&str] =
    &["launchingActivity#", "resynced to ", "Choreographer#doFrame ", "DrawFrames ", "DrawFrame "];

/// The packets that are played again: kernel events, process trees and the frame timeline.
const REPEATED: [u32; 3] = [1, 2, 76];

/// Writes a Perfetto trace whose events happen several times in a row.
#[derive(clap::Args)]
pub struct Repeat {
    /// The trace, not gzipped.
    trace: PathBuf,
    /// How many times its events happen.
    times: u64,
    /// Where to write.
    #[arg(short)]
    output: PathBuf,
}

impl Repeat {
    pub fn run(&self) -> Result<()> {
        let trace = std::fs::read(&self.trace).with_context(|| self.trace.display().to_string())?;
        let mut output = BufWriter::new(std::fs::File::create(&self.output)?);
        repeat(&trace, self.times, &mut output)?;
        Ok(output.flush()?)
    }
}

fn repeat(trace: &[u8], times: u64, output: &mut impl Write) -> Result<()> {
    let broken = |Malformed| anyhow!("not a whole Perfetto trace");
    let mut packets = Vec::new();
    expand(trace, &mut packets).map_err(broken)?;
    let mut round = Round { later: 0, ids: 0, earliest: u64::MAX, latest: 0 };
    for number in 0..times {
        let length = round.latest.saturating_sub(round.earliest) + PAUSE;
        (round.later, round.ids) = (number * length, number * ID_STEP);
        for packet in packets
            .iter()
            .filter(|packet| number == 0 || REPEATED.iter().any(|&kind| find(packet, kind).is_some()))
        {
            let moved = round.rewrite(packet, &mut Vec::new()).map_err(broken)?;
            output.write_all(&Message::new().message(1, moved).into_bytes())?;
        }
    }
    Ok(())
}

fn find(mut message: &[u8], number: u32) -> Option<&[u8]> {
    std::iter::from_fn(|| wire::field(&mut message).ok())
        .find(|field| field.0 == number)
        .map(|field| field.1.bytes())
}

/// Lists the packets, those inside deflated ones included.
fn expand(trace: &[u8], packets: &mut Vec<Vec<u8>>) -> Decoded {
    wire::each(trace, 1, |packet: &[u8]| {
        let Some(deflated) = find(packet, 50) else {
            packets.push(packet.to_vec());
            return Ok(());
        };
        let mut inner = Vec::new();
        flate2::read::ZlibDecoder::new(deflated).read_to_end(&mut inner).map_err(|_| Malformed)?;
        expand(&inner, packets)
    })
}

/// How far one round is from the first, and when the first's kernel events happened.
struct Round {
    later: u64,
    ids: u64,
    earliest: u64,
    latest: u64,
}

impl Round {
    /// Copies the message that is at `path` in a packet, with its times and ids moved on.
    fn rewrite(&mut self, mut rest: &[u8], path: &mut Vec<u32>) -> Decoded<Message> {
        let mut copy = Message::new();
        while !rest.is_empty() {
            let before = rest;
            let (number, value) = wire::field(&mut rest)?;
            path.push(number);
            copy = match (&path[..], value) {
                ([1] | [1, 2 | 4] | [1, 2, 3 | 50 | 51] | [76] | [76, _], Field::Bytes(inner)) => {
                    copy.message(number, self.rewrite(inner, path)?)
                }
                ([8] | [1, 10], Field::Int(ts)) if ts != 0 => copy.uint(number, ts + self.later),
                ([1, 2, 1], Field::Int(ts)) => copy.uint(number, self.kernel_time(ts)),
                ([1, 4, 1 | 7], Field::Bytes(mut differences)) if !differences.is_empty() => {
                    let first = self.kernel_time(wire::varint(&mut differences)?);
                    let others = std::iter::from_fn(|| wire::varint(&mut differences).ok());
                    let all: Vec<_> = [first].into_iter().chain(others).collect();
                    self.kernel_time(all.iter().sum::<u64>() - self.later);
                    copy.packed(number, all.into_iter().map(u64::cast_signed))
                }
                ([1, 2, 3, 2], Field::Bytes(text)) => {
                    copy.bytes(number, self.renumber(text).as_deref().map_or(text, str::as_bytes))
                }
                ([1, 2, 50 | 51, 1] | [76, _, 1 | 2] | [76, 3 | 4, 3], Field::Int(id)) => {
                    copy.uint(number, id.wrapping_add(self.ids))
                }
                _ => copy.raw(&before[..before.len() - rest.len()]),
            };
            path.pop();
        }
        Ok(copy)
    }

    fn kernel_time(&mut self, ts: u64) -> u64 {
        (self.earliest, self.latest) = (self.earliest.min(ts), self.latest.max(ts));
        ts + self.later
    }

    fn renumber(&self, marker: &[u8]) -> Option<String> {
        let marker = str::from_utf8(marker).ok()?;
        let (head, tail) =
            marker.split_at(NUMBERED.iter().find_map(|words| Some(marker.find(words)? + words.len()))?);
        let (digits, tail) = tail.split_at(tail.bytes().take_while(u8::is_ascii_digit).count());
        Some(format!("{head}{}{tail}", digits.parse::<u64>().ok()? + self.ids))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_round_has_its_own_launch() {
        let mut long = Vec::new();
        super::repeat(&droidperf_fixture::example_startup(), 3, &mut long).unwrap();
        let trace = droidperf_trace::load(&long[..], None, &|_| {}).unwrap();
        let names = trace.slice.name.iter().map(|(_, name)| &trace.strings[name]);
        let mut launches: Vec<_> = names.filter(|name| name.contains(":completed")).collect();
        launches.dedup();
        assert_eq!(launches.len(), 3);
        assert_eq!(trace.slice.len() % 3, 0);
    }
}
