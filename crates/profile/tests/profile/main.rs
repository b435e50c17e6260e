//! Reads and writes profiles through the public interface.

mod formats;
mod perf;
mod report;
mod unwinding;
