//! Finding source files.

use droidperf_annotate::{FileCosts, Sources, Unmatched};

use crate::*;

fn costs(path: &str, class: Option<&str>, line: u32) -> FileCosts {
    FileCosts {
        path: path.into(),
        class: class.map(Into::into),
        lines: [(line, Default::default())].into(),
        ..Default::default()
    }
}

/// Where each file is found within `folder`, or why not.
fn find(folder: &std::path::Path, files: &[FileCosts]) -> Vec<String> {
    let found = Sources::new(&[folder.into()]).unwrap().find(files).into_iter().map(|found| match found {
        Ok(file) => file.relative.to_string_lossy().replace('\\', "/"),
        Err(Unmatched::Absent) => "absent".into(),
        Err(Unmatched::Ambiguous(..)) => "ambiguous".into(),
        Err(Unmatched::TooShort(..)) => "too short".into(),
        Err(other) => other.to_string(),
    });
    found.collect()
}

#[test]
fn a_file_built_elsewhere_is_found_by_the_end_of_its_path() {
    let names = [
        "a/util.c",
        "b/util.c",
        "src/lib.rs",
        "x/cpp/io.c",
        "y/cpp/io.c",
        "main.c",
        ".git/z.c",
        "old/a/util.c",
    ];
    let mark = format!("old/{}", Sources::COPY_MARK);
    let folder =
        folder_with(&names.iter().chain([&&*mark]).map(|&name| (name, &b"1\n2\n"[..])).collect::<Vec<_>>());
    let cases = [
        ("/ci/app/b/util.c", 2, "b/util.c"),
        ("C:/ci/a/util.c", 1, "a/util.c"),
        ("/ci/zlib/util.c", 1, "absent"),
        ("/rustc/1234/library/core/src/lib.rs", 1, "absent"),
        ("/ci/cpp/io.c", 1, "ambiguous"),
        ("../main.c", 3, "too short"),
        ("z.c", 1, "absent"),
    ];
    assert_eq!(
        find(folder.path(), &cases.map(|(path, line, _)| costs(path, None, line))),
        cases.map(|case| case.2)
    );
}

#[test]
fn a_file_goes_to_the_path_that_fits_it_best() {
    let folder = folder_with(&[("app/util.c", b"1\n")]);
    let files = ["/ci/app/util.c", "/ci/zlib/util.c"].map(|path| costs(path, None, 1));
    assert_eq!(find(&folder.path().join("app"), &files), ["util.c", "absent"]);
}

#[test]
#[cfg(unix)]
fn nothing_outside_the_named_folders_is_read() {
    let folder = folder_with(&[("secret.c", b"1\n"), ("src/main.c", b"1\n")]);
    let (secret, named) = (folder.path().join("secret.c"), folder.path().join("src"));
    std::os::unix::fs::symlink(&secret, named.join("secret.c")).unwrap();
    let files = [secret.to_str().unwrap(), "../secret.c", "secret.c"].map(|path| costs(path, None, 1));
    assert_eq!(find(&named, &files), ["absent"; 3]);
}

#[test]
fn a_class_is_found_by_its_package() {
    let folder = folder_with(&[
        ("shop/Cart.java", b"\xef\xbb\xbfpackage shop;\r\nclass Cart {}\r\n"),
        ("test/Cart.java", b"package shop.test;\n"),
        (
            "kotlin/Money.kt",
            b"// Money\npackage shop\n\ninternal enum class Coin { A }\ndata class Price(val cents: Int)\n",
        ),
    ]);
    let cases = [
        ("shop/Cart", "shop.Cart", 1, "shop/Cart.java"),
        ("shop/MoneyKt", "shop.MoneyKt", 1, "kotlin/Money.kt"),
        ("shop/Coin", "shop.Coin", 1, "kotlin/Money.kt"),
        ("shop/Money.kt", "shop.Price", 900, "kotlin/Money.kt"),
        ("other/Cart.java", "other.Cart", 1, "absent"),
    ];
    assert_eq!(
        find(folder.path(), &cases.map(|(path, class, line, _)| costs(path, Some(class), line))),
        cases.map(|case| case.3)
    );
}
