//! Symbol tables, stubs, load bias and DWARF.

use std::fs;
use std::io::Write;
use std::sync::LazyLock;

use droidperf_fixture::shell;
use droidperf_symbols::{Arch, Binary, CodeKind, Source};
use proptest::prelude::*;

use crate::support::*;

fn assert_inlined_call(binary: &Binary) {
    let chains: Vec<_> = range_of(binary, "hidden").map(|address| binary.frames_at(address)).collect();
    let chain =
        chains.iter().find(|chain| chain.len() == 2 && chain[0].line == Some(3)).expect("an inlined call");
    let chain: Vec<_> = chain.iter().map(|it| (it.function.as_deref().unwrap(), it.line.unwrap())).collect();
    assert_eq!(chain, [("square", 3), ("hidden", 7)]);
    assert!(chains[0][0].file.as_ref().unwrap().ends_with("/lib.c"));
}

/// The file offset of `hidden` must lead to the same address through the debug file alone.
fn assert_same_bias(whole: &Binary, debug: &Binary) {
    let (address, text) = (range_of(whole, "hidden").start, whole.image().section(".text").unwrap());
    let offset = address - text.address + text.offset;
    assert!(!debug.image().has_code());
    for binary in [whole, debug] {
        assert_eq!(
            binary.address_of(0x7000_0000 + offset % 4096, 0x7000_0000, offset / 4096 * 4096),
            address
        );
    }
}

#[test]
fn names_functions_and_stubs() {
    let folder = build("$CC -o lib.so");
    let binary = open(&folder, "lib.so");
    assert_eq!(binary.build_id().unwrap().to_string(), ID);
    assert!(!binary.is_stripped());
    for name in ["hidden", "visible", "outside@plt"] {
        let range = range_of(&binary, name);
        assert_eq!(name_at(binary.symbols(), range.end - 1).as_deref(), Some(name));
        assert_ne!(name_at(binary.symbols(), range.end).as_deref(), Some(name));
    }
    assert_eq!(name_at(binary.symbols(), binary.image().section(".plt").unwrap().address).unwrap(), "@plt");
    assert!(binary.symbols().iter().all(|symbol| symbol.name() != "__visible_alias"));
}

#[test]
fn a_stripped_function_does_not_take_its_neighbours_name() {
    let folder = build("$CC -o lib.so; strip lib.so -o stripped.so");
    let (whole, stripped) = (open(&folder, "lib.so"), open(&folder, "stripped.so"));
    assert!(stripped.is_stripped() && !stripped.has_lines());
    assert_eq!(name_at(stripped.symbols(), range_of(&whole, "hidden").start), None);
    assert_eq!(range_of(&stripped, "visible"), range_of(&whole, "visible"));
}

#[test]
fn reads_gnu_debugdata_and_reports_its_damage() {
    let folder = build("$CC -o lib.so; objcopy --only-keep-debug lib.so mini; objcopy -S -K hidden mini");
    let mut xz = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    xz.write_all(&fs::read(folder.path().join("mini")).unwrap()).unwrap();
    let xz = xz.finish().unwrap();
    fs::write(folder.path().join("good"), &xz).unwrap();
    fs::write(folder.path().join("bad"), &xz[..xz.len() / 2]).unwrap();
    shell(
        folder.path(),
        "for x in good bad; do objcopy -S --add-section .gnu_debugdata=$x lib.so $x.so; done",
    );
    let (whole, good, bad) = (open(&folder, "lib.so"), open(&folder, "good.so"), open(&folder, "bad.so"));
    assert_eq!(range_of(&good, "hidden"), range_of(&whole, "hidden"));
    for binary in [&good, &bad] {
        assert_eq!(range_of(binary, "visible"), range_of(&whole, "visible"));
    }
    assert_eq!(good.damage(), None);
    assert!(bad.damage().unwrap().to_string().contains("bad.so: damaged compressed data"));
}

#[test]
fn gives_lines_and_inlined_calls() {
    for flags in ["-gdwarf-4", "-gdwarf-5", "-Wl,--compress-debug-sections=zlib"] {
        assert_inlined_call(&open(&build(&format!("$CC {flags} -o lib.so")), "lib.so"));
    }
}

