//! R8 and ProGuard mappings that a tool appended to the trace. Each holds for one package.

use std::collections::BTreeSet;

use droidperf_table::{RowId, Str};
use foldhash::HashMap;

use crate::build::Builder;
use crate::wire::{Decode, Decoded, messages};
use crate::{StackFrameId, Symbol, Upid};

messages! {
    struct Map<'a> { 1 package: &'a [u8], 3 classes: Vec<Class<'a>> }
    struct Class<'a> { 1 short: &'a [u8], 2 original: &'a [u8], 4 methods: Vec<Method<'a>> }
    struct Method<'a> {
        1 short: &'a [u8], 2 original: &'a [u8], 3 first_line: u32, 4 last_line: Option<u32>,
        5 source_line: Option<u32>,
    }
}

/// Whose code a frame is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Package(Str),
    /// JIT code is in anonymous memory, which names no package.
    Anyone,
}

/// Frames by owner and name.
type Frames = HashMap<(Owner, Str), Vec<StackFrameId>>;

/// Applies `DeobfuscationMapping` messages, and returns how many were damaged.
pub fn apply(out: &mut Builder, packets: &[Box<[u8]>]) -> usize {
    if packets.is_empty() {
        return 0;
    }
    let frames = frames_by_owner(out);
    packets.iter().filter(|packet| restore(out, &frames, packet).is_err()).count()
}

/// The package in an installed app's path: `/data/app/[~~RANDOM/]PACKAGE-RANDOM/...`.
fn package_in(path: &str) -> Option<&str> {
    let mut folders = path.split_once("/data/app/")?.1.split('/');
    Some(folders.find(|folder| !folder.starts_with('~'))?.split_once('-')?.0)
}

fn frames_by_owner(out: &mut Builder) -> Frames {
    let owner = |&path: &Str| match &out.strings[path] {
        path if path.starts_with("/memfd:") => Some(Owner::Anyone),
        path => {
            package_in(path).map(str::to_owned).map(|package| Owner::Package(out.strings.intern(&package)))
        }
    };
    let by_mapping: Vec<_> = out.trace.stack_profile_mapping.name.as_slice().iter().map(owner).collect();
    let (trace, tasks) = (&out.trace, &out.tasks);
    let mut owners: Vec<_> =
        trace.stack_profile_frame.rows().map(|row| by_mapping[row.mapping.index()]).collect();

    // A preinstalled app's path names no package, so its frames go to the first app that ran them.
    let packages: HashMap<_, _> =
        trace.package_list.rows().rev().map(|row| (row.uid, row.package_name)).collect();
    let package = |upid: Upid| packages.get(&tasks.processes.android_appid[upid].get()?.into()).copied();
    let samples = trace.perf_sample.rows().map(|row| (row.utid, row.callsite_id.get()));
    let samples =
        samples.chain(trace.cpu_profile_stack_sample.rows().map(|row| (row.utid, Some(row.callsite_id))));
    let stacks = (trace.heap_profile_allocation.rows().map(|row| (row.upid, Some(row.callsite_id))))
        .chain(samples.filter_map(|(utid, stack)| Some((tasks.threads.upid[utid].get()?, stack))));
    let callsites = &trace.stack_profile_callsite;
    let mut seen = vec![false; callsites.len()];
    for (package, mut stack) in stacks.filter_map(|(upid, stack)| Some((package(upid)?, stack))) {
        while let Some(id) = stack.filter(|id| !std::mem::replace(&mut seen[id.index()], true)) {
            owners[callsites.frame_id[id].index()].get_or_insert(Owner::Package(package));
            stack = callsites.parent_id[id].get();
        }
    }

    let mut frames = Frames::default();
    for ((id, name), owner) in trace.stack_profile_frame.name.iter().zip(owners) {
        owner.inspect(|&owner| frames.entry((owner, name)).or_default().push(id));
    }
    frames
}

fn restore(out: &mut Builder, frames: &Frames, bytes: &[u8]) -> Decoded {
    let map = Map::decode(bytes)?;
    if map.package.is_empty() {
        return Ok(());
    }
    let owners = [Owner::Package(out.strings.intern_bytes(map.package)), Owner::Anyone];
    let joined =
        |class: &[u8], method: &[u8]| String::from_utf8_lossy(&[class, b".", method].concat()).into_owned();
    // A short name stands for several methods if they were inlined, overloaded or merged.
    let mut candidates: Vec<(Str, Str, &Method)> = Vec::new();
    for (class, method) in
        map.classes.iter().flat_map(|class| class.methods.iter().map(move |method| (class, method)))
    {
        let Some(short) = out.strings.find(&joined(class.short, method.short)) else { continue };
        // A method that came from another class is named in full.
        let original = if method.original.contains(&b'.') {
            out.strings.intern_bytes(method.original)
        } else {
            out.strings.intern(&joined(class.original, method.original))
        };
        candidates.push((short, original, method));
    }
    candidates.sort_by_key(|&(short, ..)| short);
    for candidates in candidates.chunk_by(|left, right| left.0 == right.0) {
        let names: BTreeSet<_> = candidates.iter().map(|&(_, name, _)| &out.strings[name]).collect();
        let any_of = Vec::from_iter(names).join(" | ");
        let any_of = out.strings.intern(&any_of);
        for &frame in owners.iter().filter_map(|&owner| frames.get(&(owner, candidates[0].0))).flatten() {
            let line = line_of(out, frame);
            let has_line = |method: &Method| {
                line.is_some_and(|line| {
                    (method.first_line..=method.last_line.unwrap_or(u32::MAX)).contains(&line)
                })
            };
            let symbol = |&(_, name, method): &(Str, Str, &Method)| Symbol {
                name,
                line_number: method.source_line.into(),
                inlined: true.into(),
                ..Symbol::default()
            };
            let mut calls: Vec<_> =
                candidates.iter().filter(|(.., method)| has_line(method)).map(symbol).collect();
            out.trace.stack_profile_frame.deobfuscated_name[frame] =
                calls.last().map_or(any_of, |outer| outer.name);
            if let Some(outer) = calls.last_mut() {
                outer.inlined = false.into();
                out.trace.stack_profile_frame.symbol_set_id[frame] = out.symbol_set(calls);
            }
        }
    }
    Ok(())
}

/// A frame's line in the obfuscated code.
fn line_of(out: &Builder, frame: StackFrameId) -> Option<u32> {
    let set = out.trace.stack_profile_frame.symbol_set_id[frame].get()?;
    out.trace.symbols(set).find_map(|(_, symbol)| symbol.line_number.get())
}
