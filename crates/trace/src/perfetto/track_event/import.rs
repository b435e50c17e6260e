//! Adds each event's rows, in time order.

use droidperf_table::{Duration, Opt, Str, Timestamp};
use foldhash::{HashMap, HashSet};

use super::annotations::{Annotator, Interned};
use super::arg_set::ArgSet;
use super::descriptors::{DEFAULT_TRACK, Role, ThreadIds};
use super::details::Details;
use super::flows::{FlowId, Flows};
use super::legacy_tracks::{self, AsyncId, AsyncTracks};
use super::queue::Attachment;
use super::tracks::{Scope, Tracks, Use};
use super::writers::{NO_TRACK, Origin, nanos};
use super::{Gathered, Type};
use crate::build::{Builder, Naming, Stat, TrackKind};
use crate::perfetto::event::{Event, Kind, Texts};
use crate::perfetto::scan::Scanned;
use crate::wire::{self, Decode, Field, messages};
use crate::{ArgSetId, ArgValue, SliceId, State, StateId, TrackId, Upid, Utid};

static THREAD_TIME: TrackKind = TrackKind::counter("thread_time", &["utid"], "thread_time");
static INSTRUCTIONS: TrackKind =
    TrackKind::counter("thread_instructions", &["utid"], "thread_instruction_count");

/// A state that is repeated gains the repeats' arguments until it has this many.
const MAX_STATE_ARGS: usize = 256;

/// The scopes of a legacy instant, besides its thread.
const GLOBAL: u32 = 1;
const PROCESS: u32 = 2;

messages! {
    struct Metadata<'a> { 4 annotations: Vec<StringValue<'a>> }
    struct StringValue<'a> { 6 text: &'a [u8] }
}

/// What is remembered between events.
#[derive(Default)]
pub struct TrackEvents {
    pub(super) tracks: Tracks,
    pub(super) args: ArgSet,
    origins: Vec<Origin>,
    attachments: Vec<Attachment>,
    whole_sequences: HashSet<u32>,
    async_tracks: AsyncTracks,
    flows: Flows,
    interned: Interned,
    states: HashMap<TrackId, StateId>,
}

/// The event in hand.
struct Current<'a> {
    scanned: &'a Scanned,
    ts: Timestamp,
    name: Str,
    category: Str,
    /// Chrome's letter, if the event has one.
    phase: u8,
    origin: Origin,
    /// The place of its described track, or [`NO_TRACK`] if it is on its thread's.
    place: u32,
    utid: Option<Utid>,
    upid: Option<Upid>,
    /// The thread that wrote it, if its track does not say.
    writer: Option<Utid>,
    async_id: Option<i64>,
    thread_time: Option<i64>,
    instructions: Option<i64>,
    bytes: &'a [u8],
    details: &'a Details<'a>,
}

impl TrackEvents {
    pub fn new(Gathered { descriptors, origins, attachments, whole_sequences }: Gathered) -> Self {
        Self { tracks: Tracks::new(descriptors), origins, attachments, whole_sequences, ..Self::default() }
    }

    /// Imports an event of the kind [`Kind::Track`].
    #[inline(never)]
    pub fn import(&mut self, out: &mut Builder, scanned: &Scanned, texts: &mut Texts, event: &Event) {
        if self.try_import(out, scanned, texts, event).is_none() {
            out.stats.count(Stat::track_event_parser_errors);
        }
    }

    /// Like the steps below it, gives `None` if the event makes no sense.
    #[inline(always)]
    fn try_import(
        &mut self,
        out: &mut Builder,
        scanned: &Scanned,
        texts: &mut Texts,
        event: &Event,
    ) -> Option<()> {
        let Kind::Track { head, body } = event.kind else { return None };
        if head.r#type == Type::Unstated && head.phase == 0 {
            return None;
        }
        let (bytes, mut details) = match body.attachments(head, &self.attachments).last() {
            Some(&Attachment::Details(span)) => (scanned.kept.get(span), Details::default()),
            _ => (&[][..], Details::default()),
        };
        details.merge(Field::Bytes(bytes)).ok()?;
        let [name, category] = body.labels(head, texts, &mut out.strings);
        let event = &mut Current {
            scanned,
            ts: event.ts,
            name,
            category,
            phase: head.phase,
            origin: self.origins[body.origin as usize],
            place: event.tid,
            utid: None,
            upid: None,
            writer: None,
            async_id: None,
            thread_time: None,
            instructions: None,
            bytes,
            details: &details,
        };
        self.find_owner(out, event)?;

