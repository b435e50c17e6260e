//! One dex file: standard, compact, or a member of a version 41 container.

const HEADER_SIZE: usize = 0x70;
const LITTLE_ENDIAN: usize = 0x1234_5678;

fn u16_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

fn u32_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// Takes an unsigned LEB128 number off the front of `bytes`.
pub fn uleb(bytes: &mut &[u8]) -> Option<u32> {
    droidperf_wire::varint(bytes).ok().map(|value| value as u32)
}

/// A list of fixed-size records.
#[derive(Clone, Copy)]
struct Table {
    start: usize,
    len: usize,
    record_size: usize,
}

impl Table {
    fn get(self, bytes: &[u8], index: usize) -> Option<&[u8]> {
        (index < self.len).then(|| &bytes[self.start + index * self.record_size..][..self.record_size])
    }
}

/// Where a dex file's tables are in the bytes that hold it.
pub struct DexFile {
    /// The file's length, without the data that compact files share.
    pub size: usize,
    start: usize,
    /// What the offsets of strings, code and line tables count from.
    data: usize,
    compact: bool,
    strings: Table,
    types: Table,
    methods: Table,
    classes: Table,
}

/// A method's code.
pub struct Code {
    /// Where the instructions start in the bytes that hold the file.
    pub offset: usize,
    /// Their length in bytes.
    pub size: u32,
    pub method: u32,
    pub source_file: u32,
}

impl DexFile {
    /// The file whose header is at `start`.
    pub fn at(bytes: &[u8], start: usize) -> Option<Self> {
        let header = &bytes[start..];
        let (compact, contained) = match header {
            [b'c', b'd', b'e', b'x', b'0', _, _, 0, ..] => (true, false),
            [b'd', b'e', b'x', b'\n', b'0', tens, units, 0, ..] => (false, [*tens, *units] >= *b"41"),
            _ => return None,
        };
        let size = u32_at(header, 0x20).filter(|size| (HEADER_SIZE..=header.len()).contains(size))?;
        u32_at(header, 0x28).filter(|&tag| tag == LITTLE_ENDIAN)?;
        let base = if contained { start.checked_sub(u32_at(header, 0x74)?)? } else { start };
        let data = if compact { start.checked_add(u32_at(header, 0x6c)?)? } else { base };
        let table = |at: usize, record_size: usize| {
            let (len, start) = (u32_at(header, at)?, base.checked_add(u32_at(header, at + 4)?)?);
            bytes.get(start..)?.get(..len.checked_mul(record_size)?)?;
            Some(Table { start, len, record_size })
        };
        let (strings, types, methods, classes) =
            (table(0x38, 4)?, table(0x40, 4)?, table(0x58, 8)?, table(0x60, 32)?);
        Some(Self { size, start, data, compact, strings, types, methods, classes })
    }

