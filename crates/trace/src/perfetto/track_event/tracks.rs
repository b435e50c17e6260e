//! Turns described tracks into rows, each when its first event comes.

use droidperf_table::{Opt, Str, Timestamp};
use foldhash::HashMap;

use super::descriptors::{DEFAULT_TRACK, Description, Descriptors, Merging, Role, ThreadIds};
use crate::build::{Builder, Dimension, LaneGroup, NamedArg, Stat, Tid, TrackKind};
use crate::{ArgValue, TrackId, Upid, Utid};

/// How many ancestors a track may have.
const MAX_ANCESTORS: usize = 100;

/// The kinds of a family's tracks, for each [`Scope`].
macro_rules! family {
    ($new:ident, $suffix:literal, $($dimension:literal),*) => {[
        TrackKind::$new(concat!("thread", $suffix), &["utid", $($dimension),*], ""),
        TrackKind::$new(concat!("process", $suffix), &["upid", $($dimension),*], ""),
        TrackKind::$new(concat!("global", $suffix), &[$($dimension),*], ""),
    ]};
}

static SLICES: [TrackKind; 3] = family!(slices, "_track_event", "track_uuid");
static STATES: [TrackKind; 3] = family!(slices, "_state_track_event", "track_uuid");
static COUNTERS: [TrackKind; 3] = family!(counter, "_counter_track_event", "track_uuid");
static MERGED: [TrackKind; 3] = family!(
    slices,
    "_merged_track_event",
    "parent_track_uuid",
    "merge_key_type",
    "merge_key_value",
    "track_compressor_idx"
);

/// Whom a track belongs to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    Thread(Utid),
    Process(Upid),
    Global,
}

/// What an event does with a track. Tracks that are merged need to know, to keep their slices apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Begin,
    End,
    Instant,
}

impl Use {
    /// How many slices are open after it, given how many were before.
    pub fn apply(self, open: u32) -> u32 {
        match self {
            Self::Begin => open + 1,
            Self::End => open.saturating_sub(1),
            Self::Instant => open,
        }
    }
}

/// Where a described track's events go.
#[derive(Clone, Copy)]
enum Home {
    Own(TrackId),
    /// On the lanes that it shares with siblings.
    Shared(LaneGroup, Label),
}

/// What a row for a track says besides its description.
#[derive(Clone, Copy)]
struct Label {
    scope: Scope,
    name: Str,
    parent: Opt<TrackId>,
    is_whole: bool,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    scope: Option<Result<Scope, Stat>>,
    home: Option<Home>,
}

/// The described tracks, by their places in [`Descriptors`].
#[derive(Default)]
pub struct Tracks {
    pub descriptors: Descriptors,
    progress: Vec<Progress>,
    /// The threads and processes that a track stands for.
    claimed: foldhash::HashSet<Scope>,
    /// By parent, and the type and value of the key.
    siblings: HashMap<(u32, (i64, Str)), LaneGroup>,
}

impl Tracks {
    pub fn new(descriptors: Descriptors) -> Self {
        Self { progress: vec![Progress::default(); descriptors.all.len()], descriptors, ..Self::default() }
    }

    /// Whom a track belongs to; `None`, and counted, if its ancestors are missing or endless.
    #[inline]
    pub fn scope(&mut self, out: &mut Builder, place: u32) -> Option<Scope> {
        let scope = self.progress[place as usize].scope.unwrap_or_else(|| self.settle(out, place));
        scope.map_err(|problem| out.stats.count(problem)).ok()
    }

    /// The row for an event on a track. A track with no name takes `name`. `is_whole` tells whether the
    /// event's writer has its first packet in the trace.
    #[inline]
    pub fn row(
        &mut self,
        out: &mut Builder,
        place: u32,
        how: Option<Use>,
        name: Str,
        is_whole: impl FnOnce() -> bool,
    ) -> Option<TrackId> {
        let home = self.progress[place as usize].home.or_else(|| self.add_home(out, place, name, is_whole()));
        match home? {
            Home::Own(track) => Some(track),
            Home::Shared(group, label) => {
                let (how, uuid) = (how?, self.descriptors.all[place as usize].0 as i64);
                let add = |out: &mut Builder, lane| self.add_row(out, place, label, Some(lane));
                Some(out.lane(group, uuid, |open| how.apply(open), add))
            }
        }
    }

