//! Bytes in a file, in part of a file, or in memory.

use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use crate::Error;

/// The most that one compressed section or archive entry may unpack to.
const MAX_UNPACKED: u64 = 4 << 30;

/// A named run of bytes that is read piece by piece.
///
/// It holds no file open: a system-wide recording names more binaries than a process may have open.
#[derive(Clone)]
pub struct Source {
    name: String,
    store: Store,
    start: u64,
    len: u64,
}

#[derive(Clone)]
enum Store {
    File(Arc<Path>),
    Memory(Arc<[u8]>),
}

impl Source {
    /// A regular file. Recordings also name devices and pipes, where a read could block.
    pub fn file(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        match fs::metadata(path) {
            Ok(it) if it.is_file() => {
                Ok(Self { name, store: Store::File(path.into()), start: 0, len: it.len() })
            }
            Ok(_) => Err(Error::new(name, "not a regular file")),
            Err(cause) => Err(Error::new(name, cause)),
        }
    }

    /// Bytes in memory, such as a file that a recording carries.
    pub fn memory(name: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self { name: name.into(), start: 0, len: bytes.len() as u64, store: Store::Memory(bytes) }
    }

    /// The `len` bytes at `offset`, under a name of their own.
    pub fn part(&self, name: impl Into<String>, offset: u64, len: u64) -> Result<Self, Error> {
        self.check(offset, len)?;
        Ok(Self { name: name.into(), store: self.store.clone(), start: self.start + offset, len })
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many bytes it has.
    pub fn size(&self) -> u64 {
        self.len
    }

    /// The `len` bytes at `offset`.
    pub fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>, Error> {
        self.check(offset, len)?;
        let mut bytes = vec![0; usize::try_from(len).map_err(|cause| self.error(cause))?];
        self.read_into(offset, &mut bytes)?;
        Ok(bytes)
    }

    /// All of its bytes.
    pub fn read_all(&self) -> Result<Vec<u8>, Error> {
        self.read(0, self.len)
    }

    /// Fills `bytes` from `offset`.
    pub fn read_into(&self, offset: u64, bytes: &mut [u8]) -> Result<(), Error> {
        self.check(offset, bytes.len() as u64)?;
        let start = self.start + offset;
        match &self.store {
            Store::Memory(all) => bytes.copy_from_slice(&all[start as usize..][..bytes.len()]),
            Store::File(path) => File::open(path)
                .and_then(|mut file| file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(bytes)))
                .map_err(|cause| self.error(cause))?,
        }
        Ok(())
    }

    /// Whether the first bytes are `magic`.
    pub(crate) fn starts_with(&self, magic: &[u8]) -> bool {
        self.read(0, magic.len() as u64).is_ok_and(|head| head == magic)
    }

    /// The file that holds the bytes.
    pub(crate) fn path(&self) -> Option<&Path> {
        if let Store::File(path) = &self.store { Some(path) } else { None }
    }

    /// All that `decoder` makes of some of these bytes.
    pub(crate) fn unpack(&self, decoder: impl Read) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        match decoder.take(MAX_UNPACKED).read_to_end(&mut bytes) {
            Ok(len) if (len as u64) < MAX_UNPACKED => Ok(bytes),
            Ok(_) => Err(self.error("compressed data unpacks to more than 4 GiB")),
            Err(cause) => Err(self.error(format_args!("damaged compressed data: {cause}"))),
        }
    }

    pub(crate) fn error(&self, cause: impl Display) -> Error {
        Error::new(&self.name, cause)
    }

    fn check(&self, offset: u64, len: u64) -> Result<(), Error> {
        if offset.checked_add(len).is_some_and(|end| end <= self.len) {
            return Ok(());
        }
        Err(self.error(format_args!(
            "cut short: it ends at {}, before the {len} bytes at offset {offset}",
            self.len
        )))
    }
}

impl rawzip::ReaderAt for Source {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let len = self.len.saturating_sub(offset).min(buffer.len() as u64) as usize;
        self.read_into(offset.min(self.len), &mut buffer[..len]).map_err(io::Error::other)?;
        Ok(len)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}
