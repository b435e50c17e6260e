//! DWARF call frame information, wherever a binary keeps it.

use droidperf_unwind::{Arch, End, Frame, FrameKind, Mapping, Module, Origin};
use proptest::prelude::*;

use crate::elf::{self, Cfi, FUNCTION, TEXT, return_column, section};
use crate::scene::{
    ARCHES, CODE, SP, Scene, addresses, call_before, inside, library, mapping, module, seeded,
};

#[test]
fn every_kind_of_table_gives_the_same_stack() {
    for arch in ARCHES {
        let scene = Scene::usual(arch);
        let [eh_frame, header] = scene.eh_frame();
        let debug_frame = elf::debug_frame(arch, TEXT, &scene.functions);
        let mini = elf::xz(&elf::file(arch, 0, std::slice::from_ref(&debug_frame), true));
        let mut empty_header = header.clone();
        empty_header.bytes[8..12].fill(0);
        for sections in [
            vec![eh_frame.clone(), header],
            vec![eh_frame.clone(), empty_header],
            vec![eh_frame],
            vec![elf::zlib(arch, debug_frame.clone())],
            vec![debug_frame],
            vec![section(".gnu_debugdata", 0, mini)],
        ] {
            assert_eq!(scene.unwind_with(&sections), scene.truth(), "{arch:?} {}", sections[0].name);
        }
        let without_section_headers = module(elf::file(arch, 0, &scene.eh_frame(), false));
        assert_eq!(scene.unwind_in(&[mapping(Some(&without_section_headers))]), scene.truth());
    }
}

#[test]
fn debug_frame_is_trusted_over_eh_frame() {
    let scene = Scene::usual(Arch::X86);
    let [wrong, _] = elf::eh_frame(Arch::X86, "zR", &vec![Cfi::default(); 5]);
    assert_eq!(
        scene.unwind_with(&[wrong, elf::debug_frame(Arch::X86, TEXT, &scene.functions)]),
        scene.truth()
    );
}

#[test]
fn a_jit_image_states_the_addresses_at_which_it_runs() {
    for arch in ARCHES {
        let scene = Scene::usual(arch);
        let image = library(arch, &[elf::debug_frame(arch, CODE, &scene.functions)]);
        assert_eq!(
            scene.unwind_in(&[Mapping { origin: Origin::Stated(CODE), ..mapping(Some(&image)) }]),
            scene.truth()
        );
    }
}

#[test]
fn a_binary_is_not_looked_for_until_a_frame_is_in_it() {
    let scene = Scene::usual(Arch::Arm64);
    let (used, unused) = (library(Arch::Arm64, &scene.eh_frame()), Module::new(|| panic!("looked for")));
    let maps = [Mapping { start: 0x1000, end: 0x2000, ..mapping(Some(&unused)) }, mapping(Some(&used))];
    assert_eq!(scene.unwind_in(&maps), scene.truth());
}

#[test]
fn threads_share_a_module() {
    let scene = Scene::usual(Arch::X86_64);
    let shared = library(Arch::X86_64, &scene.eh_frame());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(scene.unwind_in(&[mapping(Some(&shared))]), scene.truth()));
        }
    });
}

#[test]
fn before_its_prologue_a_function_has_no_frame() {
    for arch in ARCHES {
        let mut scene = Scene::usual(arch);
        scene.frames[0] = Frame { address: call_before(arch, inside(0)), sp: SP, kind: FrameKind::Caller };
        scene.registers.set(arch.pc(), Some(CODE + FUNCTION));
        let mut sp = SP;
        match arch.lr() {
            Some(lr) => scene.registers.set(lr, Some(inside(0))),
            None => {
                sp -= u64::from(arch.word());
                scene.registers.set(arch.sp(), Some(sp));
                scene.stack.insert(0, inside(0));
            }
        }
        scene.frames.insert(0, Frame { address: CODE + FUNCTION, sp, kind: FrameKind::Interrupted });
        assert_eq!(scene.unwind(), scene.truth(), "{arch:?}");
    }
}

