//! Readable names for C++ and Rust symbols.

use std::borrow::Cow;
use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions};

/// A mangled name can refer to its own parts, so a short one can stand for gigabytes.
const LONGEST_NAME: usize = 1 << 16;
/// How deeply the parts of a C++ name may nest.
const DEEPEST_NAME: u32 = 160;

/// The readable form of a symbol's name, spelt as simpleperf spells it, or the name itself.
///
/// Rust names lose their hashes. Bionic's linker stores its symbols as `__dl_NAME`, shown as `[linker]NAME`.
pub fn demangle(name: &str) -> Cow<'_, str> {
    let (prefix, bare) = name.strip_prefix("__dl_").map_or(("", name), |bare| ("[linker]", bare));
    // `@plt`, or a version.
    let (bare, suffix) = bare.split_at(bare.find('@').unwrap_or(bare.len()));
    match rust(bare).or_else(|| cpp(bare)) {
        None if prefix.is_empty() => name.into(),
        plain => [prefix, plain.as_deref().unwrap_or(bare), suffix].concat().into(),
    }
}

fn rust(name: &str) -> Option<String> {
    // The older scheme is valid C++ too, and is told apart by the hash that ends it.
    let hashed = |(_, hash): (_, &str)| hash.as_bytes().get(16) == Some(&b'E');
    if !(name.starts_with("_R") || name.starts_with("_ZN") && name.rsplit_once("17h").is_some_and(hashed)) {
        return None;
    }
    Some(format!("{:#}", rustc_demangle::try_demangle(name).ok()?))
}

fn cpp(name: &str) -> Option<String> {
    if !name.starts_with("_Z") {
        return None;
    }
    // Compilers mark a function's copies with `.cfi`, `.isra.0` and the like.
    let (name, copy) = name.split_at(name.find('.').unwrap_or(name.len()));
    let symbol =
        cpp_demangle::Symbol::new_with_options(name, &ParseOptions::default().recursion_limit(DEEPEST_NAME));
    let mut plain = Spelling(String::with_capacity(2 * name.len()));
    symbol
        .ok()?
        .structured_demangle(&mut plain, &DemangleOptions::new().recursion_limit(DEEPEST_NAME))
        .ok()?;
    Some(if copy.is_empty() { plain.0 } else { format!("{} ({copy})", plain.0) })
}

/// Collects a name of bounded length, closing nested templates as LLVM does: `>>`, not `> >`.
struct Spelling(String);

impl fmt::Write for Spelling {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if text.starts_with('>') && self.0.ends_with("> ") {
            self.0.pop();
        }
        self.0.push_str(text);
        if self.0.len() > LONGEST_NAME { Err(fmt::Error) } else { Ok(()) }
    }
}
