//! Each CPU's kind, capacity and frequencies.

use crate::build::{Builder, MAX_CPUS, Stat};
use crate::wire::{Decode, Decoded, messages};
use crate::{ArgValue, CpuFrequency, CpuId};

/// The features that have names, from the lowest bit up.
const FEATURES: [&str; 2] = ["cpu_features.mte", "cpu_features.mte3"];

messages! {
    struct Info<'a> { 1 cpus: Vec<Cpu<'a>> }
    struct Cpu<'a> { 1 processor: &'a [u8], 2 frequencies: Vec<u32>, 3 capacity: Option<u32>, 4 arm: Option<Arm>, 5 features: u64 }
    struct Arm { 1 implementer: u64, 2 architecture: u64, 3 variant: u64, 4 part: u64, 5 revision: u64 }
}

pub fn import(out: &mut Builder, bytes: &[u8]) -> Decoded {
    let mut cpus = Info::decode(bytes)?.cpus;
    cpus.truncate(MAX_CPUS as usize);
    // Cores are alike if their capacity is, or failing that their top frequency.
    let by = |speed: fn(&Cpu<'_>) -> Option<u32>| cpus.iter().map(speed).collect::<Option<Vec<_>>>();
    let speeds = by(|cpu| cpu.capacity)
        .or_else(|| by(|cpu| cpu.frequencies.iter().max().copied()))
        .unwrap_or_default();
    let mut clusters = speeds.clone();
    clusters.sort_unstable();
    clusters.dedup();

    for (number, cpu) in (0..).zip(&cpus) {
        out.add_cpu(number);
        let id = CpuId(number);
        out.trace.cpu.cluster_id[id] = speeds
            .get(number as usize)
            .map_or(0, |speed| clusters.partition_point(|slower| slower < speed) as u32);
        out.trace.cpu.processor[id] =
            out.strings.optional(Some(cpu.processor).filter(|name| !name.is_empty()));
        out.trace.cpu.capacity[id] = cpu.capacity.into();
        cpu.frequencies
            .iter()
            .for_each(|&freq| _ = out.trace.cpu_frequencies.push(CpuFrequency { cpu: number, freq }));

        let registers = cpu.arm.iter().flat_map(|arm| {
            [
                ("arm_cpu_implementer", arm.implementer),
                ("arm_cpu_architecture", arm.architecture),
                ("arm_cpu_variant", arm.variant),
                ("arm_cpu_part", arm.part),
                ("arm_cpu_revision", arm.revision),
            ]
        });
        let features = (cpu.features != 0).then_some(("cpu_features.raw_bitmap", cpu.features));
        let mut args: Vec<_> =
            registers.chain(features).map(|(key, value)| (key, ArgValue::Uint(value))).collect();
        let named = (0..).zip(FEATURES).filter(|(bit, _)| cpu.features >> bit & 1 == 1);
        args.extend(named.map(|(_, key)| (key, ArgValue::Bool(true))));
        out.stats.add(Stat::cpu_info_unknown_cpu_features, (cpu.features >> FEATURES.len() != 0).into());
        if !args.is_empty() {
            out.trace.cpu.arg_set_id[id] = out.args(&args).into();
        }
    }
    Ok(())
}
