//! Memory use of processes, graphics buffers, and the out-of-memory killer.

use droidperf_table::{Str, Timestamp};
use foldhash::HashMap;

use super::FtraceEvent;
use crate::build::{Builder, Nesting, OOM_SCORE, PROCESS_MEMORY, Stat, ThreadOwned, TrackKind};
use crate::perfetto::event::Wide;
use crate::wire::{Decode, Decoded, messages};
use crate::{ArgValue, Utid};

const MM_NAME: &str = "mem.mm.{mm_event_type}.{mm_event_metric}";
static MM_EVENT: ThreadOwned = ThreadOwned {
    process: TrackKind::counter("mm_event", &["upid", "mm_event_type", "mm_event_metric"], MM_NAME),
    thread: TrackKind::counter(
        "mm_event_thread_fallback",
        &["utid", "mm_event_type", "mm_event_metric"],
        MM_NAME,
    ),
};
static ION: TrackKind = TrackKind::counter("ion", &["heap_name"], "mem.ion");
static ION_CHANGE: TrackKind = TrackKind::counter("ion_change", &["heap_name", "utid"], "mem.ion_change");
static ION_HEAP: TrackKind = TrackKind::counter("ion", &["heap_name"], "mem.ion.{heap_name}");
static ION_HEAP_CHANGE: TrackKind =
    TrackKind::counter("ion_change", &["heap_name", "utid"], "mem.ion_change.{heap_name}");
static ION_BUFFERS: TrackKind = TrackKind::slices("android_ion_allocations", &[], "mem.ion_buffer");
static DMA: TrackKind = TrackKind::counter("android_dma_heap", &[], "mem.dma_heap");
static DMA_CHANGE: TrackKind =
    TrackKind::counter("android_dma_heap_change", &["utid"], "mem.dma_heap_change");
static DMA_BUFFERS: TrackKind = TrackKind::slices("android_dma_allocations", &[], "mem.dma_buffer");
static GPU: TrackKind = TrackKind::counter("gpu_memory", &["ugpu", "gpu"], "GPU Memory").unit("bytes");
static PROCESS_GPU: TrackKind =
    TrackKind::counter("process_gpu_memory", &["ugpu", "gpu", "upid"], "GPU Memory").unit("bytes");

messages! {
    struct RssStat { 1 member: u32, 2 size: i64, 3 is_own: Option<bool>, 4 space: Option<u32> }
    struct RssStatThrottled { 1 is_own: bool, 2 member: u32, 3 space: u32, 4 size: i64 }
    struct DmabufRss { 1 bytes: u64 }
    struct OomScore { 2 score: i32, 3 tid: u32 }
    struct Victim { 1 tid: u32 }
    struct MmEvent { 1 mean_latency: u32, 2 count: u32, 3 worst_latency: u32, 4 kind: u32 }
    struct IonHeap<'a> { 1 name: Option<&'a [u8]>, 2 length: i64, 3 total_before: i64 }
    /// An ION or DMA buffer being allocated, or with a negative length freed.
    struct Buffer { 1 id: u64, 2 length: i64, 3 total: u64 }
    struct GpuTotal { 1 gpu: u32, 2 pid: u32, 3 bytes: u64 }
}

/// Whose address space an update is for.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    /// Kernels before 5.5 do not say, and we assume the running thread's.
    Unstated,
    Running,
    /// Another's, as when kswapd reclaims pages.
    Other,
}

/// A new size for one part of a process's resident memory.
#[derive(Clone, Copy)]
pub struct RssUpdate {
    size: Wide,
    space: u32,
    member: u8,
    owner: Owner,
}

impl RssUpdate {
    #[inline(always)]
    fn new(member: u32, size: i64, space: Option<(u32, bool)>) -> Self {
        let owner =
            space.map_or(Owner::Unstated, |(_, is_own)| if is_own { Owner::Running } else { Owner::Other });
        Self { size: Wide(size), space: space.map_or(0, |(id, _)| id), member: member.min(255) as u8, owner }
    }
}

#[inline(always)]
pub fn rss_stat(bytes: &[u8]) -> Decoded<RssUpdate> {
    RssStat::decode(bytes).map(|stat| RssUpdate::new(stat.member, stat.size, stat.space.zip(stat.is_own)))
}

pub fn rss_stat_throttled(bytes: &[u8]) -> Decoded<RssUpdate> {
    RssStatThrottled::decode(bytes)
        .map(|stat| RssUpdate::new(stat.member, stat.size, Some((stat.space, stat.is_own))))
}

/// The thread last seen changing each address space from within.
#[derive(Default)]
pub struct AddressSpaces(HashMap<u32, Utid>);

impl AddressSpaces {
    #[inline]
    pub fn update(&mut self, out: &mut Builder, ts: Timestamp, running: Utid, update: RssUpdate) {
        let size = update.size.0;
        if size < 0 {
            return out.stats.count(Stat::rss_stat_negative_size);
        }
        let utid = match update.owner {
            Owner::Unstated => running,
            Owner::Running => *self.0.entry(update.space).insert_entry(running).get(),
            Owner::Other => match self.0.get(&update.space) {
                Some(&utid) if out.tasks.is_alive(utid) => utid,
                _ => return out.stats.count(Stat::rss_stat_unknown_thread_for_mm_id),
            },
        };
        let members = ["rss.file", "rss.anon", "swap", "rss.shmem", "unreclaimable"];
        let key = out.strings.name(members.get(usize::from(update.member)).unwrap_or(&"unknown"));
        out.process_counter(ts, &PROCESS_MEMORY, utid, &[key], size as f64);
    }
}

