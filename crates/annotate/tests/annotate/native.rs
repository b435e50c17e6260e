//! Lines from DWARF, and instructions.

use droidperf_annotate::{Cost, Instruction};
use droidperf_fixture::shell;
use droidperf_profile::{Binary, BinaryKind, Frame, Function};
use droidperf_symbols::Wanted;

use crate::*;

const SOURCE: &[u8] = b"extern int outside(int);
static int counter;
static inline __attribute__((always_inline)) int twice(int x) {
    return outside(x) * 2;
}
int work(int x) {
    while (x < 1000) x = twice(x) + counter++;
    return x;
}
";

fn build(compiler: &str) -> TempDir {
    let folder = folder_with(&[("lib.c", SOURCE)]);
    shell(folder.path(), &format!("{compiler} -g -shared -fPIC -nostdlib lib.c -o lib.so"));
    folder
}

/// A profile with a sample at each of these offsets into `work`, and where that starts.
fn profile_of(options: &Options, offsets: &[u64]) -> (Builder, u64) {
    let file = options.finder.find(Wanted { path: "/app/lib.so", build_id: None, local: false }).unwrap();
    let work = file.symbols().iter().find(|symbol| symbol.name() == "work").unwrap();
    let mut profile = Builder::default();
    let (path, name) = (profile.text("/app/lib.so"), profile.text("work"));
    let binary = Some(profile.binary(Binary { path, kind: BinaryKind::Elf, ..Binary::default() }));
    let function = profile.function(Function { name, binary, ..Function::default() });
    for offset in offsets {
        let frame = profile.frame(Frame { address: Some(work.address + offset), ..Frame::of(function) });
        sample(&mut profile, &[frame], 1);
    }
    (profile, work.address)
}

fn disassemble(profile: &Profile, options: &Options) -> Result<Vec<Instruction>, String> {
    Annotator::new(profile, options).disassemble(&annotate(profile, options).functions[0])
}

/// Checks the call in `work`, and returns all of its instructions.
fn check(compiler: &str, call: &str) -> Vec<Instruction> {
    let folder = build(compiler);
    let options = searching(&folder);
    let (profile, start) = profile_of(&options, &[0]);
    let all = disassemble(&profile, &options).unwrap();
    assert!(all[0].address == start && all.windows(2).all(|it| it[0].address + it[0].size == it[1].address));
    assert!(
        all.iter().any(|it| it.target.as_ref().is_some_and(|target| target.starts_with("+0x"))),
        "{all:#?}"
    );
    let at = all
        .iter()
        .position(|it| it.target.as_deref() == Some("outside@plt"))
        .unwrap_or_else(|| panic!("{all:#?}"));
    assert!(all[at].text.starts_with(call) && all[at].source.line == Some(4), "{:?}", all[at]);

    // A caller's address lies inside its call.
    let offset = all[at].address - start;
    let (profile, _) = profile_of(&options, &[offset, offset + all[at].size - 1]);
    let costs: Vec<_> = disassemble(&profile, &options).unwrap().iter().map(|it| it.cost).collect();
    assert_eq!((costs[at], costs.iter().map(|cost| cost.own).sum()), (Cost { own: 2, inclusive: 2 }, 2));
    let rows = rows(&annotate(&profile, &options));
    assert!(
        matches!(&rows[..], [inner, outer] if inner.ends_with("/lib.c:4 2/2") && outer.ends_with("/lib.c:7 2/0")),
        "{rows:?}"
    );
    all
}

#[test]
fn an_inlined_lines_cost_counts_at_its_call_too() {
    let all = check("cc", if cfg!(target_arch = "aarch64") { "bl" } else { "call" });
    assert!(all.iter().any(|instruction| instruction.text.starts_with("ret")));
}

#[test]
#[ignore = "needs clang and lld"]
fn disassembles_each_architecture() {
    let targets = [
        ("aarch64-linux-android -mbranch-protection=pac-ret", "bl ", "paciasp", false),
        ("armv7a-linux-androideabi -marm", "bl ", "push", true),
        ("armv7a-linux-androideabi -mthumb", "blx ", "push", true),
        ("i686-linux-android", "calll ", "pushl   %ebp", false),
        ("x86_64-linux-android -fcf-protection", "callq ", "endbr64", false),
    ];
    for (target, call, first, has_constants) in targets {
        let all = check(&format!("clang -fuse-ld=lld --target={target}"), call);
        assert!(all[0].text.starts_with(first), "{target}: {}", all[0].text);
        assert_eq!(all.iter().any(|it| it.text.starts_with(".byte")), has_constants, "{target}");
    }
}

#[test]
fn says_what_a_binary_lacks() {
    let folder = build("cc");
    let (profile, _) = profile_of(&searching(&folder), &[0]);
    shell(
        folder.path(),
        "mkdir bare debug; objcopy -S lib.so bare/lib.so; objcopy --only-keep-debug lib.so debug/lib.so",
    );
    let in_folder = |name| {
        let paths = SearchPaths { symfs: Some(folder.path().join(name)), ..Default::default() };
        Options { finder: Finder::new(paths).unwrap().into(), ..Options::default() }
    };
    assert!(annotate(&profile, &Options::default()).gaps[0].reason.starts_with("not found"));
    assert!(annotate(&profile, &in_folder("bare")).gaps[0].reason.starts_with("no debug information"));
    assert!(disassemble(&profile, &in_folder("bare")).is_ok());
    assert!(annotate(&profile, &in_folder("debug")).gaps.is_empty());
    assert!(disassemble(&profile, &in_folder("debug")).unwrap_err().contains("no code"));
}
