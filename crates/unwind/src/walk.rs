//! The walk from a sample's registers up its stack.

use crate::cache::{Cache, RowId, Step};
use crate::row::{Recover, Row, load_saved};
use crate::{AddressSpace, Arch, End, Frame, FrameKind, Mapping, Origin, Registers, Stack};

/// The most frames that one unwind gives: more than fit in perf's largest copy of a stack.
pub const MAX_FRAMES: usize = 1 << 15;

/// How many frames in a row may leave the stack pointer where it is, or move it to another stack.
const MAX_STALLS: u8 = 8;

/// The widths that arm64 kernels give user addresses. A return address's signature fills the bits above.
const ARM64_ADDRESS_BITS: [u32; 5] = [48, 47, 42, 39, 36];

/// Unwinds stacks, and remembers the rules that it has used. Give each thread its own.
#[derive(Default)]
pub struct Unwinder {
    cache: Cache,
    deferred: Vec<(RowId, u64)>,
}

impl Unwinder {
    /// Replaces `frames` with the call stack, innermost first. There is always at least one frame.
    pub fn unwind(
        &mut self,
        registers: &Registers,
        stack: Stack<'_>,
        space: &(impl AddressSpace + ?Sized),
        frames: &mut Vec<Frame>,
    ) -> End {
        frames.clear();
        self.cache.trim();
        self.deferred.clear();
        let arch = registers.arch();
        let mut walk = Walk {
            unwinder: self,
            space,
            stack,
            registers: registers.clone(),
            code_mask: if arch == Arch::Arm64 { (1 << ARM64_ADDRESS_BITS[0]) - 1 } else { u64::MAX },
        };
        // Each call is compiled for its own architecture.
        let end = match arch {
            Arch::Arm => walk.run(Arch::Arm, frames),
            Arch::Arm64 => walk.run(Arch::Arm64, frames),
            Arch::X86 => walk.run(Arch::X86, frames),
            Arch::X86_64 => walk.run(Arch::X86_64, frames),
        };
        if stack.is_empty() && end != End::Whole { End::NoStack } else { end }
    }
}

/// The registers that plain steps use.
#[derive(Clone, Copy)]
struct Position {
    pc: u64,
    sp: u64,
    fp: Option<u64>,
    /// Whether `pc` is a return address.
    called: bool,
    /// Whether a guess led here, after which `sp` is only a lower bound.
    guessed: bool,
}

impl Position {
    #[inline(always)]
    fn of(arch: Arch, registers: &Registers, called: bool, guessed: bool) -> Self {
        let sp = registers.sp() & arch.address_mask();
        Self { pc: registers.pc(), sp, fp: registers.get(arch.fp()), called, guessed }
    }
}

/// One unwind. All registers are tracked, but a plain step only notes its row and CFA in `deferred`: the others
/// are loaded when a later rule may read them, which in most stacks is never.
struct Walk<'a, Space: ?Sized> {
    unwinder: &'a mut Unwinder,
    space: &'a Space,
    stack: Stack<'a>,
    /// The registers before the deferred steps.
    registers: Registers,
    /// The bits of a return address that are not its signature, as far as is known.
    code_mask: u64,
}

