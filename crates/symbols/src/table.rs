//! Names for ranges of addresses.

use std::borrow::Cow;
use std::cmp::Reverse;

use crate::c_string;

/// How widely a symbol is seen. Of two names for one function, the later variant is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Binding {
    Weak,
    Local,
    Global,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub address: u64,
    pub size: u64,
    /// Where the name starts among the table's names.
    pub name: usize,
    /// Set for ELF symbols, whose aliases are ranked.
    pub binding: Option<Binding>,
    /// Whether `size` is only a bound, so that the symbol ends where the next one starts.
    pub open: bool,
}

/// Collects symbols in any order.
#[derive(Default)]
pub struct TableBuilder {
    pub(crate) entries: Vec<Entry>,
    /// NUL-terminated, so that an ELF string table is used as it is.
    pub(crate) names: Vec<u8>,
}

impl TableBuilder {
    /// Adds a symbol. One of size zero reaches to the next. Of several at one address, the last counts.
    pub fn push(&mut self, address: u64, size: u64, name: &[u8]) {
        self.push_parts(address, size, &[name]);
    }

    pub(crate) fn push_parts(&mut self, address: u64, size: u64, name: &[&[u8]]) {
        self.entries.push(Entry { address, size, name: self.names.len(), binding: None, open: size == 0 });
        name.iter().for_each(|part| self.names.extend_from_slice(part));
        self.names.push(0);
    }

    /// Orders the symbols for lookup.
    pub fn finish(self) -> SymbolTable {
        let Self { mut entries, names } = self;
        entries.sort_by_key(|entry| entry.address);
        // perf's order of preference: `malloc` before `__libc_malloc`.
        let rank = |entry: &Entry| {
            let name = c_string(&names, entry.name);
            (entry.binding, Reverse(name.iter().take_while(|&&byte| byte == b'_').count()), name.len())
        };
        entries.dedup_by(|later, kept| {
            let alias = later.address == kept.address;
            if alias && (later.binding.is_none() || kept.open || !later.open && rank(later) > rank(kept)) {
                *kept = *later;
            }
            alias
        });
        for at in 1..entries.len() {
            let gap = entries[at].address - entries[at - 1].address;
            let entry = &mut entries[at - 1];
            if entry.open && !(1..gap).contains(&entry.size) {
                entry.size = gap;
            }
        }
        SymbolTable { entries, names }
    }
}

/// Symbols in order of address.
#[derive(Debug, Default)]
pub struct SymbolTable {
    entries: Vec<Entry>,
    names: Vec<u8>,
}

impl SymbolTable {
    /// The symbol that covers `address`.
    pub fn find(&self, address: u64) -> Option<Symbol<'_>> {
        let index = self.entries.partition_point(|entry| entry.address <= address).checked_sub(1)?;
        self.get(index).filter(|symbol| address - symbol.address < symbol.size)
    }

    /// The symbol with this [`Symbol::index`].
    pub fn get(&self, index: usize) -> Option<Symbol<'_>> {
        let &Entry { address, size, name, .. } = self.entries.get(index)?;
        Some(Symbol { index, address, size, name: self.names.get(name..)? })
    }

    /// Every symbol.
    pub fn iter(&self) -> impl Iterator<Item = Symbol<'_>> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// How many symbols there are.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no symbols.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

/// A function in a [`SymbolTable`].
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    /// Its place in the table: a key for remembering its demangled name.
    pub index: usize,
    /// The address of its first byte.
    pub address: u64,
    /// Its length in bytes.
    pub size: u64,
    name: &'a [u8],
}

impl<'a> Symbol<'a> {
    /// The name as it is stored. [`demangle`](crate::demangle) makes it readable.
    pub fn name(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(c_string(self.name, 0))
    }
}
