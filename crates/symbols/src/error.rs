//! Why a file could not be used.

use std::fmt::Display;

use crate::BuildId;

/// A file that cannot be read, or is not what it should be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct Error {
    /// The file's name.
    pub file: String,
    /// What is wrong with it.
    pub cause: String,
}

impl Error {
    pub(crate) fn new(file: impl Display, cause: impl Display) -> Self {
        Self { file: file.to_string(), cause: cause.to_string() }
    }
}

/// Why a search gave no file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Missing {
    /// No file is in any of the places searched.
    #[error("not found")]
    NotFound,
    /// The only file is from another build.
    #[error("refused {file}: it has {}, and the recording has build id {expected}", describe(found))]
    WrongBuildId {
        /// The file that was refused.
        file: String,
        /// The id in the recording.
        expected: BuildId,
        /// The id in the file.
        found: Option<BuildId>,
    },
    /// The only file cannot be read.
    #[error(transparent)]
    Unreadable(#[from] Error),
}

fn describe(id: &Option<BuildId>) -> String {
    id.map_or_else(|| "no build id".into(), |id| format!("build id {id}"))
}