#[test]
fn in_an_epilogue_a_popped_register_keeps_its_value() {
    // After `pop rbp`, the table still says that rbp is saved, in a slot that is now below the stack pointer.
    let mut scene = Scene::calls(Arch::X86_64, &[(2, false), (8, true)]);
    scene.functions[0] = Cfi::default().cfa(7, 8).saved(6, 16);
    let popped = scene.stack.remove(0);
    scene.frames[0].sp += 8;
    let scene = scene.with(6, popped).with(7, SP + 8);
    assert_eq!(scene.unwind(), scene.truth());
}

#[test]
fn a_call_that_ends_its_function_belongs_to_that_function() {
    for arch in ARCHES {
        let mut scene = Scene::calls(arch, &[(2, false), (4, false)]);
        scene.stack[1] = CODE + 2 * FUNCTION;
        scene.frames[1].address = call_before(arch, scene.stack[1]);
        assert_eq!(scene.unwind(), scene.truth());
    }
}

#[test]
fn an_expression_can_compute_with_registers_and_memory() {
    for arch in ARCHES {
        let (mut scene, word) = (Scene::usual(arch), arch.word());
        scene.stack[0] = word.into();
        // The CFA is sp + (*sp << 2): DW_OP_breg, DW_OP_dup, DW_OP_deref, DW_OP_lit2, DW_OP_shl, DW_OP_plus.
        let code = [0x70 + arch.sp() as u8, 0, 0x12, 0x06, 0x32, 0x24, 0x22];
        // The return address is at a distance from the CFA: DW_CFA_expression, DW_OP_lit, DW_OP_minus.
        let return_address = [0x10, return_column(arch) as u8, 2, 0x30 + word, 0x1c];
        scene.functions[0] = scene.functions[0].clone().cfa_expression(&code).raw(&return_address);
        assert_eq!(scene.unwind(), scene.truth(), "{arch:?}");
    }
}

#[test]
fn the_outermost_function_has_no_caller_even_as_the_sampled_one() {
    let scene = Scene::usual(Arch::Arm64).with(32, inside(4)).with(30, inside(1));
    assert_eq!(addresses(scene.unwind()), (vec![inside(4)], End::Whole));
}

#[test]
fn a_stack_that_reaches_the_entry_point_is_whole() {
    let mut scene = Scene::usual(Arch::X86_64);
    scene.functions.pop();
    assert_eq!(scene.unwind(), (scene.frames.clone(), End::NoTable));
    let program = module(elf::file(Arch::X86_64, TEXT + 4 * FUNCTION, &scene.eh_frame(), true));
    assert_eq!(scene.unwind_in(&[mapping(Some(&program))]), scene.truth());
}

#[test]
fn a_signal_frame_leads_to_the_interrupted_instruction() {
    // Function 1 is the first instruction's own, so a lookup one byte earlier would find the trampoline again.
    let mut scene = Scene::at(Arch::X86_64, inside(0), &[0, CODE + FUNCTION]);
    scene.functions = vec![Cfi::default().cfa(7, 16), Cfi::default().undefined(16)];
    let (frames, end) = scene.unwind_with(&elf::eh_frame(Arch::X86_64, "zRS", &scene.functions));
    assert_eq!(
        (frames[1], end),
        (Frame { address: CODE + FUNCTION, sp: SP + 16, kind: FrameKind::Interrupted }, End::Whole)
    );
}

#[test]
fn a_trampoline_without_a_table_is_known_by_its_code() {
    let mut scene = Scene::calls(Arch::Arm64, &[(2, false), (6, true)]);
    let (trampoline, mut context) = (CODE + 0x1000, vec![0; 39 + 33]);
    // The kernel's frame: `siginfo`, `ucontext` up to x0, then the registers.
    let resumed = SP + 8 * (2 + context.len() as u64);
    [context[39 + 29], context[39 + 31], context[39 + 32]] = [resumed + 32, resumed, inside(1)];
    scene.stack[1] = trampoline;
    scene.stack.splice(2..2, context);
    let code = section(".text", TEXT + 0x1000, elf::words(Arch::Arm, &[0xd280_1168, 0xd400_0001]));
    let [eh_frame, header] = scene.eh_frame();
    assert_eq!(
        addresses(scene.unwind_with(&[code, eh_frame, header])),
        (vec![inside(0), trampoline, inside(1), inside(2) - 4], End::Whole)
    );
}

