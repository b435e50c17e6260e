//! What `simpleperf report-sample --protobuf` writes and Android Studio opens: a magic number, a version,
//! and messages with their lengths. The files and threads come after the samples that refer to them.

use droidperf_wire::{Decode, messages};
use foldhash::HashMap;

use crate::{
    Binary, BinaryId, BinaryKind, Builder, Error, EventId, Format, Frame, FrameId, Function, Input, Loss,
    Options, SCHED_SWITCH, Sample, Str, Switch, Thread, ThreadId, Timestamp, Unit, Unwound,
};

pub const FORMAT: Format = Format { name: "simpleperf-proto", detect: |head| head.starts_with(MAGIC), read };

pub const MAGIC: &[u8] = b"SIMPLEPERF";
pub const VERSION: u16 = 1;

/// The kinds of code, as a call chain's entry numbers them.
pub const INTERPRETED: u32 = 1;
pub const JIT: u32 = 2;

pub const LOST: Loss = Loss { name: "perf_lost_samples", what: "samples were lost while recording" };

messages! {
    struct Definitions<'a> {
        2 lost: Lost, 3 file: Option<File<'a>>, 4 thread: Option<Task<'a>>, 5 about: Option<About<'a>>,
    }
    struct Lost { 2 count: u64 }
    struct File<'a> { 1 id: u32, 2 path: &'a [u8], 3 symbols: Vec<&'a [u8]> }
    struct Task<'a> { 1 tid: u32, 2 pid: u32, 3 name: Option<&'a [u8]> }
    struct About<'a> { 1 events: Vec<&'a [u8]>, 2 app: &'a [u8], 4 sdk: &'a [u8], 6 has_off_cpu: bool }
    struct Timed { 1 sample: Option<Chain>, 6 switch: Option<Switched> }
    struct Chain {
        1 time: i64, 2 tid: u32, 3 entries: Vec<Entry>, 4 weight: i64, 5 event: u32, 6 unwinding: Option<Unwinding>,
    }
    struct Entry { 1 address: u64, 2 file: u32, 3 symbol: i32, 4 kind: u32 }
    struct Unwinding { 3 error: u32 }
    struct Switched { 1 on_cpu: bool, 2 time: i64, 3 tid: u32 }
}

/// Decodes each record. Returns the offset at which the file is cut off, if it is.
fn each_record<'a, M: Decode<'a>>(bytes: &'a [u8], mut visit: impl FnMut(M)) -> Result<Option<usize>, Error> {
    let mut offset = MAGIC.len() + 2;
    loop {
        let record = bytes.get(offset..).and_then(<[u8]>::split_first_chunk);
        match record.and_then(|(&length, rest)| rest.get(..u32::from_le_bytes(length) as usize)) {
            None => return Ok(Some(offset.min(bytes.len()))),
            Some([]) => return Ok(None),
            Some(record) => {
                let problem = "a record that is not valid protobuf";
                visit(M::decode(record).map_err(|_| Error::Corrupt { problem, offset: offset as u64 })?);
                offset += 4 + record.len();
            }
        }
    }
}

#[derive(Default)]
struct Reader {
    events: Vec<EventId>,
    has_off_cpu: bool,
    threads: HashMap<u32, ThreadId>,
    files: HashMap<u32, (BinaryId, Vec<Str>)>,
    frames: HashMap<(u32, i32, u64), FrameId>,
}

fn read(input: Input<'_>, _: &Options, out: &mut Builder) -> Result<(), Error> {
    let bytes = input.into_bytes()?;
    if bytes.get(MAGIC.len()..MAGIC.len() + 2).is_some_and(|version| version != VERSION.to_le_bytes()) {
        return Err(Error::Corrupt { problem: "a version other than 1", offset: MAGIC.len() as u64 });
    }
    let mut reader = Reader::default();
    if let Some(offset) = each_record(&bytes, |record| reader.define(out, record))? {
        super::cut_off(out, format_args!("byte {offset}"));
    }
    each_record(&bytes, |Timed { sample, switch }| {
        sample.inspect(|sample| reader.sample(out, sample));
        if let Some(Switched { on_cpu, time, tid }) = switch {
            let thread = reader.thread(out, tid);
            out.switches.push(Switch { time: Timestamp(time), thread, on_cpu });
        }
    })?;
    out.switches.sort_by_key(|switch| switch.time);
    if reader.has_off_cpu {
        crate::refine::mark_off_cpu(out);
    }
    Ok(())
}

