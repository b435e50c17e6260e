//! Follows which thread is on each CPU, and passes what the scheduler did on to [`Rows`].
//!
//! The scheduler's tables are most of a trace's memory, and nothing else in a load reads them. So they are
//! written on a thread of their own.

use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use droidperf_table::{Opt, Str, Timestamp, slot};

use super::sched_rows::{EndState, Rows, Step};
use super::{Builder, KernelVersion, Stat};
use crate::{Trace, Utid};

/// How many steps are handed over at a time.
const BATCH: usize = 4096;

/// Enough that importing goes on while the writer first touches the memory of its columns.
const QUEUED_BATCHES: usize = 96;

/// Takes the scheduler's events, with their threads resolved.
#[derive(Default)]
pub struct Scheduler {
    pub kernel: KernelVersion,
    cpus: Vec<Opt<Utid>>,
    /// By the kernel's state bits.
    end_states: Vec<Option<EndState>>,
    steps: Vec<(Timestamp, Step)>,
    writer: Option<Writer>,
}

struct Writer {
    batches: SyncSender<Vec<(Timestamp, Step)>>,
    thread: JoinHandle<Rows>,
}

impl Builder {
    /// Starts the tables, with room for the rows of this many events. It comes before any event.
    pub fn start_sched(&mut self, switches: usize, wakings: usize) {
        let mut rows = Rows::new(self.strings.name("Running"), self.strings.name("R"));
        let (batches, received) = mpsc::sync_channel::<Vec<_>>(QUEUED_BATCHES);
        let thread = thread::spawn(move || {
            rows.reserve(switches, wakings);
            received.iter().flatten().for_each(|(ts, step)| rows.take(ts, step));
            rows
        });
        self.sched.writer = Some(Writer { batches, thread });
    }

    /// The state that the kernel's `prev_state` bits mean.
    #[inline(always)]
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
        *slot(&mut self.sched.end_states, bits.into()).insert(EndState { name })
    }
}

impl Scheduler {
    /// The thread that last got this CPU.
    #[inline]
    pub fn on_cpu(&self, cpu: u16) -> Option<Utid> {
        self.cpus.get(usize::from(cpu))?.get()
    }

    /// Notes who has a CPU without adding rows, for a switch that is only partly known or trusted.
    #[inline]
    pub fn assume_on_cpu(&mut self, cpu: u16, utid: Utid) {
        *slot(&mut self.cpus, cpu.into()) = utid.into();
    }

    /// Adds to the tables.
    #[inline(always)]
    pub fn step(&mut self, ts: Timestamp, step: Step) {
        if let Step::Switch { cpu, next, .. } = step {
            self.assume_on_cpu(cpu, next);
        }
        if self.steps.len() == self.steps.capacity() {
            self.hand_over(Vec::with_capacity(BATCH));
        }
        self.steps.push((ts, step));
    }

    pub(super) fn finish(mut self, trace: &mut Trace) {
        self.hand_over(Vec::new());
        if let Some(Writer { batches, thread }) = self.writer {
            drop(batches);
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).finish(trace);
        }
    }

    #[cold]
    fn hand_over(&mut self, empty: Vec<(Timestamp, Step)>) {
        let steps = std::mem::replace(&mut self.steps, empty);
        debug_assert!(self.writer.is_some() || steps.is_empty());
        // This fails only if the writer panicked, which `finish` passes on.
        self.writer.as_ref().map(|writer| writer.batches.send(steps));
    }
}
