//! Each process's memory and CPU time, as polled from `/proc`.

use droidperf_table::Timestamp;

use crate::build::{Builder, OOM_SCORE, PROCESS_MEMORY, TrackKind};
use crate::wire::{self, Decode, Decoded, messages};

static SMAPS: TrackKind = TrackKind::counter("smaps", &["upid", "smaps_key"], "mem.smaps.{smaps_key}");
static RUNTIME: TrackKind = TrackKind::counter(
    "proc_stat_runtime",
    &["upid", "proc_stat_runtime_key"],
    "runtime.{proc_stat_runtime_key}",
);

const OOM_SCORE_FIELD: u32 = 10;
const THREADS_FIELD: u32 = 11;

messages! {
    /// A process's or a thread's id.
    struct Task { 1 id: u32 }
}

/// The track that a field goes on, and what to multiply it by.
fn counter(field: u32) -> Option<(&'static TrackKind, &'static str, i64)> {
    let memory = |key| (&PROCESS_MEMORY.process, key, 1024);
    let smaps = |key| (&SMAPS, key, 1024);
    Some(match field {
        2 => memory("virt"),
        3 => memory("rss"),
        4 => memory("rss.anon"),
        5 => memory("rss.file"),
        6 => memory("rss.shmem"),
        7 => memory("swap"),
        8 => memory("locked"),
        9 => memory("rss.watermark"),
        24 => memory("dmabuf_rss"),
        16 => smaps("rss"),
        17 => smaps("pss"),
        18 => smaps("pss.anon"),
        19 => smaps("pss.file"),
        20 => smaps("pss.smem"),
        23 => smaps("swap.pss"),
        21 => (&RUNTIME, "user_ns", 1),
        22 => (&RUNTIME, "kernel_ns", 1),
        _ => return None,
    })
}

pub fn import(out: &mut Builder, ts: Timestamp, bytes: &[u8]) -> Decoded {
    wire::each(bytes, 1, |process: &[u8]| {
        let pid = Task::decode(process)?.id.into();
        wire::each_field(process, |field, value| {
            let number = value.int() as i64;
            if field == THREADS_FIELD {
                out.tasks.thread_in(Task::decode(value.bytes())?.id.into(), pid);
            } else if field == OOM_SCORE_FIELD {
                let upid = out.tasks.process(pid);
                out.set_counter(ts, &OOM_SCORE.process, &[upid.into()], number as f64);
            } else if let Some((kind, key, scale)) = counter(field) {
                let dimensions = [out.tasks.process(pid).into(), out.strings.name(key).into()];
                out.set_counter(ts, kind, &dimensions, number.wrapping_mul(scale) as f64);
            }
            Ok(())
        })
    })
}
