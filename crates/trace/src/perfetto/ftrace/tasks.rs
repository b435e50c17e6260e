//! Threads and processes being created, renamed and freed, and why they slept.

use super::FtraceEvent;
use crate::build::{Builder, Naming, Step, Tid};
use crate::wire::{Decoded, messages};

/// The `clone` flag that keeps the new task in its creator's process.
const CLONE_THREAD: u64 = 0x10000;

messages! {
    struct NewTask<'a> { 1 tid: u32, 2 name: Option<&'a [u8]>, 3 flags: u64 }
    struct Rename<'a> { 1 tid: Option<u32>, 3 name: Option<&'a [u8]> }
    struct Free { 2 tid: u32 }
    struct BlockedReason { 1 tid: u32, 2 caller: u64, 3 io_wait: bool }
}

pub fn new_task(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let NewTask { tid, name, flags } = event.fields()?;
    // Bringing a CPU online creates another idle task.
    if tid == 0 {
        return Ok(());
    }
    let name = out.strings.optional(name);
    let utid = if flags & CLONE_THREAD == 0 {
        let (upid, utid) = out.tasks.start_process(event.ts, tid.into(), name);
        out.tasks.link_process(event.utid, upid);
        utid
    } else {
        let utid = out.tasks.start_thread(Some(event.ts), tid.into());
        out.tasks.name_thread(utid, name, Naming::Ftrace);
        out.tasks.link_threads(event.utid, utid);
        utid
    };
    out.sched.step(event.ts, Step::Create { utid, parent: event.utid });
    Ok(())
}

/// Renaming a main thread renames its process: an app forks from zygote and never calls `exec`.
pub fn rename(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let Rename { tid, name } = event.fields()?;
    // Linux 6.14 dropped the field.
    let utid = tid.map_or(event.utid, |tid| out.tasks.thread(tid.into()));
    let name = out.strings.optional(name);
    out.tasks.name_thread(utid, name, Naming::Ftrace);
    let thread = out.tasks.threads.row(utid);
    if let Some(upid) = thread.upid.get().filter(|&upid| out.tasks.processes.pid[upid] == thread.tid) {
        out.tasks.name_process(upid, name, Naming::System);
    }
    Ok(())
}

/// The id is free from here on. `sched_process_exit` comes too early: the thread still runs after it.
pub fn free(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    out.tasks.end_thread(event.ts, Tid::from(event.fields::<Free>()?.tid));
    Ok(())
}

pub fn blocked_reason(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let BlockedReason { tid, caller, io_wait } = event.fields()?;
    let (utid, function) = (out.tasks.thread(tid.into()), out.strings.optional(event.kernel_symbol(caller)));
    out.sched.step(event.ts, Step::ExplainSleep { utid, io_wait, function });
    Ok(())
}
