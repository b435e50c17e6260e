//! The entry point: find a profile's format, and hand over to its reader.

use std::path::Path;
use std::sync::Arc;

use droidperf_symbols::{Finder, Mapping};

use crate::{Builder, Error, Input, OffCpu, Profile, formats};

/// Every format, in the order that they are tried. Those without a magic number come last.
const FORMATS: &[Format] = &[
    crate::perf::FORMAT,
    formats::report_sample::FORMAT,
    formats::art::FORMAT,
    formats::pprof::FORMAT,
    formats::callgrind::FORMAT,
    formats::folded::FORMAT,
];

/// A format that can be read.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Its name, for [`Profile::format`].
    pub name: &'static str,
    /// Whether a file whose first 4 KiB are these is in this format.
    pub(crate) detect: fn(&[u8]) -> bool,
    /// Reads a whole file.
    pub(crate) read: fn(Input<'_>, &Options, &mut Builder) -> Result<(), Error>,
}

/// How to name the code in a profile.
#[derive(Default)]
pub struct Options {
    /// Where binaries are looked for.
    pub finder: Arc<Finder>,
    /// The original names of classes and methods that R8 renamed.
    pub r8: Mapping,
    /// Add inlined calls and source lines from the binaries' DWARF.
    pub inline: bool,
    /// Name functions as their binaries do.
    pub mangled: bool,
    /// The view of a recording that has time off the CPU.
    pub off_cpu: Option<OffCpu>,
    /// Keep the frames of ART's interpreter, and keep JIT methods apart from their dex twins.
    pub show_art_frames: bool,
    /// Let a reader leave out addresses and source lines, which are most of a callgrind file.
    pub functions_only: bool,
}

/// The format of a file that starts with `head`.
pub fn detect(head: &[u8]) -> Option<Format> {
    FORMATS.iter().find(|format| (format.detect)(head)).copied()
}

/// Reads the profile at `path`.
pub fn open(path: &Path, options: &Options) -> Result<Profile, Error> {
    read(Input::open(path, |_| ())?, options)
}

/// Reads a profile in any format.
pub fn read(input: Input<'_>, options: &Options) -> Result<Profile, Error> {
    let format = match input.head() {
        [] => return Err(Error::Empty),
        head => detect(head)
            .ok_or_else(|| droidperf_input::describe(head).map_or(Error::Foreign, Error::Unsupported))?,
    };
    let cut_off = input.cut_off();
    let mut out = Builder::default();
    out.format = format.name;
    (format.read)(input, options, &mut out)?;
    if cut_off.get() {
        out.warn("The compressed file is cut off, so the end of the profile is missing.");
    }
    Ok(crate::refine(out, options))
}
