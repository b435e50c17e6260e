//! What the scheduler did.

use droidperf_table::bytemuck::cast_slice;
use droidperf_table::{Cells, Duration, Opt, Str, Timestamp, table};

use super::Utid;

table! {
    /// Each stretch of time that a thread, or the idle task, held a CPU. Rows are in the order of `ts`.
    "sched": SchedTable of Sched by SchedId {
        /// When it got the CPU.
        ts: Timestamp,
        /// How long it kept it; -1 if it still had it when the trace ended.
        dur: Duration,
        /// The CPU.
        cpu: u16,
        /// The thread.
        utid: Utid,
        /// The state in which it left the CPU: see `thread_state.state`.
        end_state: Str,
        /// Its kernel priority. Lower runs first.
        priority: i32,
    }
    computed {
        /// The CPU's row in `cpu`.
        ucpu: u16, at 7 = |sched| sched.cpu.cells(),
        /// `ts + dur`.
        ts_end: Timestamp, at 8 = |sched| Cells::Sum(cast_slice(sched.ts.as_slice()), cast_slice(sched.dur.as_slice())),
    }
}

table! {
    /// What each thread was doing, as far as the scheduler knows. Rows are in the order of `ts`.
    "thread_state": ThreadStateTable of ThreadState by ThreadStateId {
        /// When the state began.
        ts: Timestamp,
        /// How long it lasted; -1 if it had not ended when the trace did.
        dur: Duration,
        /// The CPU, while running.
        cpu: Opt<u16>,
        /// The thread.
        utid: Utid,
        /// `Running`; `R` runnable; `R+` runnable after preemption; `S` asleep; `D` in uninterruptible
        /// sleep; `I` an idle kernel thread; `T` stopped; `Z` or `X` exiting; or another kernel state.
        state: Str,
        /// Whether an uninterruptible sleep was for I/O.
        io_wait: Opt<bool>,
        /// The kernel function in which it slept.
        blocked_function: Str as Rare,
        /// The thread that made it runnable.
        waker_utid: Opt<Utid>,
        /// The state that the waker was in.
        waker_id: Opt<ThreadStateId>,
        /// Whether the wake-up came from an interrupt.
        irq_context: Opt<bool>,
    }
    computed {
        /// The CPU's row in `cpu`.
        ucpu: u16, at 11 = |states| states.cpu.cells(),
    }
}

table! {
    /// Wake-ups of threads that were already runnable or running.
    "spurious_sched_wakeup": SpuriousWakeupTable of SpuriousWakeup by SpuriousWakeupId {
        /// When.
        ts: Timestamp,
        /// The state that the woken thread was in.
        thread_state_id: Opt<ThreadStateId>,
        /// Whether the wake-up came from an interrupt.
        irq_context: Opt<bool>,
        /// The woken thread.
        utid: Utid,
        /// The thread that woke it.
        waker_utid: Utid,
    }
}
