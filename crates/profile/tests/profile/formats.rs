//! Every format but perf.data, read and written.

mod art;
mod callgrind;
mod export;
mod folded;
mod peers;
mod pprof;
mod report_sample;

use std::collections::BTreeMap;

use droidperf_profile::export::{Export, TARGETS};
use droidperf_profile::{Error, FrameId, Input, Options, Profile};

fn try_read_with(bytes: &[u8], options: &Options) -> Result<Profile, Error> {
    droidperf_profile::read(Input::new(bytes, None, |_| ())?, options)
}

fn try_read(bytes: impl AsRef<[u8]>) -> Result<Profile, Error> {
    try_read_with(bytes.as_ref(), &Options::default())
}

fn read(bytes: impl AsRef<[u8]>) -> Profile {
    try_read(bytes).unwrap()
}

fn error(bytes: impl AsRef<[u8]>) -> String {
    try_read(bytes).unwrap_err().to_string()
}

fn prepare(profile: Profile, format: &str, event: Option<&str>) -> Export {
    Export::new(profile, *TARGETS.iter().find(|target| target.name == format).unwrap(), event, "title")
        .unwrap()
}

fn export(profile: Profile, format: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    prepare(profile, format, None).write(&mut bytes).unwrap();
    bytes
}

fn name(profile: &Profile, frame: FrameId) -> String {
    profile.function_name(profile.frames[frame].function).into()
}

/// An event's cost for each stack, whose names are joined by `>`, outermost first.
fn costs(profile: &Profile, event: &str) -> BTreeMap<String, i64> {
    let mut costs = BTreeMap::new();
    for sample in
        profile.samples.iter().filter(|sample| &profile.strings[profile.events[sample.event].name] == event)
    {
        let mut names: Vec<_> = profile.walk(sample.stack).map(|frame| name(profile, frame)).collect();
        names.reverse();
        *costs.entry(names.join(">")).or_default() += sample.weight;
    }
    costs
}

/// [`costs`] as one line.
fn stacks(profile: &Profile, event: &str) -> String {
    Vec::from_iter(costs(profile, event).iter().map(|(stack, cost)| format!("{stack} {cost}"))).join(", ")
}

fn says_cut_off(profile: &Profile) -> bool {
    profile.warnings.iter().any(|warning| warning.contains("cut off"))
}

/// The text as editors, Windows and shells leave it.
fn as_users_save(text: &str) -> [String; 5] {
    [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        format!("\n\n{}", text.replace('\n', "\n \n")),
        format!(
            "me@box:~$ adb shell cat out | head -n 99\n* daemon started successfully\n==12== Note: done\n{text}"
        ),
        format!("\u{feff}$ cd x; tail -n 50\r\n{}", text.replace('\n', " \r\n")),
    ]
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(3);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

proptest::proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_file_is_refused_or_can_be_exported(
        which in 0..7usize,
        changes in proptest::collection::vec((0..10_000usize, 0..=255u8), 0..4),
        keep in 0.3..1.3f64,
    ) {
        let mut bytes = match which {
            0 => callgrind::PROGRAM.into(),
            1 => folded::STACKS.into(),
            2 => pprof::file(),
            3 => report_sample::file(true),
            4 => art::buffered(),
            5 => art::streaming(),
            _ => art::in_blocks(),
        };
        let length = bytes.len();
        changes.into_iter().for_each(|(at, byte)| bytes[at % length] = byte);
        bytes.truncate((length as f64 * keep) as usize);
        for &target in TARGETS {
            match try_read(&bytes).map(|profile| Export::new(profile, target, None, "")) {
                Ok(Ok(export)) => export.write(&mut std::io::sink()).unwrap(),
                Ok(Err(unfit)) => assert_eq!(unfit.to_string(), "the profile has no samples"),
                Err(error) => assert!(!matches!(error, Error::Io(_)), "{error}"),
            }
        }
    }
}
