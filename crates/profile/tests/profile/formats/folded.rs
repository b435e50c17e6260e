use super::{as_users_save, error, read, says_cut_off, stacks};

pub const STACKS: &str =
    "main;parse;read file 30\nmain;parse 5\nmain;draw<a, b> 12\nidle 7\nmain;parse;read file 1\n";
const EXPECTED: &str = "idle 7, main>draw<a, b> 12, main>parse 5, main>parse>read file 31";

#[test]
fn equal_stacks_add_up_however_the_text_is_saved() {
    for text in
        as_users_save(STACKS).into_iter().chain([STACKS.into(), format!("# made by hand 1\n{STACKS}")])
    {
        let profile = read(&text);
        assert_eq!((stacks(&profile, "samples"), profile.warnings), (EXPECTED.into(), vec![]), "{text}");
    }
}

#[test]
fn a_first_stack_may_look_odd() {
    assert_eq!(stacks(&read("Worker # 1;run 2\n"), "samples"), "Worker # 1>run 2");
    assert_eq!(stacks(&read("alone 2\n"), "samples"), "alone 2");
    let deep = read(format!("{} 3\n", ["com.example.Deep.call"; 100_000].join(";")));
    assert_eq!(deep.walk(deep.samples[0].stack).count(), 100_000);
}

#[test]
fn fractions_are_rounded_with_a_warning() {
    let profile = read("a;b 2.6\n");
    assert_eq!((stacks(&profile, "samples"), profile.warnings.len()), ("a>b 3".into(), 1));
}

#[test]
fn a_cut_line_is_dropped_and_a_bad_line_is_named() {
    let cut = read("a;b 2\na;c 3\na;lon");
    assert!(stacks(&cut, "samples") == "a>b 2, a>c 3" && says_cut_off(&cut));
    assert!(error("a;b 2\na;c 3\n\noops\na 1\n").starts_with("line 4: expected a stack and a count"));
}

#[test]
fn prose_is_not_a_profile() {
    for text in ["Dear reader,\nsee page 4\nand then stop.\n", "hello\n", "{\"a\": \"b;c\"} 1\n"] {
        assert!(!error(text).starts_with("line"), "{text}");
    }
}
