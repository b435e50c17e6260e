use std::collections::BTreeMap;

use droidperf_profile::export::{Export, TARGETS};
use droidperf_profile::{Binary, Builder, Frame, Function, Profile, Sample, Thread, Timestamp, Unit};
use proptest::collection::vec;
use serde_json::Value;

use super::{callgrind, costs, export, name, pprof, prepare, read, seeded, stacks};

/// Samples of `cycles`, each a stack of function numbers and a weight. Function 3 is inlined into its caller.
pub fn sampled(samples: &[(Vec<u8>, i64)]) -> Profile {
    let mut out = Builder::default();
    let (event, path, file) =
        (out.named_event("cycles", Unit::Count), out.text("/lib/a.so"), out.text("a.c"));
    let binary = Some(out.binary(Binary { path, ..Binary::default() }));
    for (at, (functions, weight)) in (0..).zip(samples) {
        let frame = |&number: &u8| {
            let name = out.text(format!("f{number}"));
            let function = out.function(Function { name, binary, file, ..Function::default() });
            let address = Some(0x100 * u64::from(number) + u64::from(at % 2));
            out.frame(Frame { address, file, line: 1 + at % 2, inlined: number == 3, ..Frame::of(function) })
        };
        let frames: Vec<_> = functions.iter().map(frame).collect();
        let (stack, thread) =
            (out.stack_of(frames), out.thread(Thread { pid: 5, tid: 5 + at % 3, ..Thread::default() }));
        out.samples.push(Sample {
            time: Timestamp(1000 * i64::from(at)),
            ..Sample::new(event, thread, stack, *weight)
        });
    }
    out.finish()
}

fn self_costs(stacks: BTreeMap<String, i64>) -> BTreeMap<String, i64> {
    let mut sums = BTreeMap::new();
    stacks
        .iter()
        .for_each(|(stack, cost)| *sums.entry(stack.rsplit('>').next().unwrap().into()).or_default() += cost);
    sums
}

/// Follows the tables of a Firefox profile from each sample to its root.
fn firefox_costs(bytes: &[u8]) -> BTreeMap<String, i64> {
    let (file, mut costs) = (serde_json::from_slice::<Value>(bytes).unwrap(), BTreeMap::new());
    for thread in file["threads"].as_array().unwrap() {
        let cell = |table: &str, column: &str, row: usize| {
            thread[table][column][row].as_u64().map(|cell| cell as usize)
        };
        for row in 0..thread["samples"]["length"].as_u64().unwrap() as usize {
            let path = std::iter::successors(cell("samples", "stack", row), |&stack| {
                cell("stackTable", "prefix", stack)
            });
            let name = |stack| {
                cell("funcTable", "name", cell("frameTable", "func", cell("stackTable", "frame", stack)?)?)
            };
            let mut names: Vec<_> =
                path.map(|stack| thread["stringArray"][name(stack).unwrap()].as_str().unwrap()).collect();
            names.reverse();
            *costs.entry(names.join(">")).or_default() += thread["samples"]["weight"][row].as_i64().unwrap();
        }
    }
    costs
}

proptest::proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn stacks_survive_a_round_trip(samples in vec((vec(0..6u8, 1..8), 1..1000i64), 1..30)) {
        let expected = costs(&sampled(&samples), "cycles");
        for (format, event) in [("folded", "samples"), ("pprof", "cycles"), ("simpleperf-proto", "cycles")] {
            let back = read(export(sampled(&samples), format));
            assert_eq!((costs(&back, event), back.warnings), (expected.clone(), vec![]), "{format}");
        }
        assert_eq!(firefox_costs(&export(sampled(&samples), "firefox")), expected);
    }

    #[test]
    fn self_costs_survive_edges_and_an_estimate(samples in vec((vec(0..6u8, 1..8), 1..1000i64), 1..30)) {
        let (expected, edges) = (self_costs(costs(&sampled(&samples), "cycles")), export(sampled(&samples), "callgrind"));
        assert_eq!((costs(&read(&edges), "cycles"), read(&edges).warnings), (expected.clone(), vec![]));
        assert_eq!(self_costs(costs(&read(export(read(&edges), "pprof")), "cycles")), expected);
    }
}

#[test]
fn pprof_keeps_inlining_lines_threads_and_counts() {
    let back = read(export(read(pprof::file()), "pprof"));
    assert_eq!(stacks(&back, "cpu"), stacks(&read(pprof::file()), "cpu"));
    let sample = back.samples[0];
    let frames = back
        .walk(sample.stack)
        .map(|id| back.frames[id])
        .map(|it| (it.line, it.inlined, it.address.unwrap()));
    assert_eq!(Vec::from_iter(frames), [(31, true, 0x1020), (22, false, 0x1020), (5, false, 0x1010)]);
    assert_eq!((sample.count, &back.strings[back.threads[sample.thread].name]), (3, "io"));
}

