//! Functions and source lines that a symbolizer appended to the trace.

use droidperf_table::Str;
use foldhash::HashMap;

use super::stacks::build_id;
use crate::build::{Builder, Stat};
use crate::wire::{Decode, Decoded, messages};
use crate::{StackFrameId, Symbol};

messages! {
    struct Module<'a> { 1 path: &'a [u8], 2 build_id: &'a [u8], 3 addresses: Vec<Address<'a>> }
    struct Address<'a> { 1 address: i64, 2 lines: Vec<Line<'a>> }
    struct Line<'a> { 1 function: &'a [u8], 2 file: &'a [u8], 3 line: Option<u32> }
}

/// Frames by their file's path and build id, and then by address.
type Frames = HashMap<(Str, Str), HashMap<i64, Vec<StackFrameId>>>;

/// Applies `ModuleSymbols` messages, and returns how many were damaged.
pub fn apply(out: &mut Builder, packets: &[Box<[u8]>]) -> usize {
    if packets.is_empty() {
        return 0;
    }
    let (mappings, table) = (&out.trace.stack_profile_mapping, &out.trace.stack_profile_frame);
    let mut frames: Frames =
        mappings.rows().map(|row| ((row.name, row.build_id), Default::default())).collect();
    for (id, mapping) in table.mapping.iter() {
        let file = frames.entry((mappings.name[mapping], mappings.build_id[mapping])).or_default();
        file.entry(table.rel_pc[id]).or_default().push(id);
    }
    packets.iter().filter(|packet| module(out, &frames, packet).is_err()).count()
}

fn module(out: &mut Builder, frames: &Frames, bytes: &[u8]) -> Decoded {
    let module = Module::decode(bytes)?;
    let Some(frames) = frames.get(&(out.strings.intern_bytes(module.path), build_id(out, module.build_id)))
    else {
        out.stats.count(Stat::stackprofile_invalid_mapping_id);
        return Ok(());
    };
    for Address { address, lines } in module.addresses.into_iter().filter(|address| !address.lines.is_empty())
    {
        let symbol = |line: Line| {
            let file = Some(line.file).filter(|file| !file.is_empty());
            Symbol {
                name: out.strings.intern_bytes(line.function),
                source_file: out.strings.optional(file),
                line_number: file.and(line.line).into(),
                ..Symbol::default()
            }
        };
        let symbols: Vec<_> = lines.into_iter().map(symbol).collect();
        let set = out.symbol_set(symbols);
        match frames.get(&address) {
            Some(frames) => {
                frames.iter().for_each(|&id| out.trace.stack_profile_frame.symbol_set_id[id] = set)
            }
            None => out.stats.count(Stat::stackprofile_invalid_frame_id),
        }
    }
    Ok(())
}
