//! The headers of an ELF file, and its sections on request.

mod plt;
mod symbols;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader32, FileHeader64};
use object::pod::{self, Pod};
use object::read::elf::{CompressionHeader, FileHeader, ProgramHeader, SectionHeader};

pub use symbols::CodeKind;
pub(crate) use symbols::mapping_symbol;

use crate::{BuildId, Error, Source, c_string};

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    /// 32-bit ARM and Thumb.
    Arm,
    /// 64-bit ARM.
    Arm64,
    /// 32-bit x86.
    X86,
    /// 64-bit x86.
    X86_64,
    /// Any other, by its `e_machine`.
    Other(u16),
}

/// A part of the file that is loaded into memory.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    /// Its stated address.
    pub address: u64,
    /// Where it starts in the binary that ran, even if this is that binary's debug file.
    pub offset: u64,
    /// How many bytes of that binary it takes.
    pub size: u64,
    /// Whether it holds code.
    pub executable: bool,
}

/// A section's header.
#[derive(Clone, Debug)]
pub struct Section {
    /// Its name.
    pub name: String,
    /// Its stated address.
    pub address: u64,
    /// Where it starts in this file.
    pub offset: u64,
    /// Its length as stored.
    pub size: u64,
    kind: u32,
    flags: u64,
    link: usize,
    entry_size: u64,
}

impl Section {
    fn executable(&self) -> bool {
        self.flags & u64::from(elf::SHF_EXECINSTR) != 0
    }

    fn stored(&self) -> bool {
        self.kind != elf::SHT_NOBITS && self.size > 0
    }
}

/// A little-endian ELF file whose headers have been read.
#[derive(Clone, Debug)]
pub struct Elf {
    source: Source,
    arch: Arch,
    wide: bool,
    relocatable: bool,
    build_id: Option<BuildId>,
    entry: u64,
    segments: Vec<Segment>,
    sections: Vec<Section>,
}

/// `count` records at `offset`.
fn records<T: Pod>(source: &Source, offset: u64, count: u64) -> Result<Vec<T>, Error> {
    Ok(as_records(&source.read(offset, count.saturating_mul(size_of::<T>() as u64))?).to_vec())
}

/// The whole records in `bytes`.
fn as_records<T: Pod>(bytes: &[u8]) -> &[T] {
    pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(records, _)| records)
}

impl Elf {
    /// Reads the headers.
    pub fn open(source: Source) -> Result<Self, Error> {
        match source.read(0, source.size().min(6))?[..] {
            [0x7f, b'E', b'L', b'F', elf::ELFCLASS32, elf::ELFDATA2LSB] => {
                Self::parse::<FileHeader32<LE>>(source)
            }
            [0x7f, b'E', b'L', b'F', elf::ELFCLASS64, elf::ELFDATA2LSB] => {
                Self::parse::<FileHeader64<LE>>(source)
            }
            _ => Err(source.error("not a little-endian ELF file")),
        }
    }

    fn parse<H: FileHeader<Endian = LE>>(source: Source) -> Result<Self, Error> {
        let header = records::<H>(&source, 0, 1)?[0];
        let programs: Vec<H::ProgramHeader> =
            records(&source, header.e_phoff(LE).into(), header.e_phnum(LE).into())?;
        let mut sections = read_sections(&source, &header)?;
        if sections.is_empty() {
            sections.extend(programs.iter().filter_map(unwind_section));
        }

        let note_sections =
            sections.iter().filter(|it| it.kind == elf::SHT_NOTE).map(|it| (it.offset, it.size));
        let note_segments =
            programs.iter().filter(|it| it.p_type(LE) == elf::PT_NOTE).map(|it| it.file_range(LE));
        let build_id = (note_sections.chain(note_segments).take(64))
            .find_map(|(offset, size)| BuildId::in_notes(&source.read(offset, size.min(1 << 16)).ok()?));

        let arch = match header.e_machine(LE) {
            elf::EM_ARM => Arch::Arm,
            elf::EM_AARCH64 => Arch::Arm64,
            elf::EM_386 => Arch::X86,
            elf::EM_X86_64 => Arch::X86_64,
            other => Arch::Other(other),
        };
        let (wide, relocatable) = (header.is_type_64(), header.e_type(LE) == elf::ET_REL);
        let entry = header.e_entry(LE).into();
        let mut file =
            Self { source, arch, wide, relocatable, build_id, entry, segments: Vec::new(), sections };
        file.segments = load_segments(&programs, file.has_code());
        Ok(file)
    }

