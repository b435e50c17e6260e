//! Adds inlined calls and source lines, from the binaries' DWARF.

use droidperf_symbols::{Finder, SourceFrame};

use crate::{BinaryKind, Builder, Frame, FrameId, Function, List};

/// Replaces each frame that has an address and no line with the frames of the source.
pub fn expand(profile: &mut Builder, finder: &Finder) {
    let mut binaries = profile.binaries.map(|_| None);
    let mut expanded = List::<FrameId, Vec<FrameId>>::default();
    for id in profile.frames.ids() {
        let frame = profile.frames[id];
        let mut look_up = || {
            let binary = profile.binary_of(id).filter(|&it| profile.binaries[it].kind == BinaryKind::Elf)?;
            let address = frame.address.filter(|_| frame.line == 0)?;
            let found = binaries[binary].get_or_insert_with(|| finder.find(profile.wanted(binary)).ok());
            Some(found.as_ref()?.frames_at(address))
        };
        let sources = look_up().unwrap_or_default();
        let outermost_first = sources.into_iter().rev().enumerate();
        let frames = outermost_first.map(|(depth, source)| add_frame(profile, frame, source, depth > 0));
        expanded
            .push(Some(frames.collect::<Vec<_>>()).filter(|frames| !frames.is_empty()).unwrap_or(vec![id]));
    }
    profile.rewrite_stacks(|profile, (outer, ()), frame| {
        (expanded[frame].iter().fold(outer, |caller, &frame| Some(profile.stack(caller, frame))), ())
    });
}

fn add_frame(profile: &mut Builder, machine: Frame, source: SourceFrame, inlined: bool) -> FrameId {
    let outer = profile.functions[machine.function];
    let function = match source.function {
        Some(name) if inlined || outer.name.is_null() => {
            let name = profile.text(name);
            profile.function(Function { name, binary: outer.binary, ..Function::default() })
        }
        _ => machine.function,
    };
    let file = source.file.map(|file| profile.text(file)).unwrap_or_default();
    profile.frame(Frame { function, file, line: source.line.unwrap_or(0), inlined, ..machine })
}
