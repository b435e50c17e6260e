//! Names for files that a reader does not take.

/// Files that users give by mistake, by how they start once blank space is skipped.
const STARTS: &[(&[u8], &str)] = &[
    (b"PERFILE2", "a perf.data recording"),
    (b"2ELIFREP", "a perf.data recording from a big-endian machine"),
    (b"SIMPLEPERF", "a simpleperf report"),
    (b"PK\x03\x04", "a zip archive"),
    (b"\x7fELF", "an ELF program or library"),
    (b"*version", "an ART method trace"),
    (b"SLOW", "an ART method trace"),
    (b"# tracer:", "systrace text"),
    (b"TRACE:", "atrace output"),
    (b"capturing trace", "atrace output"),
    (b"# callgrind", "a callgrind profile"),
    (b"<!DOCTYPE", "an HTML page"),
    (b"<html", "an HTML page"),
    (b"version https://git-lfs", "a Git LFS pointer (run `git lfs pull` to get the file)"),
    (
        b"\xff\xfeP\0E\0R\0F\0",
        "a recording that a shell saved as UTF-16 text (copy it again with `adb pull`)",
    ),
    (b"\xff\xfe", "UTF-16 text, as PowerShell's `>` writes (save it as UTF-8)"),
    (b"{\"", "JSON"),
    (b"[{", "JSON"),
];

/// What a file that starts with `head` seems to be, to follow the words "this is".
pub fn describe(head: &[u8]) -> Option<&'static str> {
    let squeezed = |bytes: &[u8]| -> Vec<u8> {
        bytes.iter().filter(|byte| !byte.is_ascii_whitespace()).map(u8::to_ascii_lowercase).collect()
    };
    if head.get(257..262) == Some(b"ustar") {
        return Some("a tar archive");
    }
    let text = squeezed(head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head));
    STARTS.iter().find(|(start, _)| text.starts_with(&squeezed(start))).map(|&(_, name)| name)
}
