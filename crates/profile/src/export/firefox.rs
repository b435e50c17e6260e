//! The Firefox Profiler's processed format, in which each thread has its own tables. The profiler upgrades
//! older versions as it loads them. Its other format, Gecko's, cannot weigh samples.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use foldhash::HashMap;
use serde_json::{Value, json};

use super::{ESTIMATE, Export, Needs, Numbering, Target};
use crate::{BinaryKind, FrameId, FunctionId, Id, Profile, Sample, StackId, Unit};

pub const TARGET: Target = Target {
    name: "firefox",
    about: "Samples in time, for profiler.firefox.com",
    is_binary: false,
    has_lines: true,
    has_many_events: false,
    needs: Needs::TimedStacks,
    write,
};

const VERSION: u32 = 55;

/// Names and colours. The profiler takes the grey one for its default.
const CATEGORIES: [(&str, &str); 4] =
    [("Other", "grey"), ("Native", "yellow"), ("Kernel", "orange"), ("Managed", "green")];

fn category(profile: &Profile, frame: FrameId) -> usize {
    match profile.binary_of(frame).map(|binary| profile.binaries[binary].kind) {
        None | Some(BinaryKind::Unknown) => 0,
        Some(BinaryKind::Elf) => 1,
        Some(BinaryKind::Kernel | BinaryKind::KernelModule) => 2,
        Some(BinaryKind::Dex | BinaryKind::Jit | BinaryKind::SymbolMap) => 3,
    }
}

fn milliseconds(nanoseconds: i64) -> f64 {
    nanoseconds as f64 / 1e6
}

fn column<T, V: Into<Value>>(rows: &Numbering<T>, cell: impl FnMut(&T) -> V) -> Value {
    rows.0.iter().map(cell).collect()
}

