//! Processes and threads through time.

use std::ops::Range;

use foldhash::HashMap;

use super::space::{Map, Space};
use crate::{Builder, Str};

/// The space of the kernel, and that of a process that the recording never describes.
pub const KERNEL_SPACE: usize = 0;
const NO_SPACE: usize = 1;

/// A record that changes a process or a thread.
#[derive(Debug)]
pub enum Change {
    Name(Str),
    /// `copies_maps` is false where the recorder lists a running process's maps itself.
    Fork {
        parent_pid: u32,
        parent_tid: u32,
        copies_maps: bool,
    },
    Map(Map),
    KernelMap(Map),
}

/// A [`Change`], with its time and its thread.
#[derive(Debug)]
pub struct Timed {
    pub time: u64,
    pub pid: u32,
    pub tid: u32,
    pub change: Change,
}

/// A thread's name and address space, with the times for which they hold.
#[derive(Clone, Debug)]
pub struct Task {
    pub name: Str,
    pub space: usize,
    pub times: Range<u64>,
}

/// Each value that a key has had, with the time from which it held.
#[derive(Debug)]
struct History<K, T>(HashMap<K, Vec<(u64, T)>>);

impl<K: std::hash::Hash + Eq, T: Copy> History<K, T> {
    fn set(&mut self, key: K, time: u64, value: T) {
        self.0.entry(key).or_default().push((time, value));
    }

    fn last(&self, key: K) -> Option<T> {
        Some(self.0.get(&key)?.last()?.1)
    }

    /// The first value also holds before its time: a sample can be stamped just before its thread's fork.
    fn at(&self, key: K, time: u64) -> Option<(T, Range<u64>)> {
        let values = self.0.get(&key)?;
        let index = values.partition_point(|&(from, _)| from <= time).saturating_sub(1);
        let until = values.get(index + 1).map_or(u64::MAX, |next| next.0);
        Some((values[index].1, if index == 0 { 0 } else { values[index].0 }..until))
    }
}

/// Every process and thread of a recording.
#[derive(Debug)]
pub struct Tasks {
    pub spaces: Vec<Space>,
    /// By pid and tid.
    names: History<(u32, u32), Str>,
    /// By pid.
    space_of: History<u32, usize>,
    unknown: Str,
}

impl Tasks {
    /// Replays the changes in order of time, and gives each process in `out` its last name. That is how an
    /// app, which forks from zygote and is renamed without an exec, comes to have its own.
    pub fn new(mut changes: Vec<Timed>, out: &mut Builder) -> Self {
        changes.sort_by_key(|change| change.time);
        let mut tasks = Self {
            spaces: vec![Space::default(), Space::default()],
            names: History(HashMap::default()),
            space_of: History(HashMap::default()),
            unknown: out.text("unknown"),
        };
        tasks.names.set((0, 0), 0, out.text("swapper"));
        for Timed { time, pid, tid, change } in changes {
            let mut name = None;
            match change {
                Change::Name(new) => name = Some(new),
                Change::Fork { parent_pid, parent_tid, copies_maps } => {
                    name = tasks.names.last((parent_pid, parent_tid));
                    if pid != parent_pid && pid == tid && copies_maps {
                        let parent = tasks.space_of.last(parent_pid).map(|parent| (parent, time));
                        tasks.add_space(pid, time).parent = parent;
                    }
                }
                Change::Map(map) => match tasks.space_of.last(pid) {
                    Some(space) => tasks.spaces[space].maps.push(map),
                    None => tasks.add_space(pid, time).maps.push(map),
                },
                Change::KernelMap(map) => tasks.spaces[KERNEL_SPACE].maps.push(map),
            }
            if let Some(name) = name {
                tasks.names.set((pid, tid), time, name);
                out.processes.extend((pid == tid).then_some((pid, name)));
            }
        }
        tasks
    }

    fn add_space(&mut self, pid: u32, time: u64) -> &mut Space {
        let index = self.spaces.len();
        self.space_of.set(pid, time, index);
        self.spaces.push(Space::default());
        &mut self.spaces[index]
    }

    /// The last address space of each process.
    pub fn last_spaces(&self) -> Vec<(u32, usize)> {
        let mut spaces: Vec<_> =
            self.space_of.0.keys().filter_map(|&pid| Some((pid, self.space_of.last(pid)?))).collect();
        spaces.sort_unstable();
        spaces
    }

    /// A thread that the recording never names has the name of its process.
    pub fn at(&self, pid: u32, tid: u32, time: u64) -> Task {
        let named = self.names.at((pid, tid), time).or_else(|| self.names.at((pid, pid), time));
        let (name, named) = named.unwrap_or((self.unknown, 0..u64::MAX));
        let (space, spaced) = self.space_of.at(pid, time).unwrap_or((NO_SPACE, 0..u64::MAX));
        Task { name, space, times: named.start.max(spaced.start)..named.end.min(spaced.end) }
    }
}
