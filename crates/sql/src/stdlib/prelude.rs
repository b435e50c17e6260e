//! What every script can use without an `INCLUDE`.

pub(super) mod macros;
pub(super) mod trace;
pub(super) mod window;
