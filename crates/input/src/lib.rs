//! What the readers of traces and of profiles share: an [`Input`] with its compression unwrapped, names
//! for files that were given by mistake, and an ordered parallel map.

mod foreign;
pub mod parallel;
mod random;
mod stream;

pub use foreign::describe;
pub use random::RandomAccess;
pub use stream::{CutOff, Input, unzstd};
