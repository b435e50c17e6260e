//! Processors and their registers, numbered as DWARF numbers them.

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    /// 32-bit ARM and Thumb.
    Arm,
    /// AArch64.
    Arm64,
    /// 32-bit x86.
    X86,
    /// x86-64.
    X86_64,
}

/// A DWARF register number.
pub(crate) type Column = u16;

impl Arch {
    /// The number of the program counter, which is the last register that we track.
    pub const fn pc(self) -> u16 {
        match self {
            Arch::Arm => 15,
            Arch::Arm64 => 32,
            Arch::X86 => 8,
            Arch::X86_64 => 16,
        }
    }

    /// The number of the stack pointer.
    pub const fn sp(self) -> u16 {
        match self {
            Arch::Arm => 13,
            Arch::Arm64 => 31,
            Arch::X86 => 4,
            Arch::X86_64 => 7,
        }
    }

    /// The number of the frame pointer. On ARM this is Thumb's r7; ARM code uses r11.
    pub const fn fp(self) -> u16 {
        match self {
            Arch::Arm => 7,
            Arch::Arm64 => 29,
            Arch::X86 => 5,
            Arch::X86_64 => 6,
        }
    }

    /// The number of the link register, where a call leaves its return address in one.
    pub const fn lr(self) -> Option<u16> {
        match self {
            Arch::Arm => Some(14),
            Arch::Arm64 => Some(30),
            Arch::X86 | Arch::X86_64 => None,
        }
    }

    /// The size of a pointer in bytes.
    pub const fn word(self) -> u8 {
        match self {
            Arch::Arm | Arch::X86 => 4,
            Arch::Arm64 | Arch::X86_64 => 8,
        }
    }

    /// The bits of a data pointer that address memory. arm64 ignores the top byte, which HWASan and MTE tag.
    pub(crate) const fn address_mask(self) -> u64 {
        match self {
            Arch::Arm | Arch::X86 => u32::MAX as u64,
            Arch::Arm64 => u64::MAX >> 8,
            Arch::X86_64 => u64::MAX,
        }
    }

    /// The register that has this bit in perf's `sample_regs_user`.
    fn column_of_perf_bit(self, bit: u16) -> Option<Column> {
        // perf's order on x86: ax, bx, cx, dx, si, di, bp, sp, ip, flags, six segments, r8 to r15.
        match (self, bit) {
            (Arch::X86, 0..=8) => Some([0, 3, 1, 2, 6, 7, 5, 4, 8][usize::from(bit)]),
            (Arch::X86_64, 0..=8) => Some([0, 3, 2, 1, 4, 5, 6, 7, 16][usize::from(bit)]),
            (Arch::X86_64, 16..=23) => Some(bit - 8),
            (Arch::Arm, 0..=15) | (Arch::Arm64, 0..=32) => Some(bit),
            // An arm64 kernel leaves a 32-bit process's pc in its own pc slot.
            (Arch::Arm, 32) => Some(self.pc()),
            _ => None,
        }
    }
}

/// A thread's general registers, of which any but the program counter and stack pointer may be unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers {
    arch: Arch,
    known: u64,
    values: [u64; Arch::Arm64.pc() as usize + 1],
}

impl Registers {
    /// Registers of which only two are known.
    pub fn new(arch: Arch, pc: u64, sp: u64) -> Self {
        let mut registers = Self::unknown(arch);
        registers.set(arch.pc(), Some(pc));
        registers.set(arch.sp(), Some(sp));
        registers
    }

    fn unknown(arch: Arch) -> Self {
        Self { arch, known: 0, values: [0; 33] }
    }

    /// Reads a sample's `PERF_SAMPLE_REGS_USER`: its `abi`, and one little-endian word of `values` for each bit
    /// of the event's `mask`. `machine` is the recording's processor, whose 32-bit form `abi` may select.
    ///
    /// Gives nothing for a sample without user registers, or without the program counter or stack pointer.
    pub fn from_perf(machine: Arch, abi: u64, mut mask: u64, values: &[u8]) -> Option<Self> {
        let arch = match (machine, abi) {
            (Arch::Arm | Arch::Arm64, 1) => Arch::Arm,
            (Arch::Arm | Arch::Arm64, 2) => Arch::Arm64,
            (Arch::X86 | Arch::X86_64, 1) => Arch::X86,
            (Arch::X86 | Arch::X86_64, 2) => Arch::X86_64,
            _ => return None,
        };
        let mut registers = Self::unknown(arch);
        for value in values.chunks_exact(8) {
            if let Some(column) = arch.column_of_perf_bit(mask.trailing_zeros() as u16) {
                registers.set(column, value.try_into().ok().map(u64::from_le_bytes));
            }
            mask &= mask.wrapping_sub(1);
        }
        registers.get(arch.pc()).and(registers.get(arch.sp())).map(|_| registers)
    }

    /// The instruction set.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// The program counter.
    pub fn pc(&self) -> u64 {
        self.values[usize::from(self.arch.pc())]
    }

    /// The stack pointer.
    pub fn sp(&self) -> u64 {
        self.values[usize::from(self.arch.sp())]
    }

    /// The register with this DWARF number.
    #[inline]
    pub fn get(&self, number: u16) -> Option<u64> {
        self.values.get(usize::from(number)).copied().filter(|_| self.known >> number & 1 == 1)
    }

    /// Sets or forgets the register with this DWARF number. Vector and status registers are ignored.
    #[inline]
    pub fn set(&mut self, number: u16, value: Option<u64>) {
        if number <= self.arch.pc() {
            self.values[usize::from(number)] = value.unwrap_or(0) & u64::MAX >> (64 - 8 * self.arch.word());
            self.known = self.known & !(1 << number) | u64::from(value.is_some()) << number;
        }
    }
}
