//! Code that no table describes.

use droidperf_unwind::{Arch, End, Mapping};

use crate::elf::{self, Cfi, FUNCTION, TEXT, section};
use crate::scene::{ARCHES, CODE, SP, Scene, addresses, call_before, inside, library, mapping};

/// Code whose binary is missing.
const MISSING: Mapping =
    Mapping { start: 0x1_0000, end: 0x2_0000, origin: droidperf_unwind::Origin::FileOffset(0), module: None };

#[test]
fn frame_pointers_lead_through_code_without_tables() {
    for arch in ARCHES {
        let scene = Scene::usual(arch);
        assert_eq!(scene.unwind_with(&[]), (scene.frames.clone(), End::NoTable), "{arch:?}");
        assert_eq!(scene.unwind_in(&[mapping(None)]), (scene.frames.clone(), End::NoBinary), "{arch:?}");
    }
}

#[test]
fn a_binary_for_another_processor_counts_as_missing() {
    let (scene, other) = (Scene::usual(Arch::Arm64), Scene::usual(Arch::X86_64));
    let module = library(Arch::X86_64, &other.eh_frame());
    assert_eq!(scene.unwind_in(&[mapping(Some(&module))]), (scene.frames.clone(), End::NoBinary));
}

#[test]
fn a_frame_pointer_that_holds_something_else_adds_no_frame() {
    for fp in [0, 7, SP - 8, SP, SP + 1, u64::MAX - 7] {
        let scene = Scene::usual(Arch::X86_64).with(6, fp);
        assert_eq!(addresses(scene.unwind_with(&[])), (vec![inside(0)], End::NoTable));
    }
}

#[test]
fn a_record_of_zeros_ends_a_chain_and_the_end_of_the_copy_cuts_it() {
    let mut scene = Scene::usual(Arch::Arm64);
    *scene.stack.last_mut().unwrap() = 0;
    assert_eq!(scene.unwind_with(&[]), (scene.frames[..4].to_vec(), End::Whole));
    scene.stack.truncate(18);
    assert_eq!(scene.unwind_with(&[]), (scene.frames[..4].to_vec(), End::StackCopyEnded));
}

#[test]
fn tables_take_over_after_an_arm64_record_in_the_middle_of_its_frame() {
    // Both frames keep their record below other saved registers.
    let stack = [SP + 48, inside(0), 1, 2, 3, 4, 0, inside(1), 5, 6];
    let mut scene = Scene::at(Arch::Arm64, MISSING.start, &stack).with(29, SP).with(30, MISSING.start + 64);
    scene.functions =
        vec![Cfi::default().cfa(31, 48).saved(29, 32).saved(30, 24), Cfi::default().undefined(30)];
    let module = library(Arch::Arm64, &scene.eh_frame());
    let (frames, end) = scene.unwind_in(&[MISSING, mapping(Some(&module))]);
    assert_eq!((frames.len(), frames[2].address, frames[2].sp, end), (3, inside(1) - 4, SP + 80, End::Whole));
}

#[test]
fn the_link_register_leads_out_of_a_leaf_in_unknown_code() {
    for (arch, pc) in [(Arch::Arm64, MISSING.start), (Arch::Arm, MISSING.start), (Arch::Arm64, 0x500)] {
        let scene = Scene::usual(arch).with(arch.pc(), pc).with(arch.lr().unwrap(), inside(0));
        let module = library(arch, &scene.eh_frame());
        let callers = (0..5).map(|function| inside(function) - 4);
        let expected = ([pc].into_iter().chain(callers).collect(), End::Whole);
        assert_eq!(addresses(scene.unwind_in(&[MISSING, mapping(Some(&module))])), expected);
    }
}

#[test]
fn a_stub_or_prologue_without_a_table_keeps_its_caller() {
    let (arch, stubs) = (Arch::X86_64, 16 * FUNCTION);
    // push rbp; mov rbp, rsp; nop; ret
    let code = section(".text", TEXT + stubs + 0x40, vec![0x55, 0x48, 0x89, 0xe5, 0x90, 0xc3]);
    for (offset, pushed) in [(0, 1), (6, 2), (16, 0), (22, 0), (27, 1), (0x40, 0), (0x41, 1), (0x45, 0)] {
        let mut scene =
            Scene::calls(arch, &[(2, true)]).with(16, CODE + stubs + offset).with(7, SP - 8 - 8 * pushed);
        scene.stack.splice(..0, (0..pushed).map(|_| 0).chain([inside(0)]));
        let [eh_frame, header] = scene.eh_frame();
        assert_eq!(
            addresses(scene.unwind_with(&[
                section(".plt", TEXT + stubs, vec![0; 32]),
                code.clone(),
                eh_frame,
                header
            ])),
            (
                vec![CODE + stubs + offset, call_before(arch, inside(0)), call_before(arch, inside(1))],
                End::Whole
            ),
        );
    }
}

#[test]
fn arm_code_keeps_its_frame_pointer_in_r11() {
    let scene = Scene::at(Arch::Arm, inside(0), &[SP + 8, inside(1), 0, inside(2)]).with(11, SP).with(7, 3);
    let unwound = scene.unwind_with(&elf::eh_frame(Arch::Arm, "zR", &[]));
    assert_eq!(addresses(unwound), (vec![inside(0), inside(1) - 4, inside(2) - 4], End::NoTable));
}
