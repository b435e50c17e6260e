//! Spreads overlapping asynchronous slices over as few tracks as it takes for them to nest.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::tracks::{Key, key};
use super::{Builder, Dimension, TrackKind};
use crate::{ArgValue, TrackId};

/// What a second begin with an open cookie means.
#[derive(Clone, Copy, PartialEq)]
pub enum Nesting {
    /// A child slice, which needs its own end.
    Nested,
    /// Nothing: one end closes them all.
    Flat,
}

struct Lane {
    track: TrackId,
    /// The last cookie to use it, which gets it again unless another took it in between.
    cookie: i64,
    open: u32,
}

/// The tracks that are one timeline to the user.
#[derive(Default)]
struct Group {
    lanes: Vec<Lane>,
    by_cookie: HashMap<i64, usize>,
    free: BTreeSet<usize>,
    instants: Option<TrackId>,
}

impl Group {
    fn track_count(&self) -> u32 {
        self.lanes.len() as u32 + u32::from(self.instants.is_some())
    }
}

/// The number of a group of lanes.
#[derive(Clone, Copy)]
pub struct LaneGroup(usize);

#[derive(Default)]
pub(super) struct Lanes {
    groups: Vec<Group>,
    by_key: HashMap<Key, LaneGroup>,
}

impl Builder {
    /// The track on which the slice with this cookie begins.
    pub fn begin_lane(
        &mut self,
        kind: &'static TrackKind,
        dimensions: &[Dimension],
        cookie: i64,
        nesting: Nesting,
    ) -> TrackId {
        let group = self.lane_group(kind, dimensions);
        let change = |open| if nesting == Nesting::Flat { 1 } else { open + 1 };
        self.lane(group, cookie, change, |out, number| out.add_lane(kind, dimensions, number))
    }

    /// The track on which the slice with this cookie ends.
    pub fn end_lane(&mut self, kind: &'static TrackKind, dimensions: &[Dimension], cookie: i64) -> TrackId {
        let group = self.lane_group(kind, dimensions);
        self.lane(
            group,
            cookie,
            |open| open.saturating_sub(1),
            |out, number| out.add_lane(kind, dimensions, number),
        )
    }

    /// The track for a group's instants.
    pub fn instant_lane(&mut self, kind: &'static TrackKind, dimensions: &[Dimension]) -> TrackId {
        let LaneGroup(at) = self.lane_group(kind, dimensions);
        let group = &self.lanes.groups[at];
        let number = group.track_count();
        let track = group.instants.unwrap_or_else(|| self.add_lane(kind, dimensions, number));
        self.trace.track.track_group_id[track] = (at as u32).into();
        *self.lanes.groups[at].instants.insert(track)
    }

    /// A new group, for a caller that keeps its own record of them.
    pub fn add_lane_group(&mut self) -> LaneGroup {
        self.lanes.groups.push(Group::default());
        LaneGroup(self.lanes.groups.len() - 1)
    }

    /// The first track of a group, which stands for all of them. `add` is as for [`Builder::lane`].
    pub fn first_lane(&mut self, group: LaneGroup, add: impl FnOnce(&mut Self, u32) -> TrackId) -> TrackId {
        let first = self.lanes.groups[group.0].lanes.first().map(|lane| lane.track);
        first.unwrap_or_else(|| self.lane(group, 0, |open| open, add))
    }

    /// The track for a cookie, whose count of open slices then goes through `change`. If the group needs
    /// another track, `add` gets its number in the group and makes it.
    pub fn lane(
        &mut self,
        LaneGroup(at): LaneGroup,
        cookie: i64,
        change: impl FnOnce(u32) -> u32,
        add: impl FnOnce(&mut Self, u32) -> TrackId,
    ) -> TrackId {
        let group = &self.lanes.groups[at];
        let index = group.by_cookie.get(&cookie).or(group.free.first()).copied().unwrap_or_else(|| {
            let track = add(self, self.lanes.groups[at].track_count());
            self.trace.track.track_group_id[track] = (at as u32).into();
            let group = &mut self.lanes.groups[at];
            group.by_cookie.insert(cookie, group.lanes.len());
            group.lanes.push(Lane { track, cookie, open: 0 });
            group.lanes.len() - 1
        });
        let group = &mut self.lanes.groups[at];
        let lane = &mut group.lanes[index];
        if lane.cookie != cookie {
            group.by_cookie.remove(&std::mem::replace(&mut lane.cookie, cookie));
            group.by_cookie.insert(cookie, index);
        }
        lane.open = change(lane.open);
        if lane.open == 0 {
            group.free.insert(index);
        } else {
            group.free.remove(&index);
        }
        lane.track
    }

    fn add_lane(&mut self, kind: &TrackKind, dimensions: &[Dimension], number: u32) -> TrackId {
        let track = self.add_track(kind, dimensions);
        let set = &mut self.trace.track.dimension_arg_set_id[track];
        let number = (self.strings.name("track_compressor_idx"), ArgValue::Int(number.into()));
        *set = self.trace.args.extend(set.get(), [number].into_iter()).into();
        track
    }

    fn lane_group(&mut self, kind: &'static TrackKind, dimensions: &[Dimension]) -> LaneGroup {
        let key = key(kind, dimensions);
        self.lanes.by_key.get(&key).copied().unwrap_or_else(|| {
            let group = self.add_lane_group();
            *self.lanes.by_key.entry(key).or_insert(group)
        })
    }
}