impl<'a, Space: AddressSpace + ?Sized> Walk<'a, Space> {
    #[inline(always)]
    fn run(&mut self, arch: Arch, frames: &mut Vec<Frame>) -> End {
        let mut at = Position::of(arch, &self.registers, false, false);
        let mut mapping = Mapping { start: 0, end: 0, origin: Origin::Stated(0), module: None };
        let mut other = mapping;
        let (mut stalls, mut at_entry) = (0, false);
        let end = loop {
            if arch == Arch::Arm64 {
                at.pc &= self.code_mask;
            }
            let kind = if at.called { FrameKind::Caller } else { FrameKind::Interrupted };
            // A stack mostly goes back and forth between two binaries.
            if !mapping.holds(at.pc) {
                std::mem::swap(&mut mapping, &mut other);
            }
            if !mapping.holds(at.pc) {
                match self.locate(arch, at.pc) {
                    Some(found) => (mapping, at.pc) = (found, at.pc & self.code_mask),
                    None if at.called && self.is_null(arch, at.pc) => break End::Whole,
                    None => {
                        frames.push(Frame { address: at.pc, sp: at.sp, kind });
                        // A sample may land in code whose mapping was not recorded, but a caller there is junk.
                        match (!at.called).then(|| self.guess(arch, at, None, End::Unmapped)) {
                            Some(Ok(caller)) if frames.len() < MAX_FRAMES => at = caller,
                            _ => break End::Unmapped,
                        }
                        continue;
                    }
                }
            }
            let rule = self.unwinder.cache.rule(arch, &mapping, at.pc, at.called);
            frames.push(Frame { address: at.pc.wrapping_sub(rule.call_length.into()), sp: at.sp, kind });
            at_entry = rule.at_entry;
            let row = rule.row;
            let caller = match rule.step {
                Step::Plain { from_fp, size, return_slot, fp_slot } => {
                    self.plain(arch, at, row, (from_fp, size), (return_slot, fp_slot))
                }
                Step::General => self.general(at, row, frames),
                Step::Outermost => Err(End::Whole),
                Step::Guess(why) => self.guess(arch, at, Some(&mapping), why),
            };
            let caller = match caller {
                Ok(caller) => caller,
                Err(end) => break end,
            };
            if caller.sp > at.sp {
                stalls = 0;
            } else {
                // Only a signal changes stacks.
                let stuck =
                    if caller.sp < at.sp { caller.called } else { caller.pc & self.code_mask == at.pc };
                stalls += 1;
                if stuck || stalls > MAX_STALLS {
                    break End::BadRule;
                }
            }
            if frames.len() >= MAX_FRAMES {
                frames.truncate(MAX_FRAMES);
                break End::TooDeep;
            }
            at = caller;
        };
        // Not every C library marks `_start` as the outermost function.
        if at_entry && at.called && end != End::StackCopyEnded { End::Whole } else { end }
    }

