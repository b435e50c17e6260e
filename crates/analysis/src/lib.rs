//! Analyses of a loaded trace, as plain Rust over its columns.
//!
//! Commands and SQL tables are both served from here, so that each rule is written once.

pub mod frames;
pub mod intervals;
pub mod packages;
pub mod slices;
pub mod startup;
