//! Samples and heap profiles in traces, and profiles as tables.

use droidperf_fixture::{Message, TraceBuilder};
use droidperf_profile::{Input, Options, Profile};
use droidperf_trace::LoadError;

use crate::support::{load, rows, stat, try_load};

fn text(id: u64, text: impl AsRef<[u8]>) -> Message {
    Message::new().uint(1, id).bytes(2, text)
}

/// Stack 1 is `main`, and stack 2 is `main` calling `leaf`. The fields are those of strings, build ids,
/// paths, mappings, frames and stacks.
fn stacks(
    leaf: &str,
    path: &str,
    [names, build_ids, paths, mappings, frames, callstacks]: [u32; 6],
) -> Message {
    let frame = |id, pc| Message::new().uint(1, id).uint(2, id).uint(3, 1).uint(4, pc);
    Message::new()
        .repeated(names, [text(1, "main"), text(2, leaf)])
        .message(build_ids, text(3, [0xab, 0x01]))
        .message(paths, text(4, path))
        .message(mappings, Message::new().uint(1, 1).uint(2, 3).uint(4, 0x7000).uint(5, 0x8000).uint(7, 4))
        .repeated(frames, [frame(1, 0x10), frame(2, 0x20)])
        .repeated(
            callstacks,
            [Message::new().uint(1, 1).uint(2, 1), Message::new().uint(1, 2).uint(2, 1).uint(2, 2)],
        )
}

/// The packet that starts a sequence.
fn start(sequence: u32, leaf: &str, path: &str) -> Message {
    Message::new().int(10, sequence).uint(13, 1).message(12, stacks(leaf, path, [5, 16, 17, 19, 6, 7]))
}

fn on(sequence: u32, ts: i64, field: u32, content: Message) -> Message {
    Message::new().int(8, ts).int(10, sequence).message(field, content)
}

fn sample(stack: u64, count: u64) -> Message {
    Message::new().uint(1, 2).uint(2, 10).uint(3, 11).uint(4, stack).uint(5, 2).uint(6, count)
}

fn sampled(leaf: &str, path: &str) -> TraceBuilder {
    let mut builder = TraceBuilder::new();
    builder.packet(start(1, leaf, path)).packet(on(1, 100, 66, sample(2, 5)));
    builder
}

fn profile(builder: &TraceBuilder) -> Result<Profile, LoadError> {
    droidperf_trace::load_profile(
        Input::new(&builder.to_bytes()[..], None, |_| ())?,
        &Options::default(),
        &|_| (),
    )
}

/// Each sample's event, stack from the inside out, and weight.
fn samples(profile: &Profile) -> Vec<String> {
    let line = |sample: &droidperf_profile::Sample| {
        let names: Vec<_> =
            profile.walk(sample.stack).map(|id| profile.function_name(profile.frames[id].function)).collect();
        format!(
            "{} {} {}",
            &profile.strings[profile.events[sample.event].name],
            names.join("<"),
            sample.weight
        )
    };
    profile.samples.iter().map(line).collect()
}

#[test]
fn samples_have_stacks_sessions_and_counters() {
    let events = Message::new()
        .message(1, Message::new().uint(4, 10).uint(12, 1))
        .message(4, Message::new().uint(1, 11));
    let mut builder = TraceBuilder::new();
    builder
        .packet(start(1, "_Z4workv", "lib/a.so").message(59, Message::new().message(12, events)))
        .packet(start(2, "other", "lib/a.so"))
        .packet(on(1, 300, 66, sample(1, 90).uint(7, 50).uint(16, 3)))
        .packet(on(1, 100, 66, sample(2, 40).uint(7, 20)))
        .packet(on(2, 200, 66, sample(2, 7)))
        .packet(on(1, 400, 66, Message::new().uint(1, 2).uint(17, 6)));
    let trace = load(&builder);
    assert_eq!(
        rows(&trace, "perf_sample", "ts utid.tid cpu cpu_mode callsite_id unwind_error perf_session_id"),
        ["100 11 2 user 1 - 0", "200 11 2 user 3 - 1", "300 11 2 user 0 unwind_info 0"]
    );
    assert_eq!(
        rows(&trace, "stack_profile_callsite", "depth parent_id frame_id"),
        ["0 - 0", "1 0 1", "0 - 2", "1 2 3"]
    );
    assert_eq!(rows(&trace, "stack_profile_mapping", "name build_id")[0], "/lib/a.so ab01");
    assert_eq!(
        rows(&trace, "counter", "track_id.name value"),
        ["cpu-cycles:u 40", "instructions 20", "cpu-clock 7", "cpu-cycles:u 90", "instructions 50"]
    );
    assert_eq!((stat(&trace, "perf_cpu_lost_records"), trace.bounds.end.0), (6, 300));
    assert_eq!(
        samples(&profile(&builder).unwrap()),
        [
            "cpu-cycles:u work()<main 1",
            "cpu-clock other<main 1",
            "cpu-cycles:u main 1",
            "instructions main 30"
        ]
    );
}

