//! Raw stacks, from the recording to the profile.

use std::path::Path;

use droidperf_fixture::{PerfBuilder, SavedKind};
use droidperf_profile::{Input, Options, Profile, Sample, Unwound};

const APP: u64 = 0x5000_0000;
const OUTER: u64 = APP + 0x110;
const RECURSIVE: u64 = APP + 0x210;

fn recording() -> PerfBuilder {
    let mut recording = PerfBuilder::linux();
    recording.symbols(
        "/no/such/app",
        SavedKind::Elf,
        &[(0x100, 0x100, "outer"), (0x200, 0x100, "recursive")],
    );
    recording.at(0, 10, 10).comm("app").map("/no/such/app", APP, 0x1000, 0);
    recording
}

/// The functions of each sample, innermost first.
fn stacks(recording: &PerfBuilder) -> Vec<String> {
    let bytes = recording.to_bytes();
    let profile =
        droidperf_profile::read(Input::new(&bytes[..], None, |_| ()).unwrap(), &Options::default()).unwrap();
    let name = |frame| profile.function_name(profile.frames[frame].function);
    profile
        .samples
        .iter()
        .map(|sample| Vec::from_iter(profile.walk(sample.stack).map(name)).join(" "))
        .collect()
}

#[test]
fn a_stack_deeper_than_its_copy_is_joined_from_its_own_thread() {
    let mut recording = recording();
    let deep = ([0x7000, 0x7000, RECURSIVE], [0x7010, RECURSIVE, 0x7020, RECURSIVE]);
    recording.at(1, 10, 10).raw_sample(1, deep.0, &deep.1);
    recording.at(2, 10, 10).raw_sample(1, [0x7010, 0x7010, RECURSIVE], &[0x7020, RECURSIVE, 0, OUTER]);
    recording.at(3, 10, 11).raw_sample(1, deep.0, &deep.1);
    assert_eq!(
        stacks(&recording),
        ["recursive recursive recursive outer", "recursive recursive outer", "recursive recursive recursive"]
    );
}

#[test]
fn a_word_that_points_at_data_is_no_return_address() {
    const HEAP: u64 = 0x6000_0000;
    let mut recording = recording();
    // PERF_RECORD_MMAP with PERF_RECORD_MISC_MMAP_DATA, then the thread, time, CPU and event.
    let (thread, name) = (10 << 32 | 10, u64::from_le_bytes(*b"[heap]\0\0"));
    let fields = [thread, HEAP, 0x1000, 0, name, thread, 0, 0, 100];
    recording.record(1, 1 << 13 | 2, fields.map(u64::to_le_bytes).as_flattened());
    recording.at(1, 10, 10).raw_sample(1, [0x7000, 0x7000, RECURSIVE], &[0x7010, OUTER, 0, HEAP + 8]);
    assert_eq!(stacks(&recording), ["recursive outer"]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_phones_stacks_follow_frame_pointers_without_their_binaries() {
    let open = |name: &str| {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus/perf").join(name);
        droidperf_profile::open(&path, &Options::default()).unwrap()
    };
    let outermost = |profile: &Profile, sample: &Sample| {
        profile.binary_path(profile.binary_of(profile.walk(sample.stack).last().unwrap())).to_owned()
    };
    for (name, count) in [("perf_no_unwind.data", 8), ("perf_unwind_embedded_lib_in_apk.data", 1)] {
        let profile = open(name);
        assert_eq!(profile.samples.len(), count);
        for sample in &profile.samples {
            assert_eq!(sample.unwound, Unwound::Whole, "{name}");
            assert!(outermost(&profile, sample).ends_with("/libc.so"), "{name}");
        }
    }
}
