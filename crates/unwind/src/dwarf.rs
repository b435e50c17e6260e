//! DWARF call frame information: `.eh_frame` and `.debug_frame`.

use std::sync::OnceLock;

use droidperf_symbols::Elf;
use gimli::{
    BaseAddresses, CallFrameInstruction, CfaRule, CieOrFde, DebugFrame, EhFrame, EhFrameHdr, EndianSlice,
    FrameDescriptionEntry, LittleEndian, RegisterRule, UnwindContext, UnwindExpression, UnwindSection,
    Vendor,
};

use crate::Arch;
use crate::expression::Expression;
use crate::row::{Cfa, Recover, Row};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Fde<'a> = FrameDescriptionEntry<Bytes<'a>>;

/// Scratch space for running a function's call frame instructions.
pub(crate) type Context = UnwindContext<usize>;

/// What a table says of an address.
pub(crate) struct Found {
    /// Nothing if the function has no caller.
    pub row: Option<Row>,
    /// Whether the next address is in the same function, and that is not a signal's trampoline.
    pub goes_on: bool,
}

/// One section of call frame information.
pub(crate) struct Table {
    arch: Arch,
    kind: Kind,
    bytes: Vec<u8>,
    address: u64,
    bases: BaseAddresses,
    /// Each function's first address and the offset of its entry, sorted. Built only if no header lists them.
    index: OnceLock<Vec<(u64, usize)>>,
}

enum Kind {
    Eh { header: Vec<u8> },
    Debug,
}

impl Table {
    pub fn eh_frame(arch: Arch, elf: &Elf) -> Option<Self> {
        let (header_address, header) = section(elf, ".eh_frame_hdr").unwrap_or_default();
        let bases = BaseAddresses::default().set_eh_frame_hdr(header_address);
        let (address, bytes) = section(elf, ".eh_frame").or_else(|| {
            // Without section headers, only its start is known.
            let header = EhFrameHdr::new(&header, LittleEndian).parse(&bases, arch.word()).ok()?;
            let address = header.eh_frame_ptr().direct().ok()?;
            Some((address, elf.bytes_at(address, u64::MAX)?))
        })?;
        Some(Self::new(arch, Kind::Eh { header }, bytes, address, bases))
    }

    pub fn debug_frame(arch: Arch, elf: &Elf) -> Option<Self> {
        let (address, bytes) = section(elf, ".debug_frame")?;
        Some(Self::new(arch, Kind::Debug, bytes, address, BaseAddresses::default()))
    }

    fn new(arch: Arch, kind: Kind, mut bytes: Vec<u8>, address: u64, bases: BaseAddresses) -> Self {
        if arch == Arch::Arm64 {
            drop_arm64_augmentations(&mut bytes, if matches!(kind, Kind::Debug) { u32::MAX } else { 0 });
        }
        // Only the pointers to exception handlers, which we skip, are relative to the text or the GOT.
        let bases = bases.set_eh_frame(address).set_text(0).set_got(0);
        Self { arch, kind, bytes, address, bases, index: OnceLock::new() }
    }

    pub fn find(&self, address: u64, context: &mut Context) -> Option<Found> {
        let vendor = if self.arch == Arch::Arm64 { Vendor::AArch64 } else { Vendor::Default };
        match &self.kind {
            Kind::Eh { header } => {
                let mut section = EhFrame::new(&self.bytes, LittleEndian);
                section.set_address_size(self.arch.word());
                section.set_vendor(vendor);
                // A header may list an empty entry in place of the real one at the same address.
                let listed = self.listed(header, address).and_then(|offset| self.entry(&section, offset));
                let fde = listed.filter(|fde| fde.len() > 0).or_else(|| self.indexed(&section, address))?;
                self.row(&section, &fde, address, context)
            }
            Kind::Debug => {
                let mut section = DebugFrame::new(&self.bytes, LittleEndian);
                section.set_address_size(self.arch.word());
                section.set_vendor(vendor);
                self.row(&section, &self.indexed(&section, address)?, address, context)
            }
        }
    }

    /// The offset of the entry that `.eh_frame_hdr` gives for an address.
    fn listed(&self, header: &[u8], address: u64) -> Option<usize> {
        // Linkers write a 32-bit count. A damaged header's wider one can overflow in gimli's search.
        header.get(2).filter(|&&count_encoding| count_encoding == gimli::DW_EH_PE_udata4.0)?;
        let header = EhFrameHdr::new(header, LittleEndian).parse(&self.bases, self.arch.word()).ok()?;
        let entry = header.table()?.lookup(address, &self.bases).ok()?.direct().ok()?;
        usize::try_from(entry.checked_sub(self.address)?).ok()
    }

