//! The files that were mapped, and the binaries on this machine that stand for them.

use std::sync::{Arc, OnceLock};

use droidperf_symbols::{Binary, BuildId, Finder, Missing, SymbolTable, Wanted, is_jit_cache};
use droidperf_unwind::Module;
use foldhash::HashMap;

use super::features::Features;
use super::tasks::Tasks;
use crate::list::{Lookup, ids};
use crate::{BinaryKind, List};

ids! {
    /// A [`Region`].
    RegionId;
    /// A [`File`].
    FileId;
}

/// How the kernel's mapping is named. Linux perf adds the symbol at which it starts.
pub const KERNEL: &str = "[kernel.kallsyms]";

/// What a mapping record says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mapped<'a> {
    pub path: &'a [u8],
    pub start: u64,
    pub end: u64,
    pub offset: u64,
    pub build_id: Option<BuildId>,
    pub kernel: bool,
    /// Whether it is known not to be executable.
    pub data: bool,
    pub jit: bool,
}

/// The distinct mappings of a recording. Processes that map the same part of a file share one wherever they
/// put it, so that a thousand runs of a program also share their frames and stacks.
#[derive(Default)]
pub struct Regions {
    lookup: Lookup<RegionId>,
    /// Without their paths, and moved to address zero unless their addresses are what names their code.
    keys: List<RegionId, (String, Mapped<'static>)>,
    first_starts: List<RegionId, u64>,
}

impl Regions {
    pub fn add(&mut self, mapped: &Mapped<'_>) -> RegionId {
        let path = String::from_utf8_lossy(mapped.path).into_owned();
        let absolute = mapped.kernel || mapped.jit || is_anonymous(&path) || is_jit_cache(&path);
        let base = if absolute { 0 } else { mapped.start };
        let key = Mapped { path: &[], start: mapped.start - base, end: mapped.end - base, ..*mapped };
        let id = self.lookup.intern(&mut self.keys, (path, key));
        if self.first_starts.len() < self.keys.len() {
            self.first_starts.push(mapped.start);
        }
        id
    }
}

/// Whether a mapping shows memory that no file on a disk holds.
fn is_anonymous(path: &str) -> bool {
    let prefixes = ["//anon", "/anon_hugepage", "/dev/zero", "/dev/ashmem", "/memfd:", "/SYSV"];
    path.is_empty()
        || path.starts_with('[') && path != "[vdso]"
        || prefixes.iter().any(|it| path.starts_with(it))
}

/// A part of a file, at the place where the first process to map it had it.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub file: FileId,
    pub start: u64,
    pub end: u64,
    pub offset: u64,
    /// Whether it is known not to be executable.
    pub data: bool,
}

/// A file as the recording names it.
pub struct File {
    pub path: String,
    pub kind: BinaryKind,
    pub build_id: Option<BuildId>,
    pub anonymous: bool,
    /// The symbols of a `perf-PID.map` on this machine.
    pub listed: Option<SymbolTable>,
    pub binary: Arc<LazyBinary>,
    pub module: Module,
}

/// An ELF file that is looked for when it is first needed.
pub struct LazyBinary {
    found: OnceLock<Result<Arc<Binary>, Missing>>,
    find: Box<dyn Fn() -> Result<Arc<Binary>, Missing> + Send + Sync>,
}

impl LazyBinary {
    pub fn get(&self) -> &Result<Arc<Binary>, Missing> {
        self.found.get_or_init(&self.find)
    }
}

/// Every file and region of a recording.
pub struct Files<'a> {
    pub files: List<FileId, File>,
    pub regions: List<RegionId, Region>,
    pub features: &'a Features,
    pub finder: &'a Arc<Finder>,
    /// Whether the recording was made on this machine.
    pub local: bool,
    ids: HashMap<(String, Option<BuildId>), FileId>,
}

