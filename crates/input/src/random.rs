//! Reading at any offset.

use std::fs::File;
use std::io;

/// Bytes that several threads can read at any offset. A file is read and not mapped: mapped pages count
/// as our memory, and a file that shrinks under a mapping kills the process.
#[derive(Debug)]
pub enum RandomAccess {
    /// A plain file, and its size.
    File(File, u64),
    /// All that came through a pipe or a decompressor.
    Memory(Vec<u8>),
}

impl RandomAccess {
    /// How many bytes there are.
    pub fn size(&self) -> u64 {
        match self {
            Self::File(_, size) => *size,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// Fills `buffer` with the bytes at `offset`.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::File(file, _) => read_file(file, offset, buffer),
            Self::Memory(bytes) => {
                let rest = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..));
                io::Read::read_exact(&mut rest.unwrap_or_default(), buffer)
            }
        }
    }
}

#[cfg(unix)]
fn read_file(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_file(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => done += read,
        }
    }
    Ok(())
}
