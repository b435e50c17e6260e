//! 32-bit ARM's own unwind tables.

use droidperf_unwind::{Arch, End};

use crate::elf::{self, EXTAB, FUNCTION, INDEX, Section, TEXT, section};
use crate::scene::{CODE, SP, Scene, addresses, inside, mapping, module};

/// The index, for one function after another. One word stays in the index, and more go to `.ARM.extab`.
pub fn tables(functions: &[&[u64]]) -> [Section; 2] {
    let prel31 = |to: u64, from: u64| to.wrapping_sub(from) & 0x7fff_ffff;
    let (mut index, mut table) = (Vec::new(), Vec::new());
    for (number, words) in (0..).zip(functions) {
        index.push(prel31(TEXT + number * FUNCTION, INDEX + number * 8));
        if let [word] = words {
            index.push(*word);
        } else {
            index.push(prel31(EXTAB + 4 * table.len() as u64, INDEX + number * 8 + 4));
            table.extend(*words);
        }
    }
    [
        section(".ARM.exidx", INDEX, elf::words(Arch::Arm, &index)),
        section(".ARM.extab", EXTAB, elf::words(Arch::Arm, &table)),
    ]
}

/// pop {r4, lr}
const CALLER: &[u64] = &[0x80a8_b0b0];

/// How many words function 0's instructions take off the stack, of which the last must be the return address.
fn popped(words: &[u64], count: usize) {
    let mut stack = vec![0x5555; count + 2];
    (stack[count - 1], stack[count + 1]) = (inside(1), 0);
    let (frames, end) =
        Scene::at(Arch::Arm, inside(0), &stack).with(7, SP + 20).unwind_with(&tables(&[words, CALLER]));
    assert_eq!((frames.len(), end), (2, End::Whole), "{words:x?}");
    assert_eq!((frames[1].address, frames[1].sp), (inside(1) - 4, SP + 4 * count as u64), "{words:x?}");
}

#[test]
fn each_instruction_moves_the_stack_pointer_as_specified() {
    // sp += 12; pop {r4-r7, lr}
    popped(&[0x8002_abb0], 3 + 5);
    // sp += 24; sp -= 8; pop {r4, lr}
    popped(&[0x8005_41a8], 4 + 2);
    // pop {r4, r11, lr}, and pop {r5, pc}
    popped(&[0x8084_81b0], 3);
    popped(&[0x8088_02b0], 2);
    // sp = r7; pop {r7, lr}
    popped(&[0x8097_8408], 5 + 2);
    // pop {r0, r2}; pop {r4, lr}
    popped(&[0x80b1_05a8], 2 + 2);
    // sp += 0x204 + 4 * 130, in the long form
    popped(&[0x8101_b282, 0x01a8_b0b0], 129 + 130 + 2);
    // vpop {d8-d10}; vpop {d16-d17}; vpop {d0}; pop {r4, lr}
    popped(&[0x8101_d2c8, 0x01c9_00a8], 6 + 4 + 2 + 2);
    // The same with FSTMFDX's extra word: {d8-d9}, {d1-d3}
    popped(&[0x8101_b9b3, 0x12a8_b0b0], 5 + 7 + 2);
    // After a personality routine's address.
    popped(&[0x0000_0100, 0x0101_0203, 0xa8b0_b0b0], 2 + 3 + 4 + 2);
}

#[test]
fn the_stack_pointer_can_come_from_the_stack() {
    // A frame that realigned its stack: pop {r4, lr}; sp = r4. And one that pops sp itself.
    for instructions in [0x80a8_94b0, 0x8086_00b0] {
        let scene = Scene::at(Arch::Arm, inside(0), &[SP + 16, inside(1), 0, 0, 0x5555, 0]);
        let (frames, end) = scene.unwind_with(&tables(&[&[instructions], CALLER]));
        assert_eq!(
            (frames.len(), frames[1].address, frames[1].sp, end),
            (2, inside(1) - 4, SP + 16, End::Whole)
        );
    }
}

#[test]
fn a_function_that_cannot_be_unwound_cuts_the_stack() {
    // The index's own mark, "refuse to unwind", and a spare opcode.
    for word in [1, 0x8080_00b0, 0x80b4_b0b0] {
        let scene = Scene::at(Arch::Arm, inside(0), &[0, inside(1), 0, 0]);
        assert_eq!(
            addresses(scene.unwind_with(&tables(&[CALLER, &[word]]))),
            (vec![inside(0), inside(1) - 4], End::NoTable)
        );
    }
}

#[test]
fn at_its_first_instruction_a_function_has_saved_nothing() {
    let scene = Scene::at(Arch::Arm, CODE, &[0x5555, 0]).with(14, inside(1));
    let stripped = module(elf::file(Arch::Arm, 0, &tables(&[CALLER, CALLER]), false));
    assert_eq!(
        addresses(scene.unwind_in(&[mapping(Some(&stripped))])),
        (vec![CODE, inside(1) - 4], End::Whole)
    );
}

#[test]
fn a_thumb_call_is_two_or_four_bytes_long() {
    let mut code = vec![0; 0x300];
    code[0x13c..0x140].copy_from_slice(&[0xff, 0xf7, 0x60, 0xff]); // bl
    code[0x23e..0x240].copy_from_slice(&[0x98, 0x47]); // blx r3
    let scene = Scene::at(Arch::Arm, inside(0), &[0, inside(1) + 1, 0, inside(2) + 1, 0, 0]);
    let [index, _] = tables(&[CALLER; 3]);
    assert_eq!(
        addresses(scene.unwind_with(&[section(".text", TEXT, code), index])),
        (vec![inside(0), inside(1) - 3, inside(2) - 1], End::Whole)
    );
}
