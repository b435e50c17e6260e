//! The events that carry atrace markers: `print` from programs, and one of its own from each vendor's driver.

use super::FtraceEvent;
use crate::atrace::{Action, Marker, Markers};
use crate::build::{Builder, Stat};
use crate::wire::{self, Decode, Decoded, messages};

const PRINT: u32 = 3;
const ZERO: u32 = 331;
const PIXEL_DISPLAY: u32 = 348;

/// The numbers of a driver event's fields; 0 for one that it lacks.
struct Layout {
    pid: u32,
    name: u32,
    /// The marker's letter.
    letter: u32,
    /// In older drivers, instead of a letter: whether it is a begin or an end.
    begins: u32,
    value: u32,
}

fn layout(id: u32) -> Option<Layout> {
    let (pid, name, letter, begins, value) = match id {
        80 => (1, 2, 0, 3, 0),                        // Qualcomm's mdss
        333 => (1, 2, 3, 5, 4),                       // Qualcomm's sde
        PIXEL_DISPLAY | 349 | 490 => (1, 4, 5, 0, 6), // dpu, g2d and panel
        350 => (2, 1, 3, 0, 4),                       // Mali
        467 => (3, 4, 2, 0, 5),                       // Pixel's camera
        484 => (1, 2, 4, 0, 5),                       // Samsung
        _ => return None,
    };
    Some(Layout { pid, name, letter, begins, value })
}

messages! {
    struct Print<'a> { 2 text: &'a [u8] }
    struct Zero<'a> { 1 flags: u32, 2 name: &'a [u8], 3 pid: u32, 4 value: i64 }
}

/// Whether events with this id carry markers.
#[inline]
pub fn carries_marker(id: u32) -> bool {
    id == PRINT || id == ZERO || layout(id).is_some()
}

/// The marker in an event that [carries one](carries_marker); `None` if it is not a valid one.
#[inline(always)]
pub fn read(id: u32, bytes: &[u8]) -> Decoded<Option<Marker<'_>>> {
    match id {
        PRINT => Ok(Marker::parse(Print::decode(bytes)?.text)),
        ZERO => {
            let Zero { flags, name, pid, value } = Zero::decode(bytes)?;
            let letter = b"BEC".get(flags.trailing_zeros() as usize);
            Ok(letter.and_then(|&letter| action(letter, name, value)).map(|action| Marker { pid, action }))
        }
        _ => from_driver(id, bytes),
    }
}

#[inline(always)]
fn action(letter: u8, name: &[u8], value: i64) -> Option<Action<'_>> {
    match letter {
        b'B' => Some(Action::Begin { name }),
        b'E' => Some(Action::End),
        b'C' => Some(Action::Counter { name, value }),
        b'I' => Some(Action::Instant { name }),
        _ => None,
    }
}

fn from_driver(id: u32, bytes: &[u8]) -> Decoded<Option<Marker<'_>>> {
    let Some(layout) = layout(id) else { return Ok(None) };
    let (mut pid, mut name, mut letter, mut begins, mut value) = (0, &[][..], None, None, 0);
    wire::each_field(bytes, |number, field| {
        match number {
            _ if number == layout.pid => pid = field.int() as u32,
            _ if number == layout.name => name = field.bytes(),
            _ if number == layout.letter => letter = Some(field.int() as u8),
            _ if number == layout.begins => begins = Some(field.int() != 0),
            _ if number == layout.value => value = field.int() as i64,
            _ => {}
        }
        Ok(())
    })?;
    let letter =
        letter.filter(|&letter| letter != 0).or(begins.map(|begins| if begins { b'B' } else { b'E' }));
    // This driver writes its thread's id where the process's belongs, except for counters.
    if id == PIXEL_DISPLAY && letter != Some(b'C') {
        pid = 0;
    }
    Ok(letter.and_then(|letter| action(letter, name, value)).map(|action| Marker { pid, action }))
}

/// Imports a marker that was not decoded up front.
pub fn import(out: &mut Builder, markers: &mut Markers, event: &FtraceEvent<'_>) -> Decoded {
    match read(event.id, event.bytes)? {
        Some(marker) => markers.import(out, event.ts, event.tid, marker),
        None => out.stats.count(Stat::systrace_parse_failure),
    }
    Ok(())
}
