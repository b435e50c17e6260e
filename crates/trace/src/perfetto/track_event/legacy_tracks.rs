//! The tracks of Chrome's older events, which have ids and scopes where newer ones have descriptors.

use droidperf_table::Str;
use foldhash::HashMap;

use super::tracks::Use;
use crate::build::{Builder, LaneGroup, TrackKind};
use crate::{ArgValue, TrackId, Upid};

static PROCESS_ASYNC: TrackKind =
    TrackKind::slices("legacy_async_process_slice", &["upid", "scope", "name", "track_compressor_idx"], "");
static GLOBAL_ASYNC: TrackKind =
    TrackKind::slices("legacy_async_global_slice", &["scope", "name", "track_compressor_idx"], "");
static PROCESS_INSTANTS: TrackKind = TrackKind::slices("chrome_process_instant", &["upid"], "");
static GLOBAL_INSTANTS: TrackKind = TrackKind::slices("legacy_chrome_global_instants", &[], "");

/// What ties the events of one asynchronous operation together.
#[derive(Clone, Copy)]
pub struct AsyncId {
    pub id: i64,
    pub scope: Str,
    /// The process of the event.
    pub upid: Upid,
    /// Whether the id is unique only within that process.
    pub is_local: bool,
}

#[derive(Default)]
pub struct AsyncTracks {
    /// The name of each id's first event, under which the slices inside it are grouped too.
    first_names: HashMap<(Option<Upid>, i64), Str>,
    /// By process, scope and that name.
    groups: HashMap<(Option<Upid>, Str, Str), LaneGroup>,
}

impl AsyncTracks {
    pub fn row(&mut self, out: &mut Builder, id: AsyncId, name: Str, how: Use) -> TrackId {
        let owner = id.is_local.then_some(id.upid);
        let first_name = *self.first_names.entry((owner, id.id)).or_insert(name);
        let group = *self.groups.entry((owner, id.scope, first_name)).or_insert_with(|| out.add_lane_group());
        let add = |out: &mut Builder, lane: u32| {
            let dimensions = [id.upid.into(), id.scope.into(), first_name.into(), lane.into()];
            let track = match id.is_local {
                true => out.add_track(&PROCESS_ASYNC, &dimensions),
                false => out.add_track(&GLOBAL_ASYNC, &dimensions[1..]),
            };
            let args = [
                ("source", ArgValue::Str(out.strings.name("chrome"))),
                ("trace_id_is_process_scoped", ArgValue::Bool(id.is_local)),
                ("upid", ArgValue::Uint(id.upid.0.into())),
                ("source_scope", ArgValue::Str(id.scope)),
            ];
            out.trace.track.source_arg_set_id[track] = out.args(&args).into();
            out.trace.track.name[track] = name;
            track
        };
        out.lane(group, id.id, |open| how.apply(open), add)
    }
}

/// The track for instants that concern a whole process, or with `None` everything.
pub fn instants(out: &mut Builder, upid: Option<Upid>) -> TrackId {
    let track = match upid {
        Some(upid) => out.track(&PROCESS_INSTANTS, &[upid.into()]),
        None => out.track(&GLOBAL_INSTANTS, &[]),
    };
    if out.trace.track.source_arg_set_id[track].is_none() {
        let source = ArgValue::Str(out.strings.name("chrome"));
        out.trace.track.source_arg_set_id[track] = out.args(&[("source", source)]).into();
    }
    track
}
