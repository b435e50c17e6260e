//! The `intervals.*` modules, and the span joins: tables in and out of the interval algorithms.

pub(super) mod intersect;
pub(super) mod span_join;
pub(super) mod sweep;
mod timeline;
