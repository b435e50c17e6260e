//! What an unwind gives.

use std::fmt;

/// One frame of a call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The address to look up. A caller's is already moved back into its call instruction, and Thumb code
    /// keeps its low bit.
    pub address: u64,
    /// The stack pointer.
    pub sp: u64,
    /// What the address points at.
    pub kind: FrameKind,
}

/// What a frame's address points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKind {
    /// The instruction at which the sample, or a signal, stopped the thread.
    Interrupted,
    /// A call instruction.
    Caller,
    /// The bytecode that ART's interpreter runs in the frame before. It lies in a mapping of a dex file.
    Dex,
}

/// Whether a stack is whole, or why it was cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum End {
    /// The last frame is the thread's first function.
    Whole,
    /// The kernel copied no stack, as it does when the stack pointer has a tag.
    NoStack,
    /// The stack goes on past the part that was copied.
    StackCopyEnded,
    /// The last frame's binary is missing, or is not an ELF file for this processor.
    NoBinary,
    /// The last frame's binary has no unwind table for it, and frame pointers led nowhere.
    NoTable,
    /// The last frame is outside all known code.
    Unmapped,
    /// The last frame's rule needs a register that was not recorded or was lost on the way.
    NoRegister,
    /// The last frame's rule cannot be evaluated, or does not lead up the stack.
    BadRule,
    /// There are more than [`MAX_FRAMES`](crate::MAX_FRAMES) frames.
    TooDeep,
}

impl fmt::Display for End {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            End::Whole => "whole",
            End::NoStack => "the kernel copied no stack",
            End::StackCopyEnded => "deeper than the copy of the stack",
            End::NoBinary => "a binary is missing",
            End::NoTable => "code without unwind tables",
            End::Unmapped => "an address outside all known code",
            End::NoRegister => "a register is unknown",
            End::BadRule => "an unwind table is wrong",
            End::TooDeep => "too many frames",
        })
    }
}
