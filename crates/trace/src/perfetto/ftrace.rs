//! Kernel events. To import another, write its function and add a line to [`importer`].

mod binder;
mod bundle;
mod fences;
mod markers;
mod memory;
mod power;
mod recent;
mod tasks;

use droidperf_table::Timestamp;

pub use self::binder::Binder;
pub use self::bundle::{BundleFacts, decode_bundle};
pub use self::fences::Fences;
pub use self::memory::{AddressSpaces, RssUpdate, gpu_memory};
pub use self::power::{CLOCK_RATE, GPU_FREQUENCY, cpu_frequency, cpu_idle};
pub use self::recent::Recent;
use super::event::Span;
use super::import::Memory;
use super::scan::Scanned;
use crate::Utid;
use crate::build::{Builder, Tid};
use crate::wire::{Decode, Decoded};

/// The field of `InternedData` that names kernel addresses.
const KERNEL_SYMBOLS: u32 = 26;

/// A kernel event whose turn has come.
pub struct FtraceEvent<'a> {
    /// Its field number in `FtraceEvent`.
    pub id: u32,
    pub ts: Timestamp,
    /// The thread that was running.
    pub tid: Tid,
    pub utid: Utid,
    pub bytes: &'a [u8],
    pub span: Span,
    pub scanned: &'a Scanned,
}

impl<'a> FtraceEvent<'a> {
    /// The event's own fields.
    #[inline(always)]
    fn fields<M: Decode<'a>>(&self) -> Decoded<M> {
        M::decode(self.bytes)
    }

    /// The name of a kernel address in one of the fields, if the recorder resolved it.
    fn kernel_symbol(&self, address: u64) -> Option<&'a [u8]> {
        self.scanned.sequences.text(&self.scanned.kept, self.span, KERNEL_SYMBOLS, address)
    }
}

type Importer = fn(&mut Builder, &mut Memory, &FtraceEvent<'_>) -> Decoded;

/// What imports the event that is field `id` of `FtraceEvent`. The most frequent events are not here,
/// because [`bundle`] decodes them up front.
#[inline]
pub fn importer(id: u32) -> Option<Importer> {
    Some(match id {
        12 => |out, _, event| power::cpu_frequency_limits(out, event),
        14 | 15 => |out, _, event| power::clock(out, event, &power::CLOCK_STATE),
        16 => |out, _, event| power::clock(out, event, &power::CLOCK_RATE),
        18 => |out, _, event| tasks::blocked_reason(out, event),
        46 => |out, _, event| memory::reclaim_begin(out, event),
        47 => |out, _, event| memory::reclaim_end(out, event),
        50 => |out, memory, event| memory.binder.transaction(out, event),
        51 => |out, memory, event| memory.binder.received(out, event),
        53 => |out, _, event| binder::lock(out, event),
        54 => |out, _, event| binder::locked(out, event),
        55 => |out, _, event| binder::unlock(out, event),
        235 => |out, _, event| tasks::new_task(out, event),
        236 => |out, _, event| tasks::rename(out, event),
        240 => |out, _, event| tasks::free(out, event),
        314 => |out, _, event| memory::ion_heap(out, event, -1),
        315 => |out, _, event| memory::ion_heap(out, event, 1),
        323 => |out, _, event| binder::buffer_allocated(out, event),
        326 => |out, _, event| memory::oom_score(out, event),
        328 => |out, _, event| memory::mm_event(out, event),
        332 => |out, _, event| power::gpu_frequency(out, event),
        334 => |out, _, event| memory::oom_victim(out, event),
        335 => |out, _, event| memory::ion_buffer(out, event),
        340 => |out, _, event| memory::gpu_total(out, event),
        351 => |out, _, event| memory::dma_buffer(out, event),
        414 => |out, memory, event| memory.fences.created(out, event),
        415 => |out, memory, event| memory.fences.emitted(out, event),
        416 => |out, memory, event| memory.fences.signalled(out, event),
        417 => |out, _, event| fences::wait_start(out, event),
        418 => |out, _, event| fences::wait_end(out, event),
        485 => |_, memory, event| memory.binder.command(event),
        486 => |out, memory, event| memory.binder.returned(out, event),
        579 => |out, _, event| memory::dmabuf_rss(out, event),
        _ if markers::carries_marker(id) => {
            |out, memory, event| markers::import(out, &mut memory.markers, event)
        }
        _ => return None,
    })
}
