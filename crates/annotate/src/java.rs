//! Where Java and Kotlin frames are in their source.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use droidperf_profile::{BinaryId, BinaryKind, FrameId, Function, List, Options, Profile};
use droidperf_symbols::{Dex, Method, SourceFrame, method_name};
use foldhash::HashMap;

use crate::locate::Spot;

/// The file and address of each method with a name.
type Methods = HashMap<String, Vec<(Arc<Dex>, u64)>>;

pub struct Java<'a> {
    profile: &'a Profile,
    options: &'a Options,
    recorded: List<BinaryId, OnceCell<Option<Arc<Dex>>>>,
    /// The profile's methods that are in the user's folders.
    built: OnceCell<Methods>,
    pub needs_mapping: Cell<bool>,
}

impl<'a> Java<'a> {
    pub fn new(profile: &'a Profile, options: &'a Options) -> Self {
        Self {
            profile,
            options,
            recorded: profile.binaries.map(|_| OnceCell::new()),
            built: OnceCell::new(),
            needs_mapping: Cell::new(false),
        }
    }

    /// Whether a frame is a method's. `file` is the source file that the profile gives it.
    pub fn owns(&self, frame: FrameId, file: Option<&str>) -> bool {
        let binary = self.profile.binary_of(frame);
        binary.is_some_and(|it| matches!(self.profile.binaries[it].kind, BinaryKind::Dex | BinaryKind::Jit))
            || [".oat", ".odex"].iter().any(|end| self.profile.binary_path(binary).ends_with(end))
            || file.is_some_and(is_source)
            || self.profile.format == "art"
    }

    pub fn spots(&self, id: FrameId, file: Option<&str>) -> Vec<Spot> {
        let (profile, frame) = (self.profile, self.profile.frames[id]);
        let function = &profile.functions[frame.function];
        let stored = method_name(&profile.strings[function.symbol.or(function.name)]);
        let dex = profile.binary_of(id).filter(|&it| profile.binaries[it].kind == BinaryKind::Dex);
        let in_dex =
            dex.zip(frame.address).and_then(|(dex, address)| self.line(dex, stored, function, address));
        let (own_file, line) =
            in_dex.unwrap_or((file.map(Into::into), Some(frame.line).filter(|&line| line != 0)));

        let name = method_name(&profile.strings[function.name]);
        let mut sources = self.options.r8.frames(stored, line);
        if sources.is_empty() {
            sources.push(SourceFrame { function: Some(name.into()), file: own_file, line });
        }
        sources.into_iter().filter_map(spot).collect()
    }

    /// The file and line of the dex instruction at `address`, which is in `function`.
    fn line(
        &self,
        dex: BinaryId,
        name: &str,
        function: &Function,
        address: u64,
    ) -> Option<(Option<String>, Option<u32>)> {
        let is_same = |method: &Method| function.size == 0 || method.size == function.size;
        let place = |method: Method, offset: u64| {
            if method.minified && self.options.r8.is_empty() {
                self.needs_mapping.set(true);
                return (method.source_file(), None);
            }
            // R8 may leave the line table out, and map the offsets of instructions in its place.
            let by_offset =
                || u32::try_from(offset / 2).ok().filter(|&pc| self.options.r8.maps_line(name, pc));
            (method.source_file(), method.line_at(method.address + offset).or_else(by_offset))
        };
        let recorded =
            self.recorded[dex].get_or_init(|| self.options.finder.dex(self.profile.wanted(dex)).ok());
        let at_address = recorded.as_ref().and_then(|dex| dex.find(address));
        if let Some(method) = at_address.filter(|method| is_same(method) && method.name() == name) {
            return Some(place(method, address - method.address));
        }
        // The device runs a renamed APK, or a vdex made from it. A method's instructions are the same in each.
        let offset = address.checked_sub(function.address).filter(|&offset| offset < function.size)?;
        let namesakes = self.built().get(name)?.iter().filter_map(|(dex, address)| dex.find(*address));
        let namesakes = namesakes.filter(is_same);
        // Overloads of one size can be told apart only by their places.
        let in_place = |method: &Method| [method.address, method.offset()].contains(&function.address);
        let any_in_place = namesakes.clone().any(|method| in_place(&method));
        let mut places =
            namesakes.filter(|method| !any_in_place || in_place(method)).map(|method| place(method, offset));
        let (file, line) = places.next()?;
        Some((file, line.filter(|_| places.all(|other| other.1 == line))))
    }

    fn built(&self) -> &Methods {
        self.built.get_or_init(|| {
            let stored = |function: &Function| {
                method_name(&self.profile.strings[function.symbol.or(function.name)]).into()
            };
            let mut methods: HashMap<String, _> =
                self.profile.functions.iter().map(|it| (stored(it), Vec::new())).collect();
            for dex in self.options.finder.all_dex() {
                for method in dex.methods() {
                    methods
                        .entry(method.name())
                        .and_modify(|places| places.push((dex.clone(), method.address)));
                }
            }
            methods
        })
    }
}

/// Whether a file's name is that of Java or Kotlin source. R8 names every class's file `SourceFile`.
pub fn is_source(file: &str) -> bool {
    file.ends_with(".java") || file.ends_with(".kt")
}

/// Nothing for a stub such as `art_jni_trampoline`, which has no class.
fn spot(SourceFrame { function, file, line }: SourceFrame) -> Option<Spot> {
    let function = function?;
    let (class, _) = function.split(' ').next()?.rsplit_once('.')?;
    let (package, name) = class.split_at(class.rfind('.').map_or(0, |dot| dot + 1));
    // A lambda's class is `Outer$$ExternalSyntheticLambda0`, or `-$$Lambda$Outer$hash` from older compilers.
    let outer = name.trim_start_matches("-$$Lambda$").split('$').find(|part| !part.is_empty())?;
    let file = file.as_deref().and_then(|file| file.rsplit('/').next()).filter(|file| is_source(file));
    // The lines of a class that the compiler made are in no file.
    let line = line.filter(|_| !name.contains("$$")).unwrap_or(0);
    let (path, class) = (package.replace('.', "/") + file.unwrap_or(outer), Some([package, outer].concat()));
    Some(Spot { path, line, function, class })
}
