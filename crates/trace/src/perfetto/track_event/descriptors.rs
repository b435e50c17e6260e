//! What a trace says about its tracks, before any event is put on one.

use droidperf_table::Str;
use foldhash::HashMap;

use crate::build::{Builder, Stat, Tid};
use crate::wire::messages;

/// The place in [`Descriptors`] of the track with uuid 0, which takes events that name no other.
pub const DEFAULT_TRACK: u32 = 0;

messages! {
    pub struct TrackDescriptor<'a> {
        1 uuid: Option<u64>, 5 parent: u64, 2 name: Option<&'a [u8]>, 10 static_name: Option<&'a [u8]>,
        13 atrace_name: Option<&'a [u8]>, 14 description: Option<&'a [u8]>,
        3 process: Option<ProcessDescriptor<'a>>, 6 chrome_process: Option<ChromeProcess<'a>>,
        4 thread: Option<ThreadDescriptor<'a>>, 7 chrome_thread: ChromeThread,
        8 counter: Option<CounterDescriptor<'a>>, 18 state: Option<&'a [u8]>, 9 is_apart: bool,
        11 child_order: u32, 12 rank: Option<i32>, 15 merging: u32, 16 merge_key: Option<&'a [u8]>,
        17 merge_number: Option<u64>, 19 ranks_processes: bool, 20 ranks_threads: bool,
    }
    pub struct ProcessDescriptor<'a> {
        1 pid: Option<u32>, 6 name: &'a [u8], 7 start: i64, 4 chrome_type: u32, 8 labels: Vec<&'a [u8]>,
    }
    pub struct ThreadDescriptor<'a> {
        1 pid: Option<i32>, 2 tid: Option<i64>, 5 name: &'a [u8], 4 chrome_type: u32,
        6 time_us: i64, 7 thread_time_us: i64, 8 instructions: i64,
    }
    pub struct ChromeProcess<'a> { 1 chrome_type: u32, 4 host_app: Option<&'a [u8]>, 5 crash_id: Option<u64> }
    pub struct ChromeThread { 1 chrome_type: u32, 3 is_sandboxed: bool }
    pub struct CounterDescriptor<'a> {
        1 builtin: u32, 2 categories: Vec<&'a [u8]>, 3 unit: u32, 6 unit_name: Option<&'a [u8]>,
        4 multiplier: i64, 5 is_incremental: bool, 7 shared_axis: Option<&'a [u8]>,
    }
}

/// A thread's ids.
#[derive(Clone, Copy, PartialEq)]
pub struct ThreadIds {
    pub pid: Tid,
    pub tid: Tid,
}

impl ThreadIds {
    /// Ids for a thread whose own is unique only within its process, as in a sandbox.
    pub fn sandboxed(pid: Tid, tid: Tid) -> Self {
        Self { pid, tid: pid << 32 | tid }
    }
}

impl ThreadDescriptor<'_> {
    pub fn ids(&self, is_sandboxed: bool) -> ThreadIds {
        let (pid, tid) = (self.pid.unwrap_or(0).into(), self.tid.unwrap_or(0));
        if is_sandboxed { ThreadIds::sandboxed(pid, tid) } else { ThreadIds { pid, tid } }
    }
}

/// What a track stands for or holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Slices,
    States,
    Counter(Counter),
    Thread(ThreadIds),
    Process(Tid),
}

/// How to read a counter's values.
#[derive(Clone, Copy, PartialEq)]
pub struct Counter {
    pub multiplier: f64,
    pub is_incremental: bool,
    pub category: Str,
    pub builtin: Str,
    pub shared_axis: Str,
}

/// Which tracks with the same parent are shown as one.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Merging {
    #[default]
    ByName,
    Never,
    ByKey(Str),
}

/// A track's description.
#[derive(Clone, Copy, Default)]
pub struct Description {
    pub parent: u32,
    pub role: Role,
    pub merging: Merging,
    pub name: Str,
    pub text: Str,
    pub unit: Str,
    /// Whether a thread's track is apart from the one that its atrace slices are on.
    pub is_apart: bool,
    pub child_order: Str,
    pub rank: Option<i32>,
    pub ranks_processes: bool,
    pub ranks_threads: bool,
}

