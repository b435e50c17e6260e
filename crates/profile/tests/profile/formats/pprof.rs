use droidperf_profile::Unit;
use droidperf_wire::Message;

use super::{error, read, says_cut_off, stacks};

fn ints(values: &[u64]) -> Message {
    (1..).zip(values).fold(Message::new(), |message, (field, &value)| message.uint(field, value))
}

/// `main` calls `work`, with `step` inlined into it, and also code that has no name.
pub fn file() -> Vec<u8> {
    let strings = [
        "",
        "samples",
        "count",
        "cpu",
        "milliseconds",
        "/bin/app",
        "ab12",
        "main",
        "work",
        "step",
        "app.c",
        "thread",
        "io",
    ];
    let file = Message::new()
        .repeated(1, [ints(&[1, 2]), ints(&[3, 4])])
        .message(2, Message::new().packed(1, [20, 10]).packed(2, [3, 30]).message(3, ints(&[11, 12])))
        .message(2, Message::new().uint(1, 30).uint(1, 10).uint(2, 1).uint(2, 10))
        .message(3, ints(&[1, 0x40_0000, 0x50_0000, 0x1000, 5, 6]))
        .message(4, ints(&[10, 1, 0x40_0010]).message(4, ints(&[1, 5])))
        .message(4, ints(&[20, 1, 0x40_0020]).repeated(4, [ints(&[3, 31]), ints(&[2, 22])]))
        .message(4, ints(&[30, 1, 0x40_0030]))
        .repeated(5, [ints(&[1, 7, 0, 10]), ints(&[2, 8, 0, 10]), ints(&[3, 9, 0, 10])]);
    strings.iter().fold(file, |file, text| file.bytes(6, text)).into_bytes()
}

#[test]
fn values_units_inlined_calls_and_labels_are_read() {
    let profile = read(file());
    assert_eq!(stacks(&profile, "samples"), "main>app[+1030] 1, main>work>step 3");
    assert_eq!(stacks(&profile, "cpu"), "main>app[+1030] 10000000, main>work>step 30000000");
    assert_eq!(
        Vec::from_iter(profile.events.iter().map(|event| event.unit)),
        [Unit::Count, Unit::Nanoseconds]
    );
    let sample = profile.samples[1];
    let frames =
        profile.walk(sample.stack).map(|id| profile.frames[id]).map(|frame| (frame.line, frame.inlined));
    assert_eq!(Vec::from_iter(frames), [(31, true), (22, false), (5, false)]);
    assert_eq!((sample.count, &profile.strings[profile.threads[sample.thread].name]), (3, "io"));
    assert_eq!((&*profile.facts["default_event"], &profile.warnings), ("cpu", &vec![]));
}

#[test]
fn a_cut_file_keeps_its_samples() {
    let bytes = file();
    for missing in 13..90 {
        let profile = read(&bytes[..bytes.len() - missing]);
        assert!(profile.samples.len() == 4 && says_cut_off(&profile), "{missing}");
    }
}

#[test]
fn a_sample_with_too_few_values_names_its_offset() {
    let (mut bytes, offset) = (file(), file().len());
    bytes.extend(Message::new().message(2, Message::new().uint(2, 1)).into_bytes());
    assert!(error(bytes).ends_with(&format!("at byte {offset}")));
}
