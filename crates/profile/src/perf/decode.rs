//! The second pass, on each core: a batch of records becomes samples with their places.

use std::cell::RefCell;
use std::ops::Range;

use droidperf_unwind::{Arch, End, Frame, Registers, Stack, Unwinder};

use super::attr::{Attrs, RawSample};
use super::bytes::Bytes;
use super::mode;
use super::places::{Moment, Place, Places};
use super::records::{Header, kind};
use super::tasks::{KERNEL_SPACE, Task};
use crate::{Mode, Thread};

/// Entries of a call chain from here up are not addresses. They say whose the next ones are.
const CONTEXTS: u64 = -4095i64 as u64;
const CONTEXT_KERNEL: u64 = -128i64 as u64;
const CONTEXT_USER: u64 = -512i64 as u64;
/// The user's frames come in a later record, and the next entry identifies it.
const CONTEXT_USER_DEFERRED: u64 = -640i64 as u64;

/// How far the registers may be past a precise sample's instruction.
const SKID: u64 = 256;

/// How a recorder wrote its call chains.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub arch: Option<Arch>,
    /// Linux perf keeps return addresses as they are, and goes on past one that is in no mapping.
    /// simpleperf has moved them back into the call, and ends the chain at such an address.
    pub linux: bool,
    /// The bits of a return address that hold its signature.
    pub signature: u64,
}

/// A sample, with its lists in a [`Batch`].
pub struct Decoded {
    pub attr: usize,
    pub thread: Thread,
    pub space: usize,
    pub time: Option<u64>,
    pub cpu: Option<u16>,
    pub mode: Mode,
    pub period: u64,
    pub has_chain: bool,
    /// How many of its outermost places are those of the batch's sample before.
    pub shared: usize,
    /// The other places, outermost first.
    pub places: Range<usize>,
    /// The frames of its copy of the stack, innermost first. They call `places`.
    pub unwound: Option<(Range<usize>, End)>,
    pub counters: Range<usize>,
}

/// The samples in a run of records.
#[derive(Default)]
pub struct Batch {
    pub samples: Vec<Decoded>,
    pub places: Vec<Place>,
    pub frames: Vec<Frame>,
    /// Each counter's id and running total.
    pub counters: Vec<(u64, u64)>,
    pub damaged: u64,
}

/// What one core keeps between batches.
pub struct Decoder<'a> {
    pub buffer: Vec<u8>,
    attrs: &'a Attrs,
    dialect: Dialect,
    places: Places<'a>,
    unwinder: Unwinder,
    task: Option<((u32, u32), Task)>,
    /// The places of this sample and of the one before, innermost first.
    chain: Vec<Place>,
    previous: Vec<Place>,
    frames: Vec<Frame>,
}

impl<'a> Decoder<'a> {
    pub fn new(attrs: &'a Attrs, dialect: Dialect, places: Places<'a>) -> Self {
        let (buffer, unwinder, chain, previous, frames) = Default::default();
        Self { buffer, attrs, dialect, places, unwinder, task: None, chain, previous, frames }
    }

    /// Decodes the records in the first `length` bytes of the buffer.
    pub fn decode(&mut self, length: usize) -> Batch {
        let buffer = std::mem::take(&mut self.buffer);
        let (mut batch, mut rest) = (Batch::default(), Bytes(&buffer[..length]));
        self.previous.clear();
        while let Some(header) = Header::take(&mut rest) {
            let body = rest.take(header.length as u64).unwrap_or_default();
            if header.kind == kind::SAMPLE && self.sample(header, body, &mut batch).is_none() {
                batch.damaged += 1;
            }
        }
        self.buffer = buffer;
        batch
    }

