//! Java frames.

use droidperf_profile::export::{Export, TARGETS};

use super::*;

const JIT: &str = "/data/local/tmp/perf.data_jit_app_cache:0-100";

/// The stack that is shown for one that was recorded. Both go from the outermost frame in.
fn shown(recorded: &str, options: &Options) -> String {
    only_stack(&read(&recording(recorded), options).unwrap())
}

fn recording(recorded: &str) -> Vec<u8> {
    let files = [
        ("/apex/lib64/libart.so", SavedKind::Elf, &["Invoke", "Interpret", "Wait", "Lock"][..]),
        ("/system/boot.oat", SavedKind::Elf, &["art_jni_trampoline", "c.d.e"]),
        ("/data/app/base.vdex", SavedKind::Dex, &["a.b.run", "a.b.step"]),
        ("/system/lib64/libc.so", SavedKind::Elf, &["main", "futex"]),
        (JIT, SavedKind::Elf, &["void a.b.run(int)", "a.b.other"]),
    ];
    let (mut recording, mut addresses) = (PerfBuilder::simpleperf(), Vec::new());
    for (start, (path, kind, names)) in (0x1000..).step_by(0x1000).zip(files) {
        let base = if path == JIT { start } else { 0 };
        let symbols: Vec<_> = (0..).step_by(16).zip(names).map(|(at, &name)| (base + at, 16, name)).collect();
        addresses.extend(symbols.iter().map(|&(at, _, name)| (name, start + at - base)));
        recording.symbols(path, kind, &symbols).map(path, start, 0x1000, 0);
    }
    let address = |name| addresses.iter().find(|known| known.0 == name).unwrap().1;
    recording.sample(1, &recorded.rsplit(';').map(address).collect::<Vec<_>>()).to_bytes()
}

fn only_stack(profile: &Profile) -> String {
    let stack = stacks(profile)[0].strip_suffix(" 1").unwrap().to_owned();
    assert_eq!(profile.stacks.len(), stack.split(';').count(), "no stack is left over");
    stack
}

#[test]
fn the_interpreter_is_hidden_and_the_rest_of_the_runtime_is_not() {
    let cases = [
        ("main;Invoke;Interpret;a.b.run;Invoke;Interpret;a.b.step;Interpret", "main;a.b.run;a.b.step"),
        ("main;Invoke;c.d.e;Lock;futex", "main;Invoke;c.d.e;Lock;futex"),
        ("a.b.run;Invoke;art_jni_trampoline;Wait;Lock;futex", "a.b.run;Wait;futex"),
        ("Invoke;a.b.other;Lock", "a.b.other"),
    ];
    for (recorded, expected) in cases {
        assert_eq!(shown(recorded, &Options::default()), expected);
        assert_eq!(shown(recorded, &Options { show_art_frames: true, ..Options::default() }), recorded);
    }
}

#[test]
fn the_runtime_is_hidden_once_on_the_way_through_a_report_sample_file() {
    let recorded = recording("main;Invoke;Interpret;a.b.run;Invoke;art_jni_trampoline;Wait;Lock;futex");
    let target = *TARGETS.iter().find(|target| target.name == "simpleperf-proto").unwrap();
    for show_art_frames in [false, true] {
        let profile = read(&recorded, &Options { show_art_frames, ..Options::default() }).unwrap();
        let mut file = Vec::new();
        Export::new(profile, target, None, "").unwrap().write(&mut file).unwrap();
        assert_eq!(only_stack(&read(&file, &Options::default()).unwrap()), "main;a.b.run;Wait;futex");
    }
}

#[test]
fn a_jit_method_is_its_dex_twin() {
    let cases = [
        ("a.b.run;Interpret;void a.b.run(int);futex", "a.b.run;futex"),
        ("a.b.run;a.b.step;void a.b.run(int);void a.b.run(int)", "a.b.run;a.b.step;a.b.run;a.b.run"),
    ];
    for (recorded, expected) in cases {
        assert_eq!(shown(recorded, &Options::default()), expected);
    }
}

#[test]
fn r8_names_are_restored_in_dex_jit_and_compiled_code() {
    let mut options = Options::default();
    let mapping = "app.Loop -> a.b:\n    void spin() -> run\napp.Codec -> c.d:\n    int read() -> e\n";
    options.r8.add_text("mapping.txt", mapping.into()).unwrap();
    assert_eq!(
        shown("main;a.b.run;c.d.e;a.b.other", &options),
        "main;app.Loop.spin;app.Codec.read;app.Loop.other"
    );
}
