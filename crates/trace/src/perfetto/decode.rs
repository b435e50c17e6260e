//! Decodes one block, with no knowledge of the others.

use std::io::Read;
use std::ops::Range;

use super::blocks::{Block, MAX_PACKET, PACKET_TAG};
use super::clocks::ClockId;
use super::event::{Event, Span, Text, TextPool, Texts};
use super::ftrace::{self, BundleFacts, Recent};
use super::packets;
use super::track_event::{self, Summary};
use crate::LoadError;
use crate::build::Stat;
use crate::wire::{self, Decoded, Field, Malformed};

const FTRACE_EVENTS: u32 = 1;
const DEFLATED_PACKETS: u32 = 50;
const ZSTD_PACKETS: u32 = 133;

/// How many events go in one allocation. Each is given back as soon as the merge has passed it.
const SLAB: usize = (4 << 20) / size_of::<Event>();

/// The most that the compressed packets of one block may expand to, in all.
const MAX_EXPANDED: usize = 4 * MAX_PACKET;

/// What a packet says besides its content.
#[derive(Clone, Copy, Default)]
pub struct Header {
    pub timestamp: Option<u64>,
    pub clock: u32,
    pub sequence: u32,
    pub machine: u32,
    pub clears_state: bool,
    pub needs_state: bool,
    pub follows_loss: bool,
    pub is_first: bool,
    pub defaults: Option<Span>,
    pub interned: Option<Span>,
}

/// A packet, less the events that it held.
pub struct Packet {
    pub header: Header,
    /// Where its kept bytes start, its events' included.
    pub start: u32,
    pub content: Content,
}

pub enum Content {
    Bundle(BundleFacts),
    TrackEvent(Summary),
    /// A field that has an importer.
    Field(u32, Span),
    Unsupported,
    Nothing,
}

/// One of the lists that a CPU's events come in. Each is in time order, or nearly.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum List {
    Switches,
    Wakings,
    Events,
}

/// Whose timestamps events carry.
#[derive(Clone, Copy, PartialEq)]
pub struct Origin {
    pub machine: u32,
    pub clock: ClockId,
}

/// A block's events from one list of one CPU.
pub struct Segment {
    pub origin: Origin,
    pub cpu: u16,
    pub list: List,
    pub is_sorted: bool,
    /// Which decoder holds the events, in which of its slabs, and where.
    pub place: (usize, usize, Range<usize>),
}

/// How many rows a block's events will roughly need.
#[derive(Clone, Copy, Default)]
pub struct Expected {
    pub switches: usize,
    pub wakings: usize,
    pub slices: usize,
    pub counters: usize,
}

/// A decoded block.
#[derive(Default)]
pub struct Chunk {
    pub packets: Vec<Packet>,
    pub segments: Vec<Segment>,
    pub kept: Vec<u8>,
    pub problems: Vec<Stat>,
    pub expected: Expected,
}

/// One thread's working state, and the events that it has decoded.
pub struct Decoder {
    pub buffer: Vec<u8>,
    /// The block in hand.
    pub chunk: Chunk,
    pub recent: Recent,
    index: usize,
    block: u32,
    expanded: usize,
    texts: TextPool,
    origin: Option<Origin>,
    /// The block's events so far, by CPU and list.
    lists: Vec<[Vec<Event>; 3]>,
    used_lists: Vec<(u16, List)>,
    slabs: Vec<Vec<Event>>,
}

impl Decoder {
    pub fn team(size: usize) -> Vec<Self> {
        let decoder = |index| Self {
            buffer: Vec::new(),
            chunk: Chunk::default(),
            recent: Recent::default(),
            index,
            block: 0,
            expanded: 0,
            texts: TextPool::new(index, size),
            origin: None,
            lists: Vec::new(),
            used_lists: Vec::new(),
            slabs: Vec::new(),
        };
        (0..size).map(decoder).collect()
    }

    /// What the decoders hold once the last block is done: the strings, and each one's slabs.
    pub fn disband(team: Vec<Self>) -> (Texts, Vec<Vec<Vec<Event>>>) {
        let (pools, slabs) = team.into_iter().map(|decoder| (decoder.texts, decoder.slabs)).unzip();
        (Texts::new(pools), slabs)
    }

