//! Why a statement failed, and where.

use std::fmt;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A place in a script, a module or the body of a macro.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The name of the script or module.
    pub source: String,
    /// The line, from 1.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
    /// The text of the line.
    pub text: String,
}

/// Why a statement failed. It prints with the lines at fault, as a compiler's error does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Details {
    message: String,
    locations: Vec<Location>,
    help: Option<String>,
}

/// A failure deep in a recursion keeps this many places: the innermost ones and the outermost.
const MAX_LOCATIONS: usize = 8;
/// The characters shown on each side of the fault in a long line.
const EXCERPT: usize = 80;

impl Error {
    /// An error with no place yet. The engine adds the statement that was running.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    /// What went wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The user's own text first, then each macro, function or module on the way to the fault.
    pub fn locations(&self) -> &[Location] {
        &self.0.locations
    }

    /// What was probably meant.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    pub(crate) fn with_help(mut self, help: Option<String>) -> Self {
        self.0.help = help;
        self
    }

    /// Adds a place that led to those known so far.
    pub(crate) fn reached_from(mut self, location: Location) -> Self {
        let locations = &mut self.0.locations;
        if locations.first() != Some(&location) {
            if locations.len() == MAX_LOCATIONS {
                locations.remove(0);
            }
            locations.insert(0, location);
        }
        self
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Location { source, line, column, .. }) = self.locations().first() {
            write!(f, "{source}:{line}:{column}: ")?;
        }
        f.write_str(self.message())?;
        for (depth, Location { source, line, column, text }) in self.locations().iter().enumerate() {
            if depth > 0 {
                write!(f, "\n  in {source}:{line}:{column}")?;
            }
            let skipped = column.saturating_sub(EXCERPT);
            let excerpt: String = text.chars().skip(skipped).take(2 * EXCERPT).collect();
            write!(f, "\n    {}\n    {:>2$}", excerpt.replace('\t', " "), '^', column - skipped)?;
        }
        self.help().map_or(Ok(()), |help| write!(f, "\n  help: {help}"))
    }
}

/// Returns an [`Error`] with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::Error::new(format!($($message)*))) };
}
pub(crate) use bail;
