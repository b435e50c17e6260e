//! From a frame to its binary and its source lines.

use std::cell::OnceCell;
use std::sync::Arc;

use droidperf_profile::{BinaryId, BinaryKind, FrameId, List, Options, Profile};
use droidperf_symbols::{Binary, Missing, SourceFrame, Wanted};

use crate::java::Java;

/// A place in a source file.
pub struct Spot {
    pub path: String,
    /// 0 if only the function is known.
    pub line: u32,
    pub function: String,
    /// See [`FileCosts::class`](crate::FileCosts::class).
    pub class: Option<String>,
}

/// A binary's file, and what to add to a frame's address to get the one that the file states.
pub type Image = (Arc<Binary>, u64);

pub struct Locator<'a> {
    pub profile: &'a Profile,
    options: &'a Options,
    images: List<BinaryId, OnceCell<Result<Image, String>>>,
    pub java: Java<'a>,
}

impl<'a> Locator<'a> {
    pub fn new(profile: &'a Profile, options: &'a Options) -> Self {
        Self {
            profile,
            options,
            images: profile.binaries.map(|_| OnceCell::new()),
            java: Java::new(profile, options),
        }
    }

    /// The ELF file of a binary, or why there is none.
    pub fn image(&self, binary: BinaryId) -> Result<&Image, String> {
        let (finder, wanted) = (&self.options.finder, self.profile.wanted(binary));
        let explain = |missing, advice| match missing {
            Missing::NotFound => format!("not found; {advice}"),
            missing => missing.to_string(),
        };
        let find = || match self.profile.binaries[binary].kind {
            BinaryKind::Elf => match finder.find(wanted) {
                Ok(file) => Ok((file, 0)),
                Err(missing) => Err(explain(missing, "name its folder with --symdir")),
            },
            BinaryKind::Kernel => {
                let path = self.profile.facts.get("kernel_mapping").map_or(wanted.path, |name| name);
                let mapping = self.profile.mappings.iter().find(|mapping| mapping.binary == binary);
                let (start, offset) = mapping.map_or((0, 0), |mapping| (mapping.start, mapping.offset));
                let found = finder.vmlinux(Wanted { path, ..wanted }, start, offset);
                found.map_err(|missing| explain(missing, "name the kernel's file with --vmlinux"))
            }
            BinaryKind::KernelModule => Err("kernel modules are not annotated".into()),
            BinaryKind::Dex => Err("it is interpreted, so it has no machine code".into()),
            BinaryKind::Jit | BinaryKind::SymbolMap => {
                Err("code that a JIT made is not saved in a recording".into())
            }
            BinaryKind::Unknown => Err("it is not a binary's code".into()),
        };
        self.images[binary].get_or_init(find).as_ref().map_err(Clone::clone)
    }

    /// Where a frame is in the source: its own line, then each call that it was inlined through.
    pub fn spots(&self, id: FrameId) -> Vec<Spot> {
        let (profile, frame) = (self.profile, self.profile.frames[id]);
        let name = profile.function_name(frame.function);
        let stated = profile.strings.get(frame.file.or(profile.functions[frame.function].file));
        let stated = stated.filter(|path| !path.is_empty());
        if self.java.owns(id, stated) {
            return self.java.spots(id, stated);
        }
        let spot = |SourceFrame { function, file, line }| {
            let function = function.unwrap_or_else(|| name.as_ref().into());
            Some(Spot { path: normalize(&file?), line: line.unwrap_or(0), function, class: None })
        };
        // An inlined frame shares its caller's address, so a lookup would give the whole chain twice.
        let in_dwarf = || {
            let address = frame.address.filter(|_| frame.line == 0 && !frame.inlined)?;
            let (binary, shift) = self.image(profile.binary_of(id)?).ok()?;
            Some(binary.frames_at(address.wrapping_add(*shift)))
                .filter(|frames| frames.iter().any(|it| it.file.is_some()))
        };
        let own =
            || vec![SourceFrame { function: None, file: stated.map(Into::into), line: Some(frame.line) }];
        in_dwarf().unwrap_or_else(own).into_iter().filter_map(spot).collect()
    }

    /// Why frames of a binary have no spots.
    pub fn reason(&self, binary: Option<BinaryId>, has_addresses: bool) -> String {
        let Some(binary) = binary.filter(|_| has_addresses) else {
            return "the profile has no lines or addresses for it".into();
        };
        match self.image(binary) {
            _ if self.profile.binaries[binary].kind == BinaryKind::Dex => "its methods have no names".into(),
            Err(reason) => reason,
            Ok((file, _)) if file.has_lines() => file
                .damage()
                .map_or_else(|| "its debug information does not cover this code".into(), ToString::to_string),
            Ok(_) => {
                "no debug information; build with -g and name the unstripped file's folder with --symdir"
                    .into()
            }
        }
    }
}

/// One spelling for a file that compilers reach by several: `/` between parts, and no `.` or `dir/..`.
pub fn normalize(path: &str) -> String {
    let mut parts = Vec::<&str>::new();
    for part in path.split(['/', '\\']) {
        match (part, parts.last()) {
            (".", _) | ("", Some(_)) => {}
            ("..", Some(&last)) if last != ".." && !last.is_empty() => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
