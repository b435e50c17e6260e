//! Names and parents of processes and threads, as read from `/proc`.

use super::Timed;
use crate::ArgValue;
use crate::build::{Builder, Naming, Stat};
use crate::perfetto::clocks::ClockId;
use crate::wire::{self, Decoded, messages};

/// The parent of all kernel threads.
const KTHREADD: u32 = 2;

messages! {
    struct Process<'a> {
        1 pid: u32, 2 parent: u32, 3 command: Vec<&'a [u8]>, 5 uid: Option<u32>, 7 started: Option<i64>,
        8 is_kthread: Option<bool>, 9 command_is_thread_name: bool,
    }
    struct Thread<'a> { 1 tid: u32, 2 name: Option<&'a [u8]>, 3 pid: u32 }
}

/// A kernel worker's name without the work queue that it happened to be serving.
fn steady_name(name: &[u8]) -> &[u8] {
    let suffix = name.iter().position(|byte| b"+-".contains(byte)).filter(|_| name.starts_with(b"kworker/"));
    &name[..suffix.unwrap_or(name.len())]
}

pub fn import(out: &mut Builder, packet: Timed<'_>) -> Decoded {
    let mut kernel_threads = foldhash::HashSet::default();
    wire::each(packet.bytes, 1, |mut process: Process<'_>| {
        if process.command.is_empty() {
            return Ok(());
        }
        if process.parent == KTHREADD {
            kernel_threads.insert(process.pid);
            process.command[0] = steady_name(process.command[0]);
        }
        let (name, command) = match process.command[..] {
            // A process that rewrites its title leaves one string with spaces.
            [title] => (title.split(|&byte| byte == b' ').next(), out.strings.intern_bytes(title)),
            _ => (process.command.first().copied(), out.strings.intern_bytes(&process.command.join(&b' '))),
        };
        let (parent, upid) =
            (out.tasks.process(process.parent.into()), out.tasks.process(process.pid.into()));
        match out.tasks.processes.parent_upid[upid].get() {
            None => out.tasks.processes.parent_upid[upid] = parent.into(),
            Some(known) if known != parent => out.stats.count(Stat::process_tracker_parent_pid_changed),
            Some(_) => {}
        }
        out.tasks.name_process(upid, out.strings.optional(name), Naming::System);
        out.tasks.processes.cmdline[upid] = command;
        if process.command_is_thread_name {
            let utid = out.tasks.thread(process.pid.into());
            out.tasks.name_thread(utid, command, Naming::ProcessTree);
        }
        if let Some(uid) = process.uid {
            out.tasks.set_uid(upid, uid);
        }
        if out.tasks.processes.start_ts[upid].is_none() {
            out.tasks.processes.start_ts[upid] =
                process.started.and_then(|ts| packet.clocks.convert(ClockId::BOOTTIME, ts)).into();
        }
        if let Some(is_kthread) = process.is_kthread {
            out.annotate_process(upid, &[("is_kthread", ArgValue::Bool(is_kthread))]);
        }
        Ok(())
    })?;
    wire::each(packet.bytes, 2, |Thread { tid, name, pid }| {
        let utid = out.tasks.thread_in(tid.into(), pid.into());
        let name = if tid == pid && kernel_threads.contains(&tid) { name.map(steady_name) } else { name };
        out.tasks.name_thread(utid, out.strings.optional(name), Naming::ProcessTree);
        Ok(())
    })
}
