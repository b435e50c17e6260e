//! What the formats made of lines share.

use std::io::Read;

use crate::{Error, Input};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// How much is read at once. It stays in the CPU's cache while it is parsed.
const BLOCK: u64 = 256 << 10;

const MAX_LINE: usize = 64 << 20;

/// The lines at the start of a file, without blank space at their ends. The last may be incomplete.
/// There are none if the file is not text.
pub fn first_lines(head: &[u8]) -> Vec<&[u8]> {
    // A coloured shell prompt has escape and bell characters.
    if !head.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace() || matches!(byte, 7 | 0x1b)) {
        return Vec::new();
    }
    head.strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(head)
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii)
        .collect()
}

/// Hands over the input in blocks of whole lines. Returns what follows the last line feed, with one
/// added, unless that is blank.
pub fn blocks(
    mut input: Input<'_>,
    mut take: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<Option<Vec<u8>>, Error> {
    if input.head().starts_with(BYTE_ORDER_MARK) {
        input.read_exact(&mut [0; BYTE_ORDER_MARK.len()])?;
    }
    let mut buffer = Vec::with_capacity(2 * BLOCK as usize);
    loop {
        let kept = buffer.len();
        if kept > MAX_LINE {
            return Err(Error::TooLarge("a line of more than 64 MiB"));
        }
        if input.by_ref().take(BLOCK).read_to_end(&mut buffer)? == 0 {
            buffer.push(b'\n');
            return Ok(Some(buffer).filter(|rest| !rest.trim_ascii().is_empty()));
        }
        if let Some(last) = memchr::memrchr(b'\n', &buffer[kept..]) {
            take(&buffer[..=kept + last])?;
            buffer.drain(..=kept + last);
        }
    }
}

/// Takes a line off the front of `text`, and gives it without blank space at its ends.
#[inline]
pub fn line<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let line;
    (line, *text) = text.split_at(memchr::memchr(b'\n', text).map_or(text.len(), |end| end + 1));
    line.trim_ascii()
}

/// The start of a line, to show in an error.
pub fn quoted(line: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&line[..line.len().min(60)]))
}
