//! Track events: what programs write with Perfetto's SDK, and what Chrome writes.
//!
//! An event passes through three stages of a load:
//!
//! 1. [`summary`], on every core, reads the fields that most events have.
//! 2. [`writers`], in file order, applies what earlier packets of its writer left: interned names, defaults
//!    and the bases of deltas.
//! 3. [`import`], in time order, finds its track in [`tracks`] and adds its rows.

mod annotations;
mod arg_set;
mod chrome;
mod descriptors;
mod details;
mod flows;
mod import;
mod legacy_tracks;
mod queue;
mod summary;
mod tasks;
mod tracks;
mod writers;

pub use self::import::TrackEvents;
pub use self::queue::{Body, Head};
pub use self::summary::Summary;
pub use self::tasks::{process, thread};
pub use self::writers::{Gathered, Writers};

/// Fields of `TracePacket`.
pub const EVENT: u32 = 11;
pub const THREAD_DESCRIPTOR: u32 = 44;
pub const TRACK_DESCRIPTOR: u32 = 60;

/// What an event does, unless it has one of Chrome's older phases.
#[derive(Clone, Copy, Default, PartialEq)]
enum Type {
    #[default]
    Unstated,
    Begin,
    End,
    Instant,
    Counter,
    State,
    Unknown,
}
