//! A stopped thread whose true call stack is known.

use std::sync::Arc;

use droidperf_symbols::{Binary, Source};
use droidperf_unwind::{Arch, End, Frame, FrameKind, Mapping, Module, Origin, Registers, Stack, Unwinder};

use crate::elf::{self, BIAS, Cfi, FUNCTION, Section, TEXT, return_column};

pub const ARCHES: [Arch; 4] = [Arch::Arm, Arch::Arm64, Arch::X86, Arch::X86_64];

/// Where the first function is mapped.
pub const CODE: u64 = 0x7123_4000;
pub const SP: u64 = 0xbe00_0000;

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(3);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

pub fn module(bytes: Vec<u8>) -> Module {
    Module::new(|| Binary::open(Source::memory("test.so", bytes)).ok().map(Arc::new))
}

pub fn library(arch: Arch, sections: &[Section]) -> Module {
    module(elf::file(arch, 0, sections, true))
}

pub fn mapping(module: Option<&Module>) -> Mapping<'_> {
    Mapping { start: CODE, end: CODE + 0x2000, origin: Origin::FileOffset(TEXT - BIAS), module }
}

/// An address in the body of a function.
pub fn inside(function: u64) -> u64 {
    CODE + function * FUNCTION + 0x40
}

/// The address that stands for the call that returns to `address`, except in Thumb code.
pub fn call_before(arch: Arch, address: u64) -> u64 {
    address - if arch.lr().is_some() { 4 } else { 1 }
}

pub fn addresses((frames, end): (Vec<Frame>, End)) -> (Vec<u64>, End) {
    (frames.iter().map(|frame| frame.address).collect(), end)
}

pub struct Scene {
    pub arch: Arch,
    pub registers: Registers,
    /// Words, from [`SP`] up.
    pub stack: Vec<u64>,
    pub functions: Vec<Cfi>,
    pub frames: Vec<Frame>,
}

impl Scene {
    /// A thread at `pc`, with these words on its stack.
    pub fn at(arch: Arch, pc: u64, stack: &[u64]) -> Self {
        let registers = Registers::new(arch, pc, SP);
        Self { arch, registers, stack: stack.to_vec(), functions: Vec::new(), frames: Vec::new() }
    }

    /// Function 0, called by function 1, and so on up to an outermost function. Each frame has so many words,
    /// topped by a frame record, and its rule starts from the frame pointer if the flag is set.
    pub fn calls(arch: Arch, frames: &[(u64, bool)]) -> Self {
        let (mut scene, word) = (Self::at(arch, inside(0), &[]), u64::from(arch.word()));
        let record =
            |depth: usize| SP + (frames[..=depth].iter().map(|frame| frame.0).sum::<u64>() - 2) * word;
        scene.registers.set(arch.fp(), Some(record(0)));
        scene.frames.push(Frame { address: inside(0), sp: SP, kind: FrameKind::Interrupted });
        for (depth, &(words, from_fp)) in frames.iter().enumerate() {
            let (cfi, returns_to) = (Cfi::default().advance(8), inside(depth as u64 + 1));
            let cfi = if from_fp { cfi.cfa(arch.fp(), 2 * word) } else { cfi.cfa(arch.sp(), words * word) };
            scene.functions.push(cfi.saved(return_column(arch), word).saved(arch.fp(), 2 * word));
            scene.stack.extend((2..words).map(|_| 0x5555));
            scene.stack.extend([if depth + 1 < frames.len() { record(depth + 1) } else { 0 }, returns_to]);
            let (address, sp) = (call_before(arch, returns_to), record(depth) + 2 * word);
            scene.frames.push(Frame { address, sp, kind: FrameKind::Caller });
        }
        scene.functions.push(Cfi::default().undefined(return_column(arch)));
        scene
    }

    pub fn usual(arch: Arch) -> Self {
        Self::calls(arch, &[(4, false), (10, true), (2, false), (6, true)])
    }

    pub fn with(mut self, register: u16, value: u64) -> Self {
        self.registers.set(register, Some(value));
        self
    }

    pub fn eh_frame(&self) -> [Section; 2] {
        elf::eh_frame(self.arch, "zR", &self.functions)
    }

    /// Unwinds twice, since the second time takes every rule from the cache.
    pub fn unwind_in(&self, maps: &[Mapping]) -> (Vec<Frame>, End) {
        let (mut unwinder, bytes) = (Unwinder::default(), elf::words(self.arch, &self.stack));
        let [first, cached] = [(); 2].map(|()| {
            let mut frames = Vec::new();
            let end =
                unwinder.unwind(&self.registers, Stack::new(self.registers.sp(), &bytes), maps, &mut frames);
            (frames, end)
        });
        assert_eq!(first, cached);
        first
    }

    pub fn unwind_with(&self, sections: &[Section]) -> (Vec<Frame>, End) {
        self.unwind_in(&[mapping(Some(&library(self.arch, sections)))])
    }

    pub fn unwind(&self) -> (Vec<Frame>, End) {
        self.unwind_with(&self.eh_frame())
    }

    pub fn truth(&self) -> (Vec<Frame>, End) {
        (self.frames.clone(), End::Whole)
    }
}
