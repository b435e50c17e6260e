//! Names for the stubs through which a binary calls other libraries.
//!
//! A stub is `NAME@plt`, as perf has it. What is left of the section is `@plt`, as simpleperf has it.

use foldhash::HashMap;
use object::LittleEndian as LE;
use object::elf::{self, Rel32, Rela64};

use super::{Arch, Elf, Section, as_records};
use crate::{Error, TableBuilder, c_string};

impl Elf {
    /// Adds a symbol for each stub.
    pub(crate) fn add_plt_symbols(&self, builder: &mut TableBuilder) -> Result<(), Error> {
        let mut sections =
            [".plt", ".plt.sec", ".plt.got"].iter().filter_map(|name| self.section(name)).peekable();
        if sections.peek().is_none() || self.relocatable {
            return Ok(());
        }
        let imports = self.raw_table(elf::SHT_DYNSYM)?;
        let mut slots: HashMap<u64, usize> = HashMap::default();
        self.add_slots("plt", &mut slots)?;
        if self.section(".plt.got").is_some() {
            self.add_slots("dyn", &mut slots)?;
        }
        for section in sections {
            let code = self.read(section)?;
            let stubs = self.stubs(section, &code);
            builder.push(section.address, stubs.first().map_or(section.size, |stub| stub.0 as u64), b"@plt");
            for (index, &(start, slot)) in stubs.iter().enumerate() {
                let end = stubs.get(index + 1).map_or(code.len(), |next| next.0);
                let import = slots.get(&slot).and_then(|&index| imports.get(index));
                let name = import.map_or(&[][..], |import| c_string(&imports.names, import.name));
                builder.push_parts(
                    section.address.wrapping_add(start as u64),
                    (end - start) as u64,
                    &[name, b"@plt"],
                );
            }
        }
        Ok(())
    }

    /// Adds the imported symbol that each relocation puts in a slot of the global offset table.
    fn add_slots(&self, suffix: &str, slots: &mut HashMap<u64, usize>) -> Result<(), Error> {
        let (prefix, kind) = if self.wide { (".rela", elf::SHT_RELA) } else { (".rel", elf::SHT_REL) };
        let Some(section) = self.section(&format!("{prefix}.{suffix}")).filter(|it| it.kind == kind) else {
            return Ok(());
        };
        let bytes = self.read(section)?;
        let imported = |&(_, symbol): &(u64, usize)| symbol != 0;
        if self.wide {
            let slot = |it: &Rela64<LE>| (it.r_offset.get(LE), it.r_sym(LE, false) as usize);
            slots.extend(as_records(&bytes).iter().map(slot).filter(imported));
        } else {
            let slot = |it: &Rel32<LE>| (it.r_offset.get(LE).into(), it.r_sym(LE) as usize);
            slots.extend(as_records(&bytes).iter().map(slot).filter(imported));
        }
        Ok(())
    }

    /// Where each stub starts in `code`, and the slot that it jumps through.
    ///
    /// The instructions are decoded, since the size and order of stubs vary with the linker and its flags.
    fn stubs(&self, section: &Section, code: &[u8]) -> Vec<(usize, u64)> {
        let word = |at: usize| Some(u32::from_le_bytes(*code.get(at..)?.first_chunk()?));
        let address = |at: usize| section.address.wrapping_add(at as u64);
        let table = self.section(".got.plt").or(self.section(".got")).map_or(0, |got| got.address);
        let x86 = |start: usize| {
            // `jmp *slot`, after an optional `endbr` and `bnd`.
            let mut at = start + if word(start)? & 0xfeff_ffff == 0xfa1e_0ff3 { 4 } else { 0 };
            at += usize::from(*code.get(at)? == 0xf2);
            let base = match (code.get(at..at + 2)?, self.arch) {
                ([0xff, 0x25], Arch::X86_64) => address(at + 6),
                ([0xff, 0x25], _) => 0,
                ([0xff, 0xa3], _) => table,
                _ => return None,
            };
            let slot = base.wrapping_add_signed((word(at + 2)? as i32).into());
            Some((start, if self.wide { slot } else { slot & 0xffff_ffff }))
        };
        let arm64 = |at: usize| {
            // `adrp x16, page` and `ldr x17, [x16, offset]`, after an optional `bti c`.
            let (adrp, ldr) = (word(at)?, word(at + 4)?);
            let pages = i64::from(((adrp >> 5 & 0x7ffff) << 13 | (adrp >> 29 & 3) << 11) as i32 >> 11);
            let slot =
                (address(at) & !0xfff).wrapping_add_signed((pages << 12) + i64::from(ldr >> 10 & 0xfff) * 8);
            let start = at.checked_sub(4).filter(|&before| word(before) == Some(0xd503_245f)).unwrap_or(at);
            (adrp & 0x9f00_001f == 0x9000_0010 && ldr & 0xffc0_03ff == 0xf940_0211).then_some((start, slot))
        };
        let arm = |start: usize| {
            // `add ip, pc, #a`, up to two of `add ip, ip, #b`, and `ldr pc, [ip, #c]!`.
            let mut slot = address(start + 8) as u32;
            for step in 0..4 {
                let word = word(start + 4 * step)?;
                match (word >> 12, step) {
                    (0xe28fc, 0) | (0xe28cc, 1..) => {
                        slot = slot.wrapping_add((word & 0xff).rotate_right(2 * (word >> 8 & 0xf)));
                    }
                    (0xe5bcf, 1..) => return Some((start, slot.wrapping_add(word & 0xfff).into())),
                    _ => return None,
                }
            }
            None
        };
        let starts = |step| (0..code.len()).step_by(step);
        match self.arch {
            Arch::X86 | Arch::X86_64 => {
                starts(if section.entry_size == 8 { 8 } else { 16 }).filter_map(x86).collect()
            }
            Arch::Arm64 => starts(4).filter_map(arm64).collect(),
            Arch::Arm => starts(4).filter_map(arm).collect(),
            Arch::Other(_) => Vec::new(),
        }
    }
}