    /// Finds the mapping of a code address. A recording need not say how wide addresses are, so a signature
    /// is taken off by trying each width, from the widest.
    fn locate(&mut self, arch: Arch, address: u64) -> Option<Mapping<'a>> {
        let address = address & self.code_mask;
        self.space.find(address).or_else(|| {
            let masks = ARM64_ADDRESS_BITS.iter().filter(|_| arch == Arch::Arm64).map(|bits| (1 << bits) - 1);
            let mut narrower = masks.filter(|mask| address & mask != address);
            let (mapping, mask) = narrower.find_map(|mask| Some((self.space.find(address & mask)?, mask)))?;
            self.code_mask = mask;
            Some(mapping)
        })
    }

    /// Whether a return address is the zero with which a thread starts. That gets signed like any other.
    fn is_null(&self, arch: Arch, address: u64) -> bool {
        address == 0 || arch == Arch::Arm64 && address.trailing_zeros() >= ARM64_ADDRESS_BITS[4]
    }

    #[inline(always)]
    fn plain(
        &mut self,
        arch: Arch,
        at: Position,
        row: RowId,
        (from_fp, size): (bool, i32),
        (return_slot, fp_slot): (i16, i16),
    ) -> Result<Position, End> {
        let offset = |base: u64, distance: i64| base.wrapping_add_signed(distance) & arch.address_mask();
        let base = if from_fp { at.fp.ok_or(End::NoRegister)? } else { at.sp };
        let mut cfa = offset(base, size.into());
        // On arm64 a frame record can be anywhere in its frame, so the step through one left the stack pointer
        // too low. The frame pointer is exact, and this frame's own record is where the rule says.
        if arch == Arch::Arm64 && at.guessed && !from_fp && return_slot == fp_slot + 8 {
            cfa = cfa.max(at.fp.map_or(0, |fp| offset(fp, -i64::from(fp_slot))));
        }
        let pc = match self.stack.word(arch, offset(cfa, return_slot.into())) {
            Some(pc) => pc,
            None => self.popped_return_address(arch, at, offset(cfa, return_slot.into()))?,
        };
        let fp = match fp_slot {
            0 => at.fp,
            _ => load_saved(arch, self.stack, offset(cfa, fp_slot.into()), at.fp),
        };
        self.unwinder.deferred.push((row, cfa));
        Ok(Position { pc, sp: cfa, fp, called: true, guessed: false })
    }

    /// The return address, when its `slot` is outside the copy of the stack.
    #[cold]
    fn popped_return_address(&self, arch: Arch, at: Position, slot: u64) -> Result<u64, End> {
        if !self.stack.starts_after(arch, slot) {
            return Err(End::StackCopyEnded);
        }
        arch.lr().filter(|_| !at.called).and_then(|lr| self.registers.get(lr)).ok_or(End::BadRule)
    }

    /// Brings all registers up to date.
    fn settle(&mut self, at: Position) {
        let (arch, registers) = (self.registers.arch(), &mut self.registers);
        for (row, cfa) in self.unwinder.deferred.drain(..) {
            for &(column, ref recover) in &self.unwinder.cache.row(row).saved {
                if let Recover::At(offset) = *recover {
                    let slot = cfa.wrapping_add_signed(offset);
                    registers.set(column, load_saved(arch, self.stack, slot, registers.get(column)));
                }
            }
        }
        registers.set(arch.pc(), Some(at.pc));
        registers.set(arch.sp(), Some(at.sp));
    }

    fn general(&mut self, at: Position, row: RowId, frames: &mut Vec<Frame>) -> Result<Position, End> {
        self.settle(at);
        let row: &Row = self.unwinder.cache.row(row);
        let dex_pc;
        (self.registers, dex_pc) = row.apply(&self.registers, self.stack)?;
        let arch = self.registers.arch();
        let caller = Position::of(arch, &self.registers, !row.signal, at.guessed && !row.signal);
        frames.extend(dex_pc.map(|address| Frame {
            address: address & arch.address_mask(),
            sp: caller.sp,
            kind: FrameKind::Dex,
        }));
        Ok(caller)
    }

    /// Steps out of code that no table describes, by its frame pointer, or fails for the reason given.
    fn guess(
        &mut self,
        arch: Arch,
        at: Position,
        here: Option<&Mapping<'_>>,
        why: End,
    ) -> Result<Position, End> {
        self.settle(at);
        let word = u64::from(arch.word());
        let thumb = arch == Arch::Arm && at.pc & 1 == 1;
        // An interrupted pc does not tell Thumb code from ARM code, so either register may be the one.
        let candidates: &[_] = if arch == Arch::Arm && !thumb { &[11, arch.fp()] } else { &[arch.fp()] };
        let record = candidates.iter().find_map(|&column| {
            let fp = self.registers.get(column)? & arch.address_mask();
            if fp < at.sp || fp % word != 0 {
                return None;
            }
            let (next, pc) = (self.stack.word(arch, fp)?, self.stack.word(arch, fp.checked_add(word)?)?);
            let last = next == 0 && at.guessed && self.is_null(arch, pc);
            (last || self.locate(arch, pc).is_some()).then_some((column, next, pc, fp + 2 * word))
        });

        // A leaf function has no record. A link register that points into the same mapping may just be left
        // from the function's own last call, but one that points elsewhere is the return address.
        let link = arch.lr().filter(|_| !at.called).and_then(|lr| self.registers.get(lr)).filter(|&link| {
            self.locate(arch, link).is_some()
                && !here.is_some_and(|here| here.holds(link & self.code_mask))
                && record.is_none_or(|(.., pc, _)| (pc ^ link) & self.code_mask != 0)
        });
        match (link, record) {
            (Some(link), _) => self.registers.set(arch.pc(), Some(link)),
            (None, Some((column, next, pc, sp))) => {
                // The function may have changed any other register.
                self.registers = Registers::new(arch, pc, sp);
                self.registers.set(column, Some(next));
            }
            // A chain of frame pointers that goes on past the copy can still be joined to another sample.
            (None, None) if at.guessed && self.leaves_copy(arch, at) => return Err(End::StackCopyEnded),
            (None, None) => return Err(why),
        }
        Ok(Position::of(arch, &self.registers, true, true))
    }

    /// Whether the frame pointer is a frame's length or less past the copy of the stack.
    fn leaves_copy(&self, arch: Arch, at: Position) -> bool {
        const LARGE_FRAME: u64 = 1 << 16;
        at.fp.is_some_and(|fp| {
            (fp & arch.address_mask()).wrapping_sub(at.sp) < LARGE_FRAME
                && self.stack.word(arch, fp.wrapping_add(arch.word().into())).is_none()
        })
    }
}
