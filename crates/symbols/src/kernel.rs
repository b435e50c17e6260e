//! The kernel's symbols, from kallsyms or vmlinux.

use std::sync::Arc;

use crate::elf::mapping_symbol;
use crate::{Binary, SymbolTable, TableBuilder, hex_word, lines};

/// How far the last symbol of a list, or of a module, is taken to reach.
const LONGEST_FUNCTION: u64 = 1 << 20;

/// The address, type and rest of each line. A restricted list has only zeros, and gives nothing.
fn entries(text: &[u8]) -> impl Iterator<Item = (u64, u8, &[u8])> {
    lines(text).filter_map(|mut line| match (hex_word(&mut line)?, line) {
        (address @ 1.., [kind, b' ' | b'\t', rest @ ..]) => Some((address, *kind, rest)),
        _ => None,
    })
}

/// Reads the functions in the text of `/proc/kallsyms`. One in a module is named `NAME [MODULE]`.
pub fn parse_kallsyms(text: &[u8]) -> SymbolTable {
    let mut builder = TableBuilder::default();
    builder.names.reserve(text.len());
    for (address, kind, rest) in entries(text) {
        if !matches!(kind, b'T' | b't' | b'W' | b'w') || mapping_symbol(rest).is_some() {
            continue;
        }
        match memchr::memchr(b'\t', rest) {
            Some(tab) => builder.push_parts(address, 0, &[&rest[..tab], b" ", &rest[tab + 1..]]),
            None => builder.push(address, 0, rest),
        }
    }
    builder.entries.iter_mut().for_each(|entry| entry.size = LONGEST_FUNCTION);
    builder.finish()
}

/// What ties a recording's kernel addresses to a file's. The kernel moves at each boot.
#[derive(Clone, Copy)]
pub(crate) enum Anchor<'a> {
    /// Linux perf names its mapping after a symbol, and gives that symbol's address as the offset.
    Symbol(&'a str, u64),
    /// simpleperf starts its mapping at `.text`, or at zero if it may not know where that is.
    Text(u64),
}

impl<'a> Anchor<'a> {
    pub fn new(map_name: &'a str, map_start: u64, map_offset: u64) -> Self {
        match map_name.rsplit_once(']') {
            Some((_, symbol)) if !symbol.is_empty() && map_offset != 0 => Self::Symbol(symbol, map_offset),
            _ => Self::Text(map_start),
        }
    }

    /// What to add to an ip to get the address that `vmlinux` states.
    pub fn slide(self, vmlinux: &Binary) -> Option<u64> {
        let (address, ip) = match self {
            Self::Symbol(name, ip) => (vmlinux.files().iter().find_map(|file| file.address_named(name))?, ip),
            Self::Text(0) => return None,
            Self::Text(ip) => (vmlinux.image().text_address()?, ip),
        };
        Some(address.wrapping_sub(ip))
    }
}

/// The kernel that a recording ran on.
#[derive(Debug)]
pub struct Kernel {
    names: Names,
    /// What to add to an ip to get the address that the symbols use.
    slide: u64,
}

#[derive(Debug)]
enum Names {
    Kallsyms(SymbolTable),
    Vmlinux(Arc<Binary>),
}

impl Kernel {
    pub(crate) fn from_kallsyms(text: &[u8], anchor: Anchor) -> Option<Self> {
        let slide = match anchor {
            Anchor::Symbol(name, ip) => {
                entries(text).find(|it| it.2 == name.as_bytes()).map(|it| it.0.wrapping_sub(ip))
            }
            Anchor::Text(_) => None,
        };
        let table = parse_kallsyms(text);
        (!table.is_empty()).then(|| Self { names: Names::Kallsyms(table), slide: slide.unwrap_or(0) })
    }

    pub(crate) fn from_vmlinux((binary, slide): (Arc<Binary>, u64)) -> Self {
        Self { names: Names::Vmlinux(binary), slide }
    }

    /// The address that [`Self::symbols`] uses for `ip`.
    pub fn address_of(&self, ip: u64) -> u64 {
        ip.wrapping_add(self.slide)
    }

    /// The functions.
    pub fn symbols(&self) -> &SymbolTable {
        match &self.names {
            Names::Kallsyms(table) => table,
            Names::Vmlinux(binary) => binary.symbols(),
        }
    }
}
