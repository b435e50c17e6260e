//! The Callgrind format, as one part: `callgrind_annotate` reads no more.

use std::io::{self, Write};

use foldhash::HashMap;

use super::{Export, Needs, Numbering, Target, one_line};
use crate::{FrameId, FunctionId, Id, List, Profile, Shape, StackId};

pub const TARGET: Target = Target {
    name: "callgrind",
    about: "Call edges and source lines, for KCachegrind and callgrind_annotate",
    is_binary: false,
    has_lines: true,
    has_many_events: true,
    needs: Needs::Nothing,
    write,
};

/// A cost for each event that is written, and then a number of calls.
type Costs = Vec<i64>;

/// Costs by place: a frame's own, or those of its calls to a function.
type Lines = HashMap<(FrameId, Option<FunctionId>), Costs>;

fn add(sums: &mut Costs, costs: &[i64]) {
    sums.resize(costs.len(), 0);
    sums.iter_mut().zip(costs).for_each(|(sum, &cost)| *sum = sum.saturating_add(cost));
}

fn lines(export: &Export) -> Lines {
    let (profile, columns, width) = (&export.profile, export.columns(), export.events.len() + 1);
    let mut costs = vec![0i64; profile.stacks.len() * width];
    for sample in &profile.samples {
        let row = &mut costs[sample.stack.index() * width..][..width];
        row[columns[sample.event]] = row[columns[sample.event]].saturating_add(sample.weight);
        row[width - 1] += if sample.event == export.event { sample.count.into() } else { 0 };
    }
    let mut lines = Lines::default();
    for (stack, own) in
        profile.stacks.iter().zip(costs.chunks(width)).filter(|(_, own)| own.iter().any(|&cost| cost != 0))
    {
        add(lines.entry((stack.frame, None)).or_default(), own);
    }
    for call in &profile.calls {
        let costs = export.events.iter().map(|event| call.costs.get(event.index()).copied().unwrap_or(0));
        let costs: Costs = costs.chain([call.count.try_into().unwrap_or(i64::MAX)]).collect();
        add(lines.entry((call.caller, Some(profile.frames[call.callee].function))).or_default(), &costs);
    }
    if profile.shape == Shape::Stacks {
        let counts = counted_calls(profile);
        // Callees come after their callers, so each row is inclusive when its turn comes.
        for (id, stack) in profile.stacks.entries().rev() {
            let (before, rest) = costs.split_at_mut(id.index() * width);
            let Some(caller) = stack.caller.filter(|_| rest[..width].iter().any(|&cost| cost != 0)) else {
                continue;
            };
            let sums = before[caller.index() * width..].iter_mut().zip(&rest[..width]);
            sums.for_each(|(sum, &cost)| *sum = sum.saturating_add(cost));
            if counts[id] {
                let call = (profile.stacks[caller].frame, Some(profile.frames[stack.frame].function));
                add(lines.entry(call).or_default(), &rest[..width]);
            }
        }
    }
    lines
}

/// Which stacks end in a call that is written. Readers add up a function's calls, so recursion would
/// count twice: a call counts only where it first appears in a stack, and never if it is to the caller.
fn counted_calls(profile: &Profile) -> List<StackId, bool> {
    let function = |stack: StackId| profile.frames[profile.stacks[stack].frame].function;
    let mut callees: List<StackId, Vec<StackId>> = profile.stacks.map(|_| Vec::new());
    let mut waiting = Vec::new();
    for (id, stack) in profile.stacks.entries() {
        match stack.caller {
            Some(caller) => callees[caller].push(id),
            None => waiting.push((id, true)),
        }
    }
    let (mut counts, mut open) = (profile.stacks.map(|_| false), foldhash::HashSet::default());
    while let Some((id, is_entry)) = waiting.pop() {
        let call = (profile.stacks[id].caller.map(function), function(id));
        if is_entry {
            counts[id] = call.0 != Some(call.1) && open.insert(call);
            waiting.extend(counts[id].then_some((id, false)));
            waiting.extend(callees[id].iter().map(|&callee| (callee, true)));
        } else {
            open.remove(&call);
        }
    }
    counts
}

