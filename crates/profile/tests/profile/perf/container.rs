//! The forms of the file, whole and damaged.

use std::io::Write;

use droidperf_fixture::{KERNEL_START, PerfBuilder, perf_record};
use droidperf_profile::{Options, Unwound};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn busy(recording: PerfBuilder, samples: u64) -> PerfBuilder {
    let mut recording = with_app(recording);
    for time in 1..=samples {
        recording.at(time, 10, 10).sample(time, &[LEAF, WORK, MAIN][time as usize % 3..]);
    }
    recording
}

/// Moves the records into a zstd frame that is never ended, cut into pieces without regard to them.
fn compressed(mut recording: PerfBuilder, kind: u32) -> PerfBuilder {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.write_all(&std::mem::take(&mut recording.records)).and_then(|()| encoder.flush()).unwrap();
    for piece in encoder.get_ref().chunks(101) {
        let sized = [&(piece.len() as u64).to_le_bytes(), piece, &[0; 3]].concat();
        recording.record(kind, 0, if kind == 83 { &sized } else { piece }).record(68, 0, &[]);
    }
    recording
}

#[test]
fn every_form_gives_the_same_samples() {
    let plain = busy(PerfBuilder::linux(), 9000);
    let expected = stacks(&load(&plain));
    assert_eq!(expected.len(), 9000);
    assert_eq!(expected[..3], ["main;work(int) 1", "main 2", "main;work(int);leaf 3"]);
    for form in [compressed(plain.clone(), 81), compressed(plain.clone(), 83), plain] {
        for bytes in
            [form.to_bytes(), form.to_pipe_bytes(), zstd::encode_all(&form.to_bytes()[..], 1).unwrap()]
        {
            let profile = read(&bytes, &Options::default()).unwrap();
            assert!(stacks(&profile) == expected && profile.warnings.is_empty(), "{:?}", profile.warnings);
        }
    }
}

#[test]
fn the_older_file_feature_names_code() {
    let mut recording = PerfBuilder::simpleperf();
    recording.old_symbols("/lib.so", 0x7000, &[(0x7010, 8, "old")]);
    recording.map("/lib.so", 0x1000, 0x1000, 0x3000).sample(1, &[0x1014]).sample(1, &[0x1018]);
    assert_eq!(stacks(&load(&recording)), ["old 1", "lib.so[+7018] 1"]);
}

#[test]
fn kernel_symbols_come_from_a_split_record() {
    let mut recording = with_app(PerfBuilder::simpleperf());
    recording
        .kallsyms("ffffffff80001000 T schedule\nffffffff80002000 t vfs_read\nffffffff80003000 T _etext\n");
    recording.map("[kernel.kallsyms]", KERNEL_START, 1 << 20, 0);
    recording.sample(5, &[KERNEL_START + 0x1010, KERNEL_START + 0x2010, MAIN]);
    assert_eq!(stacks(&load(&recording)), ["main;vfs_read;schedule 5"]);
}

#[test]
fn each_recorder_has_its_own_idea_of_a_chain() {
    // The first caller's return address is the first byte after it, and the second is in no mapping.
    let chain = [LEAF, APP + 0x300, 0x99, MAIN];
    assert_eq!(
        stacks(&load(with_app(PerfBuilder::linux()).sample(1, &chain))),
        ["main;unknown[+98];work(int);leaf 1"]
    );
    assert_eq!(stacks(&load(with_app(PerfBuilder::simpleperf()).sample(1, &chain))), ["leaf;leaf 1"]);
}

#[test]
fn signatures_are_stripped_from_return_addresses() {
    let mut recording = with_app(PerfBuilder::simpleperf());
    recording.meta("arm64_pac_mask", "0x7fff8000000000").sample(1, &[LEAF, MAIN | 0x12 << 40]);
    assert_eq!(stacks(&load(&recording)), ["main;leaf 1"]);
}

#[test]
fn a_stack_is_whole_if_it_reaches_the_start_of_its_thread() {
    let mut recording = with_app(PerfBuilder::simpleperf());
    recording.sample(1, &[LEAF, MAIN]).sample(1, &[LEAF, WORK]).sample(1, &[LEAF, APP + 0x800]);
    let verdicts: Vec<_> = load(&recording).samples.iter().map(|sample| sample.unwound).collect();
    assert_eq!(verdicts, [Unwound::Whole, Unwound::Cut, Unwound::Unknown]);
}

