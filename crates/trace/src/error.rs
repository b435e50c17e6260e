//! Why a trace could not be loaded.

use std::io;

/// Why a trace could not be loaded. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file could not be opened, read or decompressed.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// The file is in no format that we know.
    #[error("not a Perfetto trace")]
    Foreign,
    /// The file is in a format that we recognise and do not read.
    #[error("this is {0}, and only Perfetto protobuf traces are supported")]
    Unsupported(&'static str),
    /// The file starts like a trace and ends before it holds anything.
    #[error("not a Perfetto trace, or one that was cut off within its first packet")]
    NoPackets,
    /// The file is a profile, and could not be read.
    #[error("{0}")]
    Profile(#[from] droidperf_profile::Error),
    /// The trace was opened as a profile, and has nothing to make one of.
    #[error(
        "the trace has no call stacks; record it with the `linux.perf` or `android.heapprofd` data source"
    )]
    NoStacks,
    /// The file breaks the rules of its format.
    #[error("corrupt trace: {problem} at byte {offset}")]
    Corrupt {
        /// What is wrong.
        problem: &'static str,
        /// Where, counted after gzip or zstd is unwrapped.
        offset: u64,
    },
    /// The file is past one of the loader's limits.
    #[error("the trace has {0}, which is past the limit")]
    TooLarge(&'static str),
}
