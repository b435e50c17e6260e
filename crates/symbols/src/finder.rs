//! The search for the files that a recording names.

mod index;
mod system;

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use crate::apk::{Apk, SEPARATOR};
use crate::kernel::Anchor;
use crate::{Binary, BuildId, Dex, Elf, Error, Kernel, Missing, Source, SymbolTable, is_jit_cache, jit};
use index::Index;

/// Where the user says that binaries are.
#[derive(Clone, Debug, Default)]
pub struct SearchPaths {
    /// A folder that mirrors the recorded machine's files, or a `binary_cache`.
    pub symfs: Option<PathBuf>,
    /// Folders to search throughout, by build id.
    pub symdirs: Vec<PathBuf>,
    /// The kernel's ELF file.
    pub vmlinux: Option<PathBuf>,
    /// A copy of the recorded machine's `/proc/kallsyms`.
    pub kallsyms: Option<PathBuf>,
}

/// A file as a recording names it.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    /// Its path on the recorded machine. `A.apk!/ENTRY` is a file inside an archive.
    pub path: &'a str,
    /// Its build id, if the recording has it.
    pub build_id: Option<BuildId>,
    /// Whether the recording was made on this machine, so that the file at `path` can be trusted
    /// without a build id.
    pub local: bool,
}

/// Results that are each worked out once, by whichever thread asks first.
struct Memo<Key, Value>(Mutex<HashMap<Key, Arc<OnceLock<Value>>>>);

impl<Key, Value> Default for Memo<Key, Value> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + std::hash::Hash, Value: Clone> Memo<Key, Value> {
    fn get(&self, key: Key, make: impl FnOnce() -> Value) -> Value {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        cell.get_or_init(make).clone()
    }
}

type Found<T> = Result<Arc<T>, Missing>;

/// Finds binaries on this machine, and remembers them.
#[derive(Default)]
pub struct Finder {
    paths: SearchPaths,
    /// What the `build_id_list` of a `binary_cache` says.
    listed: HashMap<BuildId, PathBuf>,
    index: OnceLock<Index>,
    binaries: Memo<(String, Option<BuildId>, bool), Found<Binary>>,
    dex_files: Memo<String, Found<Dex>>,
    apks: Memo<PathBuf, Result<Arc<Apk>, Error>>,
}

/// The files of one build found so far, and the first reason for refusing one.
struct Search {
    expected: Option<BuildId>,
    files: Vec<Elf>,
    refusal: Option<Missing>,
}

impl Search {
    fn offer(&mut self, source: Result<Source, Missing>) {
        let refusal = match (source.and_then(|source| Ok(Elf::open(source)?)), self.expected) {
            (Ok(file), Some(expected)) if file.build_id() != Some(expected) => {
                Missing::WrongBuildId { file: file.source().name().into(), expected, found: file.build_id() }
            }
            // With no ids, nothing shows that a second file is of the same build.
            (Ok(_), None) if !self.files.is_empty() => return,
            (Ok(file), _) => {
                self.expected = file.build_id();
                if self.files.iter().all(|known| known.source().name() != file.source().name()) {
                    self.files.push(file);
                }
                return;
            }
            (Err(Missing::NotFound), _) => return,
            (Err(refusal), _) => refusal,
        };
        self.refusal.get_or_insert(refusal);
    }
}

impl Finder {
    /// Checks that the named files and folders exist. Folders are searched only when a binary is wanted.
    pub fn new(paths: SearchPaths) -> Result<Self, Error> {
        for folder in paths.symfs.iter().chain(&paths.symdirs) {
            fs::read_dir(folder).map_err(|cause| Error::new(folder.display(), cause))?;
        }
        if let Some(vmlinux) = &paths.vmlinux {
            Elf::open(Source::file(vmlinux)?)?;
        }
        if let Some(kallsyms) = &paths.kallsyms {
            Source::file(kallsyms)?;
        }
        let listed = paths.symfs.as_deref().map(index::read_build_id_list).unwrap_or_default();
        Ok(Self { paths, listed, ..Self::default() })
    }

    /// The binary and its debug files. One with another build id is refused.
    pub fn find(&self, wanted: Wanted) -> Result<Arc<Binary>, Missing> {
        let key = (wanted.path.to_owned(), wanted.build_id, wanted.local);
        self.binaries.get(key, || self.search(wanted, self.sources(wanted)))
    }

