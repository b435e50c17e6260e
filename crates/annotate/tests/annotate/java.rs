//! Java and Kotlin, by dex line table or by method.

use droidperf_fixture::{DexMethod, dex_file};
use droidperf_profile::{Binary, BinaryKind, Builder, Frame, FrameId, Function};

use crate::*;

const RUN: DexMethod =
    DexMethod { name: "shop.Cart$1.run", file: "Cart.java", units: 10, lines: &[(0, 40), (4, 41)] };

/// A frame `unit` code units into a method of 10, in a file that only the device has.
fn frame(profile: &mut Builder, kind: BinaryKind, name: &str, unit: u64) -> FrameId {
    let (path, name) = (profile.text(format!("/data/app/{kind:?}")), profile.text(name));
    let binary = Some(profile.binary(Binary { path, kind, ..Binary::default() }));
    let function =
        profile.function(Function { name, binary, address: 0x5000, size: 20, ..Function::default() });
    profile.frame(Frame { address: Some(0x5000 + 2 * unit), ..Frame::of(function) })
}

fn interpreted(name: &str, units: &[u64]) -> Builder {
    let mut profile = Builder::default();
    for &unit in units {
        let frame = frame(&mut profile, BinaryKind::Dex, name, unit);
        sample(&mut profile, &[frame], 1);
    }
    profile
}

fn built(methods: &[DexMethod]) -> TempDir {
    folder_with(&[("classes.dex", &dex_file(methods, false).0)])
}

#[test]
fn interpreted_frames_have_lines_and_compiled_ones_have_methods() {
    let mut profile = interpreted(RUN.name, &[3]);
    let caller = frame(&mut profile, BinaryKind::Dex, RUN.name, 4);
    let callee = frame(&mut profile, BinaryKind::Jit, "int shop.PriceKt.cents(int)", 0);
    sample(&mut profile, &[caller, callee], 5);
    let folder = built(&[DexMethod { units: 11, lines: &[(0, 90)], ..RUN }, RUN]);
    let expected = ["shop/Cart.java:40 1/1", "shop/Cart.java:41 5/0", "shop/PriceKt shop.PriceKt.cents 5/5"];
    assert_eq!(rows(&annotate(&profile, &searching(&folder))), expected);
}

#[test]
fn a_method_that_changed_or_cannot_be_told_from_its_overload_has_no_lines() {
    let profile = interpreted(RUN.name, &[3]);
    let rows = |methods| rows(&annotate(&profile, &searching(&built(methods))));
    assert_eq!(rows(&[DexMethod { units: 11, ..RUN }]), ["shop/Cart shop.Cart$1.run 1/1"]);
    assert_eq!(rows(&[RUN, DexMethod { lines: &[(0, 90)], ..RUN }]), ["shop/Cart.java shop.Cart$1.run 1/1"]);
}

#[test]
fn overloads_of_one_size_are_told_apart_by_their_places() {
    let overloads = [RUN, DexMethod { lines: &[(0, 90)], ..RUN }];
    let (mut profile, address) = (interpreted(RUN.name, &[0]), dex_file(&overloads, false).1[1]);
    profile.functions.iter_mut().for_each(|function| function.address = address);
    profile.frames.iter_mut().for_each(|frame| frame.address = Some(address));
    assert_eq!(rows(&annotate(&profile, &searching(&built(&overloads)))), ["shop/Cart.java:90 1/1"]);
}

#[test]
fn r8s_lines_need_its_mapping() {
    let marker = r#"~~R8{"backend":"dex","compilation-mode":"release"}"#;
    let with_table = DexMethod { name: "a.b.c", file: marker, units: 10, lines: &[(0, 1), (4, 4)] };
    let mapping = "shop.Cart -> a.b:\n# {\"id\":\"sourceFile\",\"fileName\":\"Cart.kt\"}\n\
        \x20   0:3:int total():20:20 -> c\n    4:9:int shop.Price.cents():7:7 -> c\n    4:9:int total():23 -> c\n";
    let profile = interpreted("a.b.c", &[0, 4, 5]);
    for method in [with_table, DexMethod { lines: &[], ..with_table }] {
        let folder = built(&[method]);
        let mut options = searching(&folder);
        let unmapped = annotate(&profile, &options);
        assert!(unmapped.needs_mapping);
        assert_eq!(rows(&unmapped), ["a/b a.b.c 3/3"]);
        options.r8.add_text("mapping.txt", mapping.into()).unwrap();
        assert_eq!(
            rows(&annotate(&profile, &options)),
            ["shop/Cart.kt:20 1/1", "shop/Cart.kt:23 2/0", "shop/Price:7 2/2"]
        );
    }
}
