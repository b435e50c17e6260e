//! The feature sections: what a recording says of its machine, its events and its files.

use std::collections::BTreeMap;

use droidperf_symbols::{BuildId, Source, SymbolTable, TableBuilder};
use droidperf_wire::{Decode, messages};
use foldhash::HashMap;

use super::bytes::Bytes;
use super::records::Header;
use crate::BinaryKind;

pub const TRACING_DATA: u64 = 1;
const BUILD_ID: u64 = 2;
const HOSTNAME: u64 = 3;
const OS_RELEASE: u64 = 4;
pub const VERSION: u64 = 5;
const ARCH: u64 = 6;
const CPU_DESCRIPTION: u64 = 8;
const COMMAND_LINE: u64 = 11;
const EVENT_DESCRIPTIONS: u64 = 12;
pub const DIRECTORY: u64 = 24;
const FILES: u64 = 128;
pub const META_INFO: u64 = 129;
const UNWINDING_INDEX: u64 = 130;
const UNWINDING_FILES: u64 = 131;
const FILES2: u64 = 132;
pub const INITIAL_MAPS: u64 = 134;

/// Set in a build id record's `misc` if the byte after the id is its length.
const BUILD_ID_HAS_SIZE: u16 = 1 << 15;

/// What simpleperf saved about a file that was sampled.
#[derive(Debug)]
pub struct Saved {
    pub kind: BinaryKind,
    /// The lowest stated address of its code.
    pub first_address: u64,
    /// Where that address is in the file, or in a module's memory. Old recordings do not say.
    pub first_offset: Option<u64>,
    /// The functions that were hit.
    pub symbols: SymbolTable,
}

/// What the features of a recording hold.
#[derive(Default)]
pub struct Features {
    /// simpleperf's meta info, and the features that are one string, under the names of `Profile::facts`.
    pub facts: BTreeMap<String, String>,
    /// Linux perf's name for each event, by its place among the events.
    pub event_names: HashMap<usize, String>,
    /// The name of each tracepoint, by its id.
    pub tracepoints: HashMap<u64, String>,
    pub build_ids: HashMap<String, BuildId>,
    pub saved: HashMap<String, Saved>,
    /// Whole files that the recording carries so that its stacks can be unwound.
    pub carried: HashMap<String, Source>,
    carried_index: Vec<(String, u64)>,
    /// Whether it is taken to be from a phone although no feature says so.
    pub presumed_foreign: bool,
}

messages! {
    struct FileMessage<'a> {
        1 path: &'a [u8],
        2 kind: u32,
        3 first_address: u64,
        4 symbols: Vec<SymbolMessage<'a>>,
        6 elf: Option<FirstOffset>,
        7 module: Option<FirstOffset>,
    }
    struct SymbolMessage<'a> { 1 address: u64, 2 size: u32, 3 name: &'a [u8] }
    struct FirstOffset { 1 offset: u64 }
    struct CarriedIndex<'a> { 1 files: Vec<CarriedFile<'a>> }
    struct CarriedFile<'a> { 1 path: &'a [u8], 2 size: u64 }
}

impl Features {
    /// Whether [`Self::add`] has a use for a feature.
    pub fn wants(feature: u64) -> bool {
        matches!(feature, TRACING_DATA..=EVENT_DESCRIPTIONS | FILES..=FILES2)
    }