impl<'a> Files<'a> {
    pub fn new(regions: Regions, features: &'a Features, finder: &'a Arc<Finder>, local: bool) -> Self {
        let (files, ids) = Default::default();
        let mut all = Self { files, regions: List::default(), features, finder, local, ids };
        for ((path, mapped), &start) in regions.keys.iter().zip(regions.first_starts.iter()) {
            // The kernel names only the APK when a library is mapped straight out of it.
            let in_apk = path.ends_with(".apk") && !mapped.data;
            let apk = Wanted { path, build_id: None, local };
            let entry = in_apk.then(|| finder.entry_in_apk(apk, mapped.offset)).flatten();
            let (path, skipped) = entry.unwrap_or_else(|| (path.clone(), 0));
            let (file, offset) = (all.file(path, mapped), mapped.offset.wrapping_sub(skipped));
            all.regions.push(Region {
                file,
                start,
                end: start + (mapped.end - mapped.start),
                offset,
                data: mapped.data,
            });
        }
        all
    }

    fn file(&mut self, path: String, mapped: &Mapped<'_>) -> FileId {
        let key = (path, mapped.build_id);
        if let Some(&id) = self.ids.get(&key) {
            return id;
        }
        let path = key.0.clone();
        let kind = self.kind_of(&path, mapped);
        let named = if kind == BinaryKind::Kernel { KERNEL } else { &path };
        let build_id = mapped.build_id.or_else(|| self.features.build_ids.get(named).copied());
        let (finder, local, wanted) = (self.finder.clone(), self.local, path.clone());
        let carried = self.features.carried.get(&path).cloned();
        let find = move || match &carried {
            Some(source) => Ok(Arc::new(Binary::open(source.clone())?)),
            None if matches!(kind, BinaryKind::Unknown | BinaryKind::Dex) => Err(Missing::NotFound),
            None => finder.find(Wanted { path: &wanted, build_id, local }),
        };
        let binary = Arc::new(LazyBinary { found: OnceLock::new(), find: Box::new(find) });
        let shared = binary.clone();
        let module = Module::new(move || shared.get().clone().ok());
        let anonymous = kind == BinaryKind::Unknown;
        let id = self.files.push(File { path, kind, build_id, anonymous, listed: None, binary, module });
        self.ids.insert(key, id);
        id
    }

    fn kind_of(&self, path: &str, mapped: &Mapped<'_>) -> BinaryKind {
        match self.features.saved.get(path) {
            _ if mapped.kernel && path.starts_with(KERNEL) => BinaryKind::Kernel,
            _ if mapped.kernel => BinaryKind::KernelModule,
            _ if mapped.jit || is_jit_cache(path) => BinaryKind::Jit,
            Some(saved) if saved.kind == BinaryKind::Dex || !is_anonymous(path) => saved.kind,
            _ if is_anonymous(path) => BinaryKind::Unknown,
            _ if BinaryKind::names_dex(path) && (mapped.data || !path.ends_with(".apk")) => BinaryKind::Dex,
            _ => BinaryKind::Elf,
        }
    }

    /// Gives each process the symbols that its JIT listed, from the recording or from this machine.
    pub fn add_symbol_maps(&mut self, tasks: &mut Tasks) {
        for (pid, space) in tasks.last_spaces() {
            let path = format!("perf-{pid}.map");
            let saved = self.features.saved.contains_key(&path);
            let generates_code =
                || tasks.spaces[space].maps.iter().any(|map| self.file_of(map.region).anonymous);
            let listed =
                (!saved && generates_code()).then(|| self.finder.perf_map(pid, self.local)).flatten();
            if saved || listed.is_some() {
                let file = self.file(path, &Mapped::default());
                (self.files[file].kind, self.files[file].listed) = (BinaryKind::SymbolMap, listed);
                let everything = Region { file, start: 0, end: u64::MAX, offset: 0, data: false };
                tasks.spaces[space].symbol_map = Some(self.regions.push(everything));
            }
        }
    }

    #[inline]
    pub fn file_of(&self, region: RegionId) -> &File {
        &self.files[self.regions[region].file]
    }

    /// The symbols that need no binary: those in the recording, or in a `perf-PID.map`.
    pub fn own_symbols(&self, file: &'a File) -> Option<&'a SymbolTable> {
        let path = if file.kind == BinaryKind::Kernel { KERNEL } else { &file.path };
        file.listed.as_ref().or_else(|| Some(&self.features.saved.get(path)?.symbols))
    }
}

impl File {
    pub fn is_kernel(&self) -> bool {
        matches!(self.kind, BinaryKind::Kernel | BinaryKind::KernelModule)
    }
}
