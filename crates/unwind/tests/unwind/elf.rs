//! Writes small ELF files and call frame information.

use std::io::Write;

use droidperf_unwind::Arch;

/// Files have their byte zero at this stated address, so that offsets and addresses differ.
pub const BIAS: u64 = 0x5000;
pub const TEXT: u64 = BIAS + 0x1000;
pub const EH_FRAME: u64 = BIAS + 0x3000;
pub const INDEX: u64 = BIAS + 0x4000;
pub const EXTAB: u64 = BIAS + 0x4800;

/// Each function takes this many bytes.
pub const FUNCTION: u64 = 0x100;

#[derive(Clone, Debug)]
pub struct Section {
    pub name: &'static str,
    /// Zero for a section that is not loaded.
    pub address: u64,
    pub bytes: Vec<u8>,
    pub compressed: bool,
}

pub fn section(name: &'static str, address: u64, bytes: Vec<u8>) -> Section {
    Section { name, address, bytes, compressed: false }
}

pub fn words(arch: Arch, values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(arch.word().into())).collect()
}

/// One segment holds all loaded sections. Section headers are optional.
pub fn file(arch: Arch, entry: u64, sections: &[Section], section_headers: bool) -> Vec<u8> {
    let wide = arch.word() == 8;
    let narrow = |values: &[u64]| words(Arch::X86, values);
    let mut body = vec![0; 0x5000];
    let (mut names, mut headers) = (b"\0.shstrtab\0".to_vec(), vec![0; if wide { 64 } else { 40 }]);
    let mut header = |name: usize, kind: u64, fields: [u64; 4]| {
        headers.extend(
            [narrow(&[name as u64, kind]), words(arch, &fields), narrow(&[0, 0]), words(arch, &[1, 0])]
                .concat(),
        );
    };
    let segment = |kind: u64, address: u64, size: u64| match wide {
        true => [narrow(&[kind, 5]), words(arch, &[address - BIAS, address, address, size, size, 0x1000])]
            .concat(),
        false => narrow(&[kind, address - BIAS, address, address, size, size, 5, 0x1000]),
    };
    let mut segments = vec![segment(1, BIAS, 0x5000)];
    for Section { name, address, bytes, compressed } in sections {
        let offset = if *address == 0 { body.len() } else { (address - BIAS) as usize };
        body.resize(body.len().max(offset + bytes.len()), 0);
        body[offset..][..bytes.len()].copy_from_slice(bytes);
        let flags = if matches!(*name, ".text" | ".plt") { 6 } else { u64::from(*compressed) << 11 };
        header(names.len(), 1, [flags, *address, offset as u64, bytes.len() as u64]);
        names.extend(name.bytes().chain([0]));
        match *name {
            ".eh_frame_hdr" => segments.push(segment(0x6474_e550, *address, bytes.len() as u64)),
            ".ARM.exidx" => segments.push(segment(0x7000_0001, *address, bytes.len() as u64)),
            _ => {}
        }
    }
    header(1, 3, [0, 0, body.len() as u64, names.len() as u64]);
    body.extend(names);

    let machine = match arch {
        Arch::Arm => 40,
        Arch::Arm64 => 183,
        Arch::X86 => 3,
        Arch::X86_64 => 62,
    };
    let (size, segment_size, section_size) = if wide { (64, 56, 64) } else { (52, 32, 40) };
    let (table, count) =
        if section_headers { (body.len() as u64, sections.len() as u16 + 2) } else { (0, 0) };
    let counts = [size, segment_size, segments.len() as u16, section_size, count, count.saturating_sub(1)];
    let start = [
        vec![
            0x7f,
            b'E',
            b'L',
            b'F',
            arch.word() / 4,
            1,
            1,
            0,
            0,
            0,
            0,
            0,
            0,
            0,
            0,
            0,
            3,
            0,
            machine,
            0,
            1,
            0,
            0,
            0,
        ],
        words(arch, &[entry, size.into(), table]),
        narrow(&[0]),
        counts.iter().flat_map(|count| count.to_le_bytes()).collect(),
        segments.concat(),
    ]
    .concat();
    body[..start.len()].copy_from_slice(&start);
    [body, headers].concat()
}

