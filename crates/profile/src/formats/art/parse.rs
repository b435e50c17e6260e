//! The three layouts of a method trace.
//!
//! - Buffered, versions 1 to 3: a key in text that lists threads and methods, then a binary header and
//!   records of one size.
//! - Streaming: the header first, then the same records, with threads and methods defined among them and
//!   the key last.
//! - Versions 4 and 5, from Android 15: blocks of one thread's records, each as differences from the last.

use super::{Method, MethodTrace, Record};
use crate::formats::text;
use crate::{Error, Timestamp};

const MAGIC: &[u8] = b"SLOW";
const HEADER: usize = 32;

/// The bits of the version that mark a streaming trace.
const STREAMING: u64 = 0xf0;

/// Why parsing stops.
enum Stop {
    CutOff,
    Corrupt(&'static str),
}

struct Parser<'a> {
    rest: &'a [u8],
    /// How many bytes were left when the item in hand began.
    item: usize,
    trace: MethodTrace,
}

/// A little-endian number.
fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl MethodTrace {
    /// Whether a file that starts with `head` is a method trace.
    pub fn detect(head: &[u8]) -> bool {
        head.starts_with(b"*version\n") || head.starts_with(MAGIC) && head.get(5) == Some(&0)
    }

    /// Reads a whole file, or as much as there is of it.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut parser = Parser { rest: bytes, item: bytes.len(), trace: Self::default() };
        let stop = parser.file().err();
        let (mut trace, offset) = (parser.trace, bytes.len() - parser.item);
        match stop {
            Some(Stop::Corrupt(problem)) => return Err(Error::Corrupt { problem, offset: offset as u64 }),
            Some(Stop::CutOff) => trace.cut_at = Some(offset),
            None => {}
        }
        let stated = trace.settings.get("num-method-calls").and_then(|count| count.parse().ok());
        if !bytes.starts_with(MAGIC) && stated.is_some_and(|count: usize| count > trace.records.len()) {
            trace.cut_at.get_or_insert(bytes.len());
        }
        // Records of one clock do not say which it is, and a streaming trace tells only at its end.
        if !trace.has_cpu_time && trace.settings.get("clock").is_some_and(|clock| clock == "thread-cpu") {
            (trace.has_wall_time, trace.has_cpu_time) = (false, true);
            let start = trace.records.iter().map(|record| record.time).min().unwrap_or_default();
            trace.records.iter_mut().for_each(|record| record.cpu_time = (record.time - start).0.max(0));
        }
        Ok(trace)
    }
}

