use droidperf_wire::Message;

use super::{error, export, read, says_cut_off, stacks};

/// Thread 8 is sampled in `draw`, and with `off_cpu` it then sleeps in code without a name for 700 ns.
pub fn file(off_cpu: bool) -> Vec<u8> {
    let entry = |address, symbol: i32| Message::new().uint(1, address).uint(2, 0).int(3, symbol);
    let sample = |time, event, weight, leaf| {
        Message::new()
            .uint(1, time)
            .int(2, 8)
            .repeated(3, [leaf, entry(0x10, 0)])
            .uint(4, weight)
            .uint(5, event)
    };
    let records = [
        (
            5,
            Message::new()
                .bytes(1, "cpu-clock")
                .bytes(1, "sched:sched_switch")
                .bytes(2, "com.example")
                .bool(6, off_cpu),
        ),
        (1, sample(1000, 0, 250, entry(0x20, 1))),
        (1, sample(1300, 1, 1, entry(0x30, -1))),
        (6, Message::new().bool(1, true).uint(2, 2000).uint(3, 8)),
        (2, Message::new().uint(1, 2).uint(2, 4)),
        (3, Message::new().uint(1, 0).bytes(2, "/lib/libui.so").bytes(3, "run").bytes(3, "draw")),
        (4, Message::new().uint(1, 8).uint(2, 7).bytes(3, "Render")),
    ];
    let mut bytes = b"SIMPLEPERF\x01\0".to_vec();
    for (field, content) in records {
        let record = Message::new().message(field, content).into_bytes();
        bytes.extend((record.len() as u32).to_le_bytes().into_iter().chain(record));
    }
    [bytes, vec![0; 4]].concat()
}

#[test]
fn samples_get_the_names_that_follow_them() {
    let profile = read(file(false));
    assert_eq!(stacks(&profile, "cpu-clock"), "run>draw 250");
    assert_eq!(stacks(&profile, "sched:sched_switch"), "run>libui.so[+30] 1");
    let thread = profile.threads[profile.samples[0].thread];
    assert_eq!((thread.pid, thread.tid, &profile.strings[thread.name]), (7, 8, "Render"));
    assert_eq!((profile.losses.values().sum::<u64>(), &*profile.facts["app"]), (4, "com.example"));
}

#[test]
fn time_off_the_cpu_lasts_until_the_thread_runs_again_and_survives_export() {
    for profile in [read(file(true)), read(export(read(file(true)), "simpleperf-proto"))] {
        assert_eq!(stacks(&profile, "cpu-clock"), "run>draw 250, run>libui.so[+30] 700");
    }
}

#[test]
fn r8_names_are_restored_in_a_file_that_does_not_say_which_code_is_java() {
    let mut bytes = file(false);
    for (old, new) in [(&b"libui.so"[..], &b"app.vdex"[..]), (b"draw", b"a.bc")] {
        let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
        bytes[at..at + old.len()].copy_from_slice(new);
    }
    let mut options = droidperf_profile::Options::default();
    options.r8.add_text("mapping.txt", "app.View -> a:\n    void draw() -> bc\n".into()).unwrap();
    assert_eq!(
        stacks(&super::try_read_with(&bytes, &options).unwrap(), "cpu-clock"),
        "run>app.View.draw 250"
    );
}

#[test]
fn a_cut_file_keeps_its_samples_and_damage_is_placed() {
    let mut bytes = file(false);
    let profile = read(&bytes[..bytes.len() - 30]);
    assert!(profile.samples.len() == 2 && says_cut_off(&profile));
    bytes[16] = 0xff;
    assert!(error(&bytes).ends_with("at byte 12"));
    bytes[10] = 2;
    assert!(error(&bytes).contains("version"));
}
