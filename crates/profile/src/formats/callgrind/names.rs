//! Turns names into the profile's files, binaries, functions and frames.

use droidperf_table::slot;
use foldhash::HashMap;

use super::{Problem, numbers};
use crate::{
    Binary, BinaryId, BinaryKind, Builder, Frame, FrameId, Function, FunctionId, Id, Stack, StackId, Str,
};

/// The names that `(7) name` has defined, for `(7)` to stand for. Files, binaries and functions each
/// have their own numbers.
#[derive(Default)]
pub struct Names {
    /// Writers count from 1, so nearly every number is small.
    small: Vec<Str>,
    large: HashMap<u64, Str>,
}

impl Names {
    fn slot(&mut self, id: u64) -> &mut Str {
        if id >= 1 << 22 {
            return self.large.entry(id).or_default();
        }
        slot(&mut self.small, id as usize)
    }

    pub fn resolve(&mut self, out: &mut Builder, value: &[u8]) -> Result<Str, Problem> {
        let digits = value.iter().skip(1).take_while(|byte| byte.is_ascii_digit()).count();
        let (id, name) = match (value.first(), value.get(digits + 1)) {
            (Some(b'('), Some(b')')) => (numbers::unsigned(&mut &value[1..=digits]), &value[digits + 2..]),
            _ => (None, value),
        };
        match (id, name.trim_ascii_start()) {
            (None, _) => Ok(out.text(value)),
            (Some(id), []) => Some(*self.slot(id))
                .filter(|name| !name.is_null())
                .ok_or_else(|| format!("name ({id}) is used before it is defined").into()),
            (Some(id), name) => {
                // Names can be most of a file, and this check of UTF-8 is the fast one.
                let name = match std::str::from_utf8(name) {
                    Ok(name) => out.strings.intern(name),
                    Err(_) => out.text(name),
                };
                *self.slot(id) = name;
                Ok(name)
            }
        }
    }

    /// As [`Names::resolve`], for a path, which Valgrind writes as `???` when it has none.
    pub fn path(&mut self, out: &mut Builder, value: &[u8]) -> Result<Str, Problem> {
        self.resolve(out, value)
            .map(|path| if matches!(&out.strings[path], "???" | "") { Str::NULL } else { path })
    }

    pub fn binary(&mut self, out: &mut Builder, value: &[u8]) -> Result<Option<BinaryId>, Problem> {
        let path = self.path(out, value)?;
        Ok((!path.is_null()).then(|| out.binary(Binary { path, kind: BinaryKind::Elf, ..Binary::default() })))
    }
}

/// Finds functions, frames and stacks by their dense ids where it can. Hashing each of them, as the builder
/// does, takes a fifth of the time to read a file that was recorded with `--separate-callers`.
#[derive(Default)]
pub struct Code {
    /// For each name, the first function that had it.
    by_name: Vec<Option<FunctionId>>,
    namesakes: HashMap<Function, FunctionId>,
    /// For each function, its frame that has no position.
    frames: Vec<Option<FrameId>>,
    /// For each frame, the stack of that frame alone.
    stacks: Vec<Option<StackId>>,
}

impl Code {
    pub fn function(
        &mut self,
        out: &mut Builder,
        name: Str,
        binary: Option<BinaryId>,
        file: Str,
    ) -> FunctionId {
        let function = Function { name, binary, file, ..Function::default() };
        let first =
            *slot(&mut self.by_name, name.index()).get_or_insert_with(|| out.functions.push(function));
        if out.functions[first] == function {
            return first;
        }
        *self.namesakes.entry(function).or_insert_with(|| out.functions.push(function))
    }

    pub fn frame(&mut self, out: &mut Builder, frame: Frame) -> FrameId {
        if frame != Frame::of(frame.function) {
            return out.frame(frame);
        }
        *slot(&mut self.frames, frame.function.index()).get_or_insert_with(|| out.frames.push(frame))
    }

    pub fn stack(&mut self, out: &mut Builder, frame: Frame) -> StackId {
        let frame = self.frame(out, frame);
        *slot(&mut self.stacks, frame.index())
            .get_or_insert_with(|| out.stacks.push(Stack { caller: None, frame }))
    }
}
