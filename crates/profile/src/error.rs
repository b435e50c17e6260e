//! Why a profile could not be read.

use std::io;

/// Why a profile could not be read. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file could not be opened, read or decompressed.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// The file is in no format that we know.
    #[error("not a profile in a known format")]
    Foreign,
    /// The file is something that we recognise and do not read as a profile.
    #[error("this is {0}, which cannot be read as a profile")]
    Unsupported(&'static str),
    /// A binary file breaks the rules of its format.
    #[error("corrupt profile: {problem} at byte {offset}")]
    Corrupt {
        /// What is wrong.
        problem: &'static str,
        /// Where, counted after gzip or zstd is unwrapped.
        offset: u64,
    },
    /// A text file breaks the rules of its format.
    #[error("line {line}: {problem}")]
    Syntax {
        /// What is wrong.
        problem: String,
        /// Where, counted from 1.
        line: u64,
    },
    /// The file is past one of a reader's limits.
    #[error("the profile has {0}, which is past the limit")]
    TooLarge(&'static str),
}
