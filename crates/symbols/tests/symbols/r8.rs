//! R8 and ProGuard mappings.

use droidperf_symbols::Mapping;
use proptest::prelude::*;

use crate::support::*;

const TEXT: &str = r#"# compiler: R8
shop.Cart -> a.a:
# {"id":"sourceFile","fileName":"Basket.kt"}
    int count -> a
    1:3:int total(java.util.List):20:22 -> a
    4:5:int shop.Price.cents():7:8 -> a
    4:5:int total(java.util.List):23 -> a
    6:6:int total$default(int):0:0 -> a
      # {"id":"com.android.tools.r8.synthesized"}
    void clear() -> b
    1:2:void add(int) -> c
    1:2:void remove(long) -> c
shop.Price -> R8$$REMOVED$$CLASS$$0:
# {"id":"sourceFile","fileName":"Price.java"}
shop.Cart$$ExternalSyntheticLambda0 -> a.b:
# {"id":"com.android.tools.r8.synthesized"}
"#;

fn mapping(text: &str) -> Mapping {
    let mut mapping = Mapping::default();
    mapping.add_text("mapping.txt", text.into()).unwrap();
    mapping
}

fn name(mapping: &Mapping, obfuscated: &str) -> String {
    mapping.method(obfuscated).unwrap().name
}

#[test]
fn restores_methods_however_the_file_was_saved() {
    let without_comment = TEXT.split_once('\n').unwrap().1;
    for text in [TEXT.into(), format!("\u{feff}{}", without_comment.replace('\n', "\r\n"))] {
        let mapping = mapping(&text);
        assert_eq!(name(&mapping, "a.a.a"), "shop.Cart.total");
        assert_eq!(name(&mapping, "void a.a.b(a.b, int)"), "shop.Cart.clear");
        assert_eq!(name(&mapping, "a.a.c"), "shop.Cart.add | remove");
        assert_eq!(mapping.method("java.lang.Thread.run"), None);
        assert_eq!(["a.a.a", "a.b.run"].map(|name| mapping.method(name).unwrap().synthesized), [false, true]);
    }
}

#[test]
fn the_class_of_a_kept_method_is_still_restored() {
    assert_eq!(name(&mapping(TEXT), "a.a.onCreate"), "shop.Cart.onCreate");
}

#[test]
fn a_name_reused_for_many_bodies_gives_one_frame() {
    let bodies: String = (1..500).map(|n| format!("    {n}:{n}:void m{n}():{n}:{n} -> a\n")).collect();
    let mapping = mapping(&format!("big.Class -> a:\n{bodies}"));
    assert_eq!(name(&mapping, "a.a"), "big.Class.m1 | m2 | m3 | …");
    assert_eq!(mapping.frames("a.a", None).len(), 1);
    assert_eq!(mapping.frames("a.a", Some(77))[0].function.as_deref(), Some("big.Class.m77"));
}

#[test]
fn a_line_gives_the_inlined_calls() {
    let mapping = mapping(TEXT);
    let frames = |method, line| {
        let text = |it: droidperf_symbols::SourceFrame| {
            format!("{} {} {:?}", it.function.unwrap(), it.file.unwrap(), it.line)
        };
        mapping.frames(method, Some(line)).into_iter().map(text).collect::<Vec<_>>()
    };
    assert_eq!(frames("a.a.a", 2), ["shop.Cart.total Basket.kt Some(21)"]);
    assert_eq!(
        frames("a.a.a", 5),
        ["shop.Price.cents Price.java Some(8)", "shop.Cart.total Basket.kt Some(23)"]
    );
    assert_eq!(frames("a.a.a", 99), ["shop.Cart.total Basket.kt None"]);
    assert_eq!(frames("a.a.b", 12), ["shop.Cart.clear Basket.kt Some(12)"]);
}

#[test]
fn takes_classes_from_a_trace() {
    let mut mapping = Mapping::default();
    mapping.add_class("a.a", "shop.Cart", [("a", "total"), ("b", "shop.Price.cents")]);
    assert_eq!(
        ["a.a.a", "a.a.b", "a.a.c"].map(|it| name(&mapping, it)),
        ["shop.Cart.total", "shop.Price.cents", "shop.Cart.c"]
    );
    assert_eq!(mapping.class("a.a"), Some("shop.Cart"));
}

#[test]
fn another_kind_of_file_is_refused() {
    let error = |text: &[u8]| Mapping::default().add_text("seeds.txt", text.into()).unwrap_err().to_string();
    assert!(error(b"# seeds\nshop.Cart\n").starts_with("seeds.txt: not an R8 or ProGuard mapping: line 2"));
    assert!(error(b"\xff\xfes\0").contains("UTF-16"));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_damaged_mapping_gives_few_frames(changes in prop::collection::vec((any::<usize>(), 9..64u8), 1..20), line in 0..8u32) {
        let mut mapping = Mapping::default();
        _ = mapping.add_text("mapping.txt", damaged(TEXT.as_bytes(), &changes));
        prop_assert!(mapping.frames("a.a.a", Some(line)).len() <= 4);
    }
}