#[test]
fn a_copy_of_the_stack_is_unwound_and_a_missing_one_keeps_its_sample() {
    let mut recording = with_app(PerfBuilder::linux());
    recording.raw_sample(1, [0x7008, 0x7000, LEAF], &[0, 0x7018, WORK, 0, MAIN]);
    recording.raw_sample(2, [0, 0x0b00_0000_0000_7000, LEAF], &[]);
    let profile = load(&recording);
    assert_eq!(stacks(&profile), ["main;work(int);leaf 1", "leaf 2"]);
    assert_eq!(profile.samples[1].unwound, Unwound::Cut);
    assert!(profile.losses.iter().any(|(loss, &count)| (loss.name, count) == ("unwind_no_stack", 1)));
}

#[test]
fn a_killed_recording_gives_the_samples_that_it_holds() {
    let recording = busy(PerfBuilder::linux().add_event(0, 0).clone(), 50);
    let end = recording.data_offset() + recording.records.len() - 20;
    // Linux perf leaves the size of the data at zero, and simpleperf leaves the whole header so.
    for (unwritten, local) in [(48..56, true), (0..104, false)] {
        let mut bytes = recording.to_bytes()[..end].to_vec();
        bytes[unwritten].fill(0);
        let profile = read(&bytes, &Options::default()).unwrap();
        assert_eq!((profile.samples.len(), event_names(&profile)), (49, vec!["cpu-clock", "cpu-cycles"]));
        assert!(profile.warnings[0].starts_with("The recorder did not finish"), "{:?}", profile.warnings);
        let unchecked = profile.warnings.iter().any(|warning| warning.contains("unchecked"));
        assert_eq!((profile.local, unchecked), (local, local));
    }
    let profile = read(&recording.to_bytes()[..end], &Options::default()).unwrap();
    assert_eq!(profile.samples.len(), 49);
    assert!(profile.warnings[0].starts_with("The file is cut off"), "{:?}", profile.warnings);
}

#[test]
fn this_machines_files_do_not_name_a_cut_simpleperf_recording() {
    let recording = busy(PerfBuilder::simpleperf(), 5);
    let bytes = &recording.to_bytes()[..recording.data_offset() + recording.records.len()];
    assert!(!read(bytes, &Options::default()).unwrap().local);
}

#[test]
fn a_finished_recording_without_records_has_no_warning() {
    let profile = load(&PerfBuilder::linux());
    assert!(profile.samples.is_empty() && profile.warnings.is_empty());
}

#[test]
fn a_part_of_a_folder_is_not_taken_for_a_recording_without_samples() {
    let bytes = PerfBuilder::linux().feature(24, 1u64.to_le_bytes()).to_bytes();
    assert!(read(&bytes, &Options::default()).unwrap_err().to_string().contains("perf record --threads"));
}

#[test]
fn an_error_names_the_offset() {
    let mut recording = busy(PerfBuilder::linux(), 2);
    let offset = recording.data_offset() + recording.records.len();
    recording.records.extend([9, 0, 0, 0, 0, 0, 4, 0]);
    let error = read(&recording.to_bytes(), &Options::default()).unwrap_err().to_string();
    assert_eq!(error, format!("corrupt profile: a record that is smaller than its header at byte {offset}"));
}

#[test]
fn what_was_lost_or_skipped_is_counted() {
    let mut recording = busy(PerfBuilder::linux(), 1);
    recording.lost(3).lost(4).records.extend(perf_record(9, 2, &[0; 16]));
    let losses: Vec<_> = load(&recording).losses.iter().map(|(loss, &count)| (loss.name, count)).collect();
    assert_eq!(losses, [("perf_damaged_records", 1), ("perf_lost_samples", 7)]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_never_panics(
        form in 0..3,
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&[0u8, 1, 9, 81, 128, 255][..]), 1..9usize), 1..4),
        keep in 0.7..1.5f64,
    ) {
        let mut recording = busy(PerfBuilder::simpleperf().add_counter(0, 1).trace_off_cpu().counts(&[1, 2]).clone(), 3);
        recording.meta("host", "elsewhere").build_id("/no/such/app", [7; 20]).old_symbols("/old", 0, &[(1, 1, "f")]);
        recording.at(4, 11, 11).fork(10, 10).switch(true).kallsyms("ffffffff80001000 T schedule\n");
        recording.raw_sample(1, [0x7008, 0x7000, LEAF], &[0, 0x7018, WORK, 0, MAIN]);
        let mut bytes = match form {
            0 => recording.to_bytes(),
            1 => recording.to_pipe_bytes(),
            _ => compressed(recording, 81).to_bytes(),
        };
        for (at, value, length) in changes {
            let at = at.index(bytes.len());
            bytes.iter_mut().skip(at).take(length).for_each(|byte| *byte = value);
        }
        bytes.truncate((keep * bytes.len() as f64) as usize);
        if let Ok(profile) = read(&bytes, &Options::default()) {
            prop_assert_eq!(stacks(&profile).len(), profile.samples.len());
        }
    }
}
