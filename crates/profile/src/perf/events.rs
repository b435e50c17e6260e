//! The names of events.

use foldhash::HashMap;

use super::attr::{Attr, flag};
use super::bytes::Bytes;
use super::features::Features;
use crate::Unit;

const HARDWARE: u32 = 0;
const SOFTWARE: u32 = 1;
const TRACEPOINT: u32 = 2;
const CACHE: u32 = 3;
const RAW: u32 = 4;

const HARDWARE_NAMES: [&str; 10] = [
    "cpu-cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branch-instructions",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];

const SOFTWARE_NAMES: [&str; 10] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
];

const CACHES: [&str; 7] = ["L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"];

/// For each operation on a cache, its accesses and its misses.
const CACHE_RESULTS: [[&str; 2]; 3] =
    [["loads", "load-misses"], ["stores", "store-misses"], ["prefetches", "prefetch-misses"]];

/// The recorder's name for the event at `index`, or else the usual one.
pub fn name(index: usize, attr: &Attr, features: &Features) -> String {
    if let Some(name) = features.event_names.get(&index) {
        return name.clone();
    }
    let numbers = format!(",{},{}", attr.kind, attr.config);
    let listed = features
        .facts
        .get("event_type_info")
        .and_then(|list| list.lines().find_map(|line| line.strip_suffix(&numbers)).map(str::to_owned));
    let name = listed.or_else(|| usual_name(attr, features));
    let name = name.unwrap_or_else(|| format!("type {}, config {:#x}", attr.kind, attr.config));
    match (attr.is(flag::EXCLUDE_USER), attr.is(flag::EXCLUDE_KERNEL)) {
        (false, true) => name + ":u",
        (true, false) => name + ":k",
        _ => name,
    }
}

fn usual_name(attr: &Attr, features: &Features) -> Option<String> {
    // On a machine with two kinds of core, the upper half of the config says which.
    let [cache, operation, result, ..] = attr.config.to_le_bytes().map(usize::from);
    let number = attr.config as u32 as usize;
    Some(match attr.kind {
        HARDWARE => HARDWARE_NAMES.get(number)?.to_string(),
        SOFTWARE => SOFTWARE_NAMES.get(number)?.to_string(),
        TRACEPOINT => features.tracepoints.get(&attr.config)?.clone(),
        CACHE => format!("{}-{}", CACHES.get(cache)?, CACHE_RESULTS.get(operation)?.get(result)?),
        RAW => format!("r{:x}", attr.config),
        _ => return None,
    })
}

pub fn unit(attr: &Attr) -> Unit {
    if attr.kind == SOFTWARE && attr.config < 2 { Unit::Nanoseconds } else { Unit::Count }
}

/// Whether the event counts nothing, and was opened to hear of mappings and threads.
pub fn is_dummy(attr: &Attr) -> bool {
    (attr.kind, attr.config) == (SOFTWARE, 9)
}

/// Adds the name of each tracepoint that the tracing data describes.
pub fn read_tracepoints(mut data: Bytes<'_>, names: &mut HashMap<u64, String>) -> Option<()> {
    fn file<'a>(data: &mut Bytes<'a>) -> Option<&'a [u8]> {
        let size = data.u64()?;
        data.take(size)
    }
    data = Bytes(data.0.strip_prefix(b"\x17\x08\x44tracing")?);
    let (_version, _byte_order_and_sizes) = (data.text(), data.take(6)?);
    for _page_header_then_event_header in 0..2 {
        data.text();
        file(&mut data)?;
    }
    for _ftrace_format in 0..data.u32()? {
        file(&mut data)?;
    }
    for _ in 0..data.u32()? {
        let system = data.string();
        for _ in 0..data.u32()? {
            let format = String::from_utf8_lossy(file(&mut data)?);
            let value = |key| format.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
            names.insert(value("ID:")?.parse().ok()?, format!("{system}:{}", value("name:")?));
        }
    }
    Some(())
}
