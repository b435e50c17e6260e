//! What every script can use without an `INCLUDE`.

pub(super) mod aggregates;
pub(super) mod clocks;
pub(super) mod macros;
pub(super) mod math;
pub(super) mod relatives;
pub(super) mod strings;
pub(super) mod table_info;
pub(super) mod trace;
pub(super) mod window;
