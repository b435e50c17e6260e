use droidperf_profile::art::MethodTrace;

use super::{error, read, says_cut_off, stacks};

const METHODS: [&str; 3] =
    ["a.App\tmain\t()V\tApp.java", "a.App\twork\t(I)V\tApp.java\t12", "a/Old\tstart\t()V\tOld.java"];

/// The thread, the method, the action (entry, return, exception), and microseconds of CPU and of wall time.
const RECORDS: [(u16, u32, u32, u32, u32); 6] = [
    (7, 0, 0, 0, 10),
    (9, 1, 0, 0, 15),
    (7, 1, 0, 5, 20),
    (7, 1, 2, 25, 60),
    (7, 0, 1, 26, 70),
    (7, 2, 1, 30, 100),
];

const KEY: &str =
    "*version\n3\nclock=dual\nnum-method-calls=6\npid=7\n*threads\n7\tmain\n9\tpool 1\n*methods\n";

fn header(version: u16) -> Vec<u8> {
    [b"SLOW", &version.to_le_bytes()[..], &[32, 0], &1000u64.to_le_bytes(), &[14, 0], &[0; 14]].concat()
}

fn record((tid, method, action, cpu, wall): (u16, u32, u32, u32, u32)) -> Vec<u8> {
    [&tid.to_le_bytes()[..], [method << 2 | action, cpu, wall].map(u32::to_le_bytes).as_flattened()].concat()
}

fn method_line(id: usize) -> String {
    format!("{:#x}\t{}\n", id << 2, METHODS[id])
}

fn with_length(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_le_bytes(), text.as_bytes()].concat()
}

pub fn buffered() -> Vec<u8> {
    let key = format!("{KEY}{}*end\n", [0, 1, 2].map(method_line).concat());
    [key.into_bytes(), header(3), RECORDS.map(record).concat()].concat()
}

pub fn streaming() -> Vec<u8> {
    let methods = [0, 1, 2].map(|id| [vec![0, 0, 1], with_length(&method_line(id))].concat());
    let (thread, key) = ([vec![0, 0, 2, 7, 0], with_length("main")].concat(), format!("{KEY}*end\n"));
    let end = [&[0, 0, 3][..], &(key.len() as u32).to_le_bytes(), key.as_bytes()].concat();
    [header(0xf3), methods.concat(), thread, RECORDS.map(record).concat(), end].concat()
}

/// Version 4, on a clock of 1 MHz: `main` from 1 to 14, with `work` from 3 to 8.
pub fn in_blocks() -> Vec<u8> {
    let header =
        [&b"SLOW\xf4\0"[..], &5000u64.to_le_bytes(), &[0; 8], &1_000_000u64.to_le_bytes(), &[0; 2]].concat();
    let method = |id: u64, line| [&[1][..], &id.to_le_bytes(), &with_length(line)].concat();
    // Each is the change in four times the time plus the action, and for an entry the change in the method.
    let records = [4, 20, 8, 0x7b, 21, 24];
    let block = [&[2, 7, 0, 0, 0, 4, 0, 0, records.len() as u8, 0, 0, 0][..], &records].concat();
    let thread = [vec![0, 7, 0, 0, 0], with_length("main")].concat();
    [header, thread, method(20, METHODS[0]), method(15, METHODS[1]), block, b"\x03pid=7\n*end\n".to_vec()]
        .concat()
}

#[test]
fn both_layouts_give_each_method_its_time() {
    for bytes in [buffered(), streaming()] {
        let profile = read(bytes);
        // `start` was entered before the trace began, and thread 9 is still in `work` when it ends.
        assert_eq!(
            stacks(&profile, "wall-time"),
            "a.App.work 85000, a.Old.start 30000, a.Old.start>a.App.main 20000, a.Old.start>a.App.main>a.App.work 40000"
        );
        assert_eq!(
            stacks(&profile, "cpu-time"),
            "a.Old.start 4000, a.Old.start>a.App.main 6000, a.Old.start>a.App.main>a.App.work 20000"
        );
        let threads =
            profile.threads.iter().map(|thread| (thread.pid, thread.tid, &profile.strings[thread.name]));
        assert_eq!(Vec::from_iter(threads), [(7, 7, "main"), (7, 9, "pool 1")]);
        assert!(
            profile.functions.iter().any(|it| (&profile.strings[it.file], it.line) == ("a/App.java", 12))
        );
        assert_eq!((profile.samples[0].time.0, profile.warnings), (1_010_000, vec![]));
    }
}

#[test]
fn version_4_is_read_from_differences() {
    let profile = read(in_blocks());
    assert_eq!(stacks(&profile, "wall-time"), "a.App.main 8000, a.App.main>a.App.work 5000");
    assert_eq!((profile.samples[0].time.0, profile.warnings), (6000, vec![]));
}

#[test]
fn the_records_are_there_for_a_timeline() {
    let trace = MethodTrace::parse(&streaming()).unwrap();
    let record = trace.records[3];
    assert_eq!((record.tid, record.is_entry, record.time.0, record.cpu_time), (7, false, 1_060_000, 25_000));
    assert_eq!(trace.methods[&record.method.unwrap()].signature, "(I)V");
}

#[test]
fn a_trace_that_is_cut_anywhere_says_so() {
    for bytes in [buffered(), streaming(), in_blocks()] {
        (9..bytes.len() - 1).for_each(|end| assert!(says_cut_off(&read(&bytes[..end])), "{end}"));
    }
    let bytes = buffered();
    assert_eq!(
        stacks(&read(&bytes[..bytes.len() - 20]), "cpu-time"),
        "a.App.main 5000, a.App.main>a.App.work 20000"
    );
}

#[test]
fn damage_is_placed() {
    let mut bytes = streaming();
    bytes[34] = 9;
    assert_eq!(error(bytes), "corrupt profile: a definition of a kind that is not known at byte 32");
}
