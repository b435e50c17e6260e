//! Tells a file's format from its first bytes.

use crate::LoadError;

/// A format that can be read.
#[derive(Clone, Copy, Debug)]
pub enum Format {
    Perfetto,
}

/// The format of a file that starts with `head`.
pub fn detect(head: &[u8]) -> Result<Format, LoadError> {
    match head {
        [] => Err(LoadError::Empty),
        // A packet's tag is also a line feed, so this comes before the formats made of text.
        _ if crate::perfetto::starts_like_a_trace(head) => Ok(Format::Perfetto),
        _ => Err(name_of(head).map_or(LoadError::Foreign, LoadError::Unsupported)),
    }
}

fn name_of(head: &[u8]) -> Option<&'static str> {
    match head {
        // PowerShell's `>` and `adb shell cat` on a terminal rewrite binary output.
        [0xff, 0xfe, b'\n', 0, ..] | [b'\r', 0, b'\n', 0, ..] | [0xff, 0xfe, b'\r', 0, ..] => {
            Some("a trace that a shell saved as UTF-16 text (copy it again with `adb pull`)")
        }
        [b'\r', rest @ ..] if crate::perfetto::starts_like_a_trace(rest) && !head.is_ascii() => {
            Some("a trace whose line feeds were turned into CRLF (copy it again with `adb pull`)")
        }
        _ => droidperf_input::describe(head),
    }
}
