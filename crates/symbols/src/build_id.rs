//! The identity of one build of a binary.

use std::fmt;
use std::hash::{Hash, Hasher};

/// How many bytes of an id a perf.data file holds.
const RECORDED: usize = 20;

/// A GNU build id.
///
/// Recordings pad short ids with zeros and cut long ones to 20 bytes, so ids compare in that form.
#[derive(Clone, Copy)]
pub struct BuildId {
    bytes: [u8; 32],
    len: u8,
}

impl BuildId {
    /// The id with these bytes. Recorders write zeros for a file that has none.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let mut id = Self { bytes: [0; 32], len: bytes.len().min(32) as u8 };
        id.bytes[..id.len.into()].copy_from_slice(&bytes[..id.len.into()]);
        (id.bytes != [0; 32]).then_some(id)
    }

    /// The id written in hexadecimal, with or without `0x`.
    pub fn from_hex(text: &str) -> Option<Self> {
        let text = text.strip_prefix("0x").unwrap_or(text);
        let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
        Self::new(&(0..text.len()).step_by(2).map(byte).collect::<Option<Vec<_>>>()?)
    }

    /// The id's bytes, as they were given.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }

    /// The id in a little-endian list of ELF notes.
    pub(crate) fn in_notes(mut notes: &[u8]) -> Option<Self> {
        loop {
            let word = |at: usize| Some(u32::from_le_bytes(*notes.get(at..)?.first_chunk()?) as usize);
            let (name_len, len, kind) = (word(0)?, word(4)?, word(8)?);
            let (name, rest) = notes[12..].split_at_checked(name_len.checked_next_multiple_of(4)?)?;
            if name == b"GNU\0" && kind == object::elf::NT_GNU_BUILD_ID as usize {
                return Self::new(rest.get(..len)?);
            }
            notes = rest.get(len.checked_next_multiple_of(4)?..)?;
        }
    }

    /// `ab/cdef…`, as `.build-id` folders name it, for each length that the id may have had before padding.
    pub(crate) fn folder_names(self) -> impl Iterator<Item = String> {
        let (id, len) = (self, usize::from(self.len));
        let unpadded = [16, 8].into_iter().filter(move |&n| n < len && id.bytes[n..].iter().all(|&b| b == 0));
        [len].into_iter().chain(unpadded).map(move |len| {
            let hex = id.to_string();
            format!("{}/{}", &hex[..2], &hex[2..2 * len])
        })
    }
}

impl PartialEq for BuildId {
    fn eq(&self, other: &Self) -> bool {
        self.bytes[..RECORDED] == other.bytes[..RECORDED]
    }
}

impl Eq for BuildId {}

impl Hash for BuildId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes[..RECORDED].hash(state);
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.as_bytes().iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
