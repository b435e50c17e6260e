//! atrace markers: the text that Android's `Trace` API and vendors' drivers write into the kernel's trace.
//!
//! A marker is fields separated by `|`: a letter for its kind, the writer's process id, and then a name
//! and a value as the kind needs.

use droidperf_table::{Str, Timestamp};
use foldhash::HashMap;

use crate::build::{Builder, Nesting, OOM_SCORE, Tid, TrackKind};
use crate::{ArgValue, SliceId, TrackId, Utid};

static COUNTER: TrackKind = TrackKind::counter("atrace_counter", &["upid", "name"], "{name}");
static ASYNC: TrackKind = TrackKind::slices("atrace_async_slice", &["upid", "name"], "{name}");
static NAMED_TRACK: TrackKind =
    TrackKind::slices("atrace_async_slice_for_track", &["upid", "name"], "{name}");
pub static DEVICE_STATE: TrackKind = TrackKind::slices("android_device_state", &[], "DeviceStateChanged");
pub static SCREEN_STATE: TrackKind = TrackKind::counter("screen_state", &[], "ScreenState");
pub static BATTERY_STATS: TrackKind = TrackKind::counter("battery_stats", &["counter_key"], "{counter_key}");
static LOW_MEMORY_KILL: TrackKind = TrackKind::slices("android_lmk", &["upid"], "LMK");

/// What a marker says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action<'a> {
    Begin {
        name: &'a [u8],
    },
    End,
    Instant {
        name: &'a [u8],
    },
    Counter {
        name: &'a [u8],
        value: i64,
    },
    AsyncBegin {
        name: &'a [u8],
        cookie: i64,
    },
    AsyncEnd {
        name: &'a [u8],
        cookie: i64,
    },
    TrackInstant {
        track: &'a [u8],
        name: &'a [u8],
    },
    TrackBegin {
        track: &'a [u8],
        name: &'a [u8],
        cookie: i64,
    },
    TrackEnd {
        track: &'a [u8],
        cookie: i64,
    },
    /// A line for systrace's clock alignment, which has no meaning here.
    ClockSync,
}

/// A parsed marker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Marker<'a> {
    /// The writer's process, or 0 if the marker does not say.
    pub pid: u32,
    pub action: Action<'a>,
}

/// Takes the next field off the front of `text`.
#[inline(always)]
fn field<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let (field, rest) =
        text.split_at(text.iter().position(|&byte| byte == b'|' || byte == 0).unwrap_or(text.len()));
    *text = rest.get(1..).unwrap_or_default();
    field
}

#[inline(always)]
fn number<T: atoi::FromRadix10SignedChecked>(text: &[u8]) -> Option<T> {
    let text = text.trim_ascii_start();
    let (value, used) = T::from_radix_10_signed_checked(text);
    value.filter(|_| used == text.len() && text.last().is_some_and(u8::is_ascii_digit))
}

impl<'a> Marker<'a> {
    /// Reads a marker's text; `None` if it is not one.
    #[inline(always)]
    pub fn parse(mut text: &'a [u8]) -> Option<Self> {
        while let [rest @ .., b'\n' | 0] = text {
            text = rest;
        }
        let kind = field(&mut text);
        let pid = number(field(&mut text));
        let mut name = || Some(field(&mut text)).filter(|name| !name.is_empty());
        let action = match kind.first()? {
            // Old versions of Android end a slice with a bare `E`.
            b'E' => return Some(Self { pid: pid.unwrap_or(0), action: Action::End }),
            // Only this name may itself hold a `|`.
            b'B' => Action::Begin { name: if text.is_empty() { b"[empty slice name]" } else { text } },
            b'C' => Action::Counter { name: name()?, value: number(name()?)? },
            b'I' => Action::Instant { name: name()? },
            b'S' => Action::AsyncBegin { name: name()?, cookie: number(name()?)? },
            b'F' => Action::AsyncEnd { name: name()?, cookie: number(name()?)? },
            b'N' => Action::TrackInstant { track: name()?, name: name()? },
            b'G' => Action::TrackBegin { track: name()?, name: name()?, cookie: number(name()?)? },
            b'H' => {
                // Android 13 repeats the slice's name before the cookie.
                let (track, third, fourth) = (name()?, name(), name());
                Action::TrackEnd { track, cookie: number(fourth.or(third)?)? }
            }
            _ if kind.starts_with(b"trace_event_clock_sync:") => {
                return Some(Self { pid: 0, action: Action::ClockSync });
            }
            _ => return None,
        };
        Some(Self { pid: pid?, action })
    }

    /// Whether its name gives it a meaning beyond [`begin`] or [`counter`].
    #[inline]
    pub fn is_special(&self) -> bool {
        match self.action {
            Action::Begin { name } => name.starts_with(b"lmk,"),
            Action::Counter { name, .. } => {
                name == b"kill_one_process" || name == b"ScreenState" || name.starts_with(b"battery_stats.")
            }
            _ => false,
        }
    }
}

#[inline]
fn writer(out: &mut Builder, tid: Tid, pid: u32) -> Utid {
    if pid == 0 { out.tasks.thread(tid) } else { out.tasks.thread_in(tid, pid.into()) }
}

/// Begins a slice on the writing thread.
#[inline]
pub fn begin(out: &mut Builder, ts: Timestamp, tid: Tid, pid: u32, name: Str) {
    let utid = writer(out, tid, pid);
    let track = out.thread_track(utid);
    out.begin(ts, track, Str::NULL, name);
}

/// Ends the writing thread's innermost slice.
#[inline]
pub fn end(out: &mut Builder, ts: Timestamp, tid: Tid, pid: u32) {
    let utid = writer(out, tid, pid);
    let track = out.thread_track(utid);
    out.end(ts, track);
}

