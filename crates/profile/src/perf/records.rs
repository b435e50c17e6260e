//! Finds the records in a part of the file, or in the zstd stream that some of them carry.

use std::io::{self, BufReader, Read};
use std::ops::Range;

use droidperf_input::RandomAccess;

use super::bytes::Bytes;
use crate::Error;

/// Record types: the kernel's, then Linux perf's, then simpleperf's.
pub mod kind {
    pub const MMAP: u32 = 1;
    pub const LOST: u32 = 2;
    pub const COMM: u32 = 3;
    pub const THROTTLE: u32 = 5;
    pub const FORK: u32 = 7;
    pub const SAMPLE: u32 = 9;
    pub const MMAP2: u32 = 10;
    pub const LOST_SAMPLES: u32 = 13;
    pub const SWITCH: u32 = 14;
    pub const SWITCH_CPU_WIDE: u32 = 15;
    pub const KSYMBOL: u32 = 17;

    pub const ATTR: u32 = 64;
    pub const TRACING_DATA: u32 = 66;
    pub const BUILD_ID: u32 = 67;
    pub const AUXTRACE: u32 = 71;
    pub const EVENT_UPDATE: u32 = 78;
    pub const FEATURE: u32 = 80;
    pub const COMPRESSED: u32 = 81;
    pub const COMPRESSED2: u32 = 83;

    pub const KALLSYMS: u32 = 32769;
    pub const SPLIT: u32 = 32772;
    pub const SPLIT_END: u32 = 32773;
    pub const EVENT_IDS: u32 = 32774;
    pub const SIMPLEPERF_TRACING_DATA: u32 = 32777;
}

/// The size of `perf_event_header`.
pub const HEADER: usize = 8;

/// How much is read at once.
const WINDOW: usize = 1 << 17;

/// After a record this large is skipped, little more than the next header is read, since a call costs less
/// than the copy. Reads then grow again while records are small.
const LARGE: u64 = 4096;
const PEEK: usize = 64;

/// The largest record that is put together from pieces or read from behind its header.
pub const MAX_JOINED: usize = 256 << 20;

/// The front of a record.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub kind: u32,
    pub misc: u16,
    /// The length of what follows the header.
    pub length: usize,
}

impl Header {
    /// Nothing if there are too few bytes, or the record is smaller than its header.
    #[inline(always)]
    pub fn take(bytes: &mut Bytes<'_>) -> Option<Self> {
        let (kind, misc, size) = (bytes.u32()?, bytes.u16()?, bytes.u16()?);
        Some(Self { kind, misc, length: usize::from(size).checked_sub(HEADER)? })
    }
}

enum Source<'a> {
    /// The part that has not been read.
    Plain(&'a RandomAccess, Range<u64>),
    /// A stream whose first piece is at this offset.
    Packed(Box<dyn Read + Send + 'a>, u64),
}

/// A series of records. After each [`Records::header`], take the [`Records::body`] or [`Records::skip`] it.
pub struct Records<'a> {
    source: Source<'a>,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// How much the next read of the file takes.
    stride: usize,
    /// Whether the bytes ended inside a record.
    pub cut: bool,
}

impl<'a> Records<'a> {
    /// The records in `range`, which lies within the file.
    pub fn plain(file: &'a RandomAccess, range: Range<u64>) -> Self {
        Self::new(Source::Plain(file, range))
    }

    /// The records inside the compressed records of `range`. They cross the boundaries of those.
    pub fn packed(file: &'a RandomAccess, range: Range<u64>) -> io::Result<Self> {
        let start = range.start;
        let pieces = Pieces { records: Self::plain(file, range), piece: io::Cursor::default() };
        Ok(Self::new(Source::Packed(
            droidperf_input::unzstd(BufReader::with_capacity(1 << 16, pieces))?,
            start,
        )))
    }

    fn new(source: Source<'a>) -> Self {
        Self { source, buffer: vec![0; WINDOW], unread: 0..0, stride: WINDOW, cut: false }
    }

    /// The offset in the file of the next byte or, for compressed records, of the first of them.
    #[inline]
    pub fn offset(&self) -> u64 {
        match &self.source {
            Source::Plain(_, rest) => rest.start - self.unread.len() as u64,
            Source::Packed(_, start) => *start,
        }
    }

