use droidperf_profile::{Options, Profile, Shape};

use super::{as_users_save, error, name, read, says_cut_off, stacks, try_read_with};

/// `main` calls `even`, which calls `odd` in a library, which calls `even` again.
pub const PROGRAM: &str = "\
# callgrind format
version: 1
creator: callgrind-3.22.0
pid: 42
cmd:  /bin/prog --fast
positions: instr line
events: Ir Dr
summary: 135 9

ob=(1) /bin/prog
fl=(1) main.c
fn=(1) main
0x1000 10 5 1
jfi=(2) inline.h
jcnd=1/2 +8 3
* *
fi=(2)
+8 3 10
fe=(1)
+4 12 20 2
cfn=(2) even
calls=1 0x2000 +8
* * 100 6
-12 -2 0 0

fn=(2)
0x2000 20 60 6
cob=(2) /lib/odd.so
cfi=(3) odd.c
cfn=(3) odd
calls=3 0x500 7
+2 +1 120 4

ob=(2)
fl=(3)
fn=(3)
0x500 7 40
cob=(1)
cfi=(1)
cfn=(2)
calls=2 0x2000 20
* * 70 4

totals: 135 9
";

fn calls(profile: &Profile) -> Vec<String> {
    let line = |call: &droidperf_profile::Call| {
        format!(
            "{}>{} x{} {:?}",
            name(profile, call.caller),
            name(profile, call.callee),
            call.count,
            call.costs
        )
    };
    profile.calls.iter().map(line).collect()
}

#[test]
fn compressed_names_and_positions_are_resolved() {
    let profile = read(PROGRAM);
    assert_eq!((profile.shape, &profile.warnings), (Shape::Edges, &vec![]));
    let place = |sample: &droidperf_profile::Sample| {
        let id = profile.stacks[sample.stack].frame;
        let (frame, binary) = (profile.frames[id], profile.binary_path(profile.binary_of(id)));
        format!(
            "{binary} {:x} {}:{} {}",
            frame.address.unwrap(),
            &profile.strings[frame.file],
            frame.line,
            sample.weight
        )
    };
    let first = profile.events.ids().next();
    assert_eq!(
        Vec::from_iter(profile.samples.iter().filter(|sample| Some(sample.event) == first).map(place)),
        [
            "/bin/prog 1000 main.c:10 5",
            "/bin/prog 1008 inline.h:3 10",
            "/bin/prog 100c main.c:12 20",
            "/bin/prog 2000 main.c:20 60",
            "/lib/odd.so 500 odd.c:7 40",
        ]
    );
    assert_eq!(calls(&profile), ["main>even x1 [100, 6]", "even>odd x3 [120, 4]", "odd>even x2 [70, 4]"]);
    let target = profile.frames[profile.calls[0].callee];
    assert_eq!((target.address, target.line), (Some(0x2000), 20));
}

#[test]
fn leaving_out_positions_keeps_every_cost() {
    let brief =
        try_read_with(PROGRAM.as_bytes(), &Options { functions_only: true, ..Options::default() }).unwrap();
    assert_eq!((stacks(&brief, "Ir"), brief.frames.len()), ("even 60, main 35, odd 40".into(), 3));
    assert_eq!((stacks(&brief, "Dr"), calls(&brief)), (stacks(&read(PROGRAM), "Dr"), calls(&read(PROGRAM))));
}

#[test]
fn the_cost_after_no_calls_is_not_self_cost() {
    let profile = read("events: ms\nfn=a\n1 10\ncfn=b\ncalls=0 1\n1 500\nfn=b\n1 500\n");
    assert_eq!(
        (stacks(&profile, "ms"), calls(&profile)),
        ("a 10, b 500".into(), vec!["a>b x0 [500]".into()])
    );
}

#[test]
fn a_callee_s_binary_holds_for_one_call() {
    let profile = read("events: Ir\nob=own\nfn=a\ncob=other\ncfn=b\ncalls=1 1\n1 5\ncfn=c\ncalls=1 1\n1 5\n");
    let binaries = profile.calls.iter().map(|call| profile.binary_path(profile.binary_of(call.callee)));
    assert_eq!(Vec::from_iter(binaries), ["other", "own"]);
}

