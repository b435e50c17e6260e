//! `.symtab` and `.dynsym`.

use object::LittleEndian as LE;
use object::elf::{self, Sym32, Sym64};
use object::read::elf::Sym;

use super::{Arch, Elf, Section, as_records};
use crate::table::{Binding, Entry};
use crate::{Error, TableBuilder, c_string};

/// What the bytes from some address of an ARM binary onward are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeKind {
    /// Instructions of the file's own set.
    Code,
    /// Thumb instructions.
    Thumb,
    /// Constants between instructions.
    Data,
}

/// A symbol of either width.
pub(super) struct Raw {
    pub name: usize,
    value: u64,
    size: u64,
    kind: u8,
    binding: u8,
    section: u16,
}

impl Raw {
    fn new(symbol: &impl Sym<Endian = LE>) -> Self {
        Self {
            name: symbol.st_name(LE) as usize,
            value: symbol.st_value(LE).into(),
            size: symbol.st_size(LE).into(),
            kind: symbol.st_type(),
            binding: symbol.st_bind(),
            section: symbol.st_shndx(LE),
        }
    }

    fn is_function(&self) -> bool {
        matches!(self.kind, elf::STT_FUNC | elf::STT_GNU_IFUNC) && self.section != elf::SHN_UNDEF
    }
}

/// One symbol table and its strings.
pub(super) struct RawTable {
    records: Vec<u8>,
    wide: bool,
    pub names: Vec<u8>,
}

impl RawTable {
    pub fn get(&self, index: usize) -> Option<Raw> {
        match self.wide {
            true => as_records::<Sym64<LE>>(&self.records).get(index).map(Raw::new),
            false => as_records::<Sym32<LE>>(&self.records).get(index).map(Raw::new),
        }
    }

    fn iter(&self) -> impl Iterator<Item = Raw> {
        (0..).map_while(|index| self.get(index))
    }
}

/// What an ARM mapping symbol such as `$t` or `$d.12` marks. Bionic's linker prefixes even these.
pub(crate) fn mapping_symbol(name: &[u8]) -> Option<CodeKind> {
    match name.strip_prefix(b"__dl_").unwrap_or(name) {
        [b'$', kind] | [b'$', kind, b'.', ..] => match kind {
            b'a' | b'x' => Some(CodeKind::Code),
            b't' => Some(CodeKind::Thumb),
            b'd' => Some(CodeKind::Data),
            _ => None,
        },
        _ => None,
    }
}

impl Elf {
    fn table_section(&self, kind: u32) -> Option<&Section> {
        self.sections.iter().find(|section| section.kind == kind && section.stored())
    }

    /// Whether the full symbol table is here.
    pub(crate) fn has_symtab(&self) -> bool {
        self.table_section(elf::SHT_SYMTAB).is_some()
    }

    pub(super) fn raw_table(&self, kind: u32) -> Result<RawTable, Error> {
        let table = self.table_section(kind);
        let names = table.and_then(|table| self.sections.get(table.link));
        let read = |section: Option<&Section>| section.map_or(Ok(Vec::new()), |section| self.read(section));
        Ok(RawTable { records: read(table)?, names: read(names)?, wide: self.wide })
    }

    /// The full table, or else the exported symbols.
    fn best_table(&self) -> Result<RawTable, Error> {
        self.raw_table(if self.has_symtab() { elf::SHT_SYMTAB } else { elf::SHT_DYNSYM })
    }

    /// Adds the functions, and the labels of hand-written assembly.
    pub(crate) fn add_symbols(&self, builder: &mut TableBuilder) -> Result<(), Error> {
        let mut table = self.best_table()?;
        for symbol in table.iter() {
            let section = self.sections.get(usize::from(symbol.section)).filter(|it| it.executable());
            let is_label = || {
                symbol.kind == elf::STT_NOTYPE
                    && section.is_some()
                    && mapping_symbol(c_string(&table.names, symbol.name)).is_none()
            };
            // Every section of a kernel module starts at zero, and its mapping starts with `.text`.
            let overlaps =
                self.relocatable && section.is_some_and(|it| it.address == 0 && it.name != ".text");
            let named = table.names.get(symbol.name).is_some_and(|&first| first != 0);
            if !(symbol.is_function() || is_label()) || overlaps || !named {
                continue;
            }
            let address = symbol.value & !u64::from(self.arch == Arch::Arm);
            let size = match (symbol.size, section) {
                (0, Some(section)) => section.address.saturating_add(section.size).saturating_sub(address),
                (size, _) => size,
            };
            let binding = Some(match symbol.binding {
                elf::STB_WEAK => Binding::Weak,
                elf::STB_GLOBAL => Binding::Global,
                _ => Binding::Local,
            });
            if size > 0 {
                let name = builder.names.len() + symbol.name;
                builder.entries.push(Entry { address, size, name, binding, open: symbol.size == 0 });
            }
        }
        if builder.names.is_empty() {
            builder.names = table.names;
        } else {
            builder.names.append(&mut table.names);
        }
        builder.names.push(0);
        Ok(())
    }

    /// Adds the places where an ARM binary turns to ARM, to Thumb or to data.
    pub(crate) fn add_code_kinds(&self, kinds: &mut Vec<(u64, CodeKind)>) -> Result<(), Error> {
        let table = self.best_table()?;
        kinds.extend(table.iter().filter_map(|symbol| match symbol.is_function() {
            true if symbol.value & 1 == 1 => Some((symbol.value - 1, CodeKind::Thumb)),
            true => Some((symbol.value, CodeKind::Code)),
            false => {
                self.sections.get(usize::from(symbol.section)).filter(|section| section.executable())?;
                Some((symbol.value, mapping_symbol(c_string(&table.names, symbol.name))?))
            }
        }));
        kinds.extend(self.section(".plt").map(|plt| (plt.address, CodeKind::Code)));
        Ok(())
    }

    /// The address of the symbol with this name, of any type.
    pub(crate) fn address_named(&self, name: &str) -> Option<u64> {
        let table = self.best_table().ok()?;
        let symbol = table.iter().find(|symbol| c_string(&table.names, symbol.name) == name.as_bytes());
        symbol.map(|symbol| symbol.value)
    }

    /// The address of `.text`, which a debug file knows too.
    pub(crate) fn text_address(&self) -> Option<u64> {
        self.sections.iter().find(|section| section.name == ".text").map(|section| section.address)
    }
}
