//! What the packets of one writer share: defaults and interned data.
//!
//! A writer clears this state now and then, so that a ring buffer's later packets stay readable when its
//! earlier ones are gone. The state between two clearings is a generation.

use foldhash::HashMap;

use super::decode::Header;
use super::event::{Kept, Span};
use crate::build::{Stat, Stats};
use crate::wire::{self, Decode, Decoded, messages};

/// One writer's state between two clearings.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Generation(u32);

/// One writer's present state.
#[derive(Clone, Copy, Default)]
pub struct Sequence {
    pub generation: Generation,
    /// Whether every packet since the last clearing has been seen.
    pub is_whole: bool,
    pub default_clock: u32,
}

/// The state of every writer, and of every generation that they have had.
#[derive(Default)]
pub struct Sequences {
    present: HashMap<u32, Sequence>,
    /// For each generation from 1, its writer and its latest `TracePacketDefaults`.
    generations: Vec<(u32, Option<Span>)>,
    /// By generation, field of `InternedData` and id.
    interned: HashMap<(Generation, u32, u64), Span>,
    /// For each block, where in its kept bytes the generation changes.
    changes: Vec<Vec<(u32, Generation)>>,
}

messages! {
    struct Defaults { 58 clock: u32 }
    struct Interned { 1 id: u64 }
    struct InternedString<'a> { 2 text: &'a [u8] }
}

/// What the writer of one packet had set up.
#[derive(Clone, Copy)]
pub struct State<'a> {
    sequences: &'a Sequences,
    kept: &'a Kept,
    pub generation: Generation,
}

impl<'a> State<'a> {
    fn about(self) -> (u32, Option<Span>) {
        self.sequences
            .generations
            .get((self.generation.0 as usize).wrapping_sub(1))
            .copied()
            .unwrap_or_default()
    }

    /// The writer's id.
    pub fn sequence(self) -> u32 {
        self.about().0
    }

    /// Its `TracePacketDefaults`.
    pub fn defaults(self) -> &'a [u8] {
        self.about().1.map_or(&[], |span| self.kept.get(span))
    }

    /// One of its interned messages.
    pub fn message(self, field: u32, id: u64) -> Option<&'a [u8]> {
        self.sequences.message_in(self.kept, self.generation, field, id)
    }
}

impl Sequences {
    /// Applies a packet's header, and returns the state that its content is read with.
    pub fn advance(&mut self, header: &Header, kept: &Kept, stats: &mut Stats) -> Decoded<Sequence> {
        let sequence = self.present.entry(header.sequence).or_default();
        if header.clears_state || sequence.generation == Generation::default() {
            self.generations.push((header.sequence, None));
            let generation = Generation(self.generations.len() as u32);
            *sequence = Sequence { generation, is_whole: header.clears_state, default_clock: 0 };
        } else if header.follows_loss {
            sequence.is_whole = false;
        }
        if let Some(defaults) = header.defaults {
            sequence.default_clock = Defaults::decode(kept.get(defaults))?.clock;
            self.generations[sequence.generation.0 as usize - 1].1 = Some(defaults);
        }
        match header.interned {
            Some(data) if sequence.is_whole => wire::each_field(kept.get(data), |field, entry| {
                let id = Interned::decode(entry.bytes())?.id;
                self.interned.insert((sequence.generation, field, id), kept.narrow(data, entry.bytes()));
                Ok(())
            })?,
            Some(_) => stats.count(Stat::interned_data_skipped_incremental_state_invalid),
            None => {}
        }
        Ok(*sequence)
    }

    /// Notes that the bytes kept from `start` on in the newest block belong to a generation.
    pub fn mark(&mut self, block: usize, start: u32, generation: Generation) {
        self.changes.resize_with(block + 1, Vec::new);
        let changes = &mut self.changes[block];
        if changes.last().map(|&(_, last)| last).unwrap_or_default() != generation {
            changes.push((start, generation));
        }
    }

    /// The state that the packet or event with the bytes `user` is read with.
    pub fn state<'a>(&'a self, kept: &'a Kept, user: Span) -> State<'a> {
        let changes = self.changes.get(user.block as usize).map_or(&[][..], Vec::as_slice);
        let before = changes[..changes.partition_point(|&(start, _)| start <= user.start)].last();
        State { sequences: self, kept, generation: before.map(|change| change.1).unwrap_or_default() }
    }

    /// An interned message of a generation.
    pub fn message_in<'k>(
        &self,
        kept: &'k Kept,
        generation: Generation,
        field: u32,
        id: u64,
    ) -> Option<&'k [u8]> {
        self.interned.get(&(generation, field, id)).map(|&span| kept.get(span))
    }

    /// As [`Sequences::message_in`], for one that is only a string.
    pub fn text_in<'k>(
        &self,
        kept: &'k Kept,
        generation: Generation,
        field: u32,
        id: u64,
    ) -> Option<&'k [u8]> {
        Some(InternedString::decode(self.message_in(kept, generation, field, id)?).ok()?.text)
    }

    /// An interned string, as the packet or event with the bytes `user` means it.
    pub fn text<'k>(&self, kept: &'k Kept, user: Span, field: u32, id: u64) -> Option<&'k [u8]> {
        self.text_in(kept, self.state(kept, user).generation, field, id)
    }
}