#[test]
fn a_sample_outlives_a_stack_that_is_missing() {
    let trace = load(sampled("f", "a").packet(on(1, 200, 66, sample(9, 6))));
    assert_eq!(rows(&trace, "perf_sample", "callsite_id"), ["1", "-"]);
    assert_eq!(stat(&trace, "stackprofile_invalid_callstack_id"), 1);
}

#[test]
fn streamed_samples_count_from_their_thread_s_time() {
    let thread = Message::new().int(1, 10).int(2, 11).int(6, 1000);
    let batch = |deltas: [i64; 2]| Message::new().packed(1, [2, 1]).packed(2, deltas).int(3, 4);
    let mut builder = TraceBuilder::new();
    builder.packet(start(1, "f", "a").message(44, thread)).packet(on(1, 0, 54, batch([5, 10]))).packet(on(
        1,
        0,
        54,
        batch([1, 1]),
    ));
    assert_eq!(
        rows(&load(&builder), "cpu_profile_stack_sample", "ts utid.tid callsite_id process_priority"),
        ["1005000 11 1 4", "1015000 11 0 4", "1016000 11 1 4", "1017000 11 0 4"]
    );
}

/// A dump at `ts` in which stack 2 has allocated and freed these many blocks of 100 bytes.
fn dump(index: u64, ts: u64, allocations: u64, frees: u64) -> Message {
    let totals = Message::new()
        .uint(1, 2)
        .uint(2, 100 * allocations)
        .uint(3, 100 * frees)
        .uint(5, allocations)
        .uint(6, frees);
    Message::new()
        .uint(7, index)
        .message(5, Message::new().uint(1, 10).message(2, totals).uint(9, ts).bytes(11, "libc.malloc"))
}

#[test]
fn heap_dumps_become_changes() {
    let mut builder = TraceBuilder::new();
    builder.clock_snapshot(&[(6, 1000), (4, 0)]).packet(start(1, "malloc", "libc.so"));
    builder.packet(on(1, 1100, 37, dump(0, 100, 3, 0))).packet(on(
        1,
        1200,
        37,
        dump(1, 200, 5, 4).bool(6, true),
    ));
    let unfinished = load(&builder);
    assert_eq!(
        (unfinished.heap_profile_allocation.len(), stat(&unfinished, "heapprofd_non_finalized_profile")),
        (1, 1)
    );

    let trace = load(builder.packet(on(1, 1200, 37, Message::new().uint(7, 2))));
    assert_eq!(
        rows(&trace, "heap_profile_allocation", "ts upid.pid callsite_id count size"),
        ["1100 10 1 3 300", "1200 10 1 2 200", "1200 10 1 -4 -400"]
    );
    assert_eq!((trace.bounds.start.0, trace.bounds.end.0, trace.warnings()), (1100, 1200, vec![]));
    let lines = samples(&profile(&builder).unwrap());
    let sum =
        |event| lines.iter().filter_map(|line| line.strip_prefix(event)?.parse::<i64>().ok()).sum::<i64>();
    assert_eq!([sum("inuse_space malloc<main "), sum("alloc_space malloc<main ")], [100, 500]);
}

