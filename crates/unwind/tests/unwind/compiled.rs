//! Tables from a real compiler and linker, and signal frames and signatures from an emulated kernel and processor.

use std::process::Command;
use std::sync::Arc;

use droidperf_symbols::{Binary, Source};
use droidperf_unwind::{Arch, End, Mapping, Module, Origin, Registers, Stack, Unwinder};

const CALLS: [&str; 9] =
    ["handler", "restorer", "leaf", "recursive", "recursive", "recursive", "resized", "outer", "_start"];

const NO_EH_FRAME: &str = "-g -fno-unwind-tables -fno-asynchronous-unwind-tables";

fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {output:?}");
    output.stdout
}

/// Builds and runs `sampled.c`, checks its sample's stack, and gives the words of that sample.
fn check(arch: Arch, flags: &str) -> Vec<u64> {
    let (target, emulator) = match arch {
        Arch::Arm => ("armv7a-linux-androideabi", "qemu-arm"),
        Arch::Arm64 => ("aarch64-linux-android", "qemu-aarch64"),
        Arch::X86 => ("i686-linux-android", "qemu-i386"),
        Arch::X86_64 => ("x86_64-linux-android", "qemu-x86_64"),
    };
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("sampled");
    output(
        Command::new("clang")
            .args([
                "-target",
                target,
                "-O2",
                "-fno-pic",
                "-static",
                "-nostdlib",
                "-fuse-ld=lld",
                "-fomit-frame-pointer",
            ])
            .args(flags.split(' '))
            .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/unwind/sampled.c"), "-o"])
            .arg(&program),
    );
    let sample = output(Command::new(emulator).args(["-cpu", "max"]).arg(&program));
    let word = usize::from(arch.word());
    let value = |bytes: &[u8]| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    let words: Vec<_> = sample.chunks(word).map(value).collect();
    let mut registers = Registers::new(arch, words[0], words[1]);
    registers.set(arch.fp(), Some(words[2]));

    let binary = Arc::new(Binary::open(Source::file(&program).unwrap()).unwrap());
    let module = Module::new({
        let binary = binary.clone();
        || Some(binary)
    });
    let code = *binary.image().segments().iter().find(|segment| segment.executable).unwrap();
    let (start, origin) = (code.address, Origin::FileOffset(code.offset));
    let maps = [Mapping { start, end: start + code.size, origin, module: Some(&module) }];
    let (mut unwinder, mut frames) = (Unwinder::default(), Vec::new());
    for cached in [false, true] {
        let end =
            unwinder.unwind(&registers, Stack::new(words[1], &sample[3 * word..]), &maps[..], &mut frames);
        let name = |address| binary.symbols().find(address).map(|symbol| symbol.name().to_string());
        let names: Vec<_> = frames.iter().map(|frame| name(frame.address).unwrap_or_default()).collect();
        assert_eq!((names, end), (CALLS.map(String::from).to_vec(), End::Whole), "{flags}, cached: {cached}");
    }
    words
}

#[test]
#[ignore = "needs clang, lld and qemu-user"]
fn arm64() {
    check(Arch::Arm64, "-DSIGINFO=1");
    check(Arch::Arm64, &format!("-DSIGINFO=1 {NO_EH_FRAME} -Wl,--compress-debug-sections=zlib"));
}

#[test]
#[ignore = "needs clang, lld and qemu-user"]
fn arm64_with_signed_return_addresses() {
    for protection in ["standard", "pac-ret+leaf+b-key"] {
        let words = check(Arch::Arm64, &format!("-DSIGINFO=1 -mbranch-protection={protection}"));
        assert!(
            words.iter().any(|word| word >> 48 != 0 && (word & !(0x7f << 48)).abs_diff(words[0]) < 0x1000)
        );
    }
}

#[test]
#[ignore = "needs clang, lld and qemu-user"]
fn arm() {
    for flags in ["-DSIGINFO=0 -mthumb", "-DSIGINFO=1 -mthumb", "-DSIGINFO=0 -marm", "-DSIGINFO=1 -marm"] {
        check(Arch::Arm, &format!("{flags} -funwind-tables"));
        check(Arch::Arm, &format!("{flags} {NO_EH_FRAME}"));
    }
}

#[test]
#[ignore = "needs clang, lld and qemu-user"]
fn x86() {
    for (arch, flags) in
        [(Arch::X86, "-DSIGINFO=0"), (Arch::X86, "-DSIGINFO=1"), (Arch::X86_64, "-DSIGINFO=1")]
    {
        check(arch, flags);
        check(arch, &format!("{flags} {NO_EH_FRAME}"));
    }
}
