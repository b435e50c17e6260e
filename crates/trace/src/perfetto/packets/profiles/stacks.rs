//! Resolves interned call stacks, frames and mappings.

use std::fmt::Write;

use droidperf_table::Str;
use foldhash::HashMap;

use crate::build::{Builder, Stat};
use crate::perfetto::sequences::Generation;
use crate::wire::{Decode, messages};
use crate::{CallsiteId, Mapping, MappingId, StackFrame, StackFrameId, Symbol, Upid};

/// The fields of `InternedData` that stacks are made of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    FunctionName = 5,
    Frame = 6,
    Callstack = 7,
    BuildId = 16,
    MappingPath = 17,
    SourcePath = 18,
    Mapping = 19,
}

/// Where a packet's ids lead, and on whose behalf.
pub struct Source<'a> {
    pub generation: Generation,
    /// `None` if the parts were written for all processes at once.
    pub upid: Option<Upid>,
    pub find: &'a dyn Fn(Part, u64) -> Option<&'a [u8]>,
}

messages! {
    struct Text<'a> { 2 text: &'a [u8] }
    struct Callstack { 2 frames: Vec<u64> }
    struct Frame<'a> {
        2 name: u64, 3 mapping: u64, 4 rel_pc: i64, 5 file: u64, 6 line: Option<u32>, 7 kind: u32,
        8 kind_name: Option<&'a [u8]>,
    }
    struct Map {
        2 build_id: u64, 3 start_offset: i64, 4 start: i64, 5 end: i64, 6 load_bias: i64, 7 path: Vec<u64>,
        8 exact_offset: i64,
    }
}

/// The kinds of frame, numbered from 1.
const KINDS: [&str; 6] = ["native", "kernel", "interpreted", "jit", "gc", "runtime"];

type Key = (Generation, Option<Upid>, u64);

/// The rows that ids have been resolved to.
#[derive(Default)]
pub struct Stacks {
    callsites: HashMap<Key, CallsiteId>,
    frames: HashMap<Key, StackFrameId>,
    mappings: HashMap<Key, MappingId>,
    /// Frames in no file have no address, so their source line tells them apart.
    unmapped: HashMap<(Str, Str, Option<u32>), StackFrameId>,
}

impl<'a> Source<'a> {
    fn message<M: Decode<'a>>(&self, part: Part, id: u64, missing: Stat) -> Result<M, Stat> {
        M::decode((self.find)(part, id).ok_or(missing)?).map_err(|_| Stat::packet_malformed)
    }

    /// Id 0 is the empty string.
    fn text(&self, part: Part, id: u64) -> Result<&'a [u8], Stat> {
        match id {
            0 => Ok(b""),
            _ => Ok(self.message::<Text>(part, id, Stat::stackprofile_invalid_string_id)?.text),
        }
    }
}

/// A build id as `stack_profile_mapping` has it. Chrome's, of 33 bytes, is text already.
pub fn build_id(out: &mut Builder, raw: &[u8]) -> Str {
    if raw.len() == 33 {
        return out.strings.intern_bytes(raw);
    }
    let mut hex = String::new();
    raw.iter().for_each(|byte| _ = write!(hex, "{byte:02x}"));
    out.strings.intern(&hex)
}

impl Stacks {
    /// The stack with this id. What stands in its way is counted.
    pub fn callsite(&mut self, out: &mut Builder, source: &Source<'_>, id: u64) -> Option<CallsiteId> {
        self.try_callsite(out, source, id).map_err(|problem| out.stats.count(problem)).ok()
    }

    fn try_callsite(&mut self, out: &mut Builder, source: &Source<'_>, id: u64) -> Result<CallsiteId, Stat> {
        let key = (source.generation, source.upid, id);
        if let Some(&known) = self.callsites.get(&key) {
            return Ok(known);
        }
        let stack: Callstack =
            source.message(Part::Callstack, id, Stat::stackprofile_invalid_callstack_id)?;
        let mut callsite = None;
        for frame in stack.frames {
            let frame = self.frame(out, source, frame)?;
            callsite = Some(out.callsite(callsite, frame));
        }
        let callsite = callsite.ok_or(Stat::stackprofile_empty_callstack)?;
        self.callsites.insert(key, callsite);
        Ok(callsite)
    }

    /// The frame with this id.
    pub fn frame(&mut self, out: &mut Builder, source: &Source<'_>, id: u64) -> Result<StackFrameId, Stat> {
        let key = (source.generation, source.upid, id);
        if let Some(&known) = self.frames.get(&key) {
            return Ok(known);
        }
        let frame: Frame = source.message(Part::Frame, id, Stat::stackprofile_invalid_frame_id)?;
        let name = out.strings.intern_bytes(source.text(Part::FunctionName, frame.name)?);
        let file = (frame.file != 0).then(|| source.text(Part::SourcePath, frame.file)).transpose()?;
        let source_file = out.strings.optional(file);
        let is_mapped = frame.mapping != 0 || (source.find)(Part::Mapping, 0).is_some();
        let row = if is_mapped {
            let mapping = self.mapping(out, source, frame.mapping)?;
            out.stack_frame(mapping, frame.rel_pc, name)
        } else {
            *self.unmapped.entry((name, source_file, frame.line)).or_insert_with(|| {
                let empty = out.strings.name("");
                let mapping =
                    out.mapping(Mapping { name: empty, build_id: empty, end: -1, ..Mapping::default() });
                out.trace.stack_profile_frame.push(StackFrame { name, mapping, ..StackFrame::default() })
            })
        };
        if out.trace.stack_profile_frame.symbol_set_id[row].is_none()
            && (!is_mapped || file.is_some() || frame.line.is_some())
        {
            let symbol = Symbol { name, source_file, line_number: frame.line.into(), ..Symbol::default() };
            out.trace.stack_profile_frame.symbol_set_id[row] = out.symbol_set([symbol]);
        }
        let kind = KINDS.get((frame.kind as usize).wrapping_sub(1)).map(|kind| kind.as_bytes());
        if let kind @ Some(_) = kind.or(frame.kind_name) {
            out.trace.stack_profile_frame.r#type[row] = out.strings.optional(kind);
        }
        self.frames.insert(key, row);
        Ok(row)
    }

    /// The mapping with this id.
    pub fn mapping(&mut self, out: &mut Builder, source: &Source<'_>, id: u64) -> Result<MappingId, Stat> {
        let key = (source.generation, source.upid, id);
        if let Some(&known) = self.mappings.get(&key) {
            return Ok(known);
        }
        let map: Map = source.message(Part::Mapping, id, Stat::stackprofile_invalid_mapping_id)?;
        let mut path = Vec::new();
        for &part in &map.path {
            match source.text(Part::MappingPath, part) {
                Ok(part) => path.extend([b"/", part].concat()),
                Err(problem) => {
                    out.stats.count(problem);
                    break;
                }
            }
        }
        // Some recorders write the whole path as one part.
        let name = out.strings.intern_bytes(if path.starts_with(b"//") { &path[1..] } else { &path });
        let build_id = build_id(out, source.text(Part::BuildId, map.build_id)?);
        let Map { exact_offset, start_offset, start, end, load_bias, .. } = map;
        let row = Mapping { build_id, exact_offset, start_offset, start, end, load_bias, name };
        // Processes forked from zygote have equal mappings, and each still gets its own row.
        let row = if source.upid.is_some() && start != end {
            out.trace.stack_profile_mapping.push(row)
        } else {
            out.mapping(row)
        };
        self.mappings.insert(key, row);
        Ok(row)
    }
}