pub fn dmabuf_rss(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let key = out.strings.name("dmabuf_rss");
    out.process_counter(
        event.ts,
        &PROCESS_MEMORY,
        event.utid,
        &[key],
        event.fields::<DmabufRss>()?.bytes as f64,
    );
    Ok(())
}

pub fn oom_score(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let OomScore { score, tid } = event.fields()?;
    let utid = out.tasks.thread(tid.into());
    // The kernel's field is a short, and some recorders did not extend its sign.
    out.process_counter(event.ts, &OOM_SCORE, utid, &[], (score as i16).into());
    Ok(())
}

pub fn oom_victim(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let utid = out.tasks.thread(event.fields::<Victim>()?.tid.into());
    let (track, name) = (out.thread_track(utid), out.strings.name("mem.oom_kill"));
    out.instant(event.ts, track, Str::NULL, name);
    Ok(())
}

pub fn mm_event(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let MmEvent { mean_latency, count, worst_latency, kind } = event.fields()?;
    let kinds = ["min_flt", "maj_flt", "read_io", "compaction", "reclaim", "swp_flt", "kern_alloc"];
    match kinds.get(kind as usize) {
        Some(kind) => {
            for (metric, value) in [("count", count), ("max_lat", worst_latency), ("avg_lat", mean_latency)] {
                let keys = [out.strings.name(kind), out.strings.name(metric)];
                out.process_counter(event.ts, &MM_EVENT, event.utid, &keys, value.into());
            }
        }
        None => out.stats.count(Stat::mm_unknown_type),
    }
    Ok(())
}

/// A heap grew, with `sign` 1, or shrank, with -1.
pub fn ion_heap(out: &mut Builder, event: &FtraceEvent<'_>, sign: i64) -> Decoded {
    let IonHeap { name, length, total_before } = event.fields()?;
    let (heap, change) = (out.strings.intern_bytes(name.unwrap_or(b"unknown")), length.wrapping_mul(sign));
    out.set_counter(event.ts, &ION_HEAP, &[heap.into()], total_before.wrapping_add(change) as f64);
    out.set_counter(event.ts, &ION_HEAP_CHANGE, &[heap.into(), event.utid.into()], change as f64);
    Ok(())
}

pub fn ion_buffer(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let buffer: Buffer = event.fields()?;
    out.set_counter(event.ts, &ION, &[Str::NULL.into()], buffer.total as f64);
    out.set_counter(event.ts, &ION_CHANGE, &[Str::NULL.into(), event.utid.into()], buffer.length as f64);
    buffer.add_lifetime(out, event.ts, &ION_BUFFERS);
    Ok(())
}

pub fn dma_buffer(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let buffer: Buffer = event.fields()?;
    out.set_counter(event.ts, &DMA, &[], buffer.total as f64);
    let change = out.set_counter(event.ts, &DMA_CHANGE, &[event.utid.into()], buffer.length as f64);
    out.trace.counter.arg_set_id[change] = out.args(&[("inode", ArgValue::Uint(buffer.id))]).into();
    buffer.add_lifetime(out, event.ts, &DMA_BUFFERS);
    Ok(())
}

impl Buffer {
    fn add_lifetime(&self, out: &mut Builder, ts: Timestamp, kind: &'static TrackKind) {
        if self.length > 0 {
            let track = out.begin_lane(kind, &[], self.id as i64, Nesting::Nested);
            let name = out.strings.intern(&format!("{} kB", self.length / 1024));
            out.begin(ts, track, Str::NULL, name);
        } else {
            let track = out.end_lane(kind, &[], self.id as i64);
            out.end(ts, track);
        }
    }
}

pub fn gpu_total(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let GpuTotal { gpu, pid, bytes } = event.fields()?;
    // The driver frees a process's memory after its death, which must not bring the process back.
    if pid == 0 || out.tasks.find_thread(pid.into()).is_some() {
        gpu_memory(out, event.ts, gpu, pid, bytes);
    }
    Ok(())
}

/// The GPU memory of a process, or with `pid` 0 of all.
pub fn gpu_memory(out: &mut Builder, ts: Timestamp, gpu: u32, pid: u32, bytes: u64) {
    if pid == 0 {
        out.set_counter(ts, &GPU, &[gpu.into(), gpu.into()], bytes as f64);
    } else {
        let upid = out.tasks.process(pid.into());
        out.set_counter(ts, &PROCESS_GPU, &[gpu.into(), gpu.into(), upid.into()], bytes as f64);
    }
}

messages! {
    struct ReclaimBegin { 1 order: i32, 2 may_write: i32, 3 flags: u32 }
    struct ReclaimEnd { 1 pages: u64 }
}

const DIRECT_RECLAIM: &str = "mm_vmscan_direct_reclaim";

/// A thread that needs memory when none is free has to reclaim some itself.
pub fn reclaim_begin(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let ReclaimBegin { order, may_write, flags } = event.fields()?;
    let (track, name) = (out.thread_track(event.utid), out.strings.name(DIRECT_RECLAIM));
    let slice = out.begin(event.ts, track, Str::NULL, name);
    let args = [
        ("direct_reclaim_order", ArgValue::Int(order.into())),
        ("direct_reclaim_may_writepage", ArgValue::Int(may_write.into())),
        ("direct_reclaim_gfp_flags", ArgValue::Uint(flags.into())),
    ];
    out.annotate(slice, &args);
    Ok(())
}

/// One that began before the trace did ends nothing.
pub fn reclaim_end(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let ReclaimEnd { pages } = event.fields()?;
    let (track, name) = (out.thread_track(event.utid), out.strings.name(DIRECT_RECLAIM));
    let slice = out.end_named(event.ts, track, Str::NULL, name);
    out.annotate(slice, &[("direct_reclaim_nr_reclaimed", ArgValue::Uint(pages))]);
    Ok(())
}