impl<'a> Parser<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], Stop> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length).ok_or(Stop::CutOff)?;
        Ok(taken)
    }

    fn number(&mut self, length: usize) -> Result<u64, Stop> {
        self.take(length).map(number)
    }

    /// Text after its length, which takes `width` bytes.
    fn text(&mut self, width: usize) -> Result<&'a [u8], Stop> {
        let length = self.number(width)?;
        self.take(length as usize)
    }

    fn file(&mut self) -> Result<(), Stop> {
        self.trace.has_wall_time = true;
        if !self.rest.starts_with(MAGIC) {
            self.key()?;
        }
        self.item = self.rest.len();
        let header = self.rest.get(..HEADER).ok_or(Stop::CutOff)?;
        if !header.starts_with(MAGIC) {
            return Err(Stop::Corrupt("no `SLOW` header after the list of methods"));
        }
        let version = number(&header[4..6]);
        let (tid_size, size) = match version & !STREAMING {
            1 => (1, 9),
            2 => (2, 10),
            3 => (2, number(&header[16..18]) as usize),
            4 | 5 => return self.blocks(header, version & !STREAMING == 5),
            _ => return Err(Stop::Corrupt("a version of the method trace format that is not known")),
        };
        if size < tid_size + 8 {
            return Err(Stop::Corrupt("a record size that is too small"));
        }
        self.take(number(&header[6..8]) as usize)?;
        self.records(number(&header[8..16]) as i64, tid_size, size, version & STREAMING != 0)
    }

    /// Reads lines up to `*end`.
    fn key(&mut self) -> Result<(), Stop> {
        let mut section: &[u8] = b"*version";
        loop {
            self.item = self.rest.len();
            if !self.rest.contains(&b'\n') && self.rest != b"*end" {
                return Err(Stop::CutOff);
            }
            let line = text::line(&mut self.rest);
            let words = String::from_utf8_lossy(line);
            match (section, line) {
                (_, b"*end") => return Ok(()),
                (_, [b'*', ..]) => section = line,
                (_, []) => {}
                (b"*threads", _) => {
                    let (tid, name) = words.split_once('\t').unwrap_or((&words, ""));
                    let tid = tid.parse().map_err(|_| Stop::Corrupt("a thread without an id"))?;
                    self.trace.threads.insert(tid, name.to_owned());
                }
                (b"*methods", _) => self.numbered_method(line)?,
                _ => self
                    .trace
                    .settings
                    .extend(words.split_once('=').map(|(key, value)| (key.into(), value.into()))),
            }
        }
    }

    fn numbered_method(&mut self, line: &[u8]) -> Result<(), Stop> {
        let line = String::from_utf8_lossy(line);
        let parts = line
            .split_once('\t')
            .and_then(|(id, rest)| Some((u64::from_str_radix(id.trim_start_matches("0x"), 16).ok()?, rest)));
        let (id, rest) = parts.ok_or(Stop::Corrupt("a method without an id"))?;
        self.trace.methods.insert(id, method(rest));
        Ok(())
    }

    fn records(
        &mut self,
        start_us: i64,
        tid_size: usize,
        size: usize,
        is_streaming: bool,
    ) -> Result<(), Stop> {
        let is_dual = size >= tid_size + 12;
        self.trace.has_cpu_time = is_dual;
        while is_streaming || !self.rest.is_empty() {
            self.item = self.rest.len();
            let tid = self.number(tid_size)? as u32;
            if is_streaming && tid == 0 {
                match self.number(1)? {
                    1 => self.text(2).and_then(|line| self.numbered_method(line))?,
                    2 => {
                        let (tid, name) = (self.number(2)?, self.text(2)?);
                        self.trace.threads.insert(tid as u32, String::from_utf8_lossy(name).into());
                    }
                    3 => return self.number(4).and_then(|_| self.key()),
                    _ => return Err(Stop::Corrupt("a definition of a kind that is not known")),
                }
                continue;
            }
            let record = self.take(size - tid_size)?;
            let word = |at: usize| number(&record[4 * at..][..4]);
            let (cpu_us, wall_us) = if is_dual { (word(1), word(2)) } else { (0, word(1)) };
            self.trace.records.push(Record {
                time: Timestamp(start_us.wrapping_add(wall_us as i64).wrapping_mul(1000)),
                cpu_time: cpu_us as i64 * 1000,
                method: Some(word(0) & !3),
                tid,
                is_entry: word(0) & 3 == 0,
            });
        }
        Ok(())
    }

    fn blocks(&mut self, header: &[u8], is_dual: bool) -> Result<(), Stop> {
        let (start, frequency) = (number(&header[6..14]) as i64, number(&header[22..30]));
        let nanoseconds = |ticks: u64| {
            (u128::from(ticks) * 1_000_000_000).checked_div(frequency.into()).map_or(ticks, |ns| ns as u64)
        };
        self.take(HEADER)?;
        loop {
            self.item = self.rest.len();
            match self.number(1)? {
                0 => {
                    let (tid, name) = (self.number(4)?, self.text(2)?);
                    self.trace.threads.insert(tid as u32, String::from_utf8_lossy(name).trim_end().into());
                }
                1 => {
                    let (id, line) = (self.number(8)?, self.text(2)?);
                    self.trace.methods.insert(id, method(&String::from_utf8_lossy(line)));
                }
                2 => {
                    let (tid, count, mut block) = (self.number(4)? as u32, self.number(3)?, self.text(4)?);
                    let mut next = || {
                        signed_varint(&mut block)
                            .ok_or(Stop::Corrupt("a block with fewer records than it states"))
                    };
                    let (mut stamp, mut id) = (0u64, 0u64);
                    for _ in 0..count {
                        stamp = stamp.wrapping_add_signed(next()?);
                        if is_dual {
                            next()?;
                        }
                        let is_entry = stamp & 3 == 0;
                        if is_entry {
                            id = id.wrapping_add_signed(next()?);
                        }
                        let time = Timestamp(start.wrapping_add_unsigned(nanoseconds(stamp >> 2)));
                        self.trace.records.push(Record {
                            time,
                            cpu_time: 0,
                            method: is_entry.then_some(id),
                            tid,
                            is_entry,
                        });
                    }
                }
                3 => return self.key(),
                _ => return Err(Stop::Corrupt("a block of a kind that is not known")),
            }
        }
    }
}

/// A class, name, signature, file and line, with tabs between them. Dalvik could leave out the middle two.
fn method(line: &str) -> Method {
    let mut fields: Vec<_> = line.trim_end().split('\t').collect();
    if fields.len() == 3 && !fields[2].starts_with('(') {
        fields.splice(1..1, ["", ""]);
    }
    let [class, name, signature, file, line] =
        [0, 1, 2, 3, 4].map(|at| fields.get(at).copied().unwrap_or("").to_owned());
    Method { class, name, signature, file, line: line.parse().ok() }
}

/// Takes a signed LEB128 number off the front of `bytes`.
fn signed_varint(bytes: &mut &[u8]) -> Option<i64> {
    let before = bytes.len();
    let value = droidperf_wire::varint(bytes).ok()? as i64;
    let unused = 64usize.saturating_sub(7 * (before - bytes.len()));
    Some(value << unused >> unused)
}
