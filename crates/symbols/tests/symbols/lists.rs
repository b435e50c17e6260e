//! kallsyms, perf maps, and the table behind them.

use std::fs;

use droidperf_symbols::{TableBuilder, parse_kallsyms, parse_perf_map};
use proptest::prelude::*;

use crate::support::*;

const KALLSYMS: &str = "ffff000000001000 T _text\nffff000000001000 t start\nffff000000001040 t $x.1\n\
    ffff000000001080 D data\nffff000000001100 W weak\nffff000009000000 t probe\t[wifi]\n";

#[test]
fn reads_kallsyms() {
    for text in [KALLSYMS.into(), format!("\u{feff}{}", KALLSYMS.replace('\n', "\r\n"))] {
        let table = parse_kallsyms(text.as_bytes());
        let names =
            [0xfff, 0x1090, 0x1100, 0x800_0000, 0x900_0010].map(|at| name_at(&table, 0xffff << 48 | at));
        assert_eq!(
            names.each_ref().map(Option::as_deref),
            [None, Some("start"), Some("weak"), None, Some("probe [wifi]")]
        );
    }
    assert!(parse_kallsyms(b"0000000000000000 T _text\n0000000000000000 t start\n").is_empty());
}

#[test]
fn kallsyms_from_another_boot_is_moved_to_the_recordings_addresses() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kallsyms"), KALLSYMS).unwrap();
    let text = 0xffff_0000_2000_1000;
    let kernel = symfs(folder.path()).kernel(wanted("[kernel.kallsyms]_text", ""), text, text).unwrap();
    assert_eq!(name_at(kernel.symbols(), kernel.address_of(text + 0x104)).unwrap(), "weak");
}

#[test]
fn a_later_line_of_a_perf_map_replaces_earlier_code() {
    let table =
        parse_perf_map(b"1010 8 old\r\nnot a symbol\n0x2000 0x10 LazyCompile: f a.js:1\n1000 40 new\n3000");
    assert_eq!(name_at(&table, 0x1020).unwrap(), "new");
    assert_eq!(name_at(&table, 0x1010).unwrap(), "new");
    assert_eq!(name_at(&table, 0x200f).unwrap(), "LazyCompile: f a.js:1");
    assert_eq!((name_at(&table, 0x2010), table.len()), (None, 2));
}

#[test]
fn finds_a_devices_perf_map_in_the_symfs() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("perf-42.map"), "10 4 f\n").unwrap();
    let finder = symfs(folder.path());
    assert_eq!(name_at(&finder.perf_map(42, false).unwrap(), 0x12).unwrap(), "f");
    assert!(finder.perf_map(43, false).is_none());
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_table_agrees_with_a_scan(symbols in prop::collection::vec((0..60u64, 0..8u64), 0..20), address in 0..70u64) {
        let mut builder = TableBuilder::default();
        for (index, &(start, size)) in symbols.iter().enumerate() {
            builder.push(start, size, index.to_string().as_bytes());
        }
        let nearest = symbols.iter().enumerate().filter(|(_, it)| it.0 <= address).max_by_key(|(_, it)| it.0);
        let covers = |&(_, &(start, size)): &(usize, &(u64, u64))| {
            address < start + size || size == 0 && symbols.iter().any(|next| next.0 > start)
        };
        prop_assert_eq!(name_at(&builder.finish(), address), nearest.filter(covers).map(|it| it.0.to_string()));
    }
}