/// One thread, with the samples that it has.
fn thread(export: &Export, samples: &[&Sample]) -> Value {
    let profile = &export.profile;
    let (mut frames, mut stacks) = (Numbering::default(), Numbering::default());
    let mut rows: HashMap<StackId, usize> = HashMap::default();
    let mut row = |stack: StackId| {
        let callers = std::iter::successors(Some(stack), |&id| profile.stacks[id].caller);
        let new: Vec<_> = callers.take_while(|id| !rows.contains_key(id)).collect();
        for &id in new.iter().rev() {
            let (caller, frame) =
                (profile.stacks[id].caller.map(|caller| rows[&caller]), profile.stacks[id].frame);
            rows.insert(id, stacks.of((caller, frames.of(frame))));
        }
        rows[&stack]
    };
    let sample_stacks: Value = samples.iter().map(|sample| row(sample.stack)).collect();

    let (mut functions, mut binaries) = (Numbering::default(), Numbering::default());
    let mut strings = Numbering::<Cow<str>>::default();
    let line = |line: u32| Some(line).filter(|&line| line != 0);
    let frame_table = json!({
        "length": frames.0.len(),
        "func": column(&frames, |&id| functions.of(profile.frames[id].function)),
        "line": column(&frames, |&id| line(profile.frames[id].line)),
        "category": column(&frames, |&id| category(profile, id)),
        "subcategory": column(&frames, |_| 0),
        "address": column(&frames, |_| -1),
        "inlineDepth": column(&frames, |&id| u8::from(profile.frames[id].inlined)),
        "nativeSymbol": column(&frames, |_| ()),
        "innerWindowID": column(&frames, |_| 0),
        "column": column(&frames, |_| ()),
    });
    let function = |&id: &FunctionId| &profile.functions[id];
    let function_table = json!({
        "length": functions.0.len(),
        "name": column(&functions, |&id| strings.of(profile.function_name(id))),
        "fileName": column(&functions, |id| profile.strings.get(function(id).file).map(|file| strings.of(file.into()))),
        "lineNumber": column(&functions, |id| line(function(id).line)),
        "resource": column(&functions, |id| function(id).binary.map_or(-1, |binary| binaries.of(binary) as i64)),
        "isJS": column(&functions, |_| false),
        "relevantForJS": column(&functions, |_| false),
        "columnNumber": column(&functions, |_| ()),
    });
    let resource_table = json!({
        "length": binaries.0.len(),
        "lib": column(&binaries, |binary| binary.index()),
        "name": column(&binaries, |&binary| strings.of(file_name(profile.binary_path(Some(binary))).into())),
        "type": column(&binaries, |_| 1),
        "host": column(&binaries, |_| ()),
    });

    let (weight_type, weight): (_, fn(i64) -> Value) = match profile.events[export.event].unit {
        Unit::Count => ("samples", Value::from),
        Unit::Nanoseconds => ("tracing-ms", |weight| milliseconds(weight).into()),
        Unit::Bytes => ("bytes", Value::from),
    };
    let start = profile.samples[0].time;
    let thread = profile.threads[samples[samples.len() - 1].thread];
    let name =
        profile.strings.get(thread.name).map_or_else(|| format!("Thread {}", thread.tid), str::to_owned);
    json!({
        "name": name,
        "processName": profile.processes.get(&thread.pid).map_or(&*export.title, |&name| &profile.strings[name]),
        "processType": "default",
        "pid": thread.pid.to_string(),
        "tid": if thread.tid == 0 { samples[0].thread.index() } else { thread.tid as usize },
        "isMainThread": thread.pid == thread.tid,
        "processStartupTime": 0, "processShutdownTime": null, "registerTime": 0, "unregisterTime": null,
        "pausedRanges": [],
        "samples": {
            "length": samples.len(),
            "stack": sample_stacks,
            "time": Value::from_iter(samples.iter().map(|sample| milliseconds((sample.time - start).0))),
            "weight": Value::from_iter(samples.iter().map(|sample| weight(sample.weight))),
            "weightType": weight_type,
        },
        "stackTable": {
            "length": stacks.0.len(),
            "prefix": column(&stacks, |stack| stack.0),
            "frame": column(&stacks, |stack| stack.1),
        },
        "frameTable": frame_table,
        "funcTable": function_table,
        "resourceTable": resource_table,
        "nativeSymbols": { "length": 0, "address": [], "functionSize": [], "libIndex": [], "name": [] },
        "markers": { "length": 0, "category": [], "data": [], "name": [], "phase": [], "startTime": [], "endTime": [] },
        "stringArray": column(&strings, |text| text.to_string()),
    })
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn write(export: &Export, out: &mut dyn Write) -> io::Result<()> {
    let profile = &export.profile;
    // A thread that was renamed is still one thread. Without ids, only names tell threads apart.
    let mut threads: BTreeMap<_, Vec<&Sample>> = BTreeMap::new();
    for sample in &profile.samples {
        let thread = &profile.threads[sample.thread];
        threads
            .entry((thread.pid, thread.tid, (thread.tid == 0).then_some(sample.thread)))
            .or_default()
            .push(sample);
    }
    let gaps =
        threads.values().flat_map(|samples| samples.windows(2).map(|pair| (pair[1].time - pair[0].time).0));
    let mut gaps: Vec<_> = gaps.filter(|&gap| gap > 0).collect();
    gaps.sort_unstable();

    let estimate = if export.is_estimate { ", estimated from call edges" } else { "" };
    let notes = [json!({ "label": "Stacks", "format": "string", "value": ESTIMATE })];
    let meta = json!({
        "preprocessedProfileVersion": VERSION,
        "version": 24,
        "product": format!("{} ({}{estimate})", export.title, export.event_name(export.event)),
        "interval": milliseconds(gaps.get(gaps.len() / 2).copied().unwrap_or(1_000_000)),
        "startTime": 0,
        "processType": 0,
        "symbolicated": true,
        "usesOnlyOneStackType": true,
        "sourceCodeIsNotOnSearchfox": true,
        "markerSchema": [],
        "extra": Vec::from_iter(export.is_estimate.then(|| json!({ "label": "Notes", "entries": notes }))),
        "categories": CATEGORIES.map(|(name, color)| json!({ "name": name, "color": color, "subcategories": ["Other"] })),
    });
    let libs = profile.binaries.ids().map(|id| {
        let (path, build_id) = (profile.binary_path(Some(id)), profile.strings.get(profile.binaries[id].build_id));
        let name = file_name(path);
        json!({ "name": name, "path": path, "debugName": name, "debugPath": path, "breakpadId": "", "codeId": build_id, "arch": "" })
    });
    // One thread at a time, so that only one is ever held as JSON values.
    write!(out, r#"{{"meta":{meta},"libs":{},"threads":["#, Value::from_iter(libs))?;
    for (at, samples) in threads.values().enumerate() {
        out.write_all(if at == 0 { b"" } else { b"," })?;
        serde_json::to_writer(&mut *out, &thread(export, samples))?;
    }
    writeln!(out, "]}}")
}
