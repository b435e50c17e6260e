//! The first pass: every record but the samples, and where those are.

use std::ops::Range;
use std::sync::Arc;

use droidperf_input::RandomAccess;
use droidperf_symbols::{BuildId, Finder};

use super::attr::{Attrs, Trailer};
use super::bytes::Bytes;
use super::features::{self, Features};
use super::files::{KERNEL, Mapped, Regions};
use super::kernel::KernelSymbols;
use super::records::{HEADER, Header, MAX_JOINED, Records, kind, payload_after};
use super::space::Map;
use super::tasks::{Change, Timed};
use super::{DAMAGED_RECORDS, mode};
use crate::{Builder, Error, Mode};

/// How many bytes of records one core decodes at a time. They stay in its cache.
pub const BATCH: u64 = 1 << 18;

/// In a record's `misc`: a mapping is not executable, a fork was made up by the recorder, a thread is leaving the CPU.
const MISC_OTHER_WAY: u16 = 1 << 13;
const MISC_MMAP_BUILD_ID: u16 = 1 << 14;

const PROT_EXEC: u32 = 4;
/// simpleperf's mark on a mapping of JIT code.
const PROT_JIT: u32 = 0x4000;

/// What the first pass gathers.
#[derive(Default)]
pub struct Scan {
    pub attrs: Attrs,
    pub features: Features,
    pub regions: Regions,
    pub changes: Vec<Timed>,
    /// Each with whether the thread starts to run.
    pub switches: Vec<(Trailer, bool)>,
    pub finder: Arc<Finder>,
    pub kernel: KernelSymbols,
    /// Runs of whole records that hold all the uncompressed samples.
    pub batches: Vec<Range<u64>>,
    /// The part of the file with compressed records.
    pub packed: Option<Range<u64>>,
    pub samples: usize,
    pub has_instruction_trace: bool,
    /// What the kernel said that it dropped, as it went along and in the end.
    pub lost: [u64; 2],
    pub throttled: u64,
    /// Where the first record that is not whole starts.
    pub cut_at: Option<u64>,
    has_kernel_samples: bool,
    /// The pieces of a split record.
    pieces: Vec<u8>,
}

impl Scan {
    /// Reads the records in `range`. If it is `open_ended`, whatever follows the last good record is no error.
    pub fn section(
        &mut self,
        file: &RandomAccess,
        range: Range<u64>,
        open_ended: bool,
        out: &mut Builder,
    ) -> Result<(), Error> {
        let mut read = |scan: &mut Self, records, plain| match scan.records(records, plain, out) {
            Err(Error::Corrupt { offset, .. }) if open_ended => {
                scan.cut_at = Some(offset);
                Ok(())
            }
            result => result,
        };
        self.packed = None;
        read(self, Records::plain(file, range), true)?;
        self.packed.clone().map_or(Ok(()), |packed| read(self, Records::packed(file, packed)?, false))
    }

    fn records(&mut self, mut records: Records<'_>, plain: bool, out: &mut Builder) -> Result<(), Error> {
        // Whether the last batch can grow to take in the next sample.
        let mut adjoining = false;
        let mut start = records.offset();
        while let Some(header) = records.header()? {
            let end = start + (HEADER + header.length) as u64;
            match header.kind {
                kind::SAMPLE | kind::COMPRESSED | kind::COMPRESSED2
                    if !records.skip(header.length as u64)? =>
                {
                    break;
                }
                kind::SAMPLE => {
                    self.samples += 1;
                    if !self.has_kernel_samples && mode(header.misc) == Mode::Kernel {
                        self.has_kernel_samples = true;
                        self.kernel.prefetch(&self.features);
                    }
                    match self.batches.last_mut() {
                        _ if !plain => {}
                        Some(batch) if adjoining && end - batch.start <= BATCH => batch.end = end,
                        _ => self.batches.push(start..end),
                    }
                    adjoining = true;
                }
                kind::COMPRESSED | kind::COMPRESSED2 if plain => {
                    self.packed.get_or_insert(start..end).end = end
                }
                kind::COMPRESSED | kind::COMPRESSED2 => out.lose(DAMAGED_RECORDS, 1),
                _ => {
                    let Some(body) = records.body(header.length)? else { break };
                    let payload = payload_after(header.kind, body);
                    if self.record(header, body, out).is_none() {
                        out.lose(DAMAGED_RECORDS, 1);
                    }
                    if header.kind == kind::TRACING_DATA && (1..MAX_JOINED as u64).contains(&payload) {
                        let Some(data) = records.body(payload as usize)? else { break };
                        self.features.add(features::TRACING_DATA, data);
                    } else if !records.skip(payload)? {
                        break;
                    }
                    adjoining &= payload == 0;
                }
            }
            start = records.offset();
        }
        if records.cut {
            self.cut_at.get_or_insert(start);
        }
        Ok(())
    }

