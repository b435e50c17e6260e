//! The `sched` and `thread_state` tables, from context switches and wake-ups.

use droidperf_table::{Duration, Opt, RowId, Str, Timestamp, slot};

use super::tasks::IDLE;
use crate::{
    Sched, SchedId, SchedTable, SpuriousWakeup, SpuriousWakeupTable, ThreadState, ThreadStateId,
    ThreadStateTable, Trace, Utid,
};

/// A state in which a thread can leave a CPU.
#[derive(Clone, Copy)]
pub struct EndState {
    pub(super) name: Str,
}

/// Something that the scheduler did.
#[derive(Clone, Copy)]
pub enum Step {
    /// `prev` leaves the CPU in `state`, and `next` takes it.
    Switch { cpu: u16, prev: Utid, state: EndState, next: Utid, priority: i32 },
    /// The switch that ended the CPU's current row was lost, so the row stays unfinished.
    LostSwitch { cpu: u16 },
    /// `waker` wakes `utid`, perhaps from an interrupt.
    Wake { utid: Utid, waker: Utid, irq_context: Opt<bool> },
    /// `parent` makes the new thread `utid` runnable.
    Create { utid: Utid, parent: Utid },
    /// Why the thread's last sleep was uninterruptible.
    ExplainSleep { utid: Utid, io_wait: bool, function: Str },
}

/// What a wake-up does to a thread in a state.
#[derive(Clone, Copy, Default, PartialEq)]
enum Activity {
    /// Nothing: it is on a CPU.
    Running,
    /// Nothing: it is waiting for one.
    Runnable,
    /// It becomes runnable. As in Perfetto, this includes `R+`.
    #[default]
    Blocked,
}

/// A thread's newest row in `thread_state`.
#[derive(Clone, Copy, Default)]
struct Latest {
    since: Timestamp,
    row: Opt<ThreadStateId>,
    /// Its last sleep since it ran. The kernel gives the reason only as it wakes the thread.
    sleep: Opt<ThreadStateId>,
    activity: Activity,
}

/// The tables, with the unfinished row of each CPU and thread.
#[derive(Default)]
pub(super) struct Rows {
    sched: SchedTable,
    states: ThreadStateTable,
    spurious: SpuriousWakeupTable,
    cpus: Vec<Opt<SchedId>>,
    threads: Vec<Latest>,
    running: Str,
    runnable: Str,
}

impl Rows {
    pub fn new(running: Str, runnable: Str) -> Self {
        Self { running, runnable, ..Self::default() }
    }

    pub fn reserve(&mut self, switches: usize, wakings: usize) {
        self.sched.reserve(switches);
        self.states.reserve(2 * switches + wakings);
    }

    #[inline]
    pub fn take(&mut self, ts: Timestamp, step: Step) {
        match step {
            Step::Switch { cpu, prev, state, next, priority } => {
                let row = self.sched.push(Sched {
                    ts,
                    dur: Duration::UNFINISHED,
                    cpu,
                    utid: next,
                    end_state: Str::NULL,
                    priority,
                });
                if let Some(ended) = std::mem::replace(slot(&mut self.cpus, cpu.into()), row.into()).get() {
                    self.sched.dur[ended] = ts - self.sched.ts[ended];
                    self.sched.end_state[ended] = state.name;
                }
                self.switch(ts, cpu, prev, state.name, next);
            }
            Step::LostSwitch { cpu } => *slot(&mut self.cpus, cpu.into()) = Opt::NONE,
            Step::Wake { utid, waker, irq_context } => match *self.latest(utid) {
                Latest { activity: Activity::Blocked, .. } => {
                    self.close(ts, utid);
                    self.make_runnable(ts, utid, waker, irq_context);
                }
                Latest { row, .. } => {
                    self.spurious.push(SpuriousWakeup {
                        ts,
                        thread_state_id: row,
                        irq_context,
                        utid,
                        waker_utid: waker,
                    });
                }
            },
            Step::Create { utid, parent } => self.make_runnable(ts, utid, parent, false.into()),
            Step::ExplainSleep { utid, io_wait, function } => {
                if let Some(row) = self.latest(utid).sleep.get() {
                    self.states.io_wait[row] = io_wait.into();
                    if !function.is_null() {
                        self.states.blocked_function.set(row, function);
                    }
                }
            }
        }
    }

    pub fn finish(self, trace: &mut Trace) {
        trace.sched = self.sched;
        trace.thread_state = self.states;
        trace.spurious_sched_wakeup = self.spurious;
    }

    #[inline]
    fn switch(&mut self, ts: Timestamp, cpu: u16, prev: Utid, state: Str, next: Utid) {
        if prev != IDLE {
            // If it was not known to be running, events were lost, and so is the end of its last state.
            if self.latest(prev).activity == Activity::Running {
                self.close(ts, prev);
            }
            let activity = if state == self.runnable { Activity::Runnable } else { Activity::Blocked };
            self.open(ThreadState { state, ..unfinished(ts, prev) }, activity);
        }
        if next != IDLE {
            self.close(ts, next);
            self.open(
                ThreadState { state: self.running, cpu: cpu.into(), ..unfinished(ts, next) },
                Activity::Running,
            );
        }
    }

    #[inline]
    fn make_runnable(&mut self, ts: Timestamp, utid: Utid, waker: Utid, irq_context: Opt<bool>) {
        if utid != IDLE {
            let Latest { activity, row, .. } = *self.latest(waker);
            let waker_id = if activity == Activity::Running { row } else { Opt::NONE };
            let state = self.runnable;
            let row = ThreadState {
                state,
                waker_utid: waker.into(),
                waker_id,
                irq_context,
                ..unfinished(ts, utid)
            };
            self.open(row, Activity::Runnable);
        }
    }

    #[inline]
    fn latest(&mut self, utid: Utid) -> &mut Latest {
        slot(&mut self.threads, utid.index())
    }

    #[inline]
    fn close(&mut self, ts: Timestamp, utid: Utid) {
        let Latest { since, row, .. } = *self.latest(utid);
        if let Some(row) = row.get() {
            self.states.dur[row] = ts - since;
        }
    }

    #[inline(always)]
    fn open(&mut self, state: ThreadState, activity: Activity) {
        let row = self.states.push(state).into();
        let latest = self.latest(state.utid);
        let sleep = match activity {
            Activity::Running => Opt::NONE,
            Activity::Runnable => latest.sleep,
            Activity::Blocked => row,
        };
        *latest = Latest { since: state.ts, row, sleep, activity };
    }
}

#[inline]
fn unfinished(ts: Timestamp, utid: Utid) -> ThreadState {
    ThreadState { ts, dur: Duration::UNFINISHED, utid, ..ThreadState::default() }
}