    fn description(&self, place: u32) -> Description {
        self.descriptors.get(place).copied().unwrap_or_default()
    }

    #[cold]
    fn settle(&mut self, out: &mut Builder, place: u32) -> Result<Scope, Stat> {
        let name = if place == DEFAULT_TRACK { out.strings.name("Default Track") } else { Str::NULL };
        let track = *self.descriptors.all[place as usize]
            .1
            .get_or_insert(Description { name, ..Description::default() });
        let scope = self.check_ancestors(place).map(|()| {
            let parent = Some(track.parent).filter(|&parent| parent != DEFAULT_TRACK);
            let inherited = parent.and_then(|parent| self.scope(out, parent));
            let root = self.description(DEFAULT_TRACK);
            match track.role {
                Role::Thread(ids) => self.claim_thread(out, ids, track.rank.filter(|_| root.ranks_threads)),
                Role::Process(pid) => {
                    self.claim_process(out, pid, track.rank.filter(|_| root.ranks_processes))
                }
                _ => inherited.unwrap_or(Scope::Global),
            }
        });
        *self.progress[place as usize].scope.insert(scope)
    }

    fn check_ancestors(&self, mut place: u32) -> Result<(), Stat> {
        let mut seen = Vec::new();
        while place != DEFAULT_TRACK {
            if seen.contains(&place) {
                return Err(Stat::track_event_track_hierarchy_loop);
            } else if seen.len() == MAX_ANCESTORS {
                return Err(Stat::track_event_track_hierarchy_too_deep);
            }
            seen.push(place);
            place = self.descriptors.get(place).ok_or(Stat::track_hierarchy_missing_uuid)?.parent;
        }
        Ok(())
    }

    /// A second track for the same ids means that the system has reused them.
    fn claim_thread(
        &mut self,
        out: &mut Builder,
        ThreadIds { pid, tid }: ThreadIds,
        rank: Option<i32>,
    ) -> Scope {
        let mut utid = out.tasks.thread_in(tid, pid);
        if !self.claimed.insert(Scope::Thread(utid)) {
            out.tasks.start_thread(None, tid);
            utid = out.tasks.thread_in(tid, pid);
            self.claimed.insert(Scope::Thread(utid));
        }
        if let Some(rank) = rank {
            let set = out.args(&[("thread_sort_index_hint", ArgValue::Int(rank.into()))]);
            out.tasks.threads.arg_set_id[utid] = set.into();
        }
        Scope::Thread(utid)
    }

    fn claim_process(&mut self, out: &mut Builder, pid: Tid, rank: Option<i32>) -> Scope {
        let mut upid = out.tasks.process(pid);
        if !self.claimed.insert(Scope::Process(upid)) {
            let main;
            (upid, main) = out.tasks.start_process(Timestamp(0), pid, Str::NULL);
            (out.tasks.processes.start_ts[upid], out.tasks.threads.start_ts[main]) = (Opt::NONE, Opt::NONE);
            self.claimed.insert(Scope::Process(upid));
        }
        if let Some(rank) = rank {
            out.annotate_process(upid, &[("process_sort_index_hint", ArgValue::Int(rank.into()))]);
        }
        Scope::Process(upid)
    }

