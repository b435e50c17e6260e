//! The format of `simpleperf report-sample --protobuf`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use droidperf_wire::Message;

use super::{Export, Needs, Numbering, Target};
use crate::formats::report_sample::{INTERPRETED, JIT, MAGIC, VERSION};
use crate::{BinaryId, BinaryKind, FrameId, Id, Profile, SCHED_SWITCH, Str, ThreadId};

pub const TARGET: Target = Target {
    name: "simpleperf-proto",
    about: "Samples in time, for Android Studio's profiler and Perfetto",
    is_binary: true,
    has_lines: true,
    has_many_events: true,
    needs: Needs::TimedStacks,
    write,
};

/// The files and symbols that the samples used.
#[derive(Default)]
struct Files {
    binaries: Numbering<Option<BinaryId>>,
    symbols: Vec<Numbering<Str>>,
}

impl Files {
    /// A frame as an entry of a sample's call chain.
    fn entry(&mut self, profile: &Profile, id: FrameId) -> Message {
        let frame = &profile.frames[id];
        let function = &profile.functions[frame.function];
        let file = self.binaries.of(function.binary);
        self.symbols.resize_with(self.binaries.0.len(), Numbering::default);
        let symbol = if function.name.is_null() { -1 } else { self.symbols[file].of(function.name) as i64 };
        let kind = match profile.binary_of(id).map(|binary| profile.binaries[binary].kind) {
            Some(BinaryKind::Dex) => INTERPRETED,
            Some(BinaryKind::Jit) => JIT,
            _ => 0,
        };
        // The address of a JIT method that was merged with its dex twin is not one in the dex file.
        let address =
            frame.address.filter(|_| profile.binary_of(id) == function.binary).unwrap_or(function.address);
        let entry = Message::new().uint(1, address).uint(2, file as u64).int(3, symbol);
        Message::new().message(3, if kind == 0 { entry } else { entry.int(4, kind) })
    }
}

fn write(export: &Export, out: &mut dyn Write) -> io::Result<()> {
    let (profile, columns) = (&export.profile, export.columns());
    out.write_all(&[MAGIC, &VERSION.to_le_bytes()].concat())?;
    let mut record = |field, content| {
        let record = Message::new().message(field, content).into_bytes();
        out.write_all(&u32::try_from(record.len()).map_err(io::Error::other)?.to_le_bytes())?;
        out.write_all(&record)
    };
    // Samples name their thread by id alone, so threads that have none are numbered.
    let lacks_ids = profile.threads.iter().all(|thread| thread.tid == 0);
    let tid =
        |thread: ThreadId| if lacks_ids { thread.index() as u32 + 1 } else { profile.threads[thread].tid };

    let mut events: Vec<_> = export.events.iter().map(|&event| export.event_name(event)).collect();
    let has_off_cpu = profile.samples.iter().any(|sample| sample.off_cpu);
    let off_cpu = events.iter().position(|&name| name == SCHED_SWITCH).unwrap_or(events.len());
    events.extend((has_off_cpu && off_cpu == events.len()).then_some(SCHED_SWITCH));
    let mut about =
        events.iter().fold(Message::new(), |about, name| about.bytes(1, name)).bool(6, has_off_cpu);
    for (field, key) in [(2, "app"), (4, "android_sdk_version")] {
        about = profile.facts.get(key).into_iter().fold(about, |about, value| about.bytes(field, value));
    }
    record(5, about)?;

    let (mut files, mut entries, mut threads) =
        (Files::default(), profile.frames.map(|_| None), BTreeMap::new());
    let mut switches = profile.switches.iter().filter(|_| has_off_cpu).peekable();
    for sample in profile.samples.iter().map(Some).chain([None]) {
        while let Some(switch) =
            switches.next_if(|switch| sample.is_none_or(|sample| switch.time < sample.time))
        {
            record(
                6,
                Message::new().bool(1, switch.on_cpu).int(2, switch.time.0).int(3, tid(switch.thread)),
            )?;
        }
        let Some(sample) = sample else { break };
        threads.insert(tid(sample.thread), profile.threads[sample.thread]);
        let mut message = Message::new().int(1, sample.time.0).int(2, tid(sample.thread) as i32);
        for frame in profile.walk(sample.stack) {
            message = message.raw(entries[frame].get_or_insert_with(|| files.entry(profile, frame)));
        }
        let event = if sample.off_cpu { off_cpu } else { columns[sample.event] };
        record(1, message.int(4, sample.weight).uint(5, event as u64))?;
    }

    let lost = profile.losses.iter().find(|(loss, _)| loss.name == crate::formats::report_sample::LOST.name);
    record(
        2,
        Message::new().uint(1, profile.samples.len() as u64).uint(2, lost.map_or(0, |(_, &count)| count)),
    )?;
    for ((&binary, symbols), id) in files.binaries.iter().zip(&files.symbols).zip(0..) {
        let file = Message::new().uint(1, id).bytes(2, profile.binary_path(binary));
        record(3, symbols.iter().fold(file, |file, &name| file.bytes(3, &profile.strings[name])))?;
    }
    for (tid, thread) in threads {
        let pid = if thread.pid == 0 { tid } else { thread.pid };
        record(4, Message::new().int(1, tid).int(2, pid).bytes(3, &profile.strings[thread.name]))?;
    }
    out.write_all(&[0; 4])
}
