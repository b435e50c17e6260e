//! Which thread or process a kernel id means at each moment.
//!
//! The kernel reuses ids, and a trace often sees a thread long before it learns the thread's process.

use droidperf_table::{RowId, Str, Timestamp};

use super::cached::Cached;
use crate::{Process, ProcessTable, Thread, ThreadTable, Trace, Upid, Utid};

/// The kernel's id of a thread, or of a process.
pub type Tid = i64;

/// Android gives each user this many Unix user ids.
const IDS_PER_USER: u32 = 100_000;

/// How many earlier threads with one id are searched for the one in a given process.
const MAX_SHADOWED: usize = 256;

/// Where a name came from. A name never replaces one from a source later in this list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// A guess from a label.
    #[default]
    Label,
    /// The kernel's 15-character name in a scheduler event.
    Ftrace,
    /// A scan of `/proc`, for a thread.
    ProcessTree,
    /// The kind of thread or process that Chrome says it is.
    ChromeType,
    /// What a program calls itself in its track events.
    Descriptor,
    /// The kind of a Chrome renderer, whose own name is only that of the browser's program.
    ChromeRenderer,
    /// What the system calls a process, or the idle task's fixed name.
    System,
}

#[derive(Default)]
struct ThreadFacts {
    naming: Naming,
    /// The thread that had its id before it, if that one was not seen to end.
    shadows: Option<Utid>,
    /// Threads known to share its process, while that process is unknown.
    siblings: Vec<Utid>,
    /// Processes that it forked while its own process was unknown.
    children: Vec<Upid>,
}

#[derive(Default)]
struct ProcessFacts {
    naming: Naming,
    /// Whether it ended, or another process took its id.
    gone: bool,
    threads: Vec<Utid>,
}

/// The thread that an id means now, with its process's id once that is known.
#[derive(Clone, Copy)]
struct Live {
    utid: Utid,
    pid: Option<Tid>,
}

/// The `thread` and `process` tables, and who holds each id now.
pub struct Tasks {
    pub threads: ThreadTable,
    pub processes: ProcessTable,
    thread_facts: Vec<ThreadFacts>,
    process_facts: Vec<ProcessFacts>,
    live_threads: Cached<Tid, Live>,
    live_processes: Cached<Tid, Upid>,
}

/// The idle task, on every CPU.
pub const IDLE: Utid = Utid(0);

impl Default for Tasks {
    fn default() -> Self {
        let mut tasks = Self {
            threads: ThreadTable::default(),
            processes: ProcessTable::default(),
            thread_facts: Vec::new(),
            process_facts: Vec::new(),
            live_threads: Cached::default(),
            live_processes: Cached::default(),
        };
        tasks.process(0);
        tasks.threads.is_idle[IDLE] = true;
        tasks
    }
}

impl Tasks {
    /// The living thread with this id, if the trace has seen one.
    #[inline(always)]
    pub fn find_thread(&mut self, tid: Tid) -> Option<Utid> {
        self.live_threads.get(tid).map(|live| live.utid)
    }

    /// The living thread with this id, which is added if it is new.
    #[inline(always)]
    pub fn thread(&mut self, tid: Tid) -> Utid {
        self.find_thread(tid).unwrap_or_else(|| self.start_thread(None, tid))
    }

    /// As [`Tasks::thread`], for a thread known to be in process `pid`. If the id last meant a thread of
    /// another process, it has been reused.
    #[inline(always)]
    pub fn thread_in(&mut self, tid: Tid, pid: Tid) -> Utid {
        match self.live_threads.get(tid) {
            // A driver can write a marker from an interrupt, on whatever process's behalf, while the CPU is idle.
            Some(live) if live.pid == Some(pid) || live.utid == IDLE && live.pid.is_some() => live.utid,
            _ => self.place_thread(tid, pid),
        }
    }

    /// The living process with this id, which is added with its main thread if it is new.
    #[inline(always)]
    pub fn process(&mut self, pid: Tid) -> Upid {
        self.live_processes.get(pid).unwrap_or_else(|| self.add_process(pid))
    }

    /// Adds a thread, which takes over its id.
    #[cold]
    pub fn start_thread(&mut self, ts: Option<Timestamp>, tid: Tid) -> Utid {
        let utid = self.threads.push(Thread { tid, start_ts: ts.into(), ..Thread::default() });
        let shadows = self.live_threads.insert(tid, Live { utid, pid: None }).map(|live| live.utid);
        self.thread_facts.push(ThreadFacts { shadows, ..ThreadFacts::default() });
        utid
    }

    /// Adds a process and its main thread, which take over their id.
    pub fn start_process(&mut self, ts: Timestamp, pid: Tid, name: Str) -> (Upid, Utid) {
        self.retire_process(pid);
        self.live_threads.remove(pid);
        let utid = self.start_thread(Some(ts), pid);
        let upid = self.add_process(pid);
        self.processes.start_ts[upid] = ts.into();
        self.name_thread(utid, name, Naming::Ftrace);
        self.name_process(upid, name, Naming::System);
        (upid, utid)
    }

    /// Ends a thread, and its process too if it is the main thread.
    pub fn end_thread(&mut self, ts: Timestamp, tid: Tid) {
        let Some(utid) = self.find_thread(tid).filter(|&utid| utid != IDLE) else { return };
        self.threads.end_ts[utid] = ts.into();
        self.pass_on_id(utid);
        if let Some(upid) = self.threads.upid[utid].get().filter(|&upid| self.processes.pid[upid] == tid) {
            self.processes.end_ts[upid] = ts.into();
            self.retire_process(tid);
        }
    }