#[test]
fn signatures_are_stripped_from_return_addresses() {
    // Signatures as a 39-bit and a 48-bit kernel place them; the A key, the B key, and the B key with MTE.
    for (signature, augmentation) in
        [(0x005a_3c80 << 32, "zR"), (0x0027 << 48, "zRB"), (0xe14c_ff80 << 32, "zRBG")]
    {
        let mut scene = Scene::usual(Arch::Arm64);
        for word in scene.stack.iter_mut().filter(|word| (CODE..CODE + 0x2000).contains(word)) {
            *word |= signature;
        }
        for function in &mut scene.functions {
            // DW_CFA_AARCH64_negate_ra_state
            function.0.insert(0, 0x2d);
        }
        let unwind =
            |scene: &Scene| scene.unwind_with(&elf::eh_frame(Arch::Arm64, augmentation, &scene.functions));
        assert_eq!(unwind(&scene), scene.truth(), "{augmentation}");

        // Still in the link register.
        let signed_zero = Scene {
            functions: scene.functions.clone(),
            ..Scene::at(Arch::Arm64, CODE + 4, &[0, 0, 0, signature])
        };
        let leaf = signed_zero.with(30, inside(0) | signature);
        assert_eq!(addresses(unwind(&leaf)), (vec![CODE + 4, inside(0) - 4], End::Whole));
    }
}

#[test]
fn tags_on_the_stack_and_frame_pointers_are_ignored() {
    let scene = Scene::calls(Arch::Arm64, &[(4, true), (4, false)]);
    let scene = scene.with(31, SP | 0x0b << 56).with(29, (SP + 16) | 0x0c << 56);
    assert_eq!(scene.unwind(), scene.truth());
}

#[test]
fn a_sample_without_a_stack_is_kept_and_marked() {
    let mut scene = Scene::usual(Arch::Arm64).with(31, SP | 0x0b << 56);
    scene.stack.clear();
    assert_eq!(scene.unwind(), (scene.frames[..1].to_vec(), End::NoStack));
}

#[test]
fn each_way_of_being_cut_short_is_named() {
    for arch in ARCHES {
        let cut = |change: &dyn Fn(&mut Scene)| {
            let mut scene = Scene::usual(arch);
            change(&mut scene);
            let (frames, end) = scene.unwind();
            (frames.len(), end)
        };
        let rule = |cfi: Cfi| cfi.saved(return_column(arch), arch.word().into());
        assert_eq!(cut(&|scene| scene.stack.truncate(15)), (3, End::StackCopyEnded));
        assert_eq!(cut(&|scene| scene.stack[3] = 0x1234), (2, End::Unmapped));
        assert_eq!(cut(&|scene| scene.functions[1] = rule(Cfi::default().cfa(3, 16))), (2, End::NoRegister));
        assert_eq!(
            cut(&|scene| scene.functions[1] = rule(Cfi::default().cfa(arch.sp(), 0))),
            (2, End::BadRule)
        );
        // DW_OP_skip back to itself.
        assert_eq!(
            cut(&|scene| scene.functions[1] = rule(Cfi::default().cfa_expression(&[0x2f, 0xfd, 0xff]))),
            (2, End::BadRule)
        );
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_chain_of_frames_is_unwound(arch in 0..4usize, frames in prop::collection::vec((2..6000u64, any::<bool>()), 1..12)) {
        let scene = Scene::calls(ARCHES[arch], &frames);
        prop_assert_eq!(scene.unwind(), scene.truth());
    }
}