#[test]
fn a_dump_may_hold_its_own_stacks() {
    let mut builder = TraceBuilder::new();
    builder.clock_snapshot(&[(6, 0), (4, 0)]);
    for (index, leaf) in [(0, "calloc"), (1, "realloc")] {
        builder.packet(on(1, 0, 37, dump(index, 5, 1, 0).raw(stacks(leaf, "libc.so", [1, 1, 1, 4, 2, 3]))));
    }
    let trace = load(&builder);
    assert_eq!(rows(&trace, "stack_profile_frame", "name mapping"), ["main 0", "calloc 0", "realloc 0"]);
    assert_eq!(rows(&trace, "heap_profile_allocation", "callsite_id size"), ["1 100", "2 100"]);
}

fn symbols(path: &str, lines: &[(&str, u64)]) -> Message {
    let lines = lines.iter().map(|&(name, line)| Message::new().bytes(1, name).bytes(2, "a.c").uint(3, line));
    Message::new()
        .bytes(1, path)
        .bytes(2, [0xab, 0x01])
        .message(3, Message::new().uint(1, 0x20).repeated(2, lines))
}

#[test]
fn appended_symbols_add_inlined_calls() {
    let mut builder = sampled("", "a.so");
    assert_eq!(samples(&profile(&builder).unwrap()), ["cpu-clock a.so[+20]<main 1"]);
    builder.packet_at(0, 61, symbols("/a.so", &[("inner", 7), ("outer", 30)]));
    let trace = load(&builder);
    assert_eq!(rows(&trace, "stack_profile_frame", "symbol_set_id"), ["-", "0"]);
    assert_eq!(
        rows(&trace, "stack_profile_symbol", "symbol_set_id name line_number"),
        ["0 inner 7", "0 outer 30"]
    );
    assert_eq!(samples(&profile(&builder).unwrap()), ["cpu-clock inner<outer<main 1"]);
}

#[test]
fn a_mapping_restores_the_names_of_its_own_package() {
    let method = |name: &str, lines: u64| {
        Message::new().bytes(1, "b").bytes(2, name).uint(3, lines).uint(4, lines + 9)
    };
    let class = Message::new().bytes(1, "a").bytes(2, "app.Main");
    let class = class.repeated(4, [method("lib.Util.fast", 1), method("run", 1), method("stop", 11)]);
    let restored = |package: &str, path: &str, line: Option<u64>| {
        let mut builder = sampled("a.b", path);
        builder.packages(&[("com.app", 10_001)]).process(10, 1, 10_001, "com.app");
        line.inspect(|&line| _ = builder.packet_at(0, 61, symbols(path, &[("a.b", line)])));
        builder.packet_at(0, 64, Message::new().bytes(1, package).message(3, class.clone()));
        samples(&profile(&builder).unwrap()).remove(0)
    };
    let installed = "/data/app/~~x-y==/com.app-z==/base.apk";
    assert_eq!(restored("com.app", installed, Some(5)), "cpu-clock lib.Util.fast<app.Main.run<main 1");
    assert_eq!(restored("com.app", "/system/app/App.apk", Some(12)), "cpu-clock app.Main.stop<main 1");
    assert_eq!(
        restored("com.app", installed, None),
        "cpu-clock app.Main.run | app.Main.stop | lib.Util.fast<main 1"
    );
    assert_eq!(restored("com.other", installed, None), "cpu-clock a.b<main 1");
}

#[test]
fn a_trace_without_stacks_says_what_to_record() {
    assert!(profile(TraceBuilder::new().sdk(33)).unwrap_err().to_string().contains("linux.perf"));
}

#[test]
fn a_profile_without_times_has_aggregate_tables() {
    let trace = try_load(b"\nmain;work 3\nmain 1\nmain;work 2\n").unwrap();
    assert_eq!(rows(&trace, "stack_profile_frame", "name"), ["main", "work"]);
    assert_eq!(rows(&trace, "aggregate_sample", "callsite_id value"), ["1 5", "0 1"]);
    assert_eq!(rows(&trace, "aggregate_profile", "name"), ["collapsed_stack samples"]);
    assert!(try_load(b"events: Ir\nfn=(3)\n").unwrap_err().to_string().starts_with("line 2"));
}
