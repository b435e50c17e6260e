//! The search for binaries.

use std::fs;
use std::sync::Arc;

use droidperf_symbols::{Finder, Missing, SearchPaths, Wanted};

use crate::support::*;

const PATH: &str = "/data/app/x/lib/lib.so";
const OTHER_ID: &str = "ffeeddccbbaa99887766554433221100f1f2f3f4";

#[test]
fn finds_a_binary_in_each_kind_of_symfs() {
    for script in [
        "mkdir -p fs/data/app/x/lib; $CC -o fs/data/app/x/lib/lib.so".into(),
        "mkdir fs; $CC -o fs/lib.so".into(),
        format!(
            "mkdir -p fs/a; $CC -o fs/a/b.so; printf '\\357\\273\\2770x{ID}=a\\\\b.so\\r\\n' > fs/build_id_list"
        ),
        format!("mkdir -p fs/.build-id/00; $CC -o fs/.build-id/00/{}.debug", &ID[2..]),
    ] {
        let folder = build(&script);
        assert!(symfs(&folder.path().join("fs")).find(wanted(PATH, ID)).unwrap().has_lines(), "{script}");
    }
}

#[test]
fn joins_a_stripped_binary_with_its_debug_file_once_for_all_threads() {
    let folder = build("$CC -o a; mkdir -p x/y; objcopy --only-keep-debug a x/b; strip a -o x/y/c; rm a");
    let finder = symdir(folder.path());
    let find = || finder.find(wanted(PATH, ID)).unwrap();
    let [binary, again] =
        std::thread::scope(|scope| [find, find].map(|it| scope.spawn(it)).map(|it| it.join().unwrap()));
    assert!(Arc::ptr_eq(&binary, &again));
    assert!(binary.image().has_code() && binary.has_lines());
    assert!(!range_of(&binary, "hidden").is_empty());
}

#[test]
fn refuses_and_names_another_build() {
    let folder = build("$CC -o lib.so");
    let file = folder.path().join("lib.so");
    let file = file.to_str().unwrap();
    let expected = format!("refused {file}: it has build id {ID}, and the recording has build id {OTHER_ID}");
    for (finder, path) in
        [(symfs(folder.path()), PATH), (symdir(folder.path()), PATH), (Finder::default(), file)]
    {
        assert_eq!(finder.find(wanted(path, OTHER_ID)).unwrap_err().to_string(), expected);
    }
}

#[test]
fn a_short_id_matches_its_padded_form() {
    let folder = build(
        "mkdir -p .build-id/01; $CC -Wl,--build-id=0x0102030405060708 -o .build-id/01/02030405060708.debug",
    );
    assert!(symfs(folder.path()).find(wanted(PATH, "0102030405060708000000000000000000000000")).is_ok());
}

#[test]
fn trusts_a_files_own_path_only_with_an_id_or_on_this_machine() {
    let folder = build("$CC -o lib.so; mkfifo pipe");
    let [file, pipe] = ["lib.so", "pipe"].map(|name| folder.path().join(name).display().to_string());
    let finder = Finder::default();
    assert_eq!(finder.find(wanted(&file, "")).unwrap_err(), Missing::NotFound);
    assert!(finder.find(wanted(&file, ID)).is_ok());
    assert!(finder.find(Wanted { local: true, ..wanted(&file, "") }).is_ok());
    assert_eq!(finder.find(wanted(&pipe, ID)).unwrap_err(), Missing::NotFound);
}

#[test]
fn a_recorded_path_cannot_leave_the_symfs() {
    let folder = build("$CC -o lib.so; mkdir fs");
    assert_eq!(
        symfs(&folder.path().join("fs")).find(wanted("/../lib.so", "")).unwrap_err(),
        Missing::NotFound
    );
}

#[test]
fn without_an_id_a_name_counts_only_if_one_build_has_it() {
    let folder = build(&format!("mkdir a b; $CC -o a/lib.so; $CC -Wl,--build-id=0x{OTHER_ID} -o b/lib.so"));
    assert!(symdir(&folder.path().join("a")).find(wanted(PATH, "")).is_ok());
    assert_eq!(symdir(folder.path()).find(wanted(PATH, "")).unwrap_err(), Missing::NotFound);
}