    /// Decodes the block in `buffer`.
    pub fn decode(&mut self, block: Block) -> Result<Chunk, LoadError> {
        (self.block, self.expanded) = (block.number, 0);
        let buffer = std::mem::take(&mut self.buffer);
        let mut rest = &buffer[..block.length];
        if block.is_cut {
            self.salvage(rest);
        }
        while !block.is_cut && !rest.is_empty() {
            let offset = block.offset + (block.length - rest.len()) as u64;
            let decoded = match wire::field(&mut rest) {
                Ok((1, Field::Bytes(packet))) => self.packet(packet, false),
                other => other.map(|_| ()).map_err(Problem::from),
            };
            decoded.map_err(|problem| match problem {
                Problem::Corrupt(_) if offset == 0 => LoadError::Foreign,
                Problem::Corrupt(problem) => LoadError::Corrupt { problem, offset },
                Problem::Expands => {
                    LoadError::TooLarge("a compressed packet that expands to more than 256 MiB")
                }
            })?;
        }
        self.buffer = buffer;
        self.flush();
        if self.texts.is_full() {
            return Err(LoadError::TooLarge("more distinct names than 32 bits can number"));
        }
        Ok(std::mem::take(&mut self.chunk))
    }

    /// Keeps bytes for a later stage.
    #[inline]
    pub fn keep(&mut self, bytes: &[u8]) -> Span {
        let start = self.chunk.kept.len() as u32;
        self.chunk.kept.extend_from_slice(bytes);
        Span { block: self.block, start, length: bytes.len() as u32 }
    }

    #[inline]
    pub fn text(&mut self, text: Option<&[u8]>) -> Text {
        self.texts.intern(text)
    }

    /// Lets `add` append to one of a CPU's lists.
    #[inline(always)]
    pub fn append<T>(
        &mut self,
        origin: Origin,
        cpu: u16,
        list: List,
        add: impl FnOnce(&mut Self, &mut Vec<Event>) -> T,
    ) -> T {
        if self.origin != Some(origin) {
            self.flush();
            self.origin = Some(origin);
        }
        if self.lists.len() <= cpu.into() {
            self.lists.resize_with(usize::from(cpu) + 1, Default::default);
        }
        let mut events = std::mem::take(&mut self.lists[usize::from(cpu)][list as usize]);
        let was_empty = events.is_empty();
        let result = add(self, &mut events);
        if was_empty && !events.is_empty() {
            self.used_lists.push((cpu, list));
        }
        self.lists[usize::from(cpu)][list as usize] = events;
        result
    }

    /// Moves the lists into slabs.
    fn flush(&mut self) {
        let Some(origin) = self.origin else { return };
        for (cpu, list) in self.used_lists.drain(..) {
            let events = &mut self.lists[usize::from(cpu)][list as usize];
            if self.slabs.last().is_none_or(|slab| slab.capacity() - slab.len() < events.len()) {
                self.slabs.push(Vec::with_capacity(SLAB.max(events.len())));
            }
            let slab = self.slabs.len() - 1;
            let start = self.slabs[slab].len();
            let (is_sorted, place) =
                (events.is_sorted_by_key(|event| event.ts), (self.index, slab, start..start + events.len()));
            self.slabs[slab].append(events);
            self.chunk.segments.push(Segment { origin, cpu, list, is_sorted, place });
        }
    }

