//! Readable names for C++ and Rust symbols.
//!
//! C++ is read here, following the Itanium ABI's grammar. The `cpp_demangle` crate misprints parameter
//! packs and drops a templated constructor's first parameter, and its names differ from simpleperf's.

mod expressions;
mod names;
mod print;
mod tree;
mod types;

use std::borrow::Cow;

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
    let hashed = |(_, hash): (_, &str)| {
        hash.split_at_checked(16)
            .is_some_and(|(hash, rest)| rest.starts_with('E') && u64::from_str_radix(hash, 16).is_ok())
    };
    if !(name.starts_with("_R") || name.starts_with("_ZN") && name.rsplit_once("17h").is_some_and(hashed)) {
        return None;
    }
    Some(format!("{:#}", rustc_demangle::try_demangle(name).ok()?))
}

fn cpp(name: &str) -> Option<String> {
    let mut parser = tree::Parser::new(name.strip_prefix("_Z")?);
    let mut root = parser.encoding()?;
    // Compilers mark a function's copies with `.cfi`, `.isra.0` and the like.
    if parser.rest.starts_with('.') {
        let copy = std::mem::take(&mut parser.rest);
        root = tree::join!(parser, root, " (", copy, ")");
    }
    parser.rest.is_empty().then(|| print::print(&parser.tree, root))?
}
