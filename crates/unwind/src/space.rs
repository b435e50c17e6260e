//! Where a process's code is.

use crate::Module;

/// The executable mappings of a process at the time of a sample.
pub trait AddressSpace {
    /// The mapping that holds `address`. All of its range must be current: where a later mapping covers a part
    /// of it, give the rest only.
    fn find(&self, address: u64) -> Option<Mapping<'_>>;
}

/// Mappings in ascending order, without overlaps.
impl AddressSpace for [Mapping<'_>] {
    fn find(&self, address: u64) -> Option<Mapping<'_>> {
        let after = self.partition_point(|mapping| mapping.end <= address);
        self.get(after).copied().filter(|mapping| mapping.holds(address))
    }
}

/// A range of code in a process.
#[derive(Clone, Copy, Debug)]
pub struct Mapping<'a> {
    /// The first address.
    pub start: u64,
    /// The address after the last.
    pub end: u64,
    /// The place in the module that is mapped at `start`.
    pub origin: Origin,
    /// The binary, if it was found. Without it, only frame pointers lead through this code.
    pub module: Option<&'a Module>,
}

/// A place in an ELF file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Bytes from the ELF header. For a library in an APK, that is the mapping's offset less the library's.
    FileOffset(u64),
    /// An address as the file states it. A JIT image states the process's own addresses.
    Stated(u64),
}

impl Mapping<'_> {
    #[inline(always)]
    pub(crate) fn holds(&self, address: u64) -> bool {
        self.start <= address && address < self.end
    }

    /// The place in the module that is mapped at `address`.
    #[inline(always)]
    pub(crate) fn place(&self, address: u64) -> Origin {
        let distance = address.wrapping_sub(self.start);
        match self.origin {
            Origin::FileOffset(offset) => Origin::FileOffset(offset.wrapping_add(distance)),
            Origin::Stated(stated) => Origin::Stated(stated.wrapping_add(distance)),
        }
    }
}
