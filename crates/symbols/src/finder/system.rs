//! Where Linux keeps symbols. On other systems these places do not exist.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use crate::{BuildId, Source};

/// Where distributions install debug files.
pub const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// Where `perf record` saves a copy of each file that was sampled.
pub fn perf_cache(id: BuildId, name: &'static str) -> impl Iterator<Item = PathBuf> {
    let home = std::env::var_os("HOME").map(PathBuf::from);
    id.folder_names().filter_map(move |id| Some(home.as_ref()?.join(".debug/.build-id").join(id).join(name)))
}

/// The lists that are known to be the recorded kernel's.
pub fn kallsyms(id: Option<BuildId>, local: bool) -> impl Iterator<Item = PathBuf> {
    let running = fs::read("/sys/kernel/notes").ok().and_then(|notes| BuildId::in_notes(&notes));
    let same_kernel = id.zip(running).map_or(local, |(recorded, running)| recorded == running);
    let cached = id.into_iter().flat_map(|id| perf_cache(id, "kallsyms"));
    same_kernel.then(|| "/proc/kallsyms".into()).into_iter().chain(cached)
}

/// The running kernel's vDSO, which is in no file.
pub fn vdso() -> Option<Source> {
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    let (start, end) =
        maps.lines().find(|line| line.ends_with("[vdso]"))?.split(' ').next()?.split_once('-')?;
    let (start, end) = (u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?);
    let mut bytes = vec![0; end.checked_sub(start)? as usize];
    let mut memory = File::open("/proc/self/mem").ok()?;
    memory.seek(SeekFrom::Start(start)).and_then(|_| memory.read_exact(&mut bytes)).ok()?;
    Some(Source::memory("[vdso]", bytes))
}