    fn data<'a>(&self, bytes: &'a [u8], offset: usize) -> Option<&'a [u8]> {
        bytes.get(self.data.checked_add(offset)?..)
    }

    /// Calls `each` for the methods that have code, reading at most `budget` classes and members.
    pub fn each_method(&self, bytes: &[u8], budget: &mut usize, mut each: impl FnMut(Code)) {
        let mut read_class = |class: &[u8], budget: &mut usize| {
            *budget = budget.checked_sub(1)?;
            let source_file = u32_at(class, 16)? as u32;
            let list = &mut self.data(bytes, u32_at(class, 24).filter(|&offset| offset != 0)?)?;
            let [static_fields, fields, direct, virtuals] =
                [uleb(list)?, uleb(list)?, uleb(list)?, uleb(list)?];
            for _ in 0..static_fields.checked_add(fields)? {
                *budget = budget.checked_sub(1)?;
                uleb(list).and(uleb(list))?;
            }
            for count in [direct, virtuals] {
                let mut method = 0u32;
                for _ in 0..count {
                    *budget = budget.checked_sub(1)?;
                    let [step, _flags, code] = [uleb(list)?, uleb(list)?, uleb(list)?];
                    method = method.wrapping_add(step);
                    if let Some((offset, size)) = self.instructions(bytes, code as usize) {
                        each(Code { offset, size, method, source_file });
                    }
                }
            }
            Some(())
        };
        for class in (0..).map_while(|index| self.classes.get(bytes, index)) {
            if read_class(class, budget).is_none() && *budget == 0 {
                return;
            }
        }
    }

    /// The offset and length of the instructions of the code item at `code`.
    fn instructions(&self, bytes: &[u8], code: usize) -> Option<(usize, u32)> {
        let item = self.data(bytes, code).filter(|_| code != 0)?;
        let start = self.data + code;
        let (header, units) = if self.compact {
            // Eleven bits of the count are here. With this flag, the rest is just before the item.
            let packed = u16_at(item, 2)?;
            let extra = match packed & 0x10 {
                0 => 0,
                _ => u16_at(bytes, start.checked_sub(4)?)? << 16 | u16_at(bytes, start - 2)?,
            };
            (4, extra.checked_add(packed >> 5)?)
        } else {
            (16, u32_at(item, 12)?)
        };
        let size = item[header..].get(..units.checked_mul(2)?)?.len();
        Some((start + header, size.try_into().ok()?))
    }

    /// The method's line table.
    pub fn debug_info<'a>(&self, bytes: &'a [u8], code: &Code) -> Option<&'a [u8]> {
        let offset = match self.compact {
            true => self.compact_debug_offset(bytes, code.method as usize)?,
            false => u32_at(bytes, code.offset - 8)?,
        };
        self.data(bytes, offset).filter(|_| offset != 0)
    }

    /// Compact dex keeps these offsets in blocks of 16 methods: a mask of those that have one, then
    /// the step from each to the next.
    fn compact_debug_offset(&self, bytes: &[u8], method: usize) -> Option<usize> {
        let field = |at| u32_at(bytes, self.start + at);
        let (blocks, index, least) = (self.data(bytes, field(0x74)?)?, field(0x78)?, field(0x7c)?);
        let block = u32_at(blocks, index.checked_add(method / 16 * 4)?)?;
        let (mask, mut steps) = blocks.get(block..)?.split_first_chunk()?;
        let up_to_ours = u16::from_be_bytes(*mask) << (15 - method % 16);
        let offset = (0..up_to_ours.count_ones())
            .try_fold(least as u32, |sum, _| Some(sum.wrapping_add(uleb(&mut steps)?)));
        offset.filter(|_| up_to_ours >> 15 == 1).map(|offset| offset as usize)
    }

    pub fn string(&self, bytes: &[u8], index: u32) -> Option<String> {
        let mut text = self.data(bytes, u32_at(self.strings.get(bytes, index as usize)?, 0)?)?;
        uleb(&mut text)?;
        // No name that Java allows is longer.
        Some(modified_utf8(crate::c_string(&text[..text.len().min(0xffff)], 0)))
    }

    /// R8 leaves a marker among the strings. They are sorted, which puts it near the end.
    pub fn is_minified(&self, bytes: &[u8]) -> bool {
        let at_most = |index| self.string(bytes, index).is_some_and(|text| text.as_str() < "~~R8{");
        let (mut first, mut end) = (0, self.strings.len as u32);
        while first < end {
            let middle = first.midpoint(end);
            (first, end) = if at_most(middle) { (middle + 1, end) } else { (first, middle) };
        }
        self.string(bytes, first)
            .is_some_and(|it| it.starts_with("~~R8{") && it.contains(r#""compilation-mode":"release""#))
    }

    pub fn method_name(&self, bytes: &[u8], index: u32) -> Option<String> {
        let method = self.methods.get(bytes, index as usize)?;
        let class = self.string(bytes, u32_at(self.types.get(bytes, u16_at(method, 0)?)?, 0)? as u32)?;
        let class = class.strip_prefix('L')?.strip_suffix(';')?.replace('/', ".");
        Some(class + "." + &self.string(bytes, u32_at(method, 4)? as u32)?)
    }
}

/// Decodes Java's UTF-8, which encodes each half of a surrogate pair on its own.
fn modified_utf8(mut bytes: &[u8]) -> String {
    let mut units = Vec::with_capacity(bytes.len());
    loop {
        let (unit, rest) = match *bytes {
            [a @ 0xe0..=0xff, b, c, ref rest @ ..] => {
                (u16::from(a) << 12 | u16::from(b & 0x3f) << 6 | u16::from(c & 0x3f), rest)
            }
            [a @ 0xc0..=0xff, b, ref rest @ ..] => (u16::from(a & 0x1f) << 6 | u16::from(b & 0x3f), rest),
            [a, ref rest @ ..] => (a.into(), rest),
            [] => return String::from_utf16_lossy(&units),
        };
        units.push(unit);
        bytes = rest;
    }
}
