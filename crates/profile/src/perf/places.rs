//! Turns an address in a process into a place in a file.

use std::cell::RefCell;

use droidperf_unwind::{AddressSpace, Mapping, Origin};

use super::files::{Files, RegionId};
use super::space::{self, Found, Map};
use super::tasks::Tasks;
use crate::BinaryKind;

/// How many answers are remembered. Each serves one 64 KiB range of one process.
const SLOTS: usize = 1024;

/// An instruction, at the address that it has where its region was first mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// Nothing if the address was in no mapping.
    pub region: Option<RegionId>,
    pub ip: u64,
}

#[derive(Clone)]
struct Slot {
    space: usize,
    found: Found,
    /// What to add to an address to make it a [`Place::ip`].
    shift: u64,
    /// The symbol map that may name addresses here.
    symbol_map: Option<RegionId>,
}

/// One thread's way to look up addresses.
pub struct Places<'a> {
    pub tasks: &'a Tasks,
    pub files: &'a Files<'a>,
    slots: Box<[Slot; SLOTS]>,
}

impl<'a> Places<'a> {
    pub fn new(tasks: &'a Tasks, files: &'a Files<'a>) -> Self {
        let found = Found { map: None, addresses: 0..0, times: 0..0 };
        let empty = Slot { space: 0, found, shift: 0, symbol_map: None };
        Self { tasks, files, slots: Box::new(std::array::from_fn(|_| empty.clone())) }
    }

    #[inline(always)]
    fn slot(&mut self, space: usize, address: u64, time: u64) -> &Slot {
        let index = ((address >> 16) as usize).wrapping_add(space.wrapping_mul(389)) % SLOTS;
        let Slot { space: known, found, .. } = &self.slots[index];
        if !(*known == space && found.addresses.contains(&address) && found.times.contains(&time)) {
            self.slots[index] = self.look_up(space, address, time);
        }
        &self.slots[index]
    }

    #[inline(never)]
    fn look_up(&self, space: usize, address: u64, time: u64) -> Slot {
        let found = space::find(&self.tasks.spaces, space, address, time);
        let shift = found.map.map_or(0, |map| self.files.regions[map.region].start.wrapping_sub(map.start));
        let in_no_file = found.map.is_none_or(|map| self.files.file_of(map.region).anonymous);
        Slot { space, found, shift, symbol_map: self.tasks.spaces[space].symbol_map.filter(|_| in_no_file) }
    }

    #[inline(always)]
    pub fn of(&mut self, space: usize, address: u64, time: u64) -> Place {
        let files = self.files;
        let slot = self.slot(space, address, time);
        let names_it = |&region: &RegionId| {
            files.own_symbols(files.file_of(region)).is_some_and(|symbols| symbols.find(address).is_some())
        };
        match slot.symbol_map.filter(names_it) {
            Some(region) => Place { region: Some(region), ip: address },
            None => {
                Place { region: slot.found.map.map(|map| map.region), ip: address.wrapping_add(slot.shift) }
            }
        }
    }
}

/// A process's code at the time of one sample.
pub struct Moment<'a, 'b> {
    pub places: RefCell<&'b mut Places<'a>>,
    pub space: usize,
    pub time: u64,
}

impl AddressSpace for Moment<'_, '_> {
    #[inline]
    fn find(&self, address: u64) -> Option<Mapping<'_>> {
        let mut places = self.places.borrow_mut();
        let files = places.files;
        let Found { map, addresses, .. } = &places.slot(self.space, address, self.time).found;
        // A word that points at data is no return address, which is how a false frame pointer is found out.
        let Map { start, region, .. } = map.filter(|map| !files.regions[map.region].data)?;
        let file = files.file_of(region);
        let origin = match file.kind {
            BinaryKind::Jit => Origin::Stated(addresses.start),
            _ => Origin::FileOffset(files.regions[region].offset.wrapping_add(addresses.start - start)),
        };
        Some(Mapping { start: addresses.start, end: addresses.end, origin, module: Some(&file.module) })
    }
}
