//! Narrows a profile to some of its threads, CPUs, time or code.

use std::ops::RangeInclusive;

use crate::{FunctionId, List, Profile, Sample, Thread, Timestamp};

/// A moment in a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// On the recording's clock.
    At(Timestamp),
    /// This many nanoseconds after the first sample.
    After(i64),
}

/// What to keep of a profile. An empty list keeps everything, and a sample must pass every list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Process ids.
    pub pids: Vec<u32>,
    /// Thread ids.
    pub tids: Vec<u32>,
    /// The names that threads had at the time of a sample.
    pub comms: Vec<String>,
    /// The last names of processes.
    pub processes: Vec<String>,
    /// CPUs.
    pub cpus: Vec<RangeInclusive<u16>>,
    /// The first moment.
    pub from: Option<Moment>,
    /// The moment after the last.
    pub until: Option<Moment>,
    /// Binaries, by path or by file name.
    pub dsos: Vec<String>,
    /// Functions, by name, with or without their parameters.
    pub symbols: Vec<String>,
}

fn passes<T>(list: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(matches)
}

impl Filter {
    /// Drops the samples and calls of other threads, CPUs and times.
    pub fn select_samples(&self, profile: &mut Profile) {
        let threads = profile.threads.map(|thread| self.keeps_thread(profile, thread));
        let first = profile.time_span().map_or(0, |span| span.start().0);
        let time = |moment| match moment {
            Moment::At(time) => time,
            Moment::After(delay) => Timestamp(first.saturating_add(delay)),
        };
        let (from, until) = (self.from.map(time), self.until.map(time));
        let in_time = |time: Timestamp| {
            from.is_none_or(|from| time >= from)
                && until.is_none_or(|until| time < until && time != Sample::NO_TIME)
        };
        let on_cpu =
            |cpu: Option<u16>| passes(&self.cpus, |range| cpu.is_some_and(|cpu| range.contains(&cpu)));
        profile.samples.retain(|sample| threads[sample.thread] && in_time(sample.time) && on_cpu(sample.cpu));
        profile.calls.retain(|call| threads[call.thread] && in_time(Sample::NO_TIME) && on_cpu(None));
        profile.switches.retain(|switch| threads[switch.thread] && in_time(switch.time));
    }

    /// Drops the samples that were taken in other code, and the calls that were made from it.
    pub fn select_code(&self, profile: &mut Profile) {
        if !self.dsos.is_empty() || !self.symbols.is_empty() {
            let functions = self.functions(profile);
            let Profile { samples, calls, stacks, frames, .. } = profile;
            samples.retain(|sample| functions[frames[stacks[sample.stack].frame].function]);
            calls.retain(|call| functions[frames[call.caller].function]);
        }
    }

    fn keeps_thread(&self, profile: &Profile, thread: &Thread) -> bool {
        let process = profile.processes.get(&thread.pid).map(|&name| &profile.strings[name]);
        passes(&self.pids, |&pid| pid == thread.pid)
            && passes(&self.tids, |&tid| tid == thread.tid)
            && passes(&self.comms, |name| *name == profile.strings[thread.name])
            && passes(&self.processes, |name| Some(name.as_str()) == process)
    }

    /// Whether each function is among the chosen code.
    pub fn functions(&self, profile: &Profile) -> List<FunctionId, bool> {
        let keeps = |id: FunctionId| {
            let path = profile.binary_path(profile.functions[id].binary);
            let is_named = |wanted: &String| {
                let name = profile.function_name(id);
                name.strip_prefix(wanted.as_str())
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
            };
            passes(&self.dsos, |dso| dso == path || Some(dso.as_str()) == path.rsplit('/').next())
                && passes(&self.symbols, is_named)
        };
        profile.functions.ids().map(keeps).collect()
    }
}
