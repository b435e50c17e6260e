//! The copy of a thread's stack.

use crate::Arch;

/// The part of a thread's stack that a sample copied.
#[derive(Clone, Copy, Debug)]
pub struct Stack<'a> {
    start: u64,
    bytes: &'a [u8],
}

impl<'a> Stack<'a> {
    /// `bytes` were at `start`. For perf that is the stack pointer, and only `dyn_size` bytes count.
    pub fn new(start: u64, bytes: &'a [u8]) -> Self {
        Self { start, bytes }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.bytes.is_empty()
    }

    /// Whether `address` comes before the copy.
    pub(crate) fn starts_after(self, arch: Arch, address: u64) -> bool {
        address & arch.address_mask() < self.start & arch.address_mask()
    }

    /// The pointer-sized value at `address`.
    #[inline(always)]
    pub(crate) fn word(self, arch: Arch, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.wrapping_sub(self.start) & arch.address_mask()).ok()?;
        let rest = self.bytes.get(offset..)?;
        Some(match arch.word() {
            4 => u32::from_le_bytes(*rest.first_chunk()?).into(),
            _ => u64::from_le_bytes(*rest.first_chunk()?),
        })
    }
}