#[test]
fn follows_a_debuglink_whose_checksum_is_right() {
    let folder = build(
        "$CC -Wl,--build-id=none -o lib.so; mkdir .debug; objcopy --only-keep-debug lib.so .debug/lib.dbg
         objcopy -S --add-gnu-debuglink=.debug/lib.dbg lib.so",
    );
    let has_lines = || symfs(folder.path()).find(wanted(PATH, "")).unwrap().has_lines();
    assert!(has_lines());
    droidperf_fixture::shell(folder.path(), "echo >> .debug/lib.dbg");
    assert!(!has_lines());
}

#[test]
fn reads_libraries_inside_an_apk() {
    let folder = build("$CC -o built; mkdir fs");
    let (library, fs) = (fs::read(folder.path().join("built")).unwrap(), folder.path().join("fs"));
    let (apk, starts) = zip(&[("lib/x86/packed.so", &library, true), ("lib/x86/stored.so", &library, false)]);
    fs::write(fs.join("base.apk"), apk).unwrap();
    let finder = symfs(&fs);
    for path in ["/data/app/x/base.apk!/lib/x86/stored.so", "/data/app/x/base.apk!/lib/x86/packed.so"] {
        assert!(finder.find(wanted(path, ID)).unwrap().has_lines());
    }
    let entry_at = |offset| finder.entry_in_apk(wanted("/data/app/x/base.apk", ""), offset);
    assert_eq!(
        entry_at(starts[1] + 4096),
        Some(("/data/app/x/base.apk!/lib/x86/stored.so".into(), starts[1]))
    );
    assert_eq!(entry_at(starts[0]), None);
    assert!(symdir(&fs).find(wanted(PATH, ID)).is_ok());
}

#[test]
fn a_jit_mappings_addresses_are_absolute() {
    let folder = build(
        "$CC -Wl,-Ttext-segment=0x5000000 -o image; { printf %0100d 0; cat image image; } > perf_jit_app_cache",
    );
    let size = fs::metadata(folder.path().join("image")).unwrap().len();
    let path = format!("/data/local/tmp/perf_jit_app_cache:100-{}", 100 + size);
    let binary = symfs(folder.path()).find(wanted(&path, "")).unwrap();
    let ip = range_of(&binary, "hidden").start + 4;
    assert_eq!(name_at(binary.symbols(), binary.address_of(ip, ip - 4, 100)).unwrap(), "hidden");
}

#[test]
fn vmlinux_follows_the_kernel_to_where_it_was_loaded() {
    let folder = build("$CC -o kernel");
    let file = open(&folder, "kernel");
    let (text, visible) = (file.image().section(".text").unwrap().address, range_of(&file, "visible").start);
    let finder =
        Finder::new(SearchPaths { vmlinux: Some(folder.path().join("kernel")), ..Default::default() })
            .unwrap();
    let slide = 0xffff_ffc0_0820_0000;
    for (map, start, offset) in
        [("[kernel.kallsyms]", text + slide, 0), ("[kernel.kallsyms]visible", 0, visible + slide)]
    {
        let kernel = finder.kernel(wanted(map, ID), start, offset).unwrap();
        assert_eq!(name_at(kernel.symbols(), kernel.address_of(visible + slide)).unwrap(), "visible");
    }
    let error = |id, start| finder.kernel(wanted("[kernel.kallsyms]", id), start, 0).unwrap_err().to_string();
    assert!(error(ID, 0).contains("does not say where the kernel was loaded"));
    assert!(error(OTHER_ID, slide).starts_with("refused"));
}

#[test]
fn a_folder_that_is_not_there_is_an_error() {
    let error =
        Finder::new(SearchPaths { symdirs: vec!["no/such".into()], ..Default::default() }).err().unwrap();
    assert_eq!(error.file, "no/such");
}