    /// Whether the thread could still run.
    pub fn is_alive(&self, utid: Utid) -> bool {
        self.threads.end_ts[utid].is_none()
            && self.threads.upid[utid].get().is_none_or(|upid| !self.process_facts[upid.index()].gone)
    }

    /// Records that `parent` created the thread `child` in its own process.
    pub fn link_threads(&mut self, parent: Utid, child: Utid) {
        if let Some(upid) = self.threads.upid[parent].get() {
            self.join(child, upid);
        } else {
            self.thread_facts[parent.index()].siblings.push(child);
            self.thread_facts[child.index()].siblings.push(parent);
        }
    }

    /// Records that the thread `parent` forked the process `child`.
    pub fn link_process(&mut self, parent: Utid, child: Upid) {
        match self.threads.upid[parent].get() {
            Some(upid) => self.processes.parent_upid[child] = upid.into(),
            None => self.thread_facts[parent.index()].children.push(child),
        }
    }

    /// Names a thread, unless a better source already has.
    #[inline(always)]
    pub fn name_thread(&mut self, utid: Utid, name: Str, naming: Naming) {
        let known = &mut self.thread_facts[utid.index()].naming;
        if !name.is_null() && naming >= *known {
            *known = naming;
            self.threads.name[utid] = name;
        }
    }

    /// Names a process, unless a better source already has.
    pub fn name_process(&mut self, upid: Upid, name: Str, naming: Naming) {
        let known = &mut self.process_facts[upid.index()].naming;
        if !name.is_null() && naming >= *known {
            *known = naming;
            self.processes.name[upid] = name;
        }
    }

    /// Sets the Unix user of a process.
    pub fn set_uid(&mut self, upid: Upid, uid: u32) {
        self.processes.uid[upid] = uid.into();
        self.processes.android_appid[upid] = (uid % IDS_PER_USER).into();
        self.processes.android_user_id[upid] = (uid / IDS_PER_USER).into();
    }

    pub(super) fn finish(self, trace: &mut Trace) {
        trace.thread = self.threads;
        trace.process = self.processes;
    }

    #[cold]
    fn add_process(&mut self, pid: Tid) -> Upid {
        let upid = self.processes.push(Process { pid, ..Process::default() });
        self.process_facts.push(ProcessFacts::default());
        self.live_processes.insert(pid, upid);
        self.place_thread(pid, pid);
        upid
    }

    #[cold]
    fn place_thread(&mut self, tid: Tid, pid: Tid) -> Utid {
        let upid = self.process(pid);
        // A marker with a wrong pid makes a second thread with the id. The next marker brings back the first.
        let mut newer = None;
        let (mut holder, mut searched) = (self.find_thread(tid), 0);
        while let Some(utid) = holder {
            searched += 1;
            let older = self.thread_facts[utid.index()].shadows.filter(|_| searched < MAX_SHADOWED);
            if !self.is_alive(utid) {
                newer.inspect(|newer: &Utid| self.thread_facts[newer.index()].shadows = older);
            } else if self.threads.upid[utid].get().is_none_or(|known| known == upid) {
                if let Some(newer) = newer {
                    self.thread_facts[newer.index()].shadows = older;
                    self.thread_facts[utid.index()].shadows = self.find_thread(tid);
                    self.make_live(utid);
                }
                break;
            } else {
                newer = Some(utid);
            }
            holder = older;
        }
        let utid = holder.unwrap_or_else(|| self.start_thread(None, tid));
        self.join(utid, upid);
        utid
    }

    /// Puts a thread in a process, along with all that was waiting to learn that.
    fn join(&mut self, utid: Utid, upid: Upid) {
        let mut joining = vec![utid];
        while let Some(utid) = joining.pop() {
            if self.threads.upid[utid].is_some() {
                continue;
            }
            let (tid, pid) = (self.threads.tid[utid], self.processes.pid[upid]);
            self.threads.upid[utid] = upid.into();
            self.threads.is_main_thread[utid] = (tid == pid).into();
            self.process_facts[upid.index()].threads.push(utid);
            if self.find_thread(tid) == Some(utid) {
                self.make_live(utid);
            }
            let facts = &mut self.thread_facts[utid.index()];
            joining.append(&mut facts.siblings);
            facts.children.drain(..).for_each(|child| self.processes.parent_upid[child] = upid.into());
        }
    }

    fn make_live(&mut self, utid: Utid) {
        let pid = self.threads.upid[utid].get().map(|upid| self.processes.pid[upid]);
        self.live_threads.insert(self.threads.tid[utid], Live { utid, pid });
    }

    /// If a dead thread holds its id, gives the id back to the last living thread that had it.
    fn pass_on_id(&mut self, dead: Utid) {
        let tid = self.threads.tid[dead];
        if self.find_thread(tid) == Some(dead) {
            let holders = std::iter::successors(Some(dead), |utid| self.thread_facts[utid.index()].shadows);
            match holders.skip(1).find(|&utid| self.is_alive(utid)) {
                Some(utid) => self.make_live(utid),
                None => _ = self.live_threads.remove(tid),
            }
        }
    }

    /// Frees the ids of a process and of all its threads.
    fn retire_process(&mut self, pid: Tid) {
        if let Some(upid) = self.live_processes.remove(pid) {
            let facts = &mut self.process_facts[upid.index()];
            facts.gone = true;
            std::mem::take(&mut facts.threads).into_iter().for_each(|utid| self.pass_on_id(utid));
        }
    }
}
