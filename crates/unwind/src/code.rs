//! What the instructions themselves tell, where tables are absent or cannot be trusted.

use droidperf_symbols::Elf;

use crate::Arch;
use crate::registers::Column;
use crate::row::{Cfa, Recover, Row};

/// The bytes at `address`, with zeros for those past the end of its section.
pub(crate) fn bytes<const N: usize>(elf: &Elf, address: u64) -> Option<[u8; N]> {
    let mut bytes = elf.bytes_at(address, N as u64)?;
    bytes.resize(N, 0);
    bytes.try_into().ok()
}

/// How far a return address is past the address that stands for its call.
pub(crate) fn call_length(arch: Arch, elf: &Elf, return_address: u64) -> u8 {
    if arch != Arch::Arm || return_address & 1 == 0 {
        return usual_call_length(arch, return_address);
    }
    // Thumb's `bl` and `blx label` take four bytes, and `blx register` two.
    match bytes(elf, return_address.wrapping_sub(5)) {
        Some([_, 0xf0..=0xf7, _, 0xc0..=0xff]) => 4,
        _ => 2,
    }
}

/// As [`call_length`], without the code. Any byte of an x86 call will do.
pub(crate) fn usual_call_length(arch: Arch, return_address: u64) -> u8 {
    match arch {
        Arch::X86 | Arch::X86_64 => 1,
        Arch::Arm if return_address & 1 == 1 => 2,
        Arch::Arm | Arch::Arm64 => 4,
    }
}

/// The row of the trampoline to which a signal handler returns, if `code` starts with one.
///
/// Tables do not serve here. arm64's vDSO, musl and older bionic have none for it, and the byte before it, at
/// which a caller is looked up, may belong to another function.
pub(crate) fn signal_return(arch: Arch, code: &[u8]) -> Option<Row> {
    const SIGINFO: i64 = 128;
    const X86: &[Column] = &[7, 6, 5, 4, 3, 2, 1, 0, Column::MAX, Column::MAX, 8];
    const X86_64: &[Column] = &[8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16];
    // The distance from the stack pointer to the general registers in the kernel's `sigcontext`.
    let start = match (arch, code) {
        // mov x8, #__NR_rt_sigreturn; svc #0
        (Arch::Arm64, [0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4, ..]) => SIGINFO + 176 + 8,
        // mov r7, #__NR_sigreturn or #__NR_rt_sigreturn; svc #0, in ARM and in both Thumb encodings
        (
            Arch::Arm,
            [call @ (119 | 173), 0x70, 0xa0, 0xe3, _, 0x00, _, 0xef, ..]
            | [call @ (119 | 173), 0x27, 0x00, 0xdf, ..]
            | [0x4f, 0xf0, call @ (119 | 173), 0x07, 0x00, 0xdf, ..],
        ) => 20 + 12 + if *call == 173 { SIGINFO } else { 0 },
        // pop eax; mov eax, __NR_sigreturn; int 0x80
        (Arch::X86, [0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80, ..]) => 4 + 16,
        // mov eax, __NR_rt_sigreturn; int 0x80
        (Arch::X86, [0xb8, 173, 0, 0, 0, 0xcd, 0x80, ..]) => 12 + SIGINFO + 20 + 16,
        // mov rax or eax, __NR_rt_sigreturn; syscall
        (
            Arch::X86_64,
            [0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05, ..] | [0xb8, 15, 0, 0, 0, 0x0f, 0x05, ..],
        ) => 40,
        _ => return None,
    };
    let columns = match arch {
        Arch::X86 => X86.to_vec(),
        Arch::X86_64 => X86_64.to_vec(),
        Arch::Arm | Arch::Arm64 => (0..=arch.pc()).collect(),
    };
    let slots = (start..).step_by(arch.word().into()).map(Recover::At);
    let saved = columns.into_iter().zip(slots).filter(|&(column, _)| column <= arch.pc()).collect();
    Some(Row { cfa: Cfa::Offset(arch.sp(), 0), saved, return_address: arch.pc(), signal: true })
}

/// The row for a thread that was interrupted at `address`, before `code`, if that shows it to have no frame.
pub(crate) fn frameless(arch: Arch, elf: &Elf, address: u64, code: &[u8]) -> Option<Row> {
    let plt = elf.section(".plt").map_or(0..0, |plt| plt.address..plt.address.saturating_add(plt.size));
    let x86 = arch.lr().is_none();
    let pushed_words = match (arch, code) {
        // lld writes no tables for the PLT. An x86 stub pushes once, and the first stub once more.
        _ if plt.contains(&address) && x86 => match address - plt.start {
            0..6 => 1,
            6..16 => 2,
            offset => i64::from(offset % 16 >= 11),
        },
        _ if plt.contains(&address) => 0,
        // ret; endbr; push of the frame pointer, followed by its setting
        (
            _,
            [0xc3, ..]
            | [0xf3, 0x0f, 0x1e, 0xfa | 0xfb, ..]
            | [0x55, 0x48, 0x89, 0xe5, ..]
            | [0x55, 0x89, 0xe5, ..],
        ) if x86 => 0,
        (Arch::X86_64, [0x48, 0x89, 0xe5, ..]) | (Arch::X86, [0x89, 0xe5, ..]) => 1,
        // ret; paciasp; stp x29, x30, [sp, #-N]!
        (
            Arch::Arm64,
            [0xc0, 0x03, 0x5f, 0xd6, ..]
            | [0x3f, 0x23, 0x03, 0xd5, ..]
            | [0xfd, 0x7b | 0xfb, 0xa0..=0xbf, 0xa9, ..],
        ) => 0,
        // bx lr, in Thumb and in ARM
        (Arch::Arm, [0x70, 0x47, ..] | [0x1e, 0xff, 0x2f, 0xe1, ..]) => 0,
        _ => return None,
    };
    Some(Row::leaf(arch, pushed_words * i64::from(arch.word())))
}