        let mut value = 0.0;
        for at in 0..body.attachments(head, &self.attachments).len() {
            match body.attachments(head, &self.attachments)[at] {
                Attachment::Value(own) => value = own,
                Attachment::Extra(place, value) => _ = self.extra_counter(out, event, place, value),
                Attachment::ThreadTime(time) => {
                    event.thread_time = thread_counter(out, event, &THREAD_TIME, time)
                }
                Attachment::Instructions(count) => {
                    event.instructions = thread_counter(out, event, &INSTRUCTIONS, count)
                }
                Attachment::Details(_) => {}
            }
        }

        let on_thread = event.utid.is_some();
        match (head.r#type, head.phase) {
            (Type::Counter, _) => {
                let track = self.described_row(out, event, event.place, None, event.name)?;
                let row = out.counter(event.ts, track, value);
                out.trace.counter.arg_set_id[row] = self.arguments(out, event, Opt::NONE);
                Some(())
            }
            (Type::State, _) => self.state(out, event),
            (Type::Begin, 0) | (_, b'b' | b'S') => {
                self.slice(out, event, Some(Use::Begin), Duration::UNFINISHED)
            }
            (Type::End, 0) | (_, b'e' | b'F') => self.end(out, event),
            (Type::Instant, 0) | (_, b'i' | b'I' | b'R' | b'n' | b'T' | b'p') => {
                self.slice(out, event, Some(Use::Instant), Duration::ZERO)
            }
            (_, b'B') if on_thread => self.slice(out, event, Some(Use::Begin), Duration::UNFINISHED),
            (_, b'E') if on_thread => self.end(out, event),
            (_, b'X') if on_thread && details.legacy.duration_us >= 0 => {
                self.slice(out, event, None, Duration(nanos(details.legacy.duration_us)))
            }
            (_, b's' | b't' | b'f') => self.flow_event(out, event),
            (_, b'M') => metadata(out, event),
            (_, 0 | b'B' | b'E' | b'X') => None,
            _ => on_thread.then(|| out.stats.count(Stat::track_event_phase_unsupported)),
        }
    }

    /// Finds the event's thread and process.
    #[inline(always)]
    fn find_owner(&mut self, out: &mut Builder, event: &mut Current<'_>) -> Option<()> {
        let (legacy, own) = (&event.details.legacy, event.origin.thread);
        if event.place != NO_TRACK && event.place != DEFAULT_TRACK {
            let scope = self.tracks.scope(out, event.place)?;
            if let Scope::Thread(utid) = scope {
                (event.utid, event.upid) = (Some(utid), out.tasks.threads.upid[utid].get());
            } else {
                event.upid = if let Scope::Process(upid) = scope { Some(upid) } else { None };
                event.writer = own.map(|own| out.tasks.thread_in(own.tid, own.pid)).filter(|&utid| {
                    event.upid.is_none_or(|upid| out.tasks.threads.upid[utid] == upid.into())
                });
            }
        } else if legacy.pid.is_some() || own.is_some() && (event.place == NO_TRACK || legacy.tid.is_some()) {
            let own = own.unwrap_or(ThreadIds { pid: 0, tid: 0 });
            let pid = legacy.pid.map_or(own.pid, i64::from);
            let ids = match legacy.tid.map(i64::from) {
                Some(tid) if own.tid >> 32 != 0 => ThreadIds::sandboxed(pid, tid),
                Some(tid) => ThreadIds { pid, tid },
                None if legacy.pid.is_some() => ThreadIds { pid, tid: -1 },
                None => own,
            };
            // Id 0 is the idle task's.
            let utid = (ids.pid != 0 && ids.tid != 0).then(|| out.tasks.thread_in(ids.tid, ids.pid))?;
            (event.place, event.utid, event.upid) =
                (NO_TRACK, Some(utid), out.tasks.threads.upid[utid].get());
        } else {
            event.place = DEFAULT_TRACK;
        }
        match (event.phase, legacy.instant_scope) {
            (phase, _) if is_async(phase) => event.writer = event.utid,
            (b'i' | b'I', GLOBAL) => event.writer = event.utid.take(),
            (b'i' | b'I', PROCESS) => event.writer = event.upid.map(|_| event.utid.take())?,
            (b'i' | b'I', _) => _ = event.utid?,
            _ => {}
        }
        Some(())
    }

    /// The track that the event goes on.
    #[inline(always)]
    fn row(&mut self, out: &mut Builder, event: &mut Current<'_>, how: Option<Use>) -> Option<TrackId> {
        let usual = match event.place {
            NO_TRACK => None,
            place => Some(self.described_row(out, event, place, how, event.name)),
        };
        match (event.phase, event.details.legacy.instant_scope) {
            (phase, _) if is_async(phase) => self.async_row(out, event),
            (b'i' | b'I', GLOBAL) => Some(legacy_tracks::instants(out, None)),
            (b'i' | b'I', PROCESS) => Some(legacy_tracks::instants(out, event.upid)),
            _ => usual.unwrap_or_else(|| Some(out.thread_track(event.utid?))),
        }
    }

    #[inline(always)]
    fn described_row(
        &mut self,
        out: &mut Builder,
        event: &Current<'_>,
        place: u32,
        how: Option<Use>,
        name: Str,
    ) -> Option<TrackId> {
        let is_whole = || place != DEFAULT_TRACK && self.whole_sequences.contains(&event.origin.sequence);
        (place != NO_TRACK).then(|| self.tracks.row(out, place, how, name, is_whole))?
    }

    fn async_row(&mut self, out: &mut Builder, event: &mut Current<'_>) -> Option<TrackId> {
        let legacy = &event.details.legacy;
        let (id, is_local) = match legacy.id.or(legacy.global_id) {
            Some(id) => (id as i64, false),
            None => (event.upid.and(legacy.local_id)? as i64, true),
        };
        event.async_id = Some(id);
        let scope = match legacy.id_scope {
            Some(scope) => {
                let scope = [out.strings[event.category].as_bytes(), scope].join(&b':');
                out.strings.intern_bytes(&scope)
            }
            // The oldest phases do not nest, so the same id under another name is another operation.
            None if matches!(event.phase, b'S' | b'T' | b'p' | b'F') => event.name,
            None => event.category,
        };
        // As in Perfetto, whose tracks and nesting queries rely on, the step `T` frees a lane and the end `F` does not.
        let how = match event.phase {
            b'b' | b'S' => Use::Begin,
            b'e' | b'T' => Use::End,
            _ => Use::Instant,
        };
        let id = AsyncId { id, scope, upid: event.upid.unwrap_or_default(), is_local };
        Some(self.async_tracks.row(out, id, event.name, how))
    }

    #[inline]
    fn extra_counter(
        &mut self,
        out: &mut Builder,
        event: &mut Current<'_>,
        place: u32,
        value: f64,
    ) -> Option<()> {
        let track = self.described_row(out, event, place, None, Str::NULL)?;
        out.counter(event.ts, track, value);
        let name = out.trace.track.name[track];
        if name == out.strings.name("thread_time") {
            event.thread_time = Some(value as i64);
        } else if name == out.strings.name("thread_instruction_count") {
            event.instructions = Some(value as i64);
        }
        Some(())
    }

    /// Begins a slice, or adds a whole one.
    fn slice(
        &mut self,
        out: &mut Builder,
        event: &mut Current<'_>,
        how: Option<Use>,
        dur: Duration,
    ) -> Option<()> {
        let track = self.row(out, event, how)?;
        let Some(slice) = out.add_slice(event.ts, dur, track, event.category, event.name) else {
            return Some(());
        };
        self.flows.reach(out, track, slice);
        out.trace.slice.arg_set_id[slice] = self.arguments(out, event, Opt::NONE);
        if event.utid.is_some() && !is_async(event.phase) {
            let (slices, legacy) = (&mut out.trace.slice, &event.details.legacy);
            let (time_used, instructions_run) = match how {
                None => (Some(nanos(legacy.thread_duration_us)), Some(legacy.instructions)),
                Some(Use::Instant) => (Some(0), Some(0)),
                Some(_) => (None, None),
            };
            if let Some(time) = event.thread_time {
                slices.thread_ts.set(slice, Timestamp(time).into());
                slices.thread_dur.set(slice, time_used.map(Duration).into());
            }
            if let Some(count) = event.instructions {
                slices.thread_instruction_count.set(slice, count.into());
                slices.thread_instruction_delta.set(slice, instructions_run.into());
            }
        }
        self.link(out, event, slice);
        Some(())
    }

    fn end(&mut self, out: &mut Builder, event: &mut Current<'_>) -> Option<()> {
        let track = self.row(out, event, Some(Use::End))?;
        let ended = match (event.category, event.name) {
            (Str::NULL, Str::NULL) => out.end(event.ts, track),
            (category, name) => out.end_named(event.ts, track, category, name),
        };
        let Some(slice) = ended else { return Some(()) };
        if event.has_arguments() {
            out.trace.slice.arg_set_id[slice] = self.arguments(out, event, out.trace.slice.arg_set_id[slice]);
        }
        let slices = &mut out.trace.slice;
        // No CPU time at all means that the thread's clock was not read again.
        if let Some(now) = event.thread_time.map(Timestamp)
            && let Some(then) = slices.thread_ts.get(slice).get().filter(|&then| then != now)
        {
            slices.thread_dur.set(slice, (now - then).into());
        }
        if let Some(now) = event.instructions
            && let Some(then) = slices.thread_instruction_count.get(slice).get()
        {
            slices.thread_instruction_delta.set(slice, now.wrapping_sub(then).into());
        }
        self.link(out, event, slice);
        Some(())
    }

    /// Gives a track the state that the event names. With no name, the track is left in none.
    fn state(&mut self, out: &mut Builder, event: &Current<'_>) -> Option<()> {
        let track = self.described_row(out, event, event.place, None, event.name)?;
        self.tracks.descriptors.get(event.place).filter(|track| track.role == Role::States)?;
        let mut state = self.states.remove(&track);
        if let Some(old) = state.take_if(|state| out.trace.state.value[*state] != event.name) {
            out.trace.state.dur[old] = event.ts - out.trace.state.ts[old];
            out.cover(event.ts);
        }
        if !event.name.is_null() {
            let state = state.unwrap_or_else(|| {
                out.cover(event.ts);
                let (ts, dur, category, value) = (event.ts, Duration::UNFINISHED, event.category, event.name);
                out.trace.state.push(State {
                    ts,
                    dur,
                    track_id: track,
                    category,
                    value,
                    arg_set_id: Opt::NONE,
                })
            });
            let old = out.trace.state.arg_set_id[state];
            if old.get().is_none_or(|old| out.trace.args.iter(old).nth(MAX_STATE_ARGS).is_none()) {
                out.trace.state.arg_set_id[state] = self.arguments(out, event, old);
            }
            self.states.insert(track, state);
        }
        Some(())
    }

    /// The arguments `old`, with the event's added.
    #[inline(always)]
    fn arguments(&mut self, out: &mut Builder, event: &Current<'_>, old: Opt<ArgSetId>) -> Opt<ArgSetId> {
        if event.has_arguments() { self.add_arguments(out, event, old) } else { old }
    }

    fn add_arguments(&mut self, out: &mut Builder, event: &Current<'_>, old: Opt<ArgSetId>) -> Opt<ArgSetId> {
        let Self { args, interned, .. } = self;
        args.open(out, old);
        event.async_id.inspect(|&id| args.set(out, "legacy_trace_source_id", ArgValue::Int(id)));
        if !event.bytes.is_empty() {
            let (scanned, generation) = (event.scanned, event.origin.generation);
            Annotator { out, args, interned, scanned, generation }.fields(event.ts, event.utid, event.bytes);
        }
        if let Some(utid) = event.writer {
            args.set_once(out, "legacy_event.passthrough_utid", ArgValue::Uint(utid.0.into()));
        }
        if matches!(event.phase, b'R' | b'S' | b'T' | b'p') {
            let phase = ArgValue::Str(out.strings.intern_bytes(&[event.phase]));
            args.set(out, "legacy_event.phase", phase);
        }
        args.close(out)
    }

    /// Puts a slice in the flows that the event names.
    #[inline(always)]
    fn link(&mut self, out: &mut Builder, event: &Current<'_>, slice: SliceId) {
        let Details { legacy, flow, old_flow, last_flow, old_last_flow } = event.details;
        if let Some(flow) = legacy.flow.map(FlowId::Stated) {
            match legacy.flow_direction {
                1 => self.flows.end(out, flow, slice),
                2 => self.flows.begin(out, flow, slice),
                3 => self.flows.step(out, flow, slice),
                _ => out.stats.count(Stat::flow_without_direction),
            }
        }
        if let Some(field) = flow.map(|_| 47).or(old_flow.map(|_| 36)) {
            each_flow(event.bytes, field, |flow| self.flows.pass(out, flow, slice));
        }
        if let Some(field) = last_flow.map(|_| 48).or(old_last_flow.map(|_| 42)) {
            each_flow(event.bytes, field, |flow| self.flows.terminate(out, flow, slice));
        }
    }

    /// One of Chrome's separate flow events, which marks the slice that it is in.
    fn flow_event(&mut self, out: &mut Builder, event: &mut Current<'_>) -> Option<()> {
        let Some(id) = event.details.legacy.id else {
            out.stats.count(Stat::flow_invalid_id);
            return None;
        };
        let flow = self.flows.number(out, id, event.category, event.name);
        let track = self.row(out, event, None)?;
        match (event.phase, out.innermost(track)) {
            (b'f', _) if !event.details.legacy.binds_to_enclosing => {
                self.flows.end_at_next_slice(flow, track)
            }
            (_, None) => out.stats.count(Stat::flow_no_enclosing_slice),
            (b's', Some(slice)) => self.flows.begin(out, flow, slice),
            (b't', Some(slice)) => self.flows.step(out, flow, slice),
            (_, Some(slice)) => self.flows.end(out, flow, slice),
        }
        Some(())
    }
}

