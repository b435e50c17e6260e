//! Finds or adds the track for a kind of data.

use droidperf_table::{Opt, RowId, Str, slot};

use super::Builder;
use super::cached::{Cached, Spread};
use crate::{ArgValue, Track, TrackId, Upid, Utid};

/// A family of tracks, whose members differ in their dimensions. Declare each as a `static`: its address
/// is its identity.
#[derive(Debug)]
pub struct TrackKind {
    r#type: &'static str,
    is_counter: bool,
    dimensions: &'static [&'static str],
    name: &'static str,
    unit: &'static str,
}

impl TrackKind {
    /// Tracks of slices. In `name`, `{key}` stands for the value of the dimension `key`.
    pub const fn slices(
        r#type: &'static str,
        dimensions: &'static [&'static str],
        name: &'static str,
    ) -> Self {
        Self { r#type, is_counter: false, dimensions, name, unit: "" }
    }

    /// Tracks of counter values, named as for [`TrackKind::slices`].
    pub const fn counter(
        r#type: &'static str,
        dimensions: &'static [&'static str],
        name: &'static str,
    ) -> Self {
        Self { is_counter: true, ..Self::slices(r#type, dimensions, name) }
    }

    /// The same, with a unit.
    pub const fn unit(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }
}

/// The value of one of a track's dimensions.
#[derive(Clone, Copy, Debug)]
pub enum Dimension {
    Int(i64),
    Text(Str),
}

macro_rules! dimensions {
    ($($type:ty, $value:ident => $dimension:expr;)*) => {$(
        impl From<$type> for Dimension {
            #[inline]
            fn from($value: $type) -> Self {
                $dimension
            }
        }
    )*};
}

dimensions! {
    u32, number => Self::Int(number.into());
    Utid, utid => utid.0.into();
    Upid, upid => upid.0.into();
    Str, text => Self::Text(text);
}

/// A kind and up to three dimensions.
pub(super) type Key = (usize, i64, i64, i64);

impl Spread for Key {
    #[inline(always)]
    fn spread(&self) -> usize {
        let mixed =
            (self.0 as u64 ^ (self.1 as u64) << 20 ^ (self.2 as u64) << 40).wrapping_add(self.3 as u64);
        (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52) as usize
    }
}

#[inline(always)]
pub(super) fn key(kind: &'static TrackKind, dimensions: &[Dimension]) -> Key {
    debug_assert!(dimensions.len() == kind.dimensions.len() && dimensions.len() <= 3);
    let bits = |at: usize| match dimensions.get(at) {
        Some(&Dimension::Int(number)) => number,
        Some(&Dimension::Text(text)) => text.index() as i64,
        None => 0,
    };
    (std::ptr::from_ref(kind).addr(), bits(0), bits(1), bits(2))
}

static THREAD: TrackKind = TrackKind::slices("thread_execution", &["utid"], "");

#[derive(Default)]
pub(super) struct Tracks {
    by_key: Cached<Key, TrackId>,
    by_thread: Vec<Opt<TrackId>>,
}

impl Builder {
    /// The one track of this kind with these dimensions.
    #[inline(always)]
    pub fn track(&mut self, kind: &'static TrackKind, dimensions: &[Dimension]) -> TrackId {
        let key = key(kind, dimensions);
        self.tracks.by_key.get(key).unwrap_or_else(|| {
            let track = self.add_track(kind, dimensions);
            self.tracks.by_key.insert(key, track);
            track
        })
    }

    /// The track of a thread's own calls.
    #[inline]
    pub fn thread_track(&mut self, utid: Utid) -> TrackId {
        slot(&mut self.tracks.by_thread, utid.index()).get().unwrap_or_else(|| {
            let track = self.add_track(&THREAD, &[utid.into()]);
            self.tracks.by_thread[utid.index()] = track.into();
            track
        })
    }

    /// A new track, even if one with these dimensions exists.
    #[cold]
    pub fn add_track(&mut self, kind: &TrackKind, dimensions: &[Dimension]) -> TrackId {
        let mut track =
            Track { r#type: self.strings.name(kind.r#type), is_counter: kind.is_counter, ..Track::default() };
        let mut args = Vec::new();
        for (&key, &dimension) in kind.dimensions.iter().zip(dimensions) {
            args.push(match dimension {
                Dimension::Text(text) => (key, ArgValue::Str(text)),
                Dimension::Int(number) => {
                    match key {
                        "utid" => track.utid = Utid(number as u32).into(),
                        "upid" => track.upid = Upid(number as u32).into(),
                        "cpu" => track.cpu = (number as u32).into(),
                        _ => {}
                    }
                    (key, ArgValue::Int(number))
                }
            });
        }
        if let Some(cpu) = track.cpu.get() {
            self.add_cpu(cpu);
        }
        if !args.is_empty() {
            track.dimension_arg_set_id = self.args(&args).into();
        }
        if !kind.name.is_empty() {
            let name = self.track_name(kind, dimensions);
            track.name = self.strings.intern(&name);
        }
        if !kind.unit.is_empty() {
            track.unit = self.strings.name(kind.unit);
        }
        self.trace.track.push(track)
    }

    fn track_name(&self, kind: &TrackKind, dimensions: &[Dimension]) -> String {
        let piece = |(at, piece): (usize, &str)| match kind.dimensions.iter().position(|&key| key == piece) {
            Some(index) if at % 2 == 1 => match dimensions[index] {
                Dimension::Int(number) => number.to_string(),
                Dimension::Text(text) => self.strings[text].to_owned(),
            },
            _ => piece.to_owned(),
        };
        kind.name.split(['{', '}']).enumerate().map(piece).collect()
    }
}
