//! Remembers what recent markers decoded to.
//!
//! A program writes the same few markers over and over. Finding one's bytes again costs a third as much as
//! parsing them and interning the name.

use std::hash::BuildHasher;

use crate::perfetto::event::Kind;

/// Few enough to stay in a core's cache.
const SLOTS: usize = 1024;

/// The longest event that is remembered. With the rest of a slot, it fills two cache lines.
const LONGEST: usize = 104;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Slot {
    id: u16,
    length: u8,
    kind: Kind,
    bytes: [u8; LONGEST],
}

/// The last event seen in each of a fixed number of places.
pub struct Recent {
    slots: Vec<Slot>,
    hasher: foldhash::fast::FixedState,
}

impl Default for Recent {
    fn default() -> Self {
        let empty = Slot { id: 0, length: 0, kind: Kind::Unused, bytes: [0; LONGEST] };
        Self { slots: vec![empty; SLOTS], hasher: Default::default() }
    }
}

/// Where an event that was not found belongs.
pub struct Vacancy(usize);

impl Recent {
    /// What the event with this id and these bytes decoded to.
    #[inline(always)]
    pub fn find(&self, id: u16, bytes: &[u8]) -> Result<Kind, Vacancy> {
        let at = self.hasher.hash_one(bytes) as usize % SLOTS;
        let slot = &self.slots[at];
        if slot.id == id && slot.bytes.get(..slot.length.into()) == Some(bytes) {
            Ok(slot.kind)
        } else {
            Err(Vacancy(at))
        }
    }

    #[inline(always)]
    pub fn remember(&mut self, Vacancy(at): Vacancy, id: u16, bytes: &[u8], kind: Kind) {
        let slot = &mut self.slots[at];
        if let Some(room) = slot.bytes.get_mut(..bytes.len()) {
            room.copy_from_slice(bytes);
            (slot.id, slot.length, slot.kind) = (id, bytes.len() as u8, kind);
        }
    }
}
