//! Tells a file's format from its first bytes.

use crate::LoadError;

/// How many bytes [`detect`] wants.
pub const HEAD: usize = 512;

/// A format that can be read or unwrapped.
#[derive(Clone, Copy, Debug)]
pub enum Format {
    Gzip,
    Zstd,
    Perfetto,
}

/// Files that users mistake for a Perfetto trace, by how they start once blank space is skipped.
const OTHERS: &[(&[u8], &str)] = &[
    (b"PERFILE2", "a perf.data recording"),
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
    (b"{\"", "JSON"),
    (b"[{", "JSON"),
];

/// The format of a file that starts with `head`.
pub fn detect(head: &[u8]) -> Result<Format, LoadError> {
    match head {
        [] => Err(LoadError::Empty),
        [0x1f, 0x8b, ..] => Ok(Format::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Ok(Format::Zstd),
        // A packet's tag is also a line feed, so this comes before the formats made of text.
        _ if crate::perfetto::starts_like_a_trace(head) => Ok(Format::Perfetto),
        _ => Err(name_of(head).map_or(LoadError::Foreign, LoadError::Unsupported)),
    }
}

fn name_of(head: &[u8]) -> Option<&'static str> {
    let squeezed = |bytes: &[u8]| -> Vec<u8> {
        bytes.iter().filter(|byte| !byte.is_ascii_whitespace()).map(u8::to_ascii_lowercase).collect()
    };
    let text = squeezed(head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head));
    match head {
        // PowerShell's `>` and `adb shell cat` on a terminal rewrite binary output.
        [0xff, 0xfe, b'\n', 0, ..] | [b'\r', 0, b'\n', 0, ..] | [0xff, 0xfe, b'\r', 0, ..] => {
            Some("a trace that a shell saved as UTF-16 text (copy it again with `adb pull`)")
        }
        [b'\r', rest @ ..] if crate::perfetto::starts_like_a_trace(rest) && !head.is_ascii() => {
            Some("a trace whose line feeds were turned into CRLF (copy it again with `adb pull`)")
        }
        _ if head.get(257..262) == Some(b"ustar") => Some("a tar archive"),
        _ => OTHERS.iter().find(|(start, _)| text.starts_with(&squeezed(start))).map(|&(_, name)| name),
    }
}
