//! A stream with its compression unwrapped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::RandomAccess;

/// How many bytes [`Input::head`] shows.
const HEAD: u64 = 4096;

/// How many layers of gzip or zstd are unwrapped.
const MAX_WRAPPERS: usize = 4;

type Stream<'a> = Box<dyn Read + Send + 'a>;

/// The bytes of a file or pipe, with gzip and zstd unwrapped.
pub struct Input<'a> {
    bytes: io::Chain<Cursor<Vec<u8>>, Stream<'a>>,
    /// Set if the bytes are those of a plain file.
    file: Option<RandomAccess>,
    cut_off: CutOff,
}

impl<'a> Input<'a> {
    /// Opens the file at `path`. `progress` is told the share of it that has been read as a stream.
    pub fn open(path: &Path, progress: impl Fn(f64) + Send + 'a) -> io::Result<Self> {
        let file = File::open(path)?;
        let about = file.metadata()?;
        let plain = about.is_file().then(|| file.try_clone()).transpose()?;
        let plain = plain.map(|file| RandomAccess::File(file, about.len()));
        Self::unwrap(Box::new(Reporting { input: file, done: 0, size: Some(about.len()), progress }), plain)
    }

    /// Takes a stream of `size` bytes, if that is known.
    pub fn new(
        input: impl Read + Send + 'a,
        size: Option<u64>,
        progress: impl Fn(f64) + Send + 'a,
    ) -> io::Result<Self> {
        Self::unwrap(Box::new(Reporting { input, done: 0, size, progress }), None)
    }

    fn unwrap(mut stream: Stream<'a>, mut file: Option<RandomAccess>) -> io::Result<Self> {
        let cut_off = CutOff::default();
        for _ in 0..=MAX_WRAPPERS {
            let mut head = Vec::new();
            stream.by_ref().take(HEAD).read_to_end(&mut head)?;
            let (gzip, zstd) = (head.starts_with(b"\x1f\x8b"), head.starts_with(b"\x28\xb5\x2f\xfd"));
            let bytes = Cursor::new(head).chain(stream);
            if !gzip && !zstd {
                return Ok(Self { bytes, file, cut_off });
            }
            let packed = BufReader::with_capacity(1 << 16, bytes);
            let decoder =
                if gzip { Box::new(flate2::bufread::MultiGzDecoder::new(packed)) } else { unzstd(packed)? };
            (stream, file) = (Box::new(Unwrapping { decoder, cut_off: cut_off.clone() }), None);
        }
        Err(io::Error::other("the file has more than 4 layers of compression, which is past the limit"))
    }

    /// The first 4 KiB, from which to tell the format. Reading still starts at the first byte.
    pub fn head(&self) -> &[u8] {
        self.bytes.get_ref().0.get_ref()
    }

    /// A flag to look at once the input has been read.
    pub fn cut_off(&self) -> CutOff {
        self.cut_off.clone()
    }

    /// All the bytes.
    pub fn into_bytes(mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(self.file.as_ref().map_or(0, |file| file.size() as usize))?;
        self.bytes.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The bytes, for a format that is not read from front to back.
    pub fn into_random_access(mut self) -> io::Result<RandomAccess> {
        self.file.take().map_or_else(|| self.into_bytes().map(RandomAccess::Memory), Ok)
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

/// Whether a compressed stream stopped before its end.
#[derive(Clone, Debug, Default)]
pub struct CutOff(Arc<AtomicBool>);

impl CutOff {
    /// The answer, so far.
    pub fn get(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Decompresses a series of zstd frames.
#[cfg(feature = "zstd")]
pub fn unzstd<'a>(packed: impl BufRead + Send + 'a) -> io::Result<Stream<'a>> {
    Ok(Box::new(zstd::Decoder::with_buffer(packed)?))
}

/// Fails, as this build has no zstd.
#[cfg(not(feature = "zstd"))]
pub fn unzstd<'a>(_: impl BufRead + Send + 'a) -> io::Result<Stream<'a>> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "this build cannot read zstd"))
}

/// Reports how much of the file has been read.
struct Reporting<R, P> {
    input: R,
    done: u64,
    size: Option<u64>,
    progress: P,
}

impl<R: Read, P: Fn(f64)> Read for Reporting<R, P> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        self.done += read as u64;
        // A pipe that is opened by name has size 0.
        if let Some(size) = self.size.filter(|&size| size >= self.done.max(1)) {
            (self.progress)(self.done as f64 / size as f64);
        }
        Ok(read)
    }
}

/// A decompressor whose stream may stop early. What came before the cut is still good.
struct Unwrapping<'a> {
    decoder: Stream<'a>,
    cut_off: CutOff,
}

impl Read for Unwrapping<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.decoder.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.cut_off.0.store(true, Ordering::Relaxed);
                Ok(0)
            }
            result => {
                result.map_err(|error| io::Error::new(error.kind(), format!("cannot decompress: {error}")))
            }
        }
    }
}