pub fn zlib(arch: Arch, plain: Section) -> Section {
    let mut encoder =
        flate2::write::ZlibEncoder::new(words(arch, &[1, plain.bytes.len() as u64, 1]), Default::default());
    encoder.write_all(&plain.bytes).unwrap();
    Section { bytes: encoder.finish().unwrap(), compressed: true, ..plain }
}

pub fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Call frame instructions. Code is aligned to one byte, and data to minus one.
#[derive(Clone, Debug, Default)]
pub struct Cfi(pub Vec<u8>);

impl Cfi {
    pub fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    /// A three-byte LEB128, which holds any number used here.
    fn number(self, value: u64) -> Self {
        self.raw(&[value as u8 | 0x80, (value >> 7) as u8 | 0x80, (value >> 14) as u8])
    }

    pub fn advance(self, bytes: u8) -> Self {
        self.raw(&[0x02, bytes])
    }

    pub fn cfa(self, register: u16, offset: u64) -> Self {
        self.raw(&[0x0c, register as u8]).number(offset)
    }

    pub fn cfa_expression(self, code: &[u8]) -> Self {
        self.raw(&[0x0f, code.len() as u8]).raw(code)
    }

    pub fn saved(self, register: u16, below_cfa: u64) -> Self {
        self.raw(&[0x80 | register as u8]).number(below_cfa)
    }

    pub fn value_expression(self, register: u16, code: &[u8]) -> Self {
        self.raw(&[0x16, register as u8, code.len() as u8]).raw(code)
    }

    pub fn undefined(self, register: u16) -> Self {
        self.raw(&[0x07, register as u8])
    }
}

/// The register that holds the return address in tables.
pub fn return_column(arch: Arch) -> u16 {
    arch.lr().unwrap_or(arch.pc())
}

fn cie(arch: Arch, id: u32, augmentation: &str) -> Vec<u8> {
    // A function's address is four bytes, relative to their own.
    let data: &[u8] = if augmentation.is_empty() { &[] } else { &[1, 0x1b] };
    let initial = match arch.lr() {
        Some(_) => Cfi::default().cfa(arch.sp(), 0),
        None => Cfi::default().cfa(arch.sp(), arch.word().into()).saved(arch.pc(), arch.word().into()),
    };
    entry(&[
        &id.to_le_bytes(),
        &[1],
        augmentation.as_bytes(),
        &[0, 1, 0x7f, return_column(arch) as u8],
        data,
        &initial.0,
    ])
}

fn entry(parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [(body.len() as u32).to_le_bytes().to_vec(), body].concat()
}

fn relative(to: u64, from: u64) -> [u8; 4] {
    (to.wrapping_sub(from) as u32).to_le_bytes()
}

/// `.eh_frame` and `.eh_frame_hdr` for functions that follow each other from [`TEXT`].
pub fn eh_frame(arch: Arch, augmentation: &str, functions: &[Cfi]) -> [Section; 2] {
    let mut bytes = cie(arch, 0, augmentation);
    let mut header =
        [[1, 0x1b, 0x03, 0x3b], relative(EH_FRAME, INDEX + 4), relative(functions.len() as u64, 0)].concat();
    for (start, cfi) in (TEXT..).step_by(FUNCTION as usize).zip(functions) {
        let at = EH_FRAME + bytes.len() as u64;
        header.extend([relative(start, INDEX), relative(at, INDEX)].concat());
        bytes.extend(entry(&[
            &relative(at + 4, EH_FRAME),
            &relative(start, at + 8),
            &relative(FUNCTION, 0),
            &[0],
            &cfi.0,
        ]));
    }
    bytes.extend([0; 4]);
    [section(".eh_frame", EH_FRAME, bytes), section(".eh_frame_hdr", INDEX, header)]
}

/// `.debug_frame` for functions that follow each other from `first`.
pub fn debug_frame(arch: Arch, first: u64, functions: &[Cfi]) -> Section {
    let starts = (0..).map(|index| first + index * FUNCTION);
    let mut entries: Vec<_> = starts
        .zip(functions)
        .map(|(start, cfi)| entry(&[&[0; 4], &words(arch, &[start, FUNCTION]), &cfi.0]))
        .collect();
    // Entries need not be in order of address.
    entries.reverse();
    section(".debug_frame", 0, [cie(arch, u32::MAX, ""), entries.concat()].concat())
}