    fn search(&self, wanted: Wanted, by_path: Vec<Result<Source, Missing>>) -> Found<Binary> {
        let mut search = Search { expected: wanted.build_id, files: Vec::new(), refusal: None };
        by_path.into_iter().for_each(|source| search.offer(source));
        if search.expected.is_none() && search.files.is_empty() {
            search.offer(self.index().only_binary_named(base_name(wanted.path)).ok_or(Missing::NotFound));
        }
        if let Some(id) = search.expected {
            self.by_build_id(id).for_each(|source| search.offer(source));
        }
        if search.files.is_empty() {
            // One of these is likely to be the file that the user meant to supply.
            self.index()
                .binaries_named(base_name(wanted.path))
                .filter(|_| wanted.build_id.is_some())
                .for_each(|source| {
                    search.offer(Ok(source.clone()));
                });
        }
        if search.files.is_empty() {
            return Err(search.refusal.unwrap_or(Missing::NotFound));
        }
        let mut files = search.files;
        files.extend(self.linked_debug_file(&files[0], wanted.path));
        let mut binary = Binary::new(files, is_jit_cache(wanted.path));
        binary.shared_dwarf = binary.dwarf_file().and_then(|file| self.shared_dwarf(file));
        Ok(Arc::new(binary))
    }

    fn by_build_id(&self, id: BuildId) -> impl Iterator<Item = Result<Source, Missing>> {
        let symfs =
            self.paths.symfs.iter().flat_map(|symfs| [symfs.clone(), under(symfs, system::DEBUG_FOLDER)]);
        let folders = symfs.chain([system::DEBUG_FOLDER.into()]);
        let debug_files = folders.flat_map(move |folder| {
            id.folder_names().map(move |name| folder.join(format!(".build-id/{name}.debug")))
        });
        let cached = ["elf", "debug", "vdso"].into_iter().flat_map(move |name| system::perf_cache(id, name));
        let paths = self.listed.get(&id).cloned().into_iter().chain(debug_files).chain(cached);
        self.index().with_build_id(id).cloned().map(Ok).chain(paths.map(|path| existing(&path)))
    }

    /// The file that `.gnu_debuglink` names, if its build id or its checksum is right.
    fn linked_debug_file(&self, image: &Elf, recorded: &str) -> Option<Elf> {
        let (name, rest) = image.link(".gnu_debuglink")?;
        let (name, checksum) = (base_name(&name), u32::from_le_bytes(*rest.last_chunk()?));
        let folder = image.source().path()?.parent()?;
        let system = under(system::DEBUG_FOLDER.as_ref(), recorded).with_file_name(name);
        let beside = [folder.join(name), folder.join(".debug").join(name), system];
        let sources = beside.iter().filter_map(|path| existing(path).ok());
        let mut files =
            sources.chain(self.index().binaries_named(name).cloned()).filter_map(|it| Elf::open(it).ok());
        files.find(|file| match image.build_id() {
            Some(id) => file.build_id() == Some(id) && file.source().name() != image.source().name(),
            None => file.source().read_all().is_ok_and(|bytes| {
                let mut crc = flate2::Crc::new();
                crc.update(&bytes);
                crc.sum() == checksum
            }),
        })
    }

    /// The file that `.gnu_debugaltlink` names.
    fn shared_dwarf(&self, file: &Elf) -> Option<Elf> {
        let (name, id) = file.link(".gnu_debugaltlink")?;
        let id = BuildId::new(&id)?;
        let named = file.source().path().and_then(Path::parent).map(|folder| existing(&folder.join(name)));
        let mut files =
            named.into_iter().chain(self.by_build_id(id)).filter_map(|source| Elf::open(source.ok()?).ok());
        files.find(|file| file.build_id() == Some(id))
    }

    /// Where a recorded file may be on this machine, best first.
    fn places(&self, path: &str, at_own_path: bool) -> Vec<PathBuf> {
        let symfs =
            self.paths.symfs.iter().flat_map(|symfs| [under(symfs, path), under(symfs, base_name(path))]);
        // Names such as `[stack]` and `//anon` are not files.
        let own = (at_own_path && path.starts_with('/') && !path.starts_with("//")).then(|| path.into());
        symfs.chain(own).collect()
    }

    /// The bytes at each of the places where `wanted` may be.
    fn sources(&self, wanted: Wanted) -> Vec<Result<Source, Missing>> {
        let at_own_path = wanted.local || wanted.build_id.is_some();
        let places = |path| self.places(path, at_own_path).into_iter();
        if let Some((file, offset, len)) = jit::split_range(wanted.path) {
            return places(file).map(|file| Ok(existing(&file)?.part(wanted.path, offset, len)?)).collect();
        }
        let mut sources: Vec<_> = places(wanted.path).map(|path| existing(&path)).collect();
        if let Some((archive, name)) = wanted.path.split_once(SEPARATOR) {
            sources.extend(places(archive).map(|path| {
                let apk = self.apk(&path)?;
                Ok(apk.source(apk.entry(name).ok_or(Missing::NotFound)?)?)
            }));
        } else if wanted.path == "[vdso]" && at_own_path {
            // It is not the user's file, so one from another kernel is not worth a message.
            let ours = |vdso: &Source| {
                wanted.build_id.is_none()
                    || Elf::open(vdso.clone()).is_ok_and(|it| it.build_id() == wanted.build_id)
            };
            sources.extend(system::vdso().filter(ours).map(Ok));
        } else if wanted.build_id.is_some() {
            sources.push(existing(&under(system::DEBUG_FOLDER.as_ref(), wanted.path)));
        }
        sources
    }

