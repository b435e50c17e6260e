//! `perf_event_attr`, and the layout that it gives to records.

use foldhash::HashMap;

use super::bytes::Bytes;

/// The bits of `sample_type`.
mod field {
    pub const IP: u64 = 1;
    pub const TID: u64 = 1 << 1;
    pub const TIME: u64 = 1 << 2;
    pub const ADDR: u64 = 1 << 3;
    pub const READ: u64 = 1 << 4;
    pub const CALLCHAIN: u64 = 1 << 5;
    pub const ID: u64 = 1 << 6;
    pub const CPU: u64 = 1 << 7;
    pub const PERIOD: u64 = 1 << 8;
    pub const STREAM_ID: u64 = 1 << 9;
    pub const RAW: u64 = 1 << 10;
    pub const BRANCH_STACK: u64 = 1 << 11;
    pub const REGS_USER: u64 = 1 << 12;
    pub const STACK_USER: u64 = 1 << 13;
    pub const IDENTIFIER: u64 = 1 << 16;
}

/// The bits of `read_format`.
mod read {
    pub const TIMES: u64 = 0b11;
    pub const ID: u64 = 1 << 2;
    pub const GROUP: u64 = 1 << 3;
    pub const LOST: u64 = 1 << 4;
}

/// The bits of the word of flags.
pub mod flag {
    pub const INHERIT: u64 = 1 << 1;
    pub const EXCLUDE_USER: u64 = 1 << 4;
    pub const EXCLUDE_KERNEL: u64 = 1 << 5;
    pub const FREQ: u64 = 1 << 10;
    pub const SAMPLE_ID_ALL: u64 = 1 << 18;
    pub const USE_CLOCKID: u64 = 1 << 25;
}

const BRANCH_HW_INDEX: u64 = 1 << 17;
const BRANCH_COUNTERS: u64 = 1 << 19;

/// How one event was opened.
#[derive(Clone, Debug, Default)]
pub struct Attr {
    pub kind: u32,
    pub config: u64,
    period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    branch_sample_type: u64,
    pub regs_user: u64,
    pub clockid: u32,
}

/// The fields of a sample that we use. Those that were not recorded are zero or empty.
#[derive(Debug, Default)]
pub struct RawSample<'a> {
    pub ip: u64,
    pub pid: u32,
    pub tid: u32,
    pub time: Option<u64>,
    pub cpu: Option<u32>,
    pub period: u64,
    /// For [`Attr::counters`].
    pub counters: Bytes<'a>,
    pub chain: Option<Bytes<'a>>,
    pub abi: u64,
    pub registers: &'a [u8],
    /// The room for a copy of the stack, and how much of it the kernel says that it filled.
    pub stack: &'a [u8],
    pub stack_filled: usize,
}

/// What ends a record that is not a sample.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trailer {
    pub pid: u32,
    pub tid: u32,
    pub time: u64,
}

impl Attr {
    /// Fields that an older kernel's struct lacks are zero.
    pub fn parse(bytes: &[u8]) -> Self {
        let word = |offset| Bytes(bytes).at(offset).u64().unwrap_or(0);
        Self {
            kind: word(0) as u32,
            config: word(8),
            period: word(16),
            sample_type: word(24),
            read_format: word(32),
            flags: word(40),
            branch_sample_type: word(72),
            regs_user: word(80),
            clockid: (word(88) >> 32) as u32,
        }
    }