    fn packet(&mut self, bytes: &[u8], is_expanded: bool) -> Result<(), Problem> {
        let start = self.chunk.kept.len() as u32;
        let mut header = Header::default();
        let mut content = None;
        wire::each_field(bytes, |number, value| {
            match (number, value) {
                (8, _) => header.timestamp = Some(value.int()),
                (58, _) => header.clock = value.int() as u32,
                (10, _) => header.sequence = value.int() as u32,
                (98, _) => header.machine = value.int() as u32,
                (13, _) => {
                    header.clears_state |= value.int() & 1 != 0;
                    header.needs_state = value.int() & 2 != 0;
                }
                (41, _) => header.clears_state |= value.int() != 0,
                (42, _) => header.follows_loss = value.int() != 0,
                (87, _) => header.is_first = value.int() != 0,
                (59, _) => header.defaults = Some(self.keep(value.bytes())),
                (12, _) => header.interned = Some(self.keep(value.bytes())),
                // Markers that let a reader resynchronise, and a viewer's saved state.
                (36 | 78, _) | (_, Field::Int(_)) => {}
                (_, Field::Bytes(bytes)) => content = Some((number, bytes)),
            }
            Ok(())
        })?;
        let content = match content {
            Some((DEFLATED_PACKETS | ZSTD_PACKETS, _)) if is_expanded => {
                return Err(Problem::Corrupt("compressed packets inside compressed packets"));
            }
            Some((codec @ (DEFLATED_PACKETS | ZSTD_PACKETS), bytes)) => return self.expand(codec, bytes),
            Some((FTRACE_EVENTS, bytes)) => match ftrace::decode_bundle(self, &header, bytes) {
                Ok(facts) => Content::Bundle(facts),
                Err(problem) => {
                    self.chunk.problems.push(problem);
                    Content::Nothing
                }
            },
            Some((track_event::EVENT, bytes)) => {
                Summary::decode(self, bytes).map(Content::TrackEvent).unwrap_or_else(|Malformed| {
                    self.chunk.problems.push(Stat::packet_malformed);
                    Content::Nothing
                })
            }
            Some((number, bytes)) if packets::importer(number).is_some() => {
                Content::Field(number, self.keep(bytes))
            }
            Some(_) => Content::Unsupported,
            None => Content::Nothing,
        };
        self.chunk.packets.push(Packet { header, start, content });
        Ok(())
    }

    /// Decodes compressed packets. If they are damaged, those before the damage are still decoded.
    fn expand(&mut self, codec: u32, compressed: &[u8]) -> Result<(), Problem> {
        let mut packets = Vec::with_capacity(compressed.len().saturating_mul(8).min(8 << 20));
        let mut read = |decoder: &mut dyn Read| decoder.take(MAX_PACKET as u64 + 1).read_to_end(&mut packets);
        let whole = match (codec, compressed) {
            (ZSTD_PACKETS, _) => {
                zstd::Decoder::with_buffer(compressed).and_then(|mut decoder| read(&mut decoder))
            }
            (_, [0x1f, 0x8b, ..]) => read(&mut flate2::bufread::GzDecoder::new(compressed)),
            _ => read(&mut flate2::bufread::ZlibDecoder::new(compressed)),
        };
        self.expanded += packets.len();
        if packets.len() > MAX_PACKET || self.expanded > MAX_EXPANDED {
            return Err(Problem::Expands);
        }
        let mut rest = &packets[..];
        let mut decoded = Ok(());
        while decoded.is_ok() && !rest.is_empty() {
            decoded = match wire::field(&mut rest) {
                Ok((1, Field::Bytes(packet))) => self.packet(packet, true),
                _ => Err(Malformed.into()),
            };
        }
        whole.map_err(|_| Problem::Corrupt("a packet that does not decompress")).and(decoded)
    }

    /// Decodes what a cut-off packet holds, if it is compressed: it may be all that a short trace has.
    fn salvage(&mut self, mut bytes: &[u8]) {
        let mut header =
            || -> Decoded<(u64, u64)> { Ok((wire::varint(&mut bytes)?, wire::varint(&mut bytes)?)) };
        if let (Ok((outer, _)), Ok((inner, _))) = (header(), header())
            && let codec @ (DEFLATED_PACKETS | ZSTD_PACKETS) = (inner >> 3) as u32
            && outer == u64::from(PACKET_TAG)
        {
            // It must fail, at the cut, which is reported anyway.
            _ = self.expand(codec, bytes);
        }
    }
}

/// Why a packet ends the load.
enum Problem {
    Corrupt(&'static str),
    Expands,
}

impl From<Malformed> for Problem {
    fn from(_: Malformed) -> Self {
        Self::Corrupt("a packet that is not valid protobuf")
    }
}