    fn entry<'a, S: UnwindSection<Bytes<'a>>>(&self, section: &S, offset: usize) -> Option<Fde<'a>> {
        section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset).ok()
    }

    fn indexed<'a, S: UnwindSection<Bytes<'a>>>(&self, section: &S, address: u64) -> Option<Fde<'a>> {
        let index = self.index.get_or_init(|| {
            let (mut index, mut entries) = (Vec::new(), section.entries(&self.bases));
            while let Ok(Some(entry)) = entries.next() {
                let CieOrFde::Fde(partial) = entry else { continue };
                // Linkers leave the entries of discarded functions in `.debug_frame`, at address zero.
                match partial.parse(S::cie_from_offset) {
                    Ok(fde) if fde.len() > 0 && fde.initial_address() > 0 => {
                        index.push((fde.initial_address(), fde.offset()));
                    }
                    _ => {}
                }
            }
            index.sort_unstable();
            index
        });
        let before = index.partition_point(|&(start, _)| start <= address).checked_sub(1)?;
        self.entry(section, index[before].1)
    }

    fn row<'a, S: UnwindSection<Bytes<'a>>>(
        &self,
        section: &S,
        fde: &Fde<'a>,
        address: u64,
        context: &mut Context,
    ) -> Option<Found> {
        if !fde.contains(address) {
            return None;
        }
        let rules = fde.unwind_info_for_address(section, &self.bases, context, address).ok()?;
        let (return_address, signal) = (fde.cie().return_address_register(), fde.is_signal_trampoline());
        let goes_on = !signal && fde.contains(address.wrapping_add(1));
        if rules.register(return_address) == RegisterRule::Undefined
            && (self.arch.lr().is_none() || self.undefines_return_address(section, fde, address))
        {
            return Some(Found { row: None, goes_on });
        }
        let code = |expression: &UnwindExpression<usize>| {
            Some(Expression::new(self.arch, expression.get(section).ok()?.0.slice()))
        };
        let cfa = match rules.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => Cfa::Offset(register.0, *offset),
            CfaRule::Expression(expression) => Cfa::Expression(code(expression)?),
        };
        let mut saved = Vec::new();
        for (register, rule) in rules.registers().filter(|(register, _)| register.0 <= self.arch.pc()) {
            let recover = match rule {
                RegisterRule::SameValue => continue,
                RegisterRule::Offset(offset) => Recover::At(*offset),
                RegisterRule::ValOffset(offset) => Recover::Is(*offset),
                RegisterRule::Register(other) => Recover::In(other.0),
                RegisterRule::Expression(expression) => Recover::AtExpression(code(expression)?),
                RegisterRule::ValExpression(expression) => Recover::IsExpression(code(expression)?),
                _ => Recover::Lost,
            };
            saved.push((register.0, recover));
        }
        Some(Found { row: Some(Row { cfa, saved, return_address: return_address.0, signal }), goes_on })
    }

    /// gimli's rows do not tell a link register that is declared undefined, which ends the stack, from one that
    /// a leaf function never mentions.
    fn undefines_return_address<'a, S: UnwindSection<Bytes<'a>>>(
        &self,
        section: &S,
        fde: &Fde<'a>,
        address: u64,
    ) -> bool {
        let (cie, mut at, mut undefined) = (fde.cie(), fde.initial_address(), false);
        let column = cie.return_address_register();
        for mut instructions in
            [cie.instructions(section, &self.bases), fde.instructions(section, &self.bases)]
        {
            while let Some(instruction) = instructions.next().ok().flatten().filter(|_| at <= address) {
                match instruction {
                    CallFrameInstruction::AdvanceLoc { delta } => {
                        at = at.saturating_add(u64::from(delta).saturating_mul(cie.code_alignment_factor()));
                    }
                    CallFrameInstruction::Undefined { register } if register == column => undefined = true,
                    CallFrameInstruction::Restore { register } if register == column => undefined = false,
                    _ => {}
                }
            }
        }
        undefined
    }
}

/// The address and contents of a section.
pub(crate) fn section(elf: &Elf, name: &str) -> Option<(u64, Vec<u8>)> {
    let section = elf.section(name)?;
    Some((section.address, elf.read(section).ok()?))
}

/// gimli refuses a CIE whose augmentation has `B` (return addresses signed with the B key) or `G` (a stack with
/// MTE tags). Neither has data or changes the rules, so each is rotated out to become a trailing `DW_CFA_nop`.
fn drop_arm64_augmentations(mut section: &mut [u8], cie_id: u32) -> Option<()> {
    loop {
        let (length, rest) = section.split_first_chunk_mut()?;
        let (entry, rest) = rest.split_at_mut_checked(u32::from_le_bytes(*length) as usize)?;
        section = rest;
        if entry.starts_with(&cie_id.to_le_bytes()) {
            // The augmentation follows the id and a version byte.
            let text = entry.get_mut(5..)?;
            for letter in [b'B', b'G'] {
                if let Some(at) = text.iter().take_while(|&&byte| byte != 0).position(|&byte| byte == letter)
                {
                    text[at] = 0;
                    text[at..].rotate_left(1);
                }
            }
        }
    }
}