#[test]
fn the_load_bias_does_not_come_from_a_debug_files_offsets() {
    let layouts = ["-z,separate-code", "-z,noseparate-code", "-z,separate-code,-Ttext-segment=0x40000"];
    for layout in layouts {
        let folder =
            build(&format!("$CC -Wl,{layout} -o lib.so; objcopy --only-keep-debug lib.so lib.debug"));
        assert_same_bias(&open(&folder, "lib.so"), &open(&folder, "lib.debug"));
    }
}

#[test]
#[ignore = "needs clang, lld and llvm"]
fn reads_what_the_ndks_tools_make_for_each_architecture() {
    let targets = [
        ("aarch64-linux-android -mbranch-protection=standard -Wl,-z,max-page-size=16384", Arch::Arm64),
        ("armv7a-linux-androideabi -mthumb", Arch::Arm),
        ("i686-linux-android", Arch::X86),
        ("x86_64-linux-android -fcf-protection", Arch::X86_64),
    ];
    for (target, arch) in targets {
        let folder = build(&format!(
            "clang $FLAGS -fuse-ld=lld --target={target} -o lib.so; llvm-objcopy --only-keep-debug lib.so lib.debug"
        ));
        let binary = open(&folder, "lib.so");
        assert_eq!(binary.arch(), arch);
        assert_inlined_call(&binary);
        assert_same_bias(&binary, &open(&folder, "lib.debug"));
        assert_eq!(
            range_of(&binary, "outside@plt").count(),
            if arch == Arch::Arm64 { 24 } else { 16 },
            "{target}"
        );
        let kind = if arch == Arch::Arm { CodeKind::Thumb } else { CodeKind::Code };
        assert_eq!(binary.code_kind(range_of(&binary, "hidden").start), kind);
        assert!(binary.symbols().iter().all(|symbol| !symbol.name().starts_with('$')));
    }
}

#[test]
fn a_file_that_is_cut_short_is_named() {
    let cut = Binary::open(Source::memory("cut.so", &LIBRARY[..1000])).unwrap_err();
    assert!(cut.to_string().starts_with("cut.so: cut short: it ends at 1000"), "{cut}");
    let text = Binary::open(Source::memory("text.so", &b"INPUT"[..])).unwrap_err();
    assert_eq!(text.to_string(), "text.so: not a little-endian ELF file");
}

static LIBRARY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    fs::read(build("$CC -Wl,-z,noseparate-code,-z,norelro -o lib.so").path().join("lib.so")).unwrap()
});

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_damaged_file_still_has_ordered_symbols(changes in prop::collection::vec(any::<(usize, u8)>(), 1..40)) {
        if let Ok(binary) = Binary::open(Source::memory("lib.so", damaged(&LIBRARY, &changes))) {
            prop_assert!(binary.symbols().iter().is_sorted_by(|a, b| a.address < b.address));
            for symbol in binary.symbols().iter() {
                binary.frames_at(binary.address_of(symbol.address, 0, 0));
                prop_assert!(binary.image().bytes_at(symbol.address, 16).is_none_or(|bytes| bytes.len() <= 16));
            }
        }
    }
}

#[test]
#[ignore = "needs clang, lld and llvm"]
fn code_at_line_zero_has_no_file() {
    let source =
        r#".file 1 "a.c"; .text; .globl f; .type f,%function; f: .loc 1 5; nop; .loc 1 0; nop; .size f,.-f"#;
    let unit = r#".section .debug_abbrev; .byte 1,17,0,16,6,17,1,18,1,0,0,0
        .section .debug_info; .long 28; .short 3; .long 0; .byte 8,1; .long 0; .quad f,f+2"#;
    let folder = build(&format!(
        "echo '{source}\n{unit}' > f.s; clang --target=x86_64-linux -fuse-ld=lld -shared -nostdlib f.s -o f.so"
    ));
    let binary = open(&folder, "f.so");
    let place = |address| binary.frames_at(address).pop().map(|frame| (frame.file.is_some(), frame.line));
    assert_eq!(
        Vec::from_iter(range_of(&binary, "f").map(place)),
        [Some((true, Some(5))), Some((false, None))]
    );
}
