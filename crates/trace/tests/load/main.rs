//! Loads synthetic traces through the public interface.

mod atrace;
mod bad_input;
mod binder;
mod clocks;
mod frames;
mod kernel_counters;
mod ordering;
mod sched;
mod support;
mod system;
mod tasks;