    pub fn is(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    /// Whether the event takes no samples, and is only read at those of its group's leader.
    /// simpleperf marks it with a period that is never reached.
    pub fn is_only_counted(&self) -> bool {
        self.read_format & read::GROUP != 0
            && !self.is(flag::FREQ)
            && matches!(self.period, 0 | 0x4000_0000_0000_0000)
    }

    #[inline(always)]
    fn has(&self, field: u64) -> bool {
        self.sample_type & field != 0
    }

    /// How many bytes those of `fields` that were recorded take, at one word each.
    #[inline(always)]
    fn size_of(&self, fields: u64) -> usize {
        8 * (self.sample_type & fields).count_ones() as usize
    }

    #[inline(always)]
    pub fn sample<'a>(&self, body: &'a [u8]) -> Option<RawSample<'a>> {
        let mut rest = Bytes(body);
        let mut word = |field| if self.has(field) { rest.u64().map(Some) } else { Some(None) };
        word(field::IDENTIFIER)?;
        let (ip, ids, time) = (word(field::IP)?, word(field::TID)?.unwrap_or(0), word(field::TIME)?);
        word(field::ADDR)?;
        word(field::ID)?;
        word(field::STREAM_ID)?;
        let mut sample = RawSample {
            ip: ip.unwrap_or(0),
            pid: ids as u32,
            tid: (ids >> 32) as u32,
            time,
            cpu: word(field::CPU)?.map(|cpu| cpu as u32),
            period: word(field::PERIOD)?.unwrap_or(if self.is(flag::FREQ) { 1 } else { self.period }),
            ..RawSample::default()
        };
        if self.has(field::READ) {
            let words = |bits: u64| u64::from((self.read_format & bits).count_ones());
            let count = if self.read_format & read::GROUP != 0 { rest.clone().u64()? } else { 1 };
            let values = count.checked_mul(1 + words(read::ID | read::LOST))?;
            sample.counters = Bytes(rest.words(values.checked_add(words(read::GROUP | read::TIMES))?)?);
        }
        if self.has(field::CALLCHAIN) {
            let count = rest.u64()?;
            sample.chain = Some(Bytes(rest.words(count)?));
        }
        if !self.has(field::REGS_USER) {
            return Some(sample);
        }
        if self.has(field::RAW) {
            rest.sized()?;
        }
        if self.has(field::BRANCH_STACK) {
            let has = |bit| u64::from(self.branch_sample_type & bit != 0);
            let entries = rest.u64()?.checked_mul(3 + has(BRANCH_COUNTERS))?;
            rest.words(entries.checked_add(has(BRANCH_HW_INDEX))?)?;
        }
        sample.abi = rest.u64()?;
        if sample.abi != 0 {
            sample.registers = rest.words(self.regs_user.count_ones().into())?;
        }
        if self.has(field::STACK_USER) {
            if let size @ 1.. = rest.u64()? {
                sample.stack = rest.take(size)?;
                sample.stack_filled = rest.u64()?.min(size) as usize;
            }
        }
        Some(sample)
    }

    /// Whether samples carry a copy of the stack.
    pub fn copies_stacks(&self) -> bool {
        self.has(field::STACK_USER)
    }

    /// The id and the running total of each counter that a sample read.
    pub fn counters<'a>(&self, mut read: Bytes<'a>) -> impl Iterator<Item = (u64, u64)> + 'a {
        let format = self.read_format;
        let times = 8 * (format & read::TIMES).count_ones() as usize;
        // A group has its times once, at the front. A lone counter has them between its value and its id.
        let (front, between) = if format & read::GROUP != 0 { (8 + times, 0) } else { (0, times) };
        read = if format & read::ID != 0 { read.at(front) } else { Bytes::default() };
        std::iter::from_fn(move || {
            let value = read.u64()?;
            read = read.at(between);
            let id = read.u64()?;
            read = read.at(if format & read::LOST != 0 { 8 } else { 0 });
            Some((id, value))
        })
    }
}

/// A recording's events.
#[derive(Debug, Default)]
pub struct Attrs {
    pub list: Vec<Attr>,
    /// The place in `list` for each id that the kernel gave out.
    pub ids: HashMap<u64, usize>,
}

impl Attrs {
    pub fn add(&mut self, attr: &[u8], ids: &[u8]) {
        self.ids.extend(Bytes(ids).each_word().map(|id| (id, self.list.len())));
        self.list.push(Attr::parse(attr));
    }

    /// Which event a sample is of. Recorders put the id at the same place for every event.
    #[inline(always)]
    pub fn of_sample(&self, body: &[u8]) -> Option<usize> {
        let [first, others @ ..] = &self.list[..] else { return None };
        if others.is_empty() || !first.has(field::IDENTIFIER | field::ID) {
            return Some(0);
        }
        let before = field::IP | field::TID | field::TIME | field::ADDR;
        let id =
            Bytes(body).at(if first.has(field::IDENTIFIER) { 0 } else { first.size_of(before) }).u64()?;
        Some(self.ids.get(&id).copied().unwrap_or(0))
    }

    /// All zeros if the recording has no trailers.
    pub fn trailer(&self, body: &[u8]) -> Trailer {
        let last = |size| Some(Bytes(body).at(body.len().checked_sub(size)?));
        let read = || {
            let first = self.list.first().filter(|attr| attr.is(flag::SAMPLE_ID_ALL))?;
            let id_from_end = if first.has(field::IDENTIFIER) {
                8
            } else {
                first.size_of(field::ID | field::STREAM_ID | field::CPU)
            };
            let named = last(id_from_end)?.u64().and_then(|id| self.ids.get(&id));
            let attr = named.map_or(first, |&index| &self.list[index]);
            let fields =
                field::TID | field::TIME | field::ID | field::STREAM_ID | field::CPU | field::IDENTIFIER;
            let mut rest = last(attr.size_of(fields))?;
            let (pid, tid) = if attr.has(field::TID) { (rest.u32()?, rest.u32()?) } else { (0, 0) };
            Some(Trailer { pid, tid, time: if attr.has(field::TIME) { rest.u64()? } else { 0 } })
        };
        read().unwrap_or_default()
    }
}
