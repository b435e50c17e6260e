//! ART's interpreter, whose frames need registers that native frames below them have saved.

use droidperf_unwind::{Arch, End, Frame, FrameKind};

use crate::elf::{Cfi, return_column};
use crate::scene::{SP, Scene, call_before, inside};

const BYTECODE: u64 = 0x6100_0a20;

/// Native code, called by the interpreter, called by the thread's first function. The native code has saved and
/// overwritten the registers that hold the dex pc and the interpreter's frame.
pub fn interpreted(arch: Arch) -> Scene {
    // nterp's choices: a temporary, the dex pc, and the array of references.
    let (temporary, dex_pc, references) = match arch {
        Arch::Arm64 => (0, 22, 25),
        Arch::Arm => (0, 11, 6),
        Arch::X86_64 => (0, 12, 15),
        Arch::X86 => (0, 6, 5),
    };
    let (word, ra) = (u64::from(arch.word()), return_column(arch));
    let at = |index: u64| SP + index * word;
    #[rustfmt::skip]
    let stack = [
        0, BYTECODE, at(6), inside(1),
        // The interpreter's frame has a size of its own choosing, and holds the stack pointer from before it.
        0, at(9), 0, 0, 0, 0, inside(2),
    ];
    let mut scene = Scene::at(arch, inside(0), &stack).with(dex_pc, 1).with(references, 2);
    // DW_OP_bregx references -word; DW_OP_deref; DW_OP_plus_uconst
    let cfa = [0x92, references as u8, 0x80 - word as u8, 0x06, 0x23, 2 * word as u8];
    // DW_OP_const4u "DEX1"; DW_OP_drop; DW_OP_bregx dex_pc 0
    let marked = [0x0c, b'D', b'E', b'X', b'1', 0x13, 0x92, dex_pc as u8, 0];
    scene.functions = vec![
        Cfi::default()
            .cfa(arch.sp(), 4 * word)
            .saved(ra, word)
            .saved(references, 2 * word)
            .saved(dex_pc, 3 * word),
        Cfi::default().cfa_expression(&cfa).saved(ra, word).value_expression(temporary, &marked),
        Cfi::default().undefined(ra),
    ];
    scene.frames = vec![
        Frame { address: inside(0), sp: SP, kind: FrameKind::Interrupted },
        Frame { address: call_before(arch, inside(1)), sp: at(4), kind: FrameKind::Caller },
        Frame { address: BYTECODE, sp: at(11), kind: FrameKind::Dex },
        Frame { address: call_before(arch, inside(2)), sp: at(11), kind: FrameKind::Caller },
    ];
    scene
}

#[test]
fn a_dex_frame_follows_the_interpreters() {
    for arch in crate::scene::ARCHES {
        let scene = interpreted(arch);
        assert_eq!(scene.unwind(), scene.truth(), "{arch:?}");
    }
}

#[test]
fn an_unknown_dex_pc_costs_only_its_own_frame() {
    let mut scene = interpreted(Arch::Arm64);
    scene.functions[0] = Cfi::default().cfa(31, 32).saved(30, 8).saved(25, 16);
    scene.registers.set(22, None);
    scene.frames.remove(2);
    assert_eq!(scene.unwind(), scene.truth());
}

#[test]
fn an_expression_without_the_mark_is_no_dex_pc() {
    let mut scene = interpreted(Arch::Arm64);
    let letter = scene.functions[1].0.iter().position(|&byte| byte == b'X').unwrap();
    scene.functions[1].0[letter] = b'Y';
    scene.frames.remove(2);
    assert_eq!(scene.unwind(), scene.truth());
}

#[test]
fn an_interpreter_frame_past_the_copy_ends_the_stack() {
    let mut scene = interpreted(Arch::Arm64);
    scene.stack.truncate(5);
    assert_eq!(scene.unwind(), (scene.frames[..2].to_vec(), End::StackCopyEnded));
}
