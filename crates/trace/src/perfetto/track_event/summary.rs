//! Reads an event, with no knowledge of other packets.

use super::Type;
use crate::perfetto::decode::Decoder;
use crate::perfetto::event::{Span, Text};
use crate::wire::{self, Decoded};

/// How an event gives its name or its category.
#[derive(Clone, Copy, Default)]
pub(super) enum Named {
    #[default]
    Not,
    Interned(u64),
    Inline(Text),
    /// As a list, which is in its bytes.
    Several,
}

/// The common fields of a `TrackEvent`.
#[derive(Default)]
pub struct Summary {
    pub(super) r#type: Type,
    /// One of Chrome's letters, or 0.
    pub(super) phase: u8,
    pub(super) name: Named,
    pub(super) category: Named,
    pub(super) track: Option<u64>,
    pub(super) value: Option<f64>,
    /// The first value for another counter. Chrome gives the thread's CPU time with each event.
    pub(super) extra: Option<i64>,
    /// Whether it has times of its own, or more about other counters than `extra`.
    pub(super) has_numbers: bool,
    /// Whether it has arguments, flows or more of a legacy event than its phase and name.
    pub(super) has_details: bool,
    /// The whole event, if the fields above leave anything out.
    pub(super) bytes: Span,
}

impl Summary {
    #[inline(never)]
    pub fn decode(decoder: &mut Decoder, bytes: &[u8]) -> Decoded<Self> {
        let mut event = Self::default();
        let (mut name, mut name_id, mut legacy_name_id) = (None, 0, 0);
        wire::each_field(bytes, |number, value| {
            match number {
                9 => {
                    let types =
                        [Type::Unstated, Type::Begin, Type::End, Type::Instant, Type::Counter, Type::State];
                    event.r#type = types.get(value.int() as usize).copied().unwrap_or(Type::Unknown);
                }
                10 => name_id = value.int(),
                23 => name = Some(value.bytes()),
                3 | 22 if !matches!(event.category, Named::Not) => event.category = Named::Several,
                3 => event.category = Named::Interned(value.int()),
                22 => event.category = Named::Inline(decoder.text(Some(value.bytes()))),
                11 => event.track = Some(value.int()),
                30 => event.value = Some(value.int() as i64 as f64),
                44 => event.value = Some(f64::from_bits(value.int())),
                12 if event.extra.is_none() => event.extra = Some(value.int() as i64),
                1 | 2 | 8 | 12 | 16 | 17 | 20 | 31 | 45 | 46 => event.has_numbers = true,
                4 | 5 | 21 | 33 | 34 | 36 | 42 | 47 | 48 | 52..=54 => event.has_details = true,
                6 => wire::each_field(value.bytes(), |number, value| {
                    match number {
                        1 => legacy_name_id = value.int(),
                        2 => event.phase = value.int() as u8,
                        _ => event.has_details = true,
                    }
                    Ok(())
                })?,
                _ => {}
            }
            Ok(())
        })?;
        event.name = match (name_id, legacy_name_id, name) {
            (0, 0, None) => Named::Not,
            (0, 0, name) => Named::Inline(decoder.text(name)),
            (0, id, _) | (id, ..) => Named::Interned(id),
        };
        if event.has_numbers || event.has_details || matches!(event.category, Named::Several) {
            event.bytes = decoder.keep(bytes);
        }
        Ok(event)
    }
}