    /// Gives nothing if the record is damaged.
    fn record(&mut self, header: Header, body: &[u8], out: &mut Builder) -> Option<()> {
        let mut rest = Bytes(body);
        let other_way = header.misc & MISC_OTHER_WAY != 0;
        match header.kind {
            kind::MMAP | kind::MMAP2 => self.map(header, body)?,
            kind::COMM => {
                let (pid, tid) = (rest.u32()?, rest.u32()?);
                self.change(body, pid, tid, Change::Name(out.text(rest.text())));
            }
            kind::FORK => {
                let (pid, parent_pid, tid, parent_tid) = (rest.u32()?, rest.u32()?, rest.u32()?, rest.u32()?);
                self.change(body, pid, tid, Change::Fork { parent_pid, parent_tid, copies_maps: !other_way });
            }
            kind::SWITCH | kind::SWITCH_CPU_WIDE => {
                self.switches.push((self.attrs.trailer(body), !other_way))
            }
            kind::LOST => self.lost[0] = self.lost[0].saturating_add(rest.at(8).u64()?),
            kind::LOST_SAMPLES => self.lost[1] = self.lost[1].saturating_add(rest.u64()?),
            kind::THROTTLE => self.throttled += 1,
            kind::KSYMBOL => {
                let (start, size, _kind, unloaded) =
                    (rest.u64()?, rest.u32()?, rest.u16()?, rest.u16()? & 1 == 1);
                if !unloaded {
                    self.kernel.generated.push(start, size.into(), rest.text());
                    let end = start.checked_add(size.into())?;
                    let mapped = Mapped { path: b"[bpf]", start, end, kernel: true, ..Mapped::default() };
                    self.add_map(body, 0, mapped);
                }
            }
            kind::ATTR => {
                let attr = rest.take(rest.at(4).u32()?.into())?;
                self.attrs.add(attr, rest.0);
            }
            kind::FEATURE => self.features.add(rest.u64()?, rest.0)?,
            kind::BUILD_ID => self.features.add_build_id(header.misc, body)?,
            kind::EVENT_UPDATE => {
                const NAME: u64 = 2;
                if let (NAME, Some(&index)) = (rest.u64()?, self.attrs.ids.get(&rest.u64()?)) {
                    self.features.event_names.insert(index, rest.string());
                }
            }
            kind::AUXTRACE => self.has_instruction_trace = true,
            kind::TRACING_DATA if body.len() <= 8 => {}
            kind::TRACING_DATA | kind::SIMPLEPERF_TRACING_DATA => {
                self.features.add(features::TRACING_DATA, rest.sized()?)?;
            }
            kind::KALLSYMS => self.kernel.kallsyms = rest.sized()?.to_vec(),
            kind::EVENT_IDS => {
                for _ in 0..rest.u64()? {
                    let index = Some(rest.u64()?).filter(|&index| index < self.attrs.list.len() as u64)?;
                    self.attrs.ids.insert(rest.u64()?, index as usize);
                }
            }
            kind::SPLIT => {
                self.pieces.extend_from_slice(Some(body).filter(|_| self.pieces.len() < MAX_JOINED)?)
            }
            kind::SPLIT_END => {
                let whole = std::mem::take(&mut self.pieces);
                // Its size is in two fields, and is that of the pieces together.
                let kind =
                    Bytes(&whole).u32().filter(|kind| !matches!(*kind, kind::SPLIT | kind::SPLIT_END))?;
                let body = whole.get(HEADER..)?;
                self.record(Header { kind, misc: 0, length: body.len() }, body, out)?;
            }
            _ => {}
        }
        Some(())
    }

    fn map(&mut self, header: Header, body: &[u8]) -> Option<()> {
        let mut rest = Bytes(body);
        let (pid, _tid, start, size, offset) =
            (rest.u32()?, rest.u32()?, rest.u64()?, rest.u64()?, rest.u64()?);
        let mut mapped = Mapped {
            start,
            end: start.saturating_add(size),
            offset,
            kernel: mode(header.misc) == Mode::Kernel,
            data: header.misc & MISC_OTHER_WAY != 0,
            ..Mapped::default()
        };
        if header.kind == kind::MMAP2 {
            let (identity, protection, _flags) = (rest.take(24)?, rest.u32()?, rest.u32()?);
            if header.misc & MISC_MMAP_BUILD_ID != 0 {
                mapped.build_id = BuildId::new(identity[4..].get(..identity[0].into())?);
            }
            mapped.jit = protection & PROT_JIT != 0;
            mapped.data |= protection & (PROT_EXEC | PROT_JIT) == 0 && protection != 0;
        }
        if size > 0 && !matches!(mode(header.misc), Mode::GuestKernel | Mode::GuestUser) {
            self.add_map(body, pid, Mapped { path: rest.text(), ..mapped });
        }
        Some(())
    }

    fn add_map(&mut self, body: &[u8], pid: u32, mapped: Mapped<'_>) {
        if mapped.kernel && mapped.path.starts_with(KERNEL.as_bytes()) && self.kernel.mapping.is_none() {
            self.kernel.place(&mapped, &self.features, &self.finder);
        }
        let time = self.attrs.trailer(body).time;
        let map = Map { start: mapped.start, end: mapped.end, time, region: self.regions.add(&mapped) };
        self.change(body, pid, pid, if mapped.kernel { Change::KernelMap(map) } else { Change::Map(map) });
    }

    fn change(&mut self, body: &[u8], pid: u32, tid: u32, change: Change) {
        self.changes.push(Timed { time: self.attrs.trailer(body).time, pid, tid, change });
    }
}
