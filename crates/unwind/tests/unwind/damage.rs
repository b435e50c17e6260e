//! Damaged tables, stacks and registers give some stack, and neither panic nor hang.

use droidperf_unwind::{Arch, End, MAX_FRAMES};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::elf::{self, Cfi, TEXT};
use crate::scene::{ARCHES, CODE, SP, Scene, inside, mapping, module, seeded};
use crate::{art, exidx};

fn changes() -> impl Strategy<Value = Vec<(Index, u8)>> {
    prop::collection::vec(
        (any::<Index>(), prop_oneof![any::<u8>(), Just(0), Just(0x7f), Just(0x80), Just(0xff)]),
        1..6,
    )
}

fn damage(bytes: &mut [u8], changes: &[(Index, u8)]) {
    for (at, byte) in changes {
        *at.get_mut(bytes) = *byte;
    }
}

/// Values that look like code, like stack, like the extremes, or like nothing.
fn value() -> impl Strategy<Value = u64> {
    prop_oneof![
        CODE..CODE + 0x500,
        (0..40u64).prop_map(|words| SP + 4 * words),
        0..16u64,
        u64::MAX - 16..,
        any::<u64>()
    ]
}

fn check((frames, _): (Vec<droidperf_unwind::Frame>, End)) {
    assert!((1..=MAX_FRAMES).contains(&frames.len()));
}

#[test]
fn a_rule_that_climbs_for_ever_is_stopped() {
    // The return address is a constant, so no read of the stack ever fails.
    let constant = [&[0x0c][..], &(inside(0) as u32).to_le_bytes()].concat();
    let mut scene = Scene::at(Arch::X86_64, inside(0), &[0]);
    scene.functions = vec![Cfi::default().value_expression(16, &constant)];
    let (frames, end) = scene.unwind();
    assert_eq!((frames.len(), end), (MAX_FRAMES, End::TooDeep));
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn damaged_dwarf(arch in 0..4usize, interpreted: bool, which in 0..3usize, changes in changes()) {
        let arch = ARCHES[arch];
        let scene = if interpreted { art::interpreted(arch) } else { Scene::usual(arch) };
        let mut sections = scene.eh_frame().to_vec();
        sections.extend((which == 2).then(|| elf::debug_frame(arch, TEXT, &scene.functions)));
        damage(&mut sections[which].bytes, &changes);
        check(scene.unwind_with(&sections));
    }

    #[test]
    fn any_instructions(arch in 0..4usize, bytes in prop::collection::vec(any::<u8>(), 0..24), expression: bool) {
        let mut scene = Scene::usual(ARCHES[arch]);
        let cfi = scene.functions[1].clone();
        scene.functions[1] = if expression { cfi.cfa_expression(&bytes) } else { cfi.raw(&bytes) };
        check(scene.unwind());
    }

    #[test]
    fn damaged_exidx(words in prop::collection::vec(any::<u32>(), 3), which in 0..2usize, changes in changes()) {
        let long = [0x8102_0000 | u64::from(words[0] >> 16), words[1].into(), words[2].into()];
        let mut sections = exidx::tables(&[&[0x8001_8408], &long, &[0x8084_08b0]]);
        damage(&mut sections[which].bytes, &changes[1..]);
        check(Scene::usual(Arch::Arm).with(14, inside(1)).unwind_with(&sections));
    }

    #[test]
    fn damaged_headers(arch in 0..4usize, section_headers: bool, changes in changes()) {
        let scene = Scene::usual(ARCHES[arch]);
        let mut file = elf::file(scene.arch, TEXT, &scene.eh_frame(), section_headers);
        let headers = if section_headers { file.len() - 160..file.len() } else { 0..176 };
        damage(&mut file[headers], &changes);
        check(scene.unwind_in(&[mapping(Some(&module(file)))]));
    }

    #[test]
    fn damaged_stack_and_registers(
        arch in 0..4usize,
        tables in 0..6usize,
        words in prop::collection::vec((any::<Index>(), value()), 0..12),
        registers in prop::collection::vec((0..33u16, value()), 0..12),
    ) {
        let mut scene = if tables == 5 { art::interpreted(ARCHES[arch]) } else { Scene::usual(ARCHES[arch]) };
        scene.functions.truncate(tables);
        for (at, word) in words {
            *at.get_mut(&mut scene.stack) = word;
        }
        check(registers.into_iter().fold(scene, |scene, (number, value)| scene.with(number, value)).unwind());
    }
}
