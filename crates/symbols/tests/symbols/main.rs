//! The symbols crate, on files that the tests build.

mod demangle;
mod dex;
#[cfg(target_os = "linux")]
mod elf;
#[cfg(target_os = "linux")]
mod finder;
mod lists;
mod r8;
mod support;
