//! The entry points: unwrap compression, find the format, and hand over to its reader.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::build::{Builder, Stat};
use crate::format::{self, Format};
use crate::{LoadError, Trace, perfetto};

/// How far a load has come, from 0 to 1. It may be called from any thread.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// How many layers of gzip or zstd are unwrapped.
const MAX_WRAPPERS: usize = 4;

/// The share of a load's time that goes on reading and decoding. Building the tables takes the rest.
const READING: f64 = 0.5;

/// Loads the trace at `path`.
pub fn load_file(path: &Path, progress: Progress<'_>) -> Result<Trace, LoadError> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    load(file, Some(size), progress)
}

/// Loads a trace from a stream of `size` bytes, if that is known.
pub fn load(input: impl Read + Send, size: Option<u64>, progress: Progress<'_>) -> Result<Trace, LoadError> {
    let cut_off = AtomicBool::new(false);
    let mut input: Box<dyn Read + Send> = Box::new(Reporting { input, done: 0, size, progress });
    for _ in 0..=MAX_WRAPPERS {
        let mut head = Vec::with_capacity(format::HEAD);
        input.by_ref().take(format::HEAD as u64).read_to_end(&mut head)?;
        let format = match format::detect(&head) {
            Err(LoadError::Empty) if cut_off.load(Ordering::Relaxed) => return Err(LoadError::NoPackets),
            format => format?,
        };
        let whole = Cursor::new(head).chain(input);
        let buffered = |whole| BufReader::with_capacity(1 << 16, whole);
        input = match format {
            Format::Gzip => {
                Unwrapping::boxed(flate2::bufread::MultiGzDecoder::new(buffered(whole)), &cut_off)
            }
            Format::Zstd => Unwrapping::boxed(zstd::Decoder::with_buffer(buffered(whole))?, &cut_off),
            Format::Perfetto => {
                let mut out = Builder::default();
                perfetto::read(whole, &mut out, &|share| progress(READING + (1.0 - READING) * share))?;
                if cut_off.load(Ordering::Relaxed) {
                    out.stats.set(Stat::trace_cut_off, 1);
                }
                return Ok(out.finish());
            }
        };
    }
    Err(LoadError::TooLarge("more than 4 layers of compression"))
}

/// Reports how much of the file has been read.
struct Reporting<'a, R> {
    input: R,
    done: u64,
    size: Option<u64>,
    progress: Progress<'a>,
}

impl<R: Read> Read for Reporting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        self.done += read as u64;
        // A pipe that is opened by name has size 0.
        if let Some(size) = self.size.filter(|&size| size >= self.done.max(1)) {
            (self.progress)(READING * self.done as f64 / size as f64);
        }
        Ok(read)
    }
}

/// A decompressor whose stream may stop early. What came before the cut is still good.
struct Unwrapping<'a, R> {
    decoder: R,
    cut_off: &'a AtomicBool,
}

impl<'a, R: Read + Send + 'a> Unwrapping<'a, R> {
    fn boxed(decoder: R, cut_off: &'a AtomicBool) -> Box<dyn Read + Send + 'a> {
        Box::new(Self { decoder, cut_off })
    }
}

impl<R: Read> Read for Unwrapping<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.decoder.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.cut_off.store(true, Ordering::Relaxed);
                Ok(0)
            }
            result => {
                result.map_err(|error| io::Error::new(error.kind(), format!("cannot decompress: {error}")))
            }
        }
    }
}
