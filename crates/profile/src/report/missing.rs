//! The binaries whose code has no names.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::{BinaryId, Profile};

/// A binary that lacks symbols for code that samples were in, or were called from.
#[derive(Clone, Debug, PartialEq)]
pub struct MissingSymbols<'a> {
    /// The binary.
    pub binary: BinaryId,
    /// Why.
    pub reason: &'a str,
    /// How many samples were in its unnamed code itself.
    pub samples: u64,
}

/// The binaries that lack symbols, with the one that matters most first.
pub fn missing_symbols(profile: &Profile) -> Vec<MissingSymbols<'_>> {
    if profile.missing_symbols.is_empty() {
        return Vec::new();
    }
    let mut samples = profile.stacks.map(|_| None::<u64>);
    for sample in &profile.samples {
        *samples[sample.stack].get_or_insert(0) += u64::from(sample.count);
    }
    let mut lacking = BTreeMap::<BinaryId, u64>::new();
    for (id, stack) in profile.stacks.entries().rev() {
        let Some(count) = samples[id] else { continue };
        stack.caller.inspect(|&caller| _ = samples[caller].get_or_insert(0));
        let function = &profile.functions[profile.frames[stack.frame].function];
        function
            .binary
            .filter(|_| function.name.is_null())
            .inspect(|&it| *lacking.entry(it).or_default() += count);
    }
    let describe = |(binary, samples)| {
        Some(MissingSymbols { binary, reason: profile.missing_symbols.get(&binary)?, samples })
    };
    let mut missing: Vec<_> = lacking.into_iter().filter_map(describe).collect();
    missing.sort_by_key(|it| Reverse(it.samples));
    missing
}
