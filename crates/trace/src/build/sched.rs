//! The `sched` and `thread_state` tables, from context switches and wake-ups.

use droidperf_table::{Duration, Opt, RowId, Str, Timestamp};

use super::tasks::IDLE;
use super::{Builder, KernelVersion, Stat};
use crate::{
    Sched, SchedId, SchedTable, SpuriousWakeup, SpuriousWakeupTable, ThreadState, ThreadStateId,
    ThreadStateTable, Trace, Utid,
};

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

/// A state in which a thread can leave a CPU.
#[derive(Clone, Copy)]
pub struct EndState {
    name: Str,
    activity: Activity,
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

#[derive(Clone, Copy, Default)]
struct OnCpu {
    utid: Opt<Utid>,
    row: Opt<SchedId>,
}

/// Follows which thread is on each CPU, and the state of each thread.
#[derive(Default)]
pub struct Scheduler {
    pub kernel: KernelVersion,
    sched: SchedTable,
    states: ThreadStateTable,
    spurious: SpuriousWakeupTable,
    cpus: Vec<OnCpu>,
    threads: Vec<Latest>,
    /// By the kernel's state bits.
    end_states: Vec<Option<EndState>>,
    running: Str,
    runnable: Str,
}

impl Builder {
    /// Makes room for the rows of this many events. It comes before any other call to the scheduler.
    pub fn expect_sched(&mut self, switches: usize, wakings: usize) {
        self.sched.running = self.strings.name("Running");
        self.sched.runnable = self.strings.name("R");
        self.sched.sched.reserve(switches);
        self.sched.states.reserve(2 * switches + wakings);
    }

    /// The state that the kernel's `prev_state` bits mean.
    #[inline]
    pub fn end_state(&mut self, bits: u16) -> EndState {
        let state = self.sched.end_states.get(usize::from(bits)).copied().flatten();
        let state = state.unwrap_or_else(|| self.learn_end_state(bits));
        if state.name.is_null() {
            self.stats.count(Stat::task_state_invalid);
        }
        state
    }

    #[cold]
    fn learn_end_state(&mut self, bits: u16) -> EndState {
        let name = self.sched.kernel.state_name(bits).map_or(Str::NULL, |name| self.strings.intern(&name));
        let activity = if name == self.sched.runnable { Activity::Runnable } else { Activity::Blocked };
        *slot(&mut self.sched.end_states, bits.into()).insert(EndState { name, activity })
    }
}

/// An entry of a vector that grows on demand.
#[inline]
pub(super) fn slot<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if index >= items.len() {
        items.resize_with(index + 1, T::default);
    }
    &mut items[index]
}

impl Scheduler {
    /// The thread that last got this CPU.
    #[inline]
    pub fn on_cpu(&self, cpu: u16) -> Option<Utid> {
        self.cpus.get(usize::from(cpu))?.utid.get()
    }

    /// Notes who has a CPU without adding rows, for a switch that is only partly known or trusted.
    pub fn assume_on_cpu(&mut self, cpu: u16, utid: Utid) {
        slot(&mut self.cpus, cpu.into()).utid = utid.into();
    }

    /// Leaves the CPU's current row unfinished, because the switch that ended it was lost.
    pub fn abandon(&mut self, cpu: u16) {
        slot(&mut self.cpus, cpu.into()).row = Opt::NONE;
    }

    /// `prev` leaves the CPU in `state`, and `next` takes it.
    #[inline]
    pub fn switch(
        &mut self,
        ts: Timestamp,
        cpu: u16,
        prev: Utid,
        state: EndState,
        next: Utid,
        priority: i32,
    ) {
        let row = Sched { ts, dur: Duration::UNFINISHED, cpu, utid: next, end_state: Str::NULL, priority };
        let now = OnCpu { utid: next.into(), row: self.sched.push(row).into() };
        if let Some(ended) = std::mem::replace(slot(&mut self.cpus, cpu.into()), now).row.get() {
            self.sched.dur[ended] = ts - self.sched.ts[ended];
            self.sched.end_state[ended] = state.name;
        }

        if prev != IDLE {
            // If it was not known to be running, events were lost, and so is the end of its last state.
            if self.latest(prev).activity == Activity::Running {
                self.close(ts, prev);
            }
            self.open(ThreadState { state: state.name, ..unfinished(ts, prev) }, state.activity);
        }
        if next != IDLE {
            self.close(ts, next);
            self.open(
                ThreadState { state: self.running, cpu: cpu.into(), ..unfinished(ts, next) },
                Activity::Running,
            );
        }
    }

    /// `waker` wakes `utid`, perhaps from an interrupt.
    #[inline]
    pub fn wake(&mut self, ts: Timestamp, utid: Utid, waker: Utid, irq_context: Opt<bool>) {
        let Latest { activity, row, .. } = *self.latest(utid);
        if activity == Activity::Blocked {
            self.close(ts, utid);
            self.make_runnable(ts, utid, waker, irq_context);
        } else {
            self.spurious.push(SpuriousWakeup {
                ts,
                thread_state_id: row,
                irq_context,
                utid,
                waker_utid: waker,
            });
        }
    }

    /// Starts a runnable state, after a sleep or for a new thread.
    #[inline]
    pub fn make_runnable(&mut self, ts: Timestamp, utid: Utid, waker: Utid, irq_context: Opt<bool>) {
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

    /// Says why a thread's last sleep was uninterruptible.
    pub fn explain_sleep(&mut self, utid: Utid, io_wait: bool, function: Str) {
        if let Some(row) = self.latest(utid).sleep.get() {
            self.states.io_wait[row] = io_wait.into();
            if !function.is_null() {
                self.states.blocked_function.set(row, function);
            }
        }
    }

    /// One more than the highest CPU that switched.
    pub(super) fn cpus(&self) -> usize {
        self.cpus.len()
    }

    pub(super) fn finish(self, trace: &mut Trace) {
        trace.sched = self.sched;
        trace.thread_state = self.states;
        trace.spurious_sched_wakeup = self.spurious;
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
