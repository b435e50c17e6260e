//! Call stacks from registers and a copy of the stack, for arm64, 32-bit ARM, x86 and x86-64.
//!
//! The caller wraps each binary in a [`Module`], which all threads share, and supplies a process's mappings as an
//! [`AddressSpace`]. Each thread has its own [`Unwinder`]. No file is opened here.
//! A [`Joiner`] then completes the stacks that were deeper than their copy.
//!
//! ```
//! use droidperf_unwind::{Arch, End, Mapping, Module, Origin, Registers, Stack, Unwinder};
//!
//! # let find_binary = || None;
//! let module = Module::new(find_binary);
//! let maps = [Mapping { start: 0x1000, end: 0x2000, origin: Origin::FileOffset(0), module: Some(&module) }];
//! let registers = Registers::new(Arch::Arm64, 0x1010, 0x7000);
//!
//! let mut frames = Vec::new();
//! let end = Unwinder::default().unwind(&registers, Stack::new(0x7000, &[]), &maps[..], &mut frames);
//! assert_eq!((frames[0].address, end), (0x1010, End::NoStack));
//! ```

mod cache;
mod code;
mod dwarf;
mod exidx;
mod expression;
mod frame;
mod join;
mod module;
mod registers;
mod row;
mod space;
mod stack;
mod walk;

pub use frame::{End, Frame, FrameKind};
pub use join::Joiner;
pub use module::Module;
pub use registers::{Arch, Registers};
pub use space::{AddressSpace, Mapping, Origin};
pub use stack::Stack;
pub use walk::{MAX_FRAMES, Unwinder};