    /// The file's bytes.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The instruction set.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// The build id.
    pub fn build_id(&self) -> Option<BuildId> {
        self.build_id
    }

    /// The stated address at which a program starts; zero in most libraries.
    pub fn entry(&self) -> u64 {
        self.entry
    }

    /// The loaded segments.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// The section with this name, if its bytes are in this file.
    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name && section.stored())
    }

    /// A section's bytes, decompressed.
    pub fn read(&self, section: &Section) -> Result<Vec<u8>, Error> {
        let bytes = self.source.read(section.offset, section.size)?;
        match (section.flags & u64::from(elf::SHF_COMPRESSED) != 0, self.wide) {
            (false, _) => Ok(bytes),
            (true, false) => self.decompress::<elf::CompressionHeader32<LE>>(&bytes),
            (true, true) => self.decompress::<elf::CompressionHeader64<LE>>(&bytes),
        }
    }

    fn decompress<H: CompressionHeader<Endian = LE>>(&self, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        match pod::from_bytes::<H>(bytes).map(|(header, packed)| (header.ch_type(LE), packed)) {
            Ok((elf::ELFCOMPRESS_ZLIB, packed)) => {
                self.source.unpack(flate2::bufread::ZlibDecoder::new(packed))
            }
            Ok((elf::ELFCOMPRESS_ZSTD, mut packed)) => {
                // lld compresses a section in shards, one frame each.
                let mut all = Vec::new();
                while !packed.is_empty() {
                    let frame = ruzstd::decoding::StreamingDecoder::new(&mut packed);
                    all.append(&mut self.source.unpack(frame.map_err(|cause| self.source.error(cause))?)?);
                }
                Ok(all)
            }
            _ => Err(self.source.error("a section is compressed with neither zlib nor zstd")),
        }
    }

    /// The small ELF file inside `.gnu_debugdata`.
    pub fn mini_debug_info(&self) -> Result<Option<Self>, Error> {
        let Some(section) = self.section(".gnu_debugdata") else { return Ok(None) };
        let bytes = self.source.unpack(lzma_rust2::XzReader::new(&self.read(section)?[..], true))?;
        Self::open(Source::memory(format!("{} (.gnu_debugdata)", self.source.name()), bytes)).map(Some)
    }

    /// The file name in a link section such as `.gnu_debuglink`, and the bytes after its NUL.
    pub(crate) fn link(&self, section: &str) -> Option<(String, Vec<u8>)> {
        let bytes = self.read(self.section(section)?).ok()?;
        let name = c_string(&bytes, 0);
        Some((String::from_utf8_lossy(name).into_owned(), bytes.get(name.len() + 1..)?.to_vec()))
    }

    /// Whether the instructions are here. A separate debug file has only their section headers.
    pub fn has_code(&self) -> bool {
        let mut code = self.sections.iter().filter(|section| section.executable()).peekable();
        code.peek().is_none() || code.any(Section::stored)
    }

    /// The stated address of the byte at `offset` in the binary that ran.
    pub fn address_at(&self, offset: u64) -> u64 {
        let holds = |segment: &Segment| offset.wrapping_sub(segment.offset) < segment.size;
        let best = self.segments.iter().min_by_key(|segment| (!holds(segment), !segment.executable));
        best.map_or(offset, |segment| offset.wrapping_sub(segment.offset).wrapping_add(segment.address))
    }

    /// Up to `len` bytes of what is loaded at `address`.
    pub fn bytes_at(&self, address: u64, len: u64) -> Option<Vec<u8>> {
        let sections = self.sections.iter().filter(|it| it.executable() && it.stored());
        let segments =
            self.segments.iter().map(|it| (it.address, it.offset, it.size)).filter(|_| self.has_code());
        let mut places = sections.map(|it| (it.address, it.offset, it.size)).chain(segments);
        let (start, offset, size) = places.find(|&(start, _, size)| address.wrapping_sub(start) < size)?;
        let skip = address.wrapping_sub(start);
        self.source.read(offset.checked_add(skip)?, len.min(size - skip)).ok()
    }
}

