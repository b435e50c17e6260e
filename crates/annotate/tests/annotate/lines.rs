//! Adding up, in profiles that state their own lines.

use droidperf_profile::{Builder, Frame, FrameId, Options};
use proptest::prelude::*;

use crate::*;

fn frame(profile: &mut Builder, file: &str, line: u32) -> FrameId {
    let (named, file) = (profile.named_frame("f", None), profile.text(file));
    let frame = Frame { file, line, ..profile.frames[named] };
    profile.frame(frame)
}

#[test]
fn spellings_of_one_path_are_one_file() {
    let mut profile = Builder::default();
    for path in ["/src/a.h", "/src/./a.h", "/src//lib/../a.h", "\\src\\a.h"] {
        let frame = frame(&mut profile, path, 1);
        sample(&mut profile, &[frame], 1);
    }
    assert_eq!(rows(&annotate(&profile, &Options::default())), ["/src/a.h:1 4/4"]);
}

#[test]
fn callgrinds_calls_count_at_their_lines_unless_they_are_recursive() {
    let text = "events: Ir\nfl=a.c\nfn=main\n1 10\ncfn=fib\ncalls=1 5\n2 90\n\
        fn=fib\n5 20\ncfn=fib'2\ncalls=2 5\n6 70\nfn=fib'2\n5 40\ncfn=fib'2\ncalls=9 5\n6 150\n\
        cfi=b.c\ncfn=leaf\ncalls=0 1\n7 30\nfl=b.c\nfn=leaf\n1 30\n";
    let folder = folder_with(&[("out", text.as_bytes())]);
    let options = Options::default();
    let annotation =
        annotate(&droidperf_profile::open(&folder.path().join("out"), &options).unwrap(), &options);
    assert_eq!(annotation.total, 100);
    assert_eq!(rows(&annotation), ["a.c:1 10/10", "a.c:2 90/0", "a.c:5 60/60", "a.c:7 30/0", "b.c:1 30/30"]);
}

#[test]
fn a_very_deep_stack_is_added_up() {
    let mut profile = Builder::default();
    let frame = frame(&mut profile, "a.c", 1);
    sample(&mut profile, &vec![frame; 200_000], 3);
    assert_eq!(rows(&annotate(&profile, &Options::default())), ["a.c:1 3/3"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_line_costs_the_samples_that_have_it(samples in prop::collection::vec((prop::collection::vec(1..6u32, 1..8), 1..100i64), 1..20)) {
        let mut profile = Builder::default();
        for (lines, weight) in &samples {
            let frames: Vec<_> = lines.iter().map(|&line| frame(&mut profile, "a.c", line)).collect();
            sample(&mut profile, &frames, *weight);
        }
        let sum = |has: &dyn Fn(&[u32]) -> bool| samples.iter().filter(|it| has(&it.0)).map(|it| it.1).sum::<i64>();
        let expected = (1..6).map(|line| (line, sum(&|lines| lines.contains(&line)), sum(&|lines| lines.last() == Some(&line))));
        let expected: Vec<_> = expected.filter(|it| it.1 > 0).map(|(line, all, own)| format!("a.c:{line} {all}/{own}")).collect();
        prop_assert_eq!(rows(&annotate(&profile, &Options::default())), expected);
    }
}