    #[cold]
    fn add_home(&mut self, out: &mut Builder, place: u32, name: Str, is_whole: bool) -> Option<Home> {
        let (scope, track) = (self.scope(out, place)?, self.description(place));
        let parent = match track.parent {
            DEFAULT_TRACK => None,
            parent => self.parent_row(out, parent, is_whole),
        };
        // A track's scope already says which thread or process it is under.
        let parent = parent.filter(|_| !is_root(&track) && !is_root(&self.description(track.parent))).into();
        let takes_name = matches!(track.role, Role::Slices | Role::States);
        let label = Label {
            scope,
            name: if takes_name { track.name.or(name) } else { track.name },
            parent,
            is_whole,
        };
        let home = match (track.role, scope) {
            (Role::Thread(_), Scope::Thread(utid)) if !track.is_apart => Home::Own(out.thread_track(utid)),
            (Role::Slices, _) if track.merging != Merging::Never => {
                let key = (track.parent, merge_key(&track, label));
                Home::Shared(*self.siblings.entry(key).or_insert_with(|| out.add_lane_group()), label)
            }
            _ => Home::Own(self.add_row(out, place, label, None)),
        };
        Some(*self.progress[place as usize].home.insert(home))
    }

    fn parent_row(&mut self, out: &mut Builder, place: u32, is_whole: bool) -> Option<TrackId> {
        let home =
            self.progress[place as usize].home.or_else(|| self.add_home(out, place, Str::NULL, is_whole));
        Some(match home? {
            Home::Own(track) => track,
            Home::Shared(group, label) => {
                out.first_lane(group, |out, lane| self.add_row(out, place, label, Some(lane)))
            }
        })
    }

    #[cold]
    fn add_row(&self, out: &mut Builder, place: u32, label: Label, lane: Option<u32>) -> TrackId {
        let (uuid, track) =
            (|place: u32| self.descriptors.all[place as usize].0 as i64, self.description(place));
        let (member, mut dimensions) = match label.scope {
            Scope::Thread(utid) => (0, vec![utid.into()]),
            Scope::Process(upid) => (1, vec![upid.into()]),
            Scope::Global => (2, vec![]),
        };
        if let Some(lane) = lane {
            let (key_type, key) = merge_key(&track, label);
            dimensions.extend([
                Dimension::Int(uuid(track.parent)),
                Dimension::Int(key_type),
                key.into(),
                lane.into(),
            ]);
        } else {
            dimensions.push(Dimension::Int(uuid(place)));
        }
        let family = match track.role {
            _ if lane.is_some() => &MERGED,
            Role::Counter(_) => &COUNTERS,
            Role::States => &STATES,
            _ => &SLICES,
        };
        let row = out.add_track(&family[member], &dimensions);

        let mut args: Vec<NamedArg> = vec![
            ("source", ArgValue::Str(out.strings.name("descriptor"))),
            ("trace_id", ArgValue::Int(uuid(place))),
            ("is_root_in_scope", ArgValue::Bool(is_root(&track) || place == DEFAULT_TRACK)),
        ];
        let mut texts = vec![("child_ordering", track.child_order), ("description", track.text)];
        if let Role::Counter(counter) = track.role {
            texts.push(("category", counter.category));
            texts.push(("builtin_counter_type", counter.builtin));
            texts.push(("y_axis_share_key", counter.shared_axis));
        }
        args.extend(
            texts
                .into_iter()
                .filter(|(_, text)| !text.is_null())
                .map(|(key, text)| (key, ArgValue::Str(text))),
        );
        args.extend(label.is_whole.then_some(("has_first_packet_on_sequence", ArgValue::Bool(true))));
        args.extend(track.rank.map(|rank| ("sibling_order_rank", ArgValue::Int(rank.into()))));
        out.trace.track.source_arg_set_id[row] = out.args(&args).into();
        let rows = &mut out.trace.track;
        (rows.name[row], rows.unit[row], rows.parent_id[row]) = (label.name, track.unit, label.parent);
        row
    }
}

/// Whether a track stands for a thread or a process.
fn is_root(track: &Description) -> bool {
    matches!(track.role, Role::Thread(_) | Role::Process(_))
}

/// The `merge_key_type` and `merge_key_value` of a track.
fn merge_key(track: &Description, label: Label) -> (i64, Str) {
    if let Merging::ByKey(key) = track.merging { (2, key) } else { (0, label.name) }
}