/// Sets one of a process's counters.
#[inline]
pub fn counter(out: &mut Builder, ts: Timestamp, tid: Tid, pid: u32, name: Str, value: i64) {
    let (utid, upid) = (out.tasks.thread(tid), out.tasks.process(pid.into()));
    let track = out.track(&COUNTER, &[upid.into(), name.into()]);
    out.counter_by(ts, track, value as f64, utid);
}

/// The state that markers need beyond the tables.
#[derive(Default)]
pub struct Markers {
    /// For each track of `S` and `F` markers: how many begins it has had, and the time of the last.
    async_begins: HashMap<TrackId, (i64, Timestamp)>,
}

impl Markers {
    /// Imports any marker, written by thread `tid`.
    pub fn import(&mut self, out: &mut Builder, ts: Timestamp, tid: Tid, marker: Marker<'_>) {
        let Marker { pid, action } = marker;
        let mut in_process =
            |name| [out.tasks.process(pid.into()).into(), out.strings.intern_bytes(name).into()];
        match action {
            Action::Begin { name } => {
                let interned = out.strings.intern_bytes(name);
                begin(out, ts, tid, pid, interned);
                if let Some(kill) = name.strip_prefix(b"lmk,") {
                    described_kill(out, ts, kill);
                }
            }
            Action::End => end(out, ts, tid, pid),
            Action::Instant { name } => {
                let (utid, name) = (writer(out, tid, pid), out.strings.intern_bytes(name));
                let track = out.thread_track(utid);
                out.instant(ts, track, Str::NULL, name);
            }
            Action::Counter { name, value } => any_counter(out, ts, tid, pid, name, value),
            Action::AsyncBegin { name, cookie } => {
                let dimensions = in_process(name);
                let track = out.begin_lane(&ASYNC, &dimensions, cookie, Nesting::Flat);
                let begins = self.async_begins.entry(track).or_default();
                *begins = (begins.0 + 1, ts);
                if out.unfinished(track, Str::NULL, Str::NULL).is_none() {
                    let slice = out.begin(ts, track, Str::NULL, out.trace.track.name[track]);
                    out.annotate(slice, &[("cookie", ArgValue::Int(cookie))]);
                }
            }
            Action::AsyncEnd { name, cookie } => {
                let dimensions = in_process(name);
                let track = out.end_lane(&ASYNC, &dimensions, cookie);
                let (count, last) = self.async_begins.get(&track).copied().unwrap_or_default();
                let slice = out.end(ts, track);
                let count = ("legacy_unnestable_begin_count", ArgValue::Int(count));
                out.annotate(slice, &[count, ("legacy_unnestable_last_begin_ts", ArgValue::Int(last.0))]);
            }
            Action::TrackInstant { track: b"DeviceStateChanged", name } => {
                let (track, name) = (out.track(&DEVICE_STATE, &[]), out.strings.intern_bytes(name));
                out.instant(ts, track, Str::NULL, name);
            }
            Action::TrackInstant { track, name } => {
                let dimensions = in_process(track);
                let (track, name) =
                    (out.instant_lane(&NAMED_TRACK, &dimensions), out.strings.intern_bytes(name));
                let slice = out.instant(ts, track, Str::NULL, name);
                name_writer(out, slice, "utid", tid);
            }
            Action::TrackBegin { track, name, cookie } => {
                let dimensions = in_process(track);
                let track = out.begin_lane(&NAMED_TRACK, &dimensions, cookie, Nesting::Nested);
                let name = out.strings.intern_bytes(name);
                let slice = out.begin(ts, track, Str::NULL, name);
                name_writer(out, slice, "utid", tid);
            }
            Action::TrackEnd { track, cookie } => {
                let dimensions = in_process(track);
                let track = out.end_lane(&NAMED_TRACK, &dimensions, cookie);
                let slice = out.end(ts, track);
                name_writer(out, slice, "end_utid", tid);
            }
            Action::ClockSync => {}
        }
    }
}

fn name_writer(out: &mut Builder, slice: Option<SliceId>, key: &'static str, tid: Tid) {
    let utid = out.tasks.thread(tid);
    out.annotate(slice, &[(key, ArgValue::Uint(utid.0.into()))]);
}

fn any_counter(out: &mut Builder, ts: Timestamp, tid: Tid, pid: u32, text: &[u8], value: i64) {
    let name = out.strings.intern_bytes(text);
    let track = if text == b"ScreenState" {
        out.track(&SCREEN_STATE, &[])
    } else if text.starts_with(b"battery_stats.") {
        out.track(&BATTERY_STATS, &[name.into()])
    } else {
        // The low-memory killer sets this counter to its victim's pid, and then back to 0.
        if text == b"kill_one_process" && value as u32 != 0 {
            kill(out, ts, value as u32);
        }
        return counter(out, ts, tid, pid, name, value);
    };
    out.counter(ts, track, value as f64);
}

/// A slice of the low-memory killer, named `lmk,PID,REASON,OOM_SCORE,...`.
fn described_kill(out: &mut Builder, ts: Timestamp, fields: &[u8]) -> Option<()> {
    let mut fields = fields.split(|&byte| byte == b',');
    let (pid, score): (u32, i32) = (number(fields.next()?)?, number(fields.nth(1)?)?);
    let upid = out.tasks.process(pid.into());
    out.set_counter(ts, &OOM_SCORE.process, &[upid.into()], score.into());
    kill(out, ts, pid);
    Some(())
}

fn kill(out: &mut Builder, ts: Timestamp, pid: u32) {
    let upid = out.tasks.process(pid.into());
    let (track, name) = (out.track(&LOW_MEMORY_KILL, &[upid.into()]), out.strings.name("mem.lmk"));
    out.instant(ts, track, Str::NULL, name);
}