    /// The next record's header; nothing at the end.
    #[inline]
    pub fn header(&mut self) -> Result<Option<Header>, Error> {
        if !self.fill(HEADER)? {
            self.cut |= !self.unread.is_empty();
            return Ok(None);
        }
        let Some(header) = Header::take(&mut Bytes(&self.buffer[self.unread.clone()])) else {
            return Err(Error::Corrupt {
                problem: "a record that is smaller than its header",
                offset: self.offset(),
            });
        };
        self.unread.start += HEADER;
        Ok(Some(header))
    }

    /// The next `length` bytes; nothing if they are cut off.
    #[inline]
    pub fn body(&mut self, length: usize) -> Result<Option<&[u8]>, Error> {
        if !self.fill(length)? {
            (self.cut, self.unread) = (true, 0..0);
            return Ok(None);
        }
        self.unread.start += length;
        Ok(Some(&self.buffer[self.unread.start - length..self.unread.start]))
    }

    /// Passes over `length` bytes, and says whether they were all there.
    #[inline]
    pub fn skip(&mut self, length: u64) -> Result<bool, Error> {
        if length >= LARGE {
            self.stride = PEEK;
        }
        if length <= self.unread.len() as u64 {
            self.unread.start += length as usize;
            return Ok(true);
        }
        let mut beyond = length - self.unread.len() as u64;
        self.unread = 0..0;
        if let Source::Plain(_, rest) = &mut self.source {
            self.cut |= beyond > rest.end - rest.start;
            rest.start = rest.start.saturating_add(beyond).min(rest.end);
        } else {
            while beyond > 0 && self.body(beyond.min(WINDOW as u64) as usize)?.is_some() {
                beyond = beyond.saturating_sub(WINDOW as u64);
            }
        }
        Ok(!self.cut)
    }

    /// Whether `length` bytes could be made ready.
    #[inline]
    fn fill(&mut self, length: usize) -> Result<bool, Error> {
        if self.unread.len() >= length { Ok(true) } else { self.refill(length) }
    }

    #[inline(never)]
    fn refill(&mut self, length: usize) -> Result<bool, Error> {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        self.buffer.resize(self.buffer.len().max(length), 0);
        while self.unread.end < length {
            let room = &mut self.buffer[self.unread.end..];
            let read = match &mut self.source {
                Source::Plain(file, rest) => {
                    let wanted = self.stride.max(length).min(room.len());
                    self.stride = WINDOW.min(4 * self.stride);
                    let read = (rest.end - rest.start).min(wanted as u64) as usize;
                    file.read_at(rest.start, &mut room[..read])?;
                    rest.start += read as u64;
                    read
                }
                // Linux perf never ends its zstd frame.
                Source::Packed(stream, offset) => match stream.read(room) {
                    Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => 0,
                    read => read.map_err(|_| Error::Corrupt {
                        problem: "damaged zstd data in the compressed records that start",
                        offset: *offset,
                    })?,
                },
            };
            if read == 0 {
                return Ok(false);
            }
            self.unread.end += read;
        }
        Ok(true)
    }
}

/// How many bytes follow a record without being counted in its size.
pub fn payload_after(kind: u32, body: &[u8]) -> u64 {
    match kind {
        kind::AUXTRACE => Bytes(body).u64().unwrap_or(0),
        // Old simpleperf used this type with the data inside the record.
        kind::TRACING_DATA if body.len() <= 8 => Bytes(body).u32().map_or(0, u64::from),
        _ => 0,
    }
}

/// The contents of the compressed records, joined.
struct Pieces<'a> {
    records: Records<'a>,
    piece: io::Cursor<Vec<u8>>,
}

impl Pieces<'_> {
    /// Damage to the outer records was reported when they were scanned, so here it is only the end.
    fn next_piece(&mut self) -> Option<()> {
        loop {
            let header = self.records.header().ok()??;
            let mut body = Bytes(self.records.body(header.length).ok()??);
            let piece = match header.kind {
                kind::COMPRESSED => body.0,
                kind::COMPRESSED2 => body.u64().and_then(|size| body.take(size))?,
                other => {
                    let payload = payload_after(other, body.0);
                    self.records.skip(payload).ok()?;
                    continue;
                }
            };
            piece.clone_into(self.piece.get_mut());
            self.piece.set_position(0);
            return Some(());
        }
    }
}

impl Read for Pieces<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.piece.read(buffer)?;
            if read > 0 || buffer.is_empty() || self.next_piece().is_none() {
                return Ok(read);
            }
        }
    }
}