fn read_sections<H: FileHeader<Endian = LE>>(source: &Source, header: &H) -> Result<Vec<Section>, Error> {
    let offset = header.e_shoff(LE).into();
    if offset == 0 {
        return Ok(Vec::new());
    }
    // Numbers too large for the file's header are in the first section's.
    let first = || records::<H::SectionHeader>(source, offset, 1).map(|headers| headers[0]);
    let count = match header.e_shnum(LE) {
        0 => first()?.sh_size(LE).into(),
        count => count.into(),
    };
    let names = match header.e_shstrndx(LE) {
        elf::SHN_XINDEX => first()?.sh_link(LE) as usize,
        index => index.into(),
    };
    let headers = records::<H::SectionHeader>(source, offset, count)?;
    let (start, size) = headers.get(names).and_then(|names| names.file_range(LE)).unwrap_or_default();
    let names = source.read(start, size)?;
    let section = |header: &H::SectionHeader| {
        // No name that matters here is long, and a damaged table may have no NULs.
        let name = names.get(header.sh_name(LE) as usize..).unwrap_or_default();
        Section {
            name: String::from_utf8_lossy(c_string(&name[..name.len().min(64)], 0)).into_owned(),
            address: header.sh_addr(LE).into(),
            offset: header.sh_offset(LE).into(),
            size: header.sh_size(LE).into(),
            kind: header.sh_type(LE),
            flags: header.sh_flags(LE).into(),
            link: header.sh_link(LE) as usize,
            entry_size: header.sh_entsize(LE).into(),
        }
    };
    Ok(headers.iter().map(section).collect())
}

/// The unwind index that a program header points at, for a file whose section headers were stripped.
fn unwind_section<P: ProgramHeader<Endian = LE>>(program: &P) -> Option<Section> {
    let name = match program.p_type(LE) {
        elf::PT_GNU_EH_FRAME => ".eh_frame_hdr".into(),
        elf::PT_ARM_EXIDX => ".ARM.exidx".into(),
        _ => return None,
    };
    let (address, (offset, size)) = (program.p_vaddr(LE).into(), program.file_range(LE));
    Some(Section { name, address, offset, size, kind: elf::SHT_PROGBITS, flags: 0, link: 0, entry_size: 0 })
}

/// The segments as they lie in the binary that ran.
///
/// `objcopy --only-keep-debug` keeps their addresses but rewrites their offsets. Those are worked out
/// again as linkers choose them: the first free offset that equals the address, modulo the alignment.
fn load_segments<P: ProgramHeader<Endian = LE>>(programs: &[P], has_code: bool) -> Vec<Segment> {
    let mut free = 0u64;
    let segment = |program: &P| {
        let address: u64 = program.p_vaddr(LE).into();
        let (mut offset, mut size) = program.file_range(LE);
        if !has_code {
            offset = free.wrapping_add(address.wrapping_sub(free) % program.p_align(LE).into().max(1));
            size = program.p_memsz(LE).into();
            free = offset.wrapping_add(size);
        }
        Segment { address, offset, size, executable: program.p_flags(LE) & elf::PF_X != 0 }
    };
    programs.iter().filter(|program| program.p_type(LE) == elf::PT_LOAD).map(segment).collect()
}