/// Writes `key=(7) name` the first time, and `key=(7)` after that.
fn name(out: &mut dyn Write, known: &mut Numbering<String>, key: &str, name: &str) -> io::Result<()> {
    let name = if name.trim().is_empty() { "???" } else { name };
    match known.0.get_index_of(name) {
        Some(number) => writeln!(out, "{key}=({})", number + 1),
        None => writeln!(out, "{key}=({}) {}", known.of(name.into()) + 1, one_line(name)),
    }
}

fn write_costs(out: &mut dyn Write, costs: &[i64]) -> io::Result<()> {
    let stated = costs.iter().rposition(|&cost| cost != 0).unwrap_or(0);
    costs[..=stated].iter().try_for_each(|cost| write!(out, " {cost}"))?;
    writeln!(out)
}

fn write(export: &Export, out: &mut dyn Write) -> io::Result<()> {
    let (profile, events) = (&export.profile, export.events.len());
    let mut lines = Vec::from_iter(lines(export));
    lines.sort_unstable_by_key(|&((id, callee), _)| {
        let frame = &profile.frames[id];
        (frame.function, frame.address, frame.line, id, callee)
    });
    let has_addresses = lines.iter().any(|((frame, _), _)| profile.frames[*frame].address.is_some());
    let mut totals = vec![0; events];
    lines
        .iter()
        .filter(|((_, callee), _)| callee.is_none())
        .for_each(|(_, costs)| add(&mut totals, &costs[..events]));

    writeln!(out, "# callgrind format\nversion: 1\ncreator: droidperf")?;
    writeln!(out, "cmd: {}", one_line(profile.facts.get("command").unwrap_or(&export.title)))?;
    writeln!(out, "positions: {}", if has_addresses { "instr line" } else { "line" })?;
    let mut names = Numbering::default();
    for &event in &export.events {
        let mut name = export
            .event_name(event)
            .replace(|letter: char| letter.is_whitespace() || letter.is_control(), "_");
        while name.is_empty() || !names.number(name.clone()).1 {
            name.push('_');
        }
    }
    writeln!(out, "events: {}", Vec::from_iter(names.0).join(" "))?;
    write!(out, "summary:")?;
    write_costs(out, &totals)?;

    let [mut binaries, mut files, mut functions] = std::array::from_fn(|_| Numbering::default());
    let mut function = |out: &mut dyn Write, files: &mut _, keys: [&str; 3], id: FunctionId| {
        let function = &profile.functions[id];
        name(
            out,
            &mut binaries,
            keys[0],
            function.binary.map_or("", |binary| profile.binary_path(Some(binary))),
        )?;
        name(out, files, keys[1], &profile.strings[function.file])?;
        name(out, &mut functions, keys[2], &profile.function_name(id))
    };
    let place = |address: u64, line: u32| {
        if has_addresses { format!("{address:#x} {line}") } else { line.to_string() }
    };
    let function_of = |frame: FrameId| profile.frames[frame].function;
    for lines in lines.chunk_by(|left, right| function_of(left.0.0) == function_of(right.0.0)) {
        let id = function_of(lines[0].0.0);
        writeln!(out)?;
        function(out, &mut files, ["ob", "fl", "fn"], id)?;
        let mut file = profile.functions[id].file;
        for &((frame, callee), ref costs) in lines {
            let frame = &profile.frames[frame];
            if std::mem::replace(&mut file, frame.file.or(profile.functions[id].file)) != file {
                name(out, &mut files, "fi", &profile.strings[file])?;
            }
            if let Some(callee) = callee {
                function(out, &mut files, ["cob", "cfi", "cfn"], callee)?;
                // callgrind_annotate takes the cost after `calls=0` for the caller's own.
                let callee = &profile.functions[callee];
                writeln!(out, "calls={} {}", costs[events].max(1), place(callee.address, callee.line))?;
            }
            write!(out, "{}", place(frame.address.unwrap_or(0), frame.line))?;
            write_costs(out, &costs[..events])?;
        }
    }
    write!(out, "\ntotals:")?;
    write_costs(out, &totals)
}