    fn apk(&self, path: &Path) -> Found<Apk> {
        let source = existing(path)?;
        Ok(self.apks.get(path.into(), || Apk::open(&source).map(Arc::new))?)
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.paths.symdirs))
    }

    /// For a mapping that names an APK: the `APK!/ENTRY` path of the file at `offset`, and where that
    /// file starts. Subtract the start from the mapping's offset.
    pub fn entry_in_apk(&self, apk: Wanted, offset: u64) -> Option<(String, u64)> {
        let archive = self.places(apk.path, apk.local).iter().find_map(|path| self.apk(path).ok())?;
        let (entry, start) = archive.entry_at(offset)?;
        Some(([apk.path, SEPARATOR, &entry.name].concat(), start))
    }

    /// The dex code in a dex, vdex, APK or jar file. Its addresses are offsets in that file.
    pub fn dex(&self, wanted: Wanted) -> Result<Arc<Dex>, Missing> {
        let mut sources = self.sources(Wanted { build_id: None, ..wanted }).into_iter();
        let source = sources.find(|source| !matches!(source, Err(Missing::NotFound)));
        self.open_dex(&source.unwrap_or(Err(Missing::NotFound))?)
    }

    /// Every file with dex code in the `symdirs`. Dex has no build id, and an installed APK is renamed:
    /// only its methods' names and sizes tell whether it is the recorded one.
    pub fn all_dex(&self) -> impl Iterator<Item = Arc<Dex>> {
        self.index().dex_files.iter().filter_map(|source| self.open_dex(source).ok())
    }

    fn open_dex(&self, source: &Source) -> Found<Dex> {
        self.dex_files.get(source.name().into(), || Ok(Arc::new(Dex::open(source)?)))
    }

    /// The symbols that a JIT wrote for a process. Their addresses are ips.
    pub fn perf_map(&self, pid: u32, local: bool) -> Option<SymbolTable> {
        let places =
            ["/tmp", "/data/local/tmp"].map(|folder| self.places(&format!("{folder}/perf-{pid}.map"), local));
        let text = places.iter().flatten().find_map(|path| existing(path).ok()?.read_all().ok())?;
        Some(jit::parse_perf_map(&text))
    }

    /// The file for the kernel's mapping, and what to add to an ip to get the address that it states.
    pub fn vmlinux(
        &self,
        wanted: Wanted,
        map_start: u64,
        map_offset: u64,
    ) -> Result<(Arc<Binary>, u64), Missing> {
        let paths = self.paths.vmlinux.iter().cloned().chain(self.places("/vmlinux", false));
        let binary =
            self.search(Wanted { path: "vmlinux", ..wanted }, paths.map(|path| existing(&path)).collect())?;
        match Anchor::new(wanted.path, map_start, map_offset).slide(&binary) {
            Some(slide) => Ok((binary, slide)),
            None => Err(binary
                .image()
                .source()
                .error("the recording does not say where the kernel was loaded")
                .into()),
        }
    }

    /// The symbols for the kernel's mapping, whose name is `wanted.path`. They are read at each call.
    pub fn kernel(&self, wanted: Wanted, map_start: u64, map_offset: u64) -> Result<Kernel, Missing> {
        let anchor = Anchor::new(wanted.path, map_start, map_offset);
        let from_text = |path: &Path| Kernel::from_kallsyms(&fs::read(path).ok()?, anchor);
        let vmlinux = || self.vmlinux(wanted, map_start, map_offset).map(Kernel::from_vmlinux);
        match (&self.paths.vmlinux, &self.paths.kallsyms) {
            (Some(_), None) => vmlinux(),
            (Some(_), Some(text)) => vmlinux().or_else(|missing| from_text(text).ok_or(missing)),
            (None, Some(text)) => {
                from_text(text).ok_or(Error::new(text.display(), "it has no addresses").into())
            }
            (None, None) => vmlinux().or_else(|missing| {
                let in_symfs = self.paths.symfs.iter().map(|symfs| symfs.join("kallsyms"));
                let mut places = in_symfs.chain(system::kallsyms(wanted.build_id, wanted.local));
                places.find_map(|path| from_text(&path)).ok_or(missing)
            }),
        }
    }
}

fn existing(path: &Path) -> Result<Source, Missing> {
    Source::file(path).map_err(|_| Missing::NotFound)
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `path` inside `folder`. A recorded path cannot lead out of it.
fn under(folder: &Path, path: &str) -> PathBuf {
    let mut inside = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::Normal(name) => inside.push(name),
            Component::ParentDir => _ = inside.pop(),
            _ => {}
        }
    }
    folder.join(inside)
}