/// Every uuid that the trace mentions, with its description if it has one.
pub struct Descriptors {
    pub all: Vec<(u64, Option<Description>)>,
    places: HashMap<u64, u32>,
}

impl Default for Descriptors {
    fn default() -> Self {
        Self { all: vec![(0, None)], places: HashMap::from_iter([(0, DEFAULT_TRACK)]) }
    }
}

impl Descriptors {
    /// The place of a uuid, which is added if it is new.
    #[inline]
    pub fn place(&mut self, uuid: u64) -> u32 {
        *self.places.entry(uuid).or_insert_with(|| {
            self.all.push((uuid, None));
            self.all.len() as u32 - 1
        })
    }

    #[inline]
    pub fn get(&self, place: u32) -> Option<&Description> {
        self.all[place as usize].1.as_ref()
    }

    /// Takes in a descriptor, or says why it is of no use. Writers repeat theirs, and the first counts.
    pub fn add(&mut self, out: &mut Builder, track: &TrackDescriptor<'_>) -> Result<(), Stat> {
        let place = self.place(track.uuid.ok_or(Stat::track_descriptor_missing_uuid)?);
        let new = describe(out, track, self.place(track.parent))?;
        if place == DEFAULT_TRACK && new.parent != DEFAULT_TRACK {
            return Err(Stat::track_descriptor_default_track_with_parent);
        }
        let known = self.all[place as usize].1.get_or_insert(new);
        if (known.parent, known.role, known.merging) != (new.parent, new.role, new.merging) {
            out.stats.count(Stat::track_descriptor_conflicting_reservation);
        } else if known.name.is_null() || known.merging == Merging::Never {
            known.name = new.name.or(known.name);
        }
        Ok(())
    }
}

fn describe(out: &mut Builder, track: &TrackDescriptor<'_>, parent: u32) -> Result<Description, Stat> {
    let strings = &mut out.strings;
    let orders = [None, Some("lexicographic"), Some("chronological"), Some("explicit")];
    let order =
        orders.get(track.child_order as usize).ok_or(Stat::track_descriptor_invalid_child_ordering)?;
    let mut new = Description {
        parent,
        merging: match (track.merging, track.merge_key, track.merge_number) {
            (2, ..) => Merging::Never,
            (3, None, Some(key)) => Merging::ByKey(strings.intern(&format!("sibling_merge_key_int:{key}"))),
            (3, key, _) => Merging::ByKey(strings.optional(key)),
            _ => Merging::ByName,
        },
        name: strings.optional(track.name.or(track.static_name).or(track.atrace_name)),
        text: strings.optional(track.description),
        is_apart: track.is_apart,
        child_order: order.map_or(Str::NULL, |order| strings.name(order)),
        rank: track.rank,
        ranks_processes: track.ranks_processes,
        ranks_threads: track.ranks_threads,
        ..Description::default()
    };
    if let Some(thread) = &track.thread {
        thread.pid.and(thread.tid).ok_or(Stat::track_descriptor_thread_missing_pid_tid)?;
        new.role = Role::Thread(thread.ids(track.chrome_thread.is_sandboxed));
    } else if let Some(process) = &track.process {
        new.role = Role::Process(process.pid.ok_or(Stat::track_descriptor_process_missing_pid)?.into());
    } else if let Some(counter) = &track.counter {
        let builtin = match counter.builtin {
            1 => strings.name("thread_time"),
            2 => strings.name("thread_instruction_count"),
            _ => Str::NULL,
        };
        new.name = new.name.or(builtin);
        new.unit = match (counter.builtin, counter.unit) {
            (1, _) | (0, 1) => strings.name("ns"),
            (2, _) | (0, 2) => strings.name("count"),
            (_, 3) => strings.name("bytes"),
            _ => strings.optional(counter.unit_name),
        };
        let categories = counter.categories.join(&b',');
        new.role = Role::Counter(Counter {
            multiplier: counter.multiplier.max(1) as f64,
            is_incremental: counter.is_incremental,
            category: strings.optional(Some(&categories[..]).filter(|text| !text.is_empty())),
            builtin,
            shared_axis: strings.optional(counter.shared_axis),
        });
    } else if track.state.is_some() {
        new.role = Role::States;
    }
    Ok(new)
}