impl Reader {
    fn define(&mut self, out: &mut Builder, record: Definitions<'_>) {
        out.lose(LOST, record.lost.count);
        if let Some(File { id, path, symbols }) = record.file {
            let kind = match path {
                b"[kernel.kallsyms]" => BinaryKind::Kernel,
                _ if path.ends_with(b".ko") => BinaryKind::KernelModule,
                _ if path.starts_with(b"[JIT") => BinaryKind::Jit,
                _ if BinaryKind::names_dex(&String::from_utf8_lossy(path)) => BinaryKind::Dex,
                _ => BinaryKind::Elf,
            };
            let path = out.text(path);
            let binary = out.binary(Binary { path, kind, ..Binary::default() });
            self.files.insert(id, (binary, symbols.into_iter().map(|name| out.text(name)).collect()));
        }
        if let Some(Task { tid, pid, name }) = record.thread {
            let name = name.map_or(Str::NULL, |name| out.text(name));
            self.threads.insert(tid, out.thread(Thread { pid, tid, name }));
            if pid == tid && !name.is_null() {
                out.processes.insert(pid, name);
            }
        }
        if let Some(About { events, app, sdk, has_off_cpu }) = record.about {
            self.has_off_cpu = has_off_cpu;
            for name in events.into_iter().map(String::from_utf8_lossy) {
                let is_clock = matches!(name.split(':').next(), Some("cpu-clock" | "task-clock"));
                let is_time = is_clock || has_off_cpu && name == SCHED_SWITCH;
                self.events
                    .push(out.named_event(&name, if is_time { Unit::Nanoseconds } else { Unit::Count }));
            }
            for (key, value) in [("app", app), ("android_sdk_version", sdk)] {
                if !value.is_empty() {
                    out.fact(key, String::from_utf8_lossy(value));
                }
            }
        }
    }

    fn thread(&mut self, out: &mut Builder, tid: u32) -> ThreadId {
        *self.threads.entry(tid).or_insert_with(|| out.thread(Thread { tid, ..Thread::default() }))
    }

    fn sample(&mut self, out: &mut Builder, chain: &Chain) {
        let event = self.events.get(chain.event as usize).copied();
        let event = event.unwrap_or_else(|| out.named_event("samples", Unit::Count));
        let frames: Vec<_> = chain.entries.iter().rev().map(|entry| self.frame(out, entry)).collect();
        let (thread, stack) = (self.thread(out, chain.tid), out.stack_of(frames));
        let is_cut = chain.unwinding.as_ref().is_some_and(|result| result.error != 0);
        let unwound = if is_cut { Unwound::Cut } else { Unwound::Unknown };
        out.samples.push(Sample {
            time: Timestamp(chain.time),
            unwound,
            ..Sample::new(event, thread, stack, chain.weight)
        });
    }

    fn frame(&mut self, out: &mut Builder, entry: &Entry) -> FrameId {
        *self.frames.entry((entry.file, entry.symbol, entry.address)).or_insert_with(|| {
            let file = self.files.get(&entry.file);
            out.lose(super::UNDEFINED, file.is_none().into());
            let binary = file.map(|&(binary, _)| binary);
            // The entries tell of dex code under any other name. A JIT method is listed under its dex file.
            if let Some(binary) = binary.filter(|&id| {
                out.binaries[id].kind == BinaryKind::Elf && matches!(entry.kind, INTERPRETED | JIT)
            }) {
                out.binaries[binary].kind = BinaryKind::Dex;
            }
            let function =
                match file.and_then(|(_, symbols)| symbols.get(usize::try_from(entry.symbol).ok()?)) {
                    Some(&name) => Function { name, binary, ..Function::default() },
                    None => Function { binary, address: entry.address, ..Function::default() },
                };
            let function = out.function(function);
            out.frame(Frame { address: Some(entry.address), ..Frame::of(function) })
        })
    }
}
