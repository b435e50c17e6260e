//! perf.data files, from the fixture builder.

mod art;
mod container;
mod corpus;
mod tasks;
mod weights;

use droidperf_fixture::{PerfBuilder, SavedKind};
use droidperf_profile::{Error, Input, Options, Profile};

/// Where [`with_app`] maps its program, and an address in each of its functions.
const APP: u64 = 0x5000_0000;
const MAIN: u64 = APP + 0x110;
const WORK: u64 = APP + 0x210;
const LEAF: u64 = APP + 0x310;

/// Adds process 10, which runs a program with three functions.
fn with_app(mut recording: PerfBuilder) -> PerfBuilder {
    let symbols = [(0x100, 0x100, "main"), (0x200, 0x100, "_Z4worki"), (0x300, 0x100, "leaf")];
    recording.symbols("/no/such/app", SavedKind::Elf, &symbols);
    recording.at(0, 10, 10).comm("app").map("/no/such/app", APP, 0x1000, 0);
    recording
}

fn read(bytes: &[u8], options: &Options) -> Result<Profile, Error> {
    droidperf_profile::read(Input::new(bytes, None, |_| ())?, options)
}

fn load(recording: &PerfBuilder) -> Profile {
    read(&recording.to_bytes(), &Options::default()).unwrap()
}

/// Each sample as `outer;inner weight`.
fn stacks(profile: &Profile) -> Vec<String> {
    let line = |sample: &droidperf_profile::Sample| {
        let names =
            profile.walk(sample.stack).map(|frame| profile.function_name(profile.frames[frame].function));
        let mut names: Vec<_> = names.collect();
        names.reverse();
        format!("{} {}", names.join(";"), sample.weight)
    };
    profile.samples.iter().map(line).collect()
}

fn event_names(profile: &Profile) -> Vec<&str> {
    profile.events.iter().map(|event| &profile.strings[event.name]).collect()
}
