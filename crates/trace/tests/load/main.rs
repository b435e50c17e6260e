//! Loads synthetic traces through the public interface.

mod atrace;
mod bad_input;
mod binder;
mod clocks;
mod frames;
mod kernel_counters;
mod ordering;
mod polled;
mod profiles;
mod sched;
mod support;
mod system;
mod tasks;
mod track_event_args;
mod track_event_damage;
mod track_event_legacy;
mod track_events;