#[test]
fn callgrind_survives_a_round_trip() {
    let once = export(read(callgrind::PROGRAM), "callgrind");
    assert_eq!(String::from_utf8(export(read(&once), "callgrind")), String::from_utf8(once.clone()));
    let back = read(&once);
    assert_eq!([stacks(&back, "Ir"), stacks(&back, "Dr")], ["even 60, main 35, odd 40", "even 6, main 3"]);
    assert_eq!(
        Vec::from_iter(back.calls.iter().map(|call| (call.count, call.costs[0]))),
        [(1, 100), (3, 120), (2, 70)]
    );
}

#[test]
fn a_recursive_call_is_written_once_for_each_sample() {
    let back = read(export(read("main;a;a;b;a;b 10\n"), "callgrind"));
    let calls = back
        .calls
        .iter()
        .map(|call| format!("{}>{} {}", name(&back, call.caller), name(&back, call.callee), call.costs[0]));
    assert_eq!(Vec::from_iter(calls), ["main>a 10", "a>b 10", "b>a 10"]);
}

#[test]
fn an_estimate_splits_by_caller_breaks_cycles_and_is_labelled() {
    let shared = "events: Ir\nfn=a\ncfn=c\ncalls=1 1\n1 30\nfn=b\ncfn=c\ncalls=1 1\n1 10\nfn=c\n1 8\ncfn=d\ncalls=1 1\n1 32\nfn=d\n1 32\n";
    assert_eq!(export(read(shared), "folded"), b"a;c 6\na;c;d 24\nb;c 2\nb;c;d 8\n");
    assert_eq!(
        export(read(callgrind::PROGRAM), "folded"),
        b"prog;main 35\nprog;main;even 60\nprog;main;even;odd 40\n"
    );
    for &target in TARGETS {
        let notes = Export::new(read(shared), target, None, "").unwrap().notes;
        assert_eq!(notes.iter().any(|note| note.contains("estimate")), target.name != "callgrind");
    }
    let label =
        |profile| String::from_utf8(export(profile, "svg")).unwrap().contains("Estimated from call edges");
    assert!(label(read(shared)) && !label(read("a;b 1\n")));
}

#[test]
fn an_estimate_does_not_follow_exponentially_many_paths() {
    let layer = |n| format!("cfn=a{0}\ncalls=1 1\n1 500000\ncfn=b{0}\ncalls=1 1\n1 500000\n", n + 1);
    let layers: String = (0..60).map(|n| format!("fn=a{n}\n{0}fn=b{n}\n{0}", layer(n))).collect();
    let back = read(export(read(format!("events: Ir\n{layers}fn=a60\n1 1000000\n")), "folded"));
    assert_eq!(self_costs(costs(&back, "samples")), [("a60".into(), 1_000_000)].into());
}

/// One stack of names that are awkward in some format.
pub fn awkward() -> Profile {
    let mut out = Builder::default();
    let names = [
        "main",
        "</title><script>alert(1)</script>]]>&amp;",
        "f<[u8; 4]>",
        "two\nlines\u{1b}\u{ffff}",
        "(1) é",
    ];
    let frames = names.map(|name| out.named_frame(name, None));
    let (event, thread, stack) =
        (out.named_event("my <event>", Unit::Bytes), out.thread(Thread::default()), out.stack_of(frames));
    out.samples.push(Sample::new(event, thread, stack, 9));
    out.finish()
}

#[test]
fn names_stay_text() {
    let svg = String::from_utf8(export(awkward(), "svg")).unwrap();
    assert_eq!((svg.matches("<script").count(), svg.matches("]]>").count()), (1, 1));
    assert!(svg.contains(
        "<title>&lt;/title&gt;&lt;script&gt;alert(1)&lt;/script&gt;]]&gt;&amp;amp; (9 bytes, 100.00%)"
    ));
    let folded = read(export(awkward(), "folded"));
    assert_eq!(folded.walk(folded.samples[0].stack).count(), 5);
    assert_eq!(stacks(&read(export(awkward(), "callgrind")), "my_<event>"), "(1) é 9");
}

#[test]
fn a_flame_graph_s_frames_span_their_callees() {
    let svg = String::from_utf8(export(read("a;c 1\na 3\na;b 2\nd 4\n"), "svg")).unwrap();
    let frames =
        svg.lines().filter_map(|line| Some(line.strip_prefix("<g data-start=")?.split_once(" (")?.0));
    let frames =
        frames.map(|frame| frame.replace(['"', '>'], "").replace(" data-total=", "+").replace("<title", " "));
    assert_eq!(Vec::from_iter(frames), ["0+10 all", "0+6 a", "0+2 b", "2+1 c", "6+4 d"]);
}

#[test]
fn a_format_with_one_event_says_which_it_took() {
    assert!(prepare(read(pprof::file()), "folded", None).notes[0].starts_with("Only cpu is written"));
    let mut bytes = Vec::new();
    prepare(read(pprof::file()), "folded", Some("samples")).write(&mut bytes).unwrap();
    assert_eq!(bytes, b"io;main;work;step 3\nmain;app[+1030] 1\n");
    let error = Export::new(read(pprof::file()), TARGETS[0], Some("cycles"), "").unwrap_err().to_string();
    assert!(error.ends_with(r#"the profile has ["samples", "cpu"]"#));
}
