//! Files that are compressed, cut off, damaged or not traces at all.

use std::io::Write;

use droidperf_fixture::{Message, TraceBuilder, example_startup};
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use proptest::prelude::*;

use crate::support::{rows, seeded, stat, try_load};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

fn in_packet(field: u32, bytes: &[u8]) -> Vec<u8> {
    Message::new().message(1, Message::new().bytes(field, bytes)).into_bytes()
}

fn deflated_packet(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    in_packet(50, &encoder.finish().unwrap())
}

/// A packet for each slice.
fn slices(count: i64) -> Vec<u8> {
    let mut trace = TraceBuilder::new();
    for n in 0..count {
        trace.at(n * 100, 1).slice(&format!("slice {}", n * 7919), 10);
        trace.flush();
    }
    trace.to_bytes()
}

fn error(bytes: &[u8]) -> String {
    try_load(bytes).unwrap_err().to_string()
}

#[test]
fn every_kind_of_compression_gives_the_same_trace() {
    let (plain, half) = (slices(200), slices(100).len());
    let expected = rows(&try_load(&plain).unwrap(), "slice", "ts dur name");
    let two_members = [gzip(&plain[..half + 3]), gzip(&plain[half + 3..])].concat();
    let mixed = [deflated_packet(&plain[..half]), in_packet(133, &zstd(&plain[half..]))].concat();
    for bytes in [gzip(&plain), zstd(&plain), two_members, gzip(&zstd(&mixed)), mixed] {
        let trace = try_load(&bytes).unwrap();
        assert_eq!((rows(&trace, "slice", "ts dur name"), trace.warnings()), (expected.clone(), vec![]));
    }
}

#[test]
fn a_cut_off_trace_gives_what_it_holds_and_says_so() {
    let plain = slices(8000);
    for whole in
        [plain.clone(), gzip(&plain), zstd(&plain), deflated_packet(&plain), in_packet(133, &zstd(&plain))]
    {
        let trace = try_load(&whole[..whole.len() * 3 / 4]).unwrap();
        assert!((3000..8000).contains(&trace.slice.len()), "{}", trace.slice.len());
        assert_eq!(stat(&trace, "trace_cut_off"), 1);
        assert!(
            trace.warnings().iter().map(|warning| warning.contains("cut off")).eq([true]),
            "{:?}",
            trace.warnings()
        );
    }
}

#[test]
fn files_that_are_not_traces_are_named() {
    let crlf = slices(50)
        .iter()
        .flat_map(|&byte| if byte == b'\n' { vec![b'\r', byte] } else { vec![byte] })
        .collect::<Vec<_>>();
    for (bytes, expected) in [
        (&b""[..], "empty"),
        (&gzip(b""), "empty"),
        (b"hello", "not a Perfetto trace"),
        (b"\n\nsome notes\n", "not a Perfetto trace"),
        (b"\n\x03\x01\x02\x03", "not a Perfetto trace"),
        (b"\n\x50\x01", "cut off within its first packet"),
        (b"\xef\xbb\xbf\n{ \"traceEvents\": []}", "JSON"),
        (b"2ELIFREP\0\0", "perf.data"),
        (b"<!doctype HTML>", "HTML"),
        (&crlf, "CRLF"),
        (&(0..5).fold(slices(1), |bytes, _| gzip(&bytes)), "layers of compression"),
    ] {
        assert!(error(bytes).contains(expected), "{expected}: {}", error(bytes));
    }
}

#[test]
fn corruption_is_an_error_with_its_place() {
    let good = slices(3);
    let nested = deflated_packet(&deflated_packet(&good));
    for damage in [
        &[0x0f; 20][..],
        &[0; 20],
        &[0x0a, 2, 0x0f, 0],
        &[0x0a, 0xff, 0xff, 0xff, 0xff, 0x7f],
        &in_packet(50, b"not zlib"),
        &nested,
    ] {
        let message = error(&[&good, damage, &good].concat());
        assert!(
            message.starts_with("corrupt trace") && message.ends_with(&format!("at byte {}", good.len())),
            "{message}"
        );
    }
    let mut bad_checksum = gzip(&good);
    *bad_checksum.iter_mut().nth_back(5).unwrap() ^= 1;
    assert!(error(&bad_checksum).contains("cannot decompress"));
}

#[test]
fn damage_inside_a_packet_is_counted_and_the_rest_is_kept() {
    let trace = try_load(&[slices(3), in_packet(1, &[0x0f]), in_packet(2, &[0x0f])].concat()).unwrap();
    assert_eq!((trace.slice.len(), stat(&trace, "packet_malformed"), trace.warnings().len()), (3, 2, 1));
}

#[test]
fn a_packet_may_not_expand_without_limit() {
    let frames = zstd(&[0; 1 << 20]).repeat(257);
    assert!(error(&in_packet(133, &frames)).contains("256 MiB"));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn damaged_bytes_give_ordered_tables_or_an_error(
        changes in proptest::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6),
        cut in any::<prop::sample::Index>(),
    ) {
        static EXAMPLE: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(example_startup);
        let mut bytes = EXAMPLE.clone();
        changes.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        bytes.truncate(bytes.len() - cut.index(bytes.len() / 2));
        match try_load(&bytes) {
            Ok(trace) => prop_assert!(trace.slice.ts.as_slice().is_sorted() && trace.thread_state.ts.as_slice().is_sorted()),
            Err(error) => prop_assert_eq!(error.to_string().lines().count(), 1),
        }
    }
}
