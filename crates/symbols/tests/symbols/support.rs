//! Fixtures that several tests use.

use std::fs;
use std::io::Write;
use std::path::Path;

use droidperf_symbols::{Binary, BuildId, Finder, SearchPaths, Source, SymbolTable, Wanted};
use tempfile::TempDir;

pub const ID: &str = "00112233445566778899aabbccddeeff01020304";

/// `square` is inlined at line 7 into `hidden`, which is not exported.
const LIBRARY: &str = r#"extern int outside(int);
static inline __attribute__((always_inline)) int square(volatile int x) {
    return x * x;
}
static __attribute__((noinline)) int hidden(int x) {
    x = outside(x);
    return square(x);
}
int visible(int x) { return hidden(x) + 1; }
extern int __visible_alias(int) __attribute__((alias("visible")));
"#;

/// A folder with `lib.c`, after `script` has run there. `$CC` builds a library with the build id [`ID`].
pub fn build(script: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("lib.c"), LIBRARY).unwrap();
    let flags = format!("-g -O0 -shared -fPIC -nostdlib lib.c -Wl,--build-id=0x{ID}");
    droidperf_fixture::shell(folder.path(), &format!("FLAGS='{flags}'; CC=\"cc $FLAGS\"; {script}"));
    folder
}

pub fn open(folder: &TempDir, name: &str) -> Binary {
    Binary::open(Source::file(&folder.path().join(name)).unwrap()).unwrap()
}

pub fn symfs(folder: &Path) -> Finder {
    Finder::new(SearchPaths { symfs: Some(folder.into()), ..Default::default() }).unwrap()
}

pub fn symdir(folder: &Path) -> Finder {
    Finder::new(SearchPaths { symdirs: vec![folder.into()], ..Default::default() }).unwrap()
}

/// A file on a device. With an empty `id`, the recording has none.
pub fn wanted<'a>(path: &'a str, id: &str) -> Wanted<'a> {
    Wanted { path, build_id: BuildId::from_hex(id), local: false }
}

pub fn name_at(table: &SymbolTable, address: u64) -> Option<String> {
    table.find(address).map(|symbol| symbol.name().into_owned())
}

pub fn range_of(binary: &Binary, name: &str) -> std::ops::Range<u64> {
    let symbol = binary.symbols().iter().find(|symbol| symbol.name() == name);
    symbol.map(|it| it.address..it.address + it.size).unwrap_or_else(|| panic!("no {name} in {binary:?}"))
}

/// An archive of names, contents and whether each is compressed, with where each entry's data starts.
pub fn zip(entries: &[(&str, &[u8], bool)]) -> (Vec<u8>, Vec<u64>) {
    use rawzip::CompressionMethod as Method;
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    let mut starts = Vec::new();
    for &(name, bytes, compressed) in entries {
        let method = if compressed { Method::DEFLATE } else { Method::STORE };
        let (mut entry, config) = archive.new_file(name).compression_method(method).start().unwrap();
        starts.push(entry.stream_offset());
        let sink: Box<dyn Write> = match compressed {
            true => Box::new(flate2::write::DeflateEncoder::new(&mut entry, Default::default())),
            false => Box::new(&mut entry),
        };
        let mut writer = config.wrap(sink);
        writer.write_all(bytes).unwrap();
        let (sink, descriptor) = writer.finish().unwrap();
        drop(sink);
        entry.finish(descriptor).unwrap();
    }
    (archive.finish().unwrap(), starts)
}

/// Seeded, so that a failure repeats.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(3);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// Overwrites a byte at each of the places, which wrap around.
pub fn damaged(bytes: &[u8], changes: &[(usize, u8)]) -> Vec<u8> {
    let mut copy = bytes.to_vec();
    changes.iter().for_each(|&(at, byte)| copy[at % bytes.len()] = byte);
    copy
}
