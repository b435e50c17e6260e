//! A profile's costs by source line and by instruction.
//!
//! An [`Annotator`] adds up a profile's samples into an [`Annotation`], and disassembles its
//! functions. [`Sources`] finds the annotated files in the folders that the user named.

mod disassemble;
mod java;
mod locate;
mod sources;
mod tally;

use std::collections::BTreeMap;

use droidperf_profile::{BinaryId, EventId, FunctionId, Options, Profile};

pub use disassemble::Instruction;
pub use sources::{SourceFile, Sources, Unmatched};

/// What was spent at a place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    /// At the place itself.
    pub own: i64,
    /// There and in what it calls, inlined or not. Recursion counts once.
    pub inclusive: i64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.own = self.own.saturating_add(other.own);
        self.inclusive = self.inclusive.saturating_add(other.inclusive);
    }
}

/// The costs of one event.
#[derive(Debug, Default)]
pub struct Annotation {
    /// The weight of all the samples.
    pub total: i64,
    /// By source file, largest own cost first.
    pub files: Vec<FileCosts>,
    /// By machine function, largest own cost first.
    pub functions: Vec<FunctionCosts>,
    /// The own cost that is in no source file, largest first.
    pub gaps: Vec<Gap>,
    /// Whether some methods have no lines because R8 renumbered them, and no mapping was given.
    pub needs_mapping: bool,
}

/// The costs in one source file.
#[derive(Debug, Default)]
pub struct FileCosts {
    /// As the compiler named it. For Java and Kotlin, the package's folders and the file's name; if the name
    /// is not known, the outer class's with no extension.
    pub path: String,
    /// The own cost of its lines and methods.
    pub own: i64,
    /// By line number, each with the function that it is in.
    pub lines: BTreeMap<u32, (Cost, String)>,
    /// What is known only by method, largest own cost first.
    pub methods: Vec<(Cost, String)>,
    /// For Java and Kotlin, one of the file's outer classes, with its package.
    pub class: Option<String>,
}

/// The costs in one function of a binary, with what was inlined into it.
#[derive(Debug)]
pub struct FunctionCosts {
    /// The function.
    pub function: FunctionId,
    /// The binary that has its code.
    pub binary: BinaryId,
    /// The cost of its own instructions.
    pub own: i64,
    /// By address. A caller's address lies inside its call instruction.
    pub addresses: BTreeMap<u64, Cost>,
}

/// Own cost for which no source is known.
#[derive(Debug, PartialEq, Eq)]
pub struct Gap {
    /// Where it was spent.
    pub binary: Option<BinaryId>,
    /// How much.
    pub own: i64,
    /// Why there is no source.
    pub reason: String,
}

/// Places a profile's frames in their source and their machine code.
pub struct Annotator<'a> {
    locator: locate::Locator<'a>,
}

impl<'a> Annotator<'a> {
    /// `options` are those that the profile was read with.
    pub fn new(profile: &'a Profile, options: &'a Options) -> Self {
        Self { locator: locate::Locator::new(profile, options) }
    }

    /// Adds up the samples of `event`, in the functions that `show` accepts.
    pub fn annotate(&self, event: EventId, show: impl Fn(FunctionId) -> bool) -> Annotation {
        tally::annotate(&self.locator, event, &show)
    }

    /// Every instruction of a function, or the reason that its code cannot be read.
    pub fn disassemble(&self, function: &FunctionCosts) -> Result<Vec<Instruction>, String> {
        disassemble::function(&self.locator, function)
    }
}
