//! Spreads overlapping asynchronous slices over as few tracks as it takes for them to nest.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::tracks::{Key, key};
use super::{Builder, Dimension, TrackKind};
use crate::TrackId;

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
    id: u32,
    lanes: Vec<Lane>,
    by_cookie: HashMap<i64, usize>,
    free: BTreeSet<usize>,
    instants: Option<TrackId>,
}

#[derive(Default)]
pub(super) struct Lanes {
    groups: Vec<Group>,
    by_key: HashMap<Key, usize>,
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
        self.use_lane(kind, dimensions, cookie, |open| if nesting == Nesting::Flat { 1 } else { open + 1 })
    }

    /// The track on which the slice with this cookie ends.
    pub fn end_lane(&mut self, kind: &'static TrackKind, dimensions: &[Dimension], cookie: i64) -> TrackId {
        self.use_lane(kind, dimensions, cookie, |open| open.saturating_sub(1))
    }

    /// The track for a group's instants.
    pub fn instant_lane(&mut self, kind: &'static TrackKind, dimensions: &[Dimension]) -> TrackId {
        let group = self.lane_group(kind, dimensions);
        let track =
            self.lanes.groups[group].instants.unwrap_or_else(|| self.add_lane(group, kind, dimensions));
        *self.lanes.groups[group].instants.insert(track)
    }

    fn lane_group(&mut self, kind: &'static TrackKind, dimensions: &[Dimension]) -> usize {
        let Lanes { groups, by_key } = &mut self.lanes;
        *by_key.entry(key(kind, dimensions)).or_insert_with(|| {
            groups.push(Group { id: groups.len() as u32, ..Group::default() });
            groups.len() - 1
        })
    }

    fn add_lane(&mut self, group: usize, kind: &TrackKind, dimensions: &[Dimension]) -> TrackId {
        let track = self.add_track(kind, dimensions);
        self.trace.track.track_group_id[track] = self.lanes.groups[group].id.into();
        track
    }

    fn use_lane(
        &mut self,
        kind: &'static TrackKind,
        dimensions: &[Dimension],
        cookie: i64,
        change: impl FnOnce(u32) -> u32,
    ) -> TrackId {
        let at = self.lane_group(kind, dimensions);
        let group = &self.lanes.groups[at];
        let index = group.by_cookie.get(&cookie).or(group.free.first()).copied().unwrap_or_else(|| {
            let track = self.add_lane(at, kind, dimensions);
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
}
