//! Builders of the tables, shared by every format. They expect events in time order.

mod cached;
mod counters;
mod lanes;
mod metadata;
mod missing_ends;
mod samples;
mod sched;
mod sched_rows;
mod slices;
mod stats;
mod strings;
mod task_state;
mod tasks;
mod tracks;

use std::sync::Arc;

use droidperf_table::{Duration, Timestamp};

pub use self::counters::{OOM_SCORE, PROCESS_MEMORY, ThreadOwned};
pub use self::lanes::{LaneGroup, Nesting};
pub use self::metadata::{Fact, Scope};
pub use self::sched_rows::Step;
pub use self::stats::{Severity, Stat, Stats};
pub use self::task_state::KernelVersion;
pub use self::tasks::{Naming, Tid};
pub use self::tracks::{Dimension, TrackKind};
use crate::{ArgSetId, ArgValue, Bounds, Cpu, LogLine, Machine, Trace, Upid};

/// The most CPUs that a trace may have.
pub const MAX_CPUS: u32 = 4096;

/// An argument whose key is known at compile time.
pub type NamedArg = (&'static str, ArgValue);

/// A trace under construction.
#[derive(Default)]
pub struct Builder {
    /// The tables that need no state to fill. The parts below hold the others until the end.
    pub trace: Trace,
    pub strings: strings::Strings,
    pub stats: stats::Stats,
    pub tasks: tasks::Tasks,
    pub sched: sched::Scheduler,
    pub machine: Machine,
    facts: metadata::Facts,
    tracks: tracks::Tracks,
    lanes: lanes::Lanes,
    stacks: slices::Stacks,
    callstacks: samples::Callstacks,
    counters: counters::Counters,
    covered: Option<Bounds>,
}

impl Builder {
    /// Stores a set of arguments.
    pub fn args(&mut self, args: &[NamedArg]) -> ArgSetId {
        self.trace.args.add(args.iter().map(|&(key, value)| (self.strings.name(key), value)))
    }

    /// Gives a process more arguments, or new values for ones that it has.
    pub fn annotate_process(&mut self, upid: Upid, args: &[NamedArg]) {
        let args = args.iter().map(|&(key, value)| (self.strings.name(key), value));
        let set = &mut self.tasks.processes.arg_set_id[upid];
        *set = self.trace.args.extend(set.get(), args).into();
    }

    /// Adds a line to the log.
    pub fn log(&mut self, line: LogLine) {
        self.cover(line.ts);
        self.trace.android_logs.push(line);
    }

    /// Widens the trace's bounds for data that is in none of the slice, counter and scheduling tables.
    pub fn cover(&mut self, ts: Timestamp) {
        let Bounds { start, end } = self.covered.unwrap_or(Bounds { start: ts, end: ts });
        self.covered = Some(Bounds { start: start.min(ts), end: end.max(ts) });
    }

    /// Makes sure that the `cpu` table reaches this CPU.
    pub fn add_cpu(&mut self, cpu: u32) {
        while cpu < MAX_CPUS && self.trace.cpu.len() <= cpu as usize {
            self.trace.cpu.push(Cpu::default());
        }
    }

    /// The finished trace.
    pub fn finish(mut self) -> Trace {
        self.assign_waiting_counters();
        self.count_missing_ends();
        std::mem::take(&mut self.sched).finish(&mut self.trace);
        self.trace.bounds = self.bounds();
        let Self { mut trace, mut strings, .. } = self;
        self.tasks.finish(&mut trace);
        trace.machine.push(self.machine);
        trace.metadata = self.facts.finish();
        (trace.stats, trace.warnings) = self.stats.finish(&mut strings);
        ArgValue::TYPE_NAMES.iter().for_each(|name| _ = strings.intern(name));
        trace.strings = Arc::new(strings.finish());
        trace
    }

    fn bounds(&mut self) -> Bounds {
        let Trace { slice, counter, sched, thread_state, .. } = &self.trace;
        let sorted =
            [slice.ts.as_slice(), counter.ts.as_slice(), sched.ts.as_slice(), thread_state.ts.as_slice()];
        let ends = slice
            .ts
            .as_slice()
            .iter()
            .zip(slice.dur.as_slice())
            .map(|(&ts, &dur)| ts + dur.max(Duration::ZERO));
        let times: Vec<_> = sorted
            .iter()
            .flat_map(|ts| [ts.first(), ts.last()])
            .flatten()
            .copied()
            .chain(ends.max())
            .collect();
        times.into_iter().for_each(|ts| self.cover(ts));
        match self.covered {
            Some(Bounds { start, end }) if start == end => Bounds { start, end: end + Duration(1) },
            bounds => bounds.unwrap_or_default(),
        }
    }
}
