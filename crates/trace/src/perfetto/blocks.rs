//! Cuts a stream into blocks of whole packets.

use std::io::{self, Read};

use crate::LoadError;
use crate::wire::{self, Malformed};

/// How much is read at a time: a block and its events fit in one core's cache.
const BLOCK: usize = 256 << 10;

/// The most that Perfetto's own writer can put in a packet, and the most that one may expand to.
pub const MAX_PACKET: usize = 256 << 20;

/// Field 1 of the file, with a length.
pub const PACKET_TAG: u8 = 0x0a;

/// Where the bytes in a decoder's buffer came from.
#[derive(Clone, Copy)]
pub struct Block {
    /// Counts the blocks from 0.
    pub number: u32,
    /// Its place in the stream.
    pub offset: u64,
    /// How much of the buffer it takes.
    pub length: usize,
    /// Whether it is not whole packets but the start of one, with which the stream ended.
    pub is_cut: bool,
}

/// Whether `head` could be the first bytes of a trace. Text that starts with a blank line is not.
pub fn starts_like_a_trace(head: &[u8]) -> bool {
    let is_text = |byte: &u8| *byte >= b' ' || byte.is_ascii_whitespace();
    head.first() == Some(&PACKET_TAG) && !head.iter().all(is_text)
}

/// How many bytes the field at the front of `bytes` takes; `None` if they end before that is known.
fn extent(bytes: &[u8]) -> Result<Option<usize>, &'static str> {
    let mut rest = bytes;
    let mut varint = || match wire::varint(&mut rest) {
        Err(Malformed) if rest.len() >= 10 => Err("an endless number"),
        number => Ok(number.ok()),
    };
    let Some(tag) = varint()? else { return Ok(None) };
    let length = match tag & 7 {
        _ if tag < 8 => return Err("no packet"),
        0 => varint()?.map(|_| 0),
        1 => Some(8),
        2 => varint()?,
        5 => Some(4),
        _ => return Err("no packet"),
    };
    match length {
        Some(length) if length > MAX_PACKET as u64 => Err("a packet that claims more than 256 MiB"),
        length => Ok(length.map(|length| bytes.len() - rest.len() + length as usize)),
    }
}

/// The stream, and what was read from it past the last whole packet.
pub struct Blocks<R> {
    input: R,
    leftover: Vec<u8>,
    number: u32,
    offset: u64,
    finished: bool,
    cut_at: Option<u64>,
}

impl<R: Read> Blocks<R> {
    pub fn new(input: R) -> Self {
        Self { input, leftover: Vec::new(), number: 0, offset: 0, finished: false, cut_at: None }
    }

    /// Puts the next block at the start of `buffer`.
    pub fn next(&mut self, buffer: &mut Vec<u8>) -> Option<Result<Block, LoadError>> {
        if self.finished {
            return None;
        }
        let block = self.fill(buffer).transpose();
        self.finished = !matches!(block, Some(Ok(Block { is_cut: false, .. })));
        block
    }

    pub fn bytes_read(&self) -> u64 {
        self.offset
    }

    /// Where the packet starts that the stream ended in.
    pub fn cut_at(&self) -> Option<u64> {
        self.cut_at
    }

    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Block>, LoadError> {
        let mut filled = self.leftover.len();
        buffer.splice(..filled.min(buffer.len()), self.leftover.drain(..));
        let mut whole = 0;
        while whole == 0 {
            let read = self.read(buffer, filled)?;
            filled += read;
            let corrupt = |problem, at| LoadError::Corrupt { problem, offset: self.offset + at as u64 };
            while let Some(length) =
                extent(&buffer[whole..filled]).map_err(|problem| corrupt(problem, whole))?
            {
                if length > filled - whole {
                    break;
                }
                whole += length;
            }
            if read == 0 {
                break;
            }
        }
        let is_cut = whole == 0;
        let block = Block {
            number: self.number,
            offset: self.offset,
            length: if is_cut { filled } else { whole },
            is_cut,
        };
        self.leftover.extend_from_slice(&buffer[block.length..filled]);
        self.cut_at = (is_cut && filled > 0).then_some(self.offset);
        self.number += 1;
        self.offset += block.length as u64;
        Ok((filled > 0).then_some(block))
    }

    /// Reads a block's worth to `buffer[start..]`, or what is left. The buffer never shrinks, since growing it
    /// again would mean clearing it.
    fn read(&mut self, buffer: &mut Vec<u8>, start: usize) -> io::Result<usize> {
        buffer.resize(buffer.len().max(start + BLOCK), 0);
        let mut end = start;
        while end < start + BLOCK {
            match self.input.read(&mut buffer[end..start + BLOCK]) {
                Ok(0) => break,
                Ok(read) => end += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(end - start)
    }
}