impl Current<'_> {
    #[inline(always)]
    fn has_arguments(&self) -> bool {
        !self.bytes.is_empty() || self.writer.is_some() || self.phase == b'R'
    }
}

/// Whether a phase is of an operation that has an id, and so is not tied to a thread.
#[inline(always)]
fn is_async(phase: u8) -> bool {
    matches!(phase, b'b' | b'e' | b'n' | b'S' | b'T' | b'p' | b'F')
}

fn each_flow(event: &[u8], field: u32, mut visit: impl FnMut(FlowId)) {
    // The event has been read before, so this cannot fail.
    _ = wire::each_field(event, |number, value| {
        if number == field {
            visit(FlowId::Stated(value.int()));
        }
        Ok(())
    });
}

/// Adds a value to a counter of the event's thread, and gives it back.
fn thread_counter(
    out: &mut Builder,
    event: &Current<'_>,
    kind: &'static TrackKind,
    value: i64,
) -> Option<i64> {
    out.set_counter(event.ts, kind, &[event.utid?.into()], value as f64);
    Some(value)
}

/// A legacy event that names its thread or process.
fn metadata(out: &mut Builder, event: &Current<'_>) -> Option<()> {
    let is_thread = match out.strings.get(event.name)? {
        "thread_name" => true,
        "process_name" => false,
        _ => {
            out.stats.count(Stat::track_event_phase_unsupported);
            return Some(());
        }
    };
    let name = Metadata::decode(event.bytes).ok()?.annotations.first()?.text;
    let name = out.strings.optional(Some(name).filter(|name| !name.is_empty()));
    match is_thread {
        true => out.tasks.name_thread(event.utid?, name, Naming::ChromeType),
        false => out.tasks.name_process(event.upid?, name, Naming::Descriptor),
    }
    Some(())
}
