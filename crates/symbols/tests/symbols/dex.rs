//! Methods and line tables in dex, compact dex, vdex and APK files.

use droidperf_fixture::{DexMethod, dex_file};
use droidperf_symbols::{Dex, Source};
use proptest::prelude::*;

use crate::support::*;

const METHODS: [DexMethod; 3] = [
    DexMethod {
        name: "com.example.Shop$1.run",
        file: "Shop.java",
        units: 10,
        lines: &[(1, 40), (4, 300), (8, 41)],
    },
    DexMethod { name: "com.example.Café.größe", file: "Café.kt", units: 2, lines: &[] },
    DexMethod {
        name: "com.example.BigKt.<clinit>",
        file: "Big.kt",
        units: 70_000,
        lines: &[(0, 1), (69_000, 9)],
    },
];

fn read(bytes: &[u8]) -> Dex {
    Dex::open(&Source::memory("file", bytes)).unwrap()
}

fn assert_methods(dex: &Dex, base: u64, addresses: &[u64]) {
    for (expected, address) in METHODS.iter().zip(addresses) {
        let (start, size) = (base + address, 2 * u64::from(expected.units));
        let method = dex.find(start + size - 1).unwrap();
        assert_eq!((&*method.name(), method.address, method.size), (expected.name, start, size));
        assert_eq!(method.source_file().unwrap(), expected.file);
        assert!(dex.find(start + size).is_none());
    }
    let line = |method: usize, unit: u64| {
        dex.find(base + addresses[method])?.line_at(base + addresses[method] + 2 * unit)
    };
    assert_eq!([0, 3, 4, 7, 9].map(|unit| line(0, unit).unwrap()), [40, 40, 300, 300, 41]);
    assert_eq!([line(1, 0), line(2, 68_999), line(2, 69_000)], [None, Some(1), Some(9)]);
}

#[test]
fn reads_each_dex_file_in_a_vdex() {
    let ((standard, first), (compact, second)) = (dex_file(&METHODS, false), dex_file(&METHODS, true));
    assert_methods(&read(&standard), 0, &first);
    let vdex = read(&[&b"vdex021\0dex\n035\0"[..], &standard, &[0; 4], &compact].concat());
    assert_methods(&vdex, 16, &first);
    assert_methods(&vdex, 20 + standard.len() as u64, &second);
}

#[test]
fn compact_dex_finds_line_tables_beyond_the_first_block() {
    let lines: Vec<_> = (0..40).map(|index| [(0, 100 + index)]).collect();
    let method =
        |index: usize| DexMethod { lines: if index % 3 == 0 { &[] } else { &lines[index] }, ..METHODS[0] };
    let dex = read(&dex_file(&(0..40).map(method).collect::<Vec<_>>(), true).0);
    let expected = (0..40).map(|index| (index % 3 != 0).then_some(100 + index));
    assert!(dex.methods().map(|method| method.line_at(method.address)).eq(expected));
}

#[test]
fn addresses_are_offsets_in_the_apk_or_in_its_entry() {
    let (dex, addresses) = dex_file(&METHODS, false);
    let (apk, starts) = zip(&[("classes.dex", &dex, true), ("classes2.dex", &dex, false)]);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("base.apk"), apk).unwrap();
    let finder = symfs(folder.path());
    assert_methods(&finder.dex(wanted("/data/app/base.apk", "")).unwrap(), starts[1], &addresses);
    assert_methods(&finder.dex(wanted("/data/app/base.apk!/classes.dex", "")).unwrap(), 0, &addresses);
    assert_eq!(symdir(folder.path()).all_dex().map(|dex| dex.methods().len()).collect::<Vec<_>>(), [6]);
}

#[test]
fn a_vdex_without_code_says_so() {
    let error = Dex::open(&Source::memory("base.vdex", &b"vdex027\0\0\0\0\0"[..])).unwrap_err();
    assert_eq!(error.to_string(), "base.vdex: it holds no readable dex code");
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_damaged_files_methods_lie_inside_it(compact: bool, changes in prop::collection::vec(any::<(usize, u8)>(), 1..12)) {
        let bytes = damaged(&dex_file(&METHODS[..2], compact).0, &changes);
        for method in Dex::open(&Source::memory("file", &bytes[..])).iter().flat_map(Dex::methods) {
            prop_assert!(method.address + method.size <= bytes.len() as u64 && !method.name().is_empty());
            _ = (method.source_file(), method.line_at(method.address + 2));
        }
    }
}
