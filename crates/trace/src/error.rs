//! Why a trace could not be loaded.

use std::io;

/// Why a trace could not be loaded. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file could not be opened or read.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
}