    #[inline]
    fn sample(&mut self, header: Header, body: &[u8], batch: &mut Batch) -> Option<()> {
        let index = self.attrs.of_sample(body)?;
        let attr = &self.attrs.list[index];
        let (raw, mode) = (attr.sample(body)?, mode(header.misc));
        // Without times, a sample sees its process as it was in the end.
        let time = raw.time.unwrap_or(u64::MAX).min(u64::MAX - 1);
        let ids = (raw.pid, raw.tid);
        let Task { name, space, .. } = match &mut self.task {
            Some((known, task)) if *known == ids && task.times.contains(&time) => task.clone(),
            stale => stale.insert((ids, self.places.tasks.at(raw.pid, raw.tid, time))).1.clone(),
        };

        self.follow_chain(&raw, mode, space, time);
        let registers = self
            .dialect
            .arch
            .and_then(|arch| Registers::from_perf(arch, raw.abi, attr.regs_user, raw.registers));
        let unwound = registers.filter(|_| attr.copies_stacks()).map(|registers| {
            let end = self.unwind(&registers, &raw, mode, space, time);
            batch.frames.extend_from_slice(&self.frames);
            (batch.frames.len() - self.frames.len()..batch.frames.len(), end)
        });

        if unwound.is_some() {
            self.previous.clear();
        }
        let shared =
            self.chain.iter().rev().zip(self.previous.iter().rev()).take_while(|(a, b)| a == b).count();
        let (places, counters) = (batch.places.len(), batch.counters.len());
        batch.places.extend(self.chain[..self.chain.len() - shared].iter().rev());
        batch.counters.extend(attr.counters(raw.counters));
        if unwound.is_none() {
            std::mem::swap(&mut self.chain, &mut self.previous);
        }
        batch.samples.push(Decoded {
            attr: index,
            thread: Thread { pid: raw.pid, tid: raw.tid, name },
            space,
            time: raw.time,
            cpu: raw.cpu.and_then(|cpu| cpu.try_into().ok()),
            mode,
            period: raw.period,
            has_chain: raw.chain.is_some(),
            shared,
            places: places..batch.places.len(),
            unwound,
            counters: counters..batch.counters.len(),
        });
        Some(())
    }

    /// Fills `self.chain` with the sampled instruction and the callers that the record lists.
    #[inline]
    fn follow_chain(&mut self, raw: &RawSample<'_>, mode: Mode, process: usize, time: u64) {
        let Dialect { arch, linux, signature } = self.dialect;
        let mut space = match mode {
            Mode::Kernel => Some(KERNEL_SPACE),
            Mode::User | Mode::Unknown => Some(process),
            _ => None,
        };
        let mut place = |space: Option<usize>, ip| match space {
            Some(space) => self.places.of(space, ip, time),
            None => Place { region: None, ip },
        };
        self.chain.clear();
        self.chain.push(place(space, raw.ip));
        let into_call = match arch {
            _ if !linux => 0,
            Some(Arch::Arm64 | Arch::Arm) => 2,
            _ => 1,
        };
        // The first address of each context is where it was interrupted, and not a return address.
        let (mut first, mut back, mut mask) = (true, 0, u64::MAX);
        for entry in raw.chain.unwrap_or_default().each_word() {
            if entry >= CONTEXTS {
                (space, mask, back) = match entry {
                    CONTEXT_KERNEL => (Some(KERNEL_SPACE), u64::MAX, 0),
                    CONTEXT_USER => (Some(process), !signature, 0),
                    CONTEXT_USER_DEFERRED => break,
                    _ => (None, u64::MAX, 0),
                };
                continue;
            }
            if !(std::mem::take(&mut first) && entry == raw.ip) {
                let caller = place(space, (entry & mask).wrapping_sub(back));
                match caller.region {
                    None if !linux || entry == 0 => break,
                    _ => self.chain.push(caller),
                }
            }
            back = into_call;
        }
    }

    /// Fills `self.frames`, and leaves in `self.chain` only what they call.
    fn unwind(
        &mut self,
        registers: &Registers,
        raw: &RawSample<'_>,
        mode: Mode,
        space: usize,
        time: u64,
    ) -> End {
        // Some old Android kernels fill the copy and say that they did not. None can follow a tagged pointer.
        let unstated = raw.stack_filled == 0 && !self.dialect.linux && registers.sp() >> 56 == 0;
        let stack = if unstated { raw.stack } else { &raw.stack[..raw.stack_filled] };
        let moment = Moment { places: RefCell::new(&mut self.places), space, time };
        let end =
            self.unwinder.unwind(registers, Stack::new(registers.sp(), stack), &moment, &mut self.frames);
        let (files, sampled) = (self.places.files, self.chain[0]);
        self.chain
            .retain(|place| place.region.map_or(mode != Mode::User, |it| files.file_of(it).is_kernel()));
        match self.frames.first_mut() {
            Some(innermost) if mode == Mode::User && innermost.address.abs_diff(raw.ip) < SKID => {
                innermost.address = raw.ip;
            }
            _ if self.chain.first() != Some(&sampled) => self.chain.insert(0, sampled),
            _ => {}
        }
        end
    }
}
