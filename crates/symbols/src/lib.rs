//! Finds a recording's binaries, and names the functions and source lines at their addresses.
//!
//! A [`Finder`] turns a path and a build id into a [`Binary`], a [`Dex`] or the [`Kernel`]. Each reads
//! only its headers until asked for more, and can be shared between threads. Nothing here uses the network.
//!
//! An *ip* is an address in the recorded process. An *address* is the one that the file states, which
//! its symbols and line tables use. [`Binary::address_of`] turns the first into the second.
//!
//! ```no_run
//! use droidperf_symbols::{Finder, SearchPaths, Wanted, demangle};
//!
//! let finder = Finder::new(SearchPaths { symdirs: vec!["out".into()], ..Default::default() })?;
//! let binary = finder.find(Wanted { path: "/system/lib64/libc.so", build_id: None, local: false })?;
//! let address = binary.address_of(0x7f00_0004_1234, 0x7f00_0004_0000, 0x4_0000);
//! if let Some(symbol) = binary.symbols().find(address) {
//!     println!("{}", demangle(&symbol.name()));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apk;
mod binary;
mod build_id;
mod demangle;
mod dex;
mod dwarf;
mod elf;
mod error;
mod finder;
mod jit;
mod kernel;
mod r8;
mod source;
mod table;

pub use binary::{Binary, SourceFrame};
pub use build_id::BuildId;
pub use demangle::demangle;
pub use dex::{Dex, Method};
pub use elf::{Arch, CodeKind, Elf, Section, Segment};
pub use error::{Error, Missing};
pub use finder::{Finder, SearchPaths, Wanted};
pub use jit::{is_jit_cache, parse_perf_map};
pub use kernel::{Kernel, parse_kallsyms};
pub use r8::{Mapping, Restored, method_name};
pub use source::Source;
pub use table::{Symbol, SymbolTable, TableBuilder};

/// The lines of a text file, without a byte-order mark or line endings.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (line, after) = rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1));
        rest = after;
        Some(line.trim_ascii_end())
    })
}

/// Takes a hexadecimal number, with or without `0x`, and the blanks after it off the front of `line`.
fn hex_word(line: &mut &[u8]) -> Option<u64> {
    let text = line.strip_prefix(b"0x").unwrap_or(line);
    let (mut value, mut digits) = (0, 0);
    while let Some(digit) = text.get(digits).and_then(|&byte| char::from(byte).to_digit(16)) {
        value = value << 4 | u64::from(digit);
        digits += 1;
    }
    *line = text[digits..].trim_ascii_start();
    ((1..=16).contains(&digits) && text.get(digits)?.is_ascii_whitespace()).then_some(value)
}

/// The bytes from `offset` up to the next NUL.
fn c_string(bytes: &[u8], offset: usize) -> &[u8] {
    let rest = bytes.get(offset..).unwrap_or_default();
    &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
}