#[test]
fn parts_share_names_and_may_differ_in_events() {
    let profile = read(
        "pid: 7\npart: 1\nthread: 1\nevents: Ir Dr\nfn=(1) f\n1 10 1\ntotals: 10 1\n\
         part: 2\nthread: 2\nevents: Dw Ir\nfn=(1)\n+1 3 20\ntotals: 3 20\n",
    );
    assert_eq!(["Ir", "Dr", "Dw"].map(|event| stacks(&profile, event)), ["f 30", "f 1", "f 3"]);
    assert_eq!(
        Vec::from_iter(profile.threads.iter().map(|thread| (thread.pid, thread.tid))),
        [(7, 1), (7, 2)]
    );
    assert!(profile.warnings.is_empty());
}

#[test]
fn events_may_be_computed_from_others() {
    let profile = read(
        "event: Ir : Instructions\nevent: M = A + B\nevent: Est = Ir + 10 M + 2*A\nevents: Ir A B\nfn=f\n1 100 1 2\n",
    );
    assert_eq!([stacks(&profile, "M"), stacks(&profile, "Est")], ["f 3", "f 132"]);
    assert_eq!(&profile.strings[profile.events.first().unwrap().description], "Instructions");
}

#[test]
fn cachegrind_s_files_and_differences_are_read() {
    let text = "desc: I1 cache: 32768 B\ncmd: ./a\nevents: Ir D1mr \nfl=a.c\nfn=(below main)\n3 7 .\n4 -2 0x10\nsummary: 5 16\n";
    let profile = read(text);
    assert_eq!([stacks(&profile, "Ir"), stacks(&profile, "D1mr")], ["(below main) 5", "(below main) 16"]);
    assert!(profile.warnings.is_empty() && says_cut_off(&read(text.replace("summary: 5 16\n", ""))));
}

#[test]
fn saving_the_text_differently_changes_nothing() {
    let plain = read(PROGRAM);
    for text in as_users_save(PROGRAM).into_iter().chain([PROGRAM.trim_end().into()]) {
        let profile = read(&text);
        assert_eq!((&profile.samples, calls(&profile)), (&plain.samples, calls(&plain)), "{text}");
        assert_eq!(profile.warnings, plain.warnings, "{text}");
    }
    let wide: Vec<u8> = "\u{feff}events: Ir\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(error(wide).contains("UTF-16"));
}

#[test]
fn a_file_that_is_cut_anywhere_says_so() {
    for end in PROGRAM.find("summary").unwrap()..PROGRAM.len() - 1 {
        assert!(says_cut_off(&read(&PROGRAM[..end])), "{}", &PROGRAM[..end]);
    }
    assert_eq!(stacks(&read(&PROGRAM[..PROGRAM.find("calls=3").unwrap() + 3]), "Ir"), "even 60, main 35");
}

#[test]
fn lines_may_straddle_the_blocks_that_are_read() {
    let long = "x".repeat(600_000);
    let profile = read(format!("events: Ir\nfn={long}\n{}", "+1 3\n".repeat(200_000)));
    assert_eq!(profile.samples.iter().map(|sample| sample.weight).sum::<i64>(), 600_000);
    assert!(profile.strings[profile.functions.first().unwrap().name] == long);
}

#[test]
fn wrong_totals_are_pointed_out() {
    assert_eq!(
        read("events: Ir\nfn=f\n1 5\ntotals: 6\n").warnings,
        ["The file states a total of 6 for Ir, but its lines add up to 5."]
    );
}

#[test]
fn an_error_names_its_line() {
    for (body, expected) in [
        ("fn=(9)\n", "line 2: name (9) is used before it is defined"),
        ("fn=f\n1 2 3\n", "line 3: the line has more costs"),
        ("fn=f\n1 2x\n", "line 3: a cost is not a whole number"),
        ("fn=f\n1 99999999999999999999\n", "line 3: a cost is not a whole number"),
        ("fn=f\ncalls=1 1\n1 1\n", "line 3: `calls=` comes before any `cfn=`"),
        ("cfn=f\ncalls=1 1\nfn=g\n", "line 4: the `calls=` line above must be followed"),
        (
            "\nwhat \x1b is this\n",
            "line 3: expected costs, `key=value` or `key: value`, and found \"what \\u{1b} is",
        ),
        ("version: 2\n", "line 2: version \"2\""),
        ("positions: column\n", "line 2: `positions:` takes"),
    ] {
        let message = error(format!("events: Ir\n{body}"));
        assert!(message.starts_with(expected), "{message}");
    }
}
