//! Symbols of code that was compiled while the program ran.

use crate::{SymbolTable, TableBuilder, hex_word, lines};

/// Whether `path` names one of the files where simpleperf saves ART's JIT symbols.
///
/// Their symbols state the addresses at which the code ran.
pub fn is_jit_cache(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.contains("_jit_app_cache:")
        || name.contains("_jit_zygote_cache:")
        || name.starts_with("TemporaryFile")
}

/// The file, and the offset and length of one ELF image in it, that `FILE:START-END` names.
pub(crate) fn split_range(path: &str) -> Option<(&str, u64, u64)> {
    let (file, range) = path.rsplit_once(':').filter(|_| is_jit_cache(path))?;
    let (start, end) = range.split_once('-')?;
    let start = start.parse().ok()?;
    Some((file, start, end.parse::<u64>().ok()?.checked_sub(start)?))
}

/// Reads a `perf-PID.map` file: lines of start, size and name. Other lines are skipped.
pub fn parse_perf_map(text: &[u8]) -> SymbolTable {
    // A runtime reuses the memory of code that it has thrown away, so a line ends every earlier one
    // that starts inside it.
    let mut live = std::collections::BTreeMap::new();
    for line in lines(text) {
        let mut name = line.trim_ascii_start();
        let (Some(start), Some(size @ 1..)) = (hex_word(&mut name), hex_word(&mut name)) else { continue };
        while let Some((&stale, _)) = live.range(start..start.saturating_add(size)).next() {
            live.remove(&stale);
        }
        live.insert(start, (size, name));
    }
    let mut builder = TableBuilder::default();
    live.into_iter().for_each(|(start, (size, name))| builder.push(start, size, name));
    builder.finish()
}
