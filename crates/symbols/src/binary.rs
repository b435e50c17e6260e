//! One build of a program or library, from however many files hold its parts.

use std::sync::OnceLock;

use crate::dwarf::Dwarf;
use crate::{Arch, BuildId, CodeKind, Elf, Error, Source, SymbolTable, TableBuilder, is_jit_cache};

/// A place in the source. Several at one address are inlined calls.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceFrame {
    /// The function's readable name.
    pub function: Option<String>,
    /// The file, as the compiler named it.
    pub file: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
}

/// A binary and its debug files. Symbols and DWARF are each read on first use.
pub struct Binary {
    /// Files of one build. The first has the code, if any has.
    files: Vec<Elf>,
    /// The file that `.gnu_debugaltlink` names.
    pub(crate) shared_dwarf: Option<Elf>,
    /// Whether the file states the addresses at which the code ran.
    absolute: bool,
    symbols: OnceLock<(SymbolTable, Option<Error>)>,
    dwarf: OnceLock<Result<Option<Dwarf>, Error>>,
    code_kinds: OnceLock<Vec<(u64, CodeKind)>>,
}

impl Binary {
    /// The binary in one file, with no search for debug files.
    pub fn open(source: Source) -> Result<Self, Error> {
        let absolute = is_jit_cache(source.name());
        Ok(Self::new(vec![Elf::open(source)?], absolute))
    }

    /// `files` is not empty.
    pub(crate) fn new(mut files: Vec<Elf>, absolute: bool) -> Self {
        files.sort_by_key(|file| !file.has_code());
        let (symbols, dwarf, code_kinds) = Default::default();
        Self { files, shared_dwarf: None, absolute, symbols, dwarf, code_kinds }
    }

    /// The file with the code, or the debug file if only that was found.
    pub fn image(&self) -> &Elf {
        &self.files[0]
    }

    /// Every file found for this build, starting with [`Self::image`].
    pub fn files(&self) -> &[Elf] {
        &self.files
    }

    /// The instruction set.
    pub fn arch(&self) -> Arch {
        self.image().arch()
    }

    /// The build id.
    pub fn build_id(&self) -> Option<BuildId> {
        self.image().build_id()
    }

    /// The stated address of `ip`, in a mapping that has the file's byte `map_offset` at `map_start`.
    pub fn address_of(&self, ip: u64, map_start: u64, map_offset: u64) -> u64 {
        if self.absolute {
            ip
        } else {
            self.image().address_at(ip.wrapping_sub(map_start).wrapping_add(map_offset))
        }
    }

    /// The stated address and the bytes of a section, from the first file that has it.
    pub fn section(&self, name: &str) -> Option<(u64, Vec<u8>)> {
        self.files
            .iter()
            .find_map(|file| file.section(name).and_then(|it| Some((it.address, file.read(it).ok()?))))
    }

    /// Whether only exported functions have names.
    pub fn is_stripped(&self) -> bool {
        !self.files.iter().any(|file| file.has_symtab() || file.section(".gnu_debugdata").is_some())
    }

    /// Calls `add` on the file with the full symbol table, or else on the image and its `.gnu_debugdata`.
    fn each_table(&self, mut add: impl FnMut(&Elf) -> Result<(), Error>) -> Result<(), Error> {
        if let Some(full) = self.files.iter().find(|file| file.has_symtab()) {
            return add(full);
        }
        add(self.image())?;
        let mini = self.files.iter().find_map(|file| file.mini_debug_info().transpose());
        mini.map_or(Ok(()), |mini| add(&mini?))
    }

    /// The functions. What a damaged file keeps from being read is left out: see [`Self::damage`].
    pub fn symbols(&self) -> &SymbolTable {
        let load = || {
            let mut builder = TableBuilder::default();
            let tables = self.each_table(|file| file.add_symbols(&mut builder));
            let stubs = self.image().add_plt_symbols(&mut builder);
            (builder.finish(), tables.and(stubs).err())
        };
        &self.symbols.get_or_init(load).0
    }

    /// Whether a file has DWARF line tables.
    pub fn has_lines(&self) -> bool {
        self.dwarf_file().is_some()
    }

    pub(crate) fn dwarf_file(&self) -> Option<&Elf> {
        self.files.iter().find(|file| file.section(".debug_info").and(file.section(".debug_line")).is_some())
    }

    /// The source of the instruction at `address`: its own line, then each call that it was inlined through.
    pub fn frames_at(&self, address: u64) -> Vec<SourceFrame> {
        let load = || self.dwarf_file().map(|file| Dwarf::load(file, self.shared_dwarf.as_ref())).transpose();
        match self.dwarf.get_or_init(load) {
            Ok(Some(dwarf)) => dwarf.frames_at(address),
            _ => Vec::new(),
        }
    }

    /// What kept the symbols or the DWARF from being read, once they have been asked for.
    pub fn damage(&self) -> Option<&Error> {
        let symbols = self.symbols.get().and_then(|(_, error)| error.as_ref());
        symbols.or(self.dwarf.get().and_then(|dwarf| dwarf.as_ref().err()))
    }

    /// Whether `address` holds an instruction, a Thumb instruction or a constant.
    pub fn code_kind(&self, address: u64) -> CodeKind {
        let kinds = self.code_kinds.get_or_init(|| {
            let mut kinds = Vec::new();
            if matches!(self.arch(), Arch::Arm | Arch::Arm64) {
                // `symbols` meets the same damage, and reports it.
                let _ = self.each_table(|file| file.add_code_kinds(&mut kinds));
            }
            kinds.sort_by_key(|&(start, _)| start);
            kinds
        });
        kinds[..kinds.partition_point(|&(start, _)| start <= address)]
            .last()
            .map_or(CodeKind::Code, |it| it.1)
    }
}

impl std::fmt::Debug for Binary {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_list().entries(self.files.iter().map(Elf::source)).finish()
    }
}
