//! Chrome's stack samples, which come in batches from the thread that a writer's descriptor names.

use super::stacks::{Source, Stacks};
use crate::StackSample;
use crate::build::{Builder, Stat, Tid};
use crate::perfetto::clocks::ClockId;
use crate::perfetto::packets::{Timed, Whole};
use crate::perfetto::scan::Scan;
use crate::wire::{Decode, Decoded, messages};

const MONOTONIC: u32 = 3;

messages! {
    struct Batch { 1 callstacks: Vec<u64>, 2 deltas_us: Vec<i64>, 3 priority: i32 }
}

/// A sample that waits for its turn.
#[derive(Clone, Copy)]
pub struct Streamed {
    pid: Tid,
    tid: Tid,
    callstack: u64,
    process_priority: i32,
}

/// Queues each sample of a `StreamingProfilePacket`.
pub fn split(scan: &mut Scan<'_>, whole: Whole<'_>) -> Decoded {
    let batch = Batch::decode(whole.bytes)?;
    let sequence = scan.found.sequences.state(whole.kept, whole.span).sequence();
    let mut callstacks = batch.callstacks.into_iter();
    for delta in batch.deltas_us {
        // The deltas count from the same base as those of the writer's track events.
        let (pid, tid, time) = scan.writers.pass_time(sequence, delta);
        let Some(callstack) = callstacks.next() else { continue };
        let ts = scan.found.clocks.convert(ClockId::new(MONOTONIC, 0), time);
        scan.found.streamed.push(Streamed { pid, tid, callstack, process_priority: batch.priority });
        let note = scan.found.streamed.len() as u32 - 1;
        scan.queue_part(ts.or(Some(droidperf_table::Timestamp(time))), &whole, whole.bytes, note);
    }
    scan.out.stats.add(Stat::stackprofile_parser_error, callstacks.len() as i64);
    Ok(())
}

/// Imports one sample.
pub fn import(out: &mut Builder, stacks: &mut Stacks, packet: &Timed<'_>) {
    let Streamed { pid, tid, callstack, process_priority } = packet.streamed[packet.note as usize];
    let utid = out.tasks.thread_in(tid, pid);
    let source = Source {
        generation: packet.state.generation,
        upid: Some(out.tasks.process(pid)),
        find: &|part, id| packet.state.message(part as u32, id),
    };
    if let Some(callsite_id) = stacks.callsite(out, &source, callstack) {
        out.cover(packet.ts);
        out.trace.cpu_profile_stack_sample.push(StackSample {
            ts: packet.ts,
            callsite_id,
            utid,
            process_priority,
        });
    }
}
