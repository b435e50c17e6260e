//! perf's register sets.

use droidperf_unwind::{Arch, Registers};

/// The registers of a sample in which each holds 100 plus its bit in the mask, with `upper` bits set too.
fn sampled(machine: Arch, abi: u64, mask: u64, upper: u64) -> Option<(Arch, Vec<u64>)> {
    let bits = (0..64u64).filter(|bit| mask >> bit & 1 == 1);
    let values: Vec<u8> = bits.flat_map(|bit| ((100 + bit) | upper).to_le_bytes()).collect();
    let registers = Registers::from_perf(machine, abi, mask, &values)?;
    Some((registers.arch(), (0..64).filter_map(|number| Some(registers.get(number)? - 100)).collect()))
}

#[test]
fn x86_registers_are_put_in_dwarfs_order() {
    let wide = [0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8];
    assert_eq!(sampled(Arch::X86_64, 2, 0xff_0fff, 0), Some((Arch::X86_64, wide.to_vec())));
    for machine in [Arch::X86, Arch::X86_64] {
        assert_eq!(
            sampled(machine, 1, 0xff_0fff, 1 << 40),
            Some((Arch::X86, vec![0, 2, 3, 1, 7, 6, 4, 5, 8]))
        );
    }
}

#[test]
fn a_32_bit_process_on_arm64_has_its_pc_in_the_64_bit_slot() {
    let all = (1 << 33) - 1;
    assert_eq!(sampled(Arch::Arm64, 2, all | 1 << 46, 0), Some((Arch::Arm64, (0..33).collect())));
    assert_eq!(sampled(Arch::Arm64, 1, all, 1 << 40), Some((Arch::Arm, (0..15).chain([32]).collect())));
    assert_eq!(sampled(Arch::Arm, 1, 0xffff, 0), Some((Arch::Arm, (0..16).collect())));
}

#[test]
fn a_sample_needs_a_pc_and_a_stack_pointer() {
    assert_eq!(sampled(Arch::X86_64, 2, 0b1_1100_0000, 0), Some((Arch::X86_64, vec![6, 7, 8])));
    assert_eq!(sampled(Arch::X86_64, 2, 0b1_0100_0000, 0), None);
    assert_eq!(sampled(Arch::Arm64, 0, u64::MAX, 0), None);
    assert_eq!(Registers::from_perf(Arch::Arm64, 2, u64::MAX, &[0; 100]), None);
}
