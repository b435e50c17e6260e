//! Source lines and inlined calls from DWARF.

use std::sync::{Arc, Mutex, PoisonError};

use gimli::{EndianArcSlice, LittleEndian, SectionId};

use crate::{Elf, Error, SourceFrame, demangle};

type Reader = EndianArcSlice<LittleEndian>;

/// One file's debug information. Each compilation unit is parsed when an address first falls in it.
pub struct Dwarf(Mutex<addr2line::Context<Reader>>);

impl Dwarf {
    /// Reads the sections of `file`, and those that `dwz` moved to `shared`.
    pub fn load(file: &Elf, shared: Option<&Elf>) -> Result<Self, Error> {
        let mut dwarf = gimli::Dwarf::load(|id| section(file, id))?;
        if let Some(shared) = shared {
            dwarf.load_sup(|id| section(shared, id))?;
        }
        match addr2line::Context::from_dwarf(dwarf) {
            Ok(context) => Ok(Self(Mutex::new(context))),
            Err(cause) => Err(file.source().error(format_args!("damaged DWARF: {cause}"))),
        }
    }

    /// The calls at `address`, innermost first.
    pub fn frames_at(&self, address: u64) -> Vec<SourceFrame> {
        let context = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Ok(mut frames) = context.find_frames(address).skip_all_loads() else { return Vec::new() };
        let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| SourceFrame {
            function: frame.function.and_then(|name| Some(demangle(&name.raw_name().ok()?).into_owned())),
            // At line 0 the table keeps whichever file it had before, which may be another function's.
            file: frame.location.as_ref().and_then(|at| at.line.and(at.file)).map(str::to_owned),
            line: frame.location.and_then(|at| at.line),
        });
        frames.collect()
    }
}

fn section(file: &Elf, id: SectionId) -> Result<Reader, Error> {
    use SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugTypes};
    // These describe variables, macros and types, and are often half of the whole.
    let needed = !matches!(id, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugTypes);
    let bytes = file.section(id.name()).filter(|_| needed).map(|section| file.read(section)).transpose()?;
    Ok(Reader::new(Arc::from(bytes.unwrap_or_default()), LittleEndian))
}