    /// Takes in one section. Gives nothing if it is damaged, and keeps what came before the damage.
    pub fn add(&mut self, feature: u64, section: &[u8]) -> Option<()> {
        let mut rest = Bytes(section);
        match feature {
            HOSTNAME => self.fact("host", rest.sized_string()?),
            OS_RELEASE => self.fact("kernel", rest.sized_string()?),
            ARCH => self.fact("arch", rest.sized_string()?),
            CPU_DESCRIPTION => self.fact("cpu", rest.sized_string()?),
            COMMAND_LINE => {
                let words: Option<Vec<_>> = (0..rest.u32()?).map(|_| rest.sized_string()).collect();
                self.fact("command", words?.join(" "));
            }
            TRACING_DATA => super::events::read_tracepoints(rest, &mut self.tracepoints)?,
            EVENT_DESCRIPTIONS => {
                let (count, attr_size) = (rest.u32()?, rest.u32()?);
                for index in 0..count as usize {
                    rest.take(attr_size.into())?;
                    let ids = rest.u32()?;
                    self.event_names.insert(index, rest.sized_string()?);
                    rest.words(ids.into())?;
                }
            }
            BUILD_ID => {
                while !rest.0.is_empty() {
                    let header = Header::take(&mut rest)?;
                    self.add_build_id(header.misc, rest.take(header.length as u64)?)?;
                }
            }
            META_INFO => {
                while !rest.0.is_empty() {
                    self.facts.insert(rest.string(), rest.string());
                }
            }
            FILES | FILES2 => {
                while !rest.0.is_empty() {
                    let entry = rest.sized()?;
                    self.add_file(if feature == FILES {
                        unpack(entry)?
                    } else {
                        Decode::decode(entry).ok()?
                    });
                }
            }
            UNWINDING_INDEX => {
                let files = CarriedIndex::decode(section).ok()?.files.into_iter();
                self.carried_index = files.map(|file| (Bytes(file.path).string(), file.size)).collect();
            }
            UNWINDING_FILES => {
                for (path, size) in std::mem::take(&mut self.carried_index) {
                    self.carried.insert(path.clone(), Source::memory(path, rest.take(size)?));
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Whether nothing shows that the recording comes from another machine.
    pub fn are_local(&self) -> bool {
        let same = |(fact, setting): (&str, &str)| {
            let here = || std::fs::read_to_string(format!("/proc/sys/kernel/{setting}")).unwrap_or_default();
            self.facts.get(fact).is_none_or(|recorded| recorded == here().trim_end())
        };
        !self.presumed_foreign && [("host", "hostname"), ("kernel", "osrelease")].into_iter().all(same)
    }

    fn fact(&mut self, key: &str, value: String) {
        self.facts.insert(key.to_owned(), value);
    }

    pub fn add_build_id(&mut self, misc: u16, body: &[u8]) -> Option<()> {
        let mut rest = Bytes(body).at(4);
        let id = rest.take(24)?;
        let size = if misc & BUILD_ID_HAS_SIZE != 0 { id[20].min(20) } else { 20 };
        self.build_ids.extend(BuildId::new(&id[..size.into()]).map(|id| (rest.string(), id)));
        Some(())
    }

    fn add_file(&mut self, file: FileMessage<'_>) {
        use BinaryKind::{Dex, Elf, Kernel, KernelModule, SymbolMap, Unknown};
        let kinds = [Kernel, KernelModule, Elf, Dex, SymbolMap];
        let mut symbols = TableBuilder::default();
        // Only functions that were hit are saved, so one without a size does not reach to the next.
        for symbol in file.symbols.iter().filter(|symbol| symbol.size > 0) {
            symbols.push(symbol.address, symbol.size.into(), symbol.name);
        }
        let saved = Saved {
            kind: kinds.get(file.kind as usize).copied().unwrap_or(Unknown),
            first_address: file.first_address,
            first_offset: file.elf.or(file.module).map(|first| first.offset).filter(|&at| at != u64::MAX),
            symbols: symbols.finish(),
        };
        self.saved.insert(Bytes(file.path).string(), saved);
    }
}

/// Reads an entry of the older, hand-packed feature.
fn unpack(entry: &[u8]) -> Option<FileMessage<'_>> {
    let mut rest = Bytes(entry);
    let (path, kind, first_address) = (rest.text(), rest.u32()?, rest.u64()?);
    let mut symbols = Vec::new();
    for _ in 0..rest.u32()? {
        symbols.push(SymbolMessage { address: rest.u64()?, size: rest.u32()?, name: rest.text() });
    }
    // A dex file has its offsets here instead, and the oldest recordings have nothing.
    let elf = rest.u64().filter(|_| matches!(kind, 1 | 2)).map(|offset| FirstOffset { offset });
    Some(FileMessage { path, kind, first_address, symbols, elf, module: None })
}
