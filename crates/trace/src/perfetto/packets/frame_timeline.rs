//! SurfaceFlinger's record of when each frame was due, when it was shown, and why it was late.
//!
//! A surface frame is one app's buffer; a display frame is what SurfaceFlinger composes from them. Each has an
//! expected and an actual slice, named after its vsync token.

use droidperf_table::{Str, Timestamp};
use foldhash::{HashMap, HashSet};

use crate::build::{Builder, NamedArg, Nesting, Stat, TrackKind};
use crate::wire::{Decode, Decoded, messages};
use crate::{ArgValue, SliceId, Upid};

static EXPECTED: TrackKind =
    TrackKind::slices("android_expected_frame_timeline", &["upid"], "Expected Timeline");
static ACTUAL: TrackKind = TrackKind::slices("android_actual_frame_timeline", &["upid"], "Actual Timeline");

/// SurfaceFlinger has written times just short of `i64::MAX` for fences that never signalled.
const LATEST_POSSIBLE: Timestamp = Timestamp(i64::MAX - 10_000_000_000);

const JANK_NONE: u32 = 1;
const BUFFER_STUFFING: u32 = 128;
const SF_STUFFING: u32 = 512;
const DROPPED: u32 = 1024;
const NON_ANIMATING: u32 = 2048;
const DISPLAY_NOT_ON: u32 = 8192;
const POWER_MODE_CHANGE: u32 = 32768;
const DISPLAYS_FAULT: u32 = 2 | 4 | 8 | 16 | 32;
const APPS_FAULT: u32 = 64 | 256 | 4096;
const PRESENT_DROPPED: u32 = 4;

/// The bits of a jank type, in the order in which their names are joined.
const JANK_NAMES: [(u32, &str); 15] = [
    (2, "SurfaceFlinger Scheduling"),
    (4, "Prediction Error"),
    (8, "Display HAL"),
    (16, "SurfaceFlinger CPU Deadline Missed"),
    (32, "SurfaceFlinger GPU Deadline Missed"),
    (64, "App Deadline Missed"),
    (4096, "App Resynced Jitter"),
    (BUFFER_STUFFING, "Buffer Stuffing"),
    (256, "Unknown Jank"),
    (SF_STUFFING, "SurfaceFlinger Stuffing"),
    (DROPPED, "Dropped Frame"),
    (NON_ANIMATING, "Non Animating"),
    (DISPLAY_NOT_ON, "Display not ON"),
    (16384, "ModeChange in progress"),
    (POWER_MODE_CHANGE, "PowerModeChange in progress"),
];
const PRESENT: &[&str] = &[
    "Unspecified Present",
    "On-time Present",
    "Late Present",
    "Early Present",
    "Dropped Frame",
    "Unknown Present",
];
const PREDICTION: &[&str] =
    &["Unspecified Prediction", "Valid Prediction", "Expired Prediction", "Unknown Prediction"];
const SEVERITY: &[&str] = &["Unknown", "None", "Partial", "Full"];
const LATCH: &[&str] =
    &["Unknown", "Latched Signaled", "Latched Unsignaled", "Delayed Latch Fence Unsignaled"];

messages! {
    struct Event<'a> {
        1 expected_display: Option<&'a [u8]>, 2 actual_display: Option<&'a [u8]>, 3 expected_surface: Option<&'a [u8]>,
        4 actual_surface: Option<&'a [u8]>, 5 end: Option<End>,
    }
    struct End { 1 cookie: Option<i64> }
    /// An expected frame has only the first few fields of an actual one.
    struct Display {
        1 cookie: Option<i64>, 2 token: Option<i64>, 3 pid: Option<u32>, 4 present: u32, 5 on_time: bool, 6 on_gpu: bool,
        7 jank: u32, 8 prediction: u32, 9 severity: Option<u32>, 10 delay: f32, 11 score: f32, 12 trial_jank: u32,
        13 trial_present: u32, 14 debug: f32, 15 unsignalled: Option<i64>, 16 addressable: Option<i64>,
    }
    struct Surface<'a> {
        1 cookie: Option<i64>, 2 token: Option<i64>, 3 display_token: Option<i64>, 4 pid: Option<u32>,
        5 layer: Option<&'a [u8]>, 6 present: u32, 7 on_time: bool, 8 on_gpu: bool, 9 jank: u32, 10 prediction: u32,
        11 is_buffer: Option<bool>, 12 severity: Option<u32>, 13 delay: f32, 14 jitter: f32, 15 score: f32,
        16 trial_jank: u32, 17 trial_present: u32, 18 debug: f32, 19 latch: Option<u32>, 20 animation: Option<f32>,
    }
}

/// What became of an actual frame of either kind. The `trial` fields are from SurfaceFlinger's experimental
/// classifier.
struct Outcome {
    is_surface: bool,
    present: u32,
    trial_present: u32,
    jank: u32,
    trial_jank: u32,
    on_time: bool,
    on_gpu: bool,
    prediction: u32,
    severity: Option<u32>,
    delay: f32,
    score: f32,
    debug: f32,
}

/// The two messages name these fields alike and number them differently.
macro_rules! outcome {
    ($frame:expr, $is_surface:expr) => {
        outcome!($frame, $is_surface, present trial_present jank trial_jank on_time on_gpu prediction severity delay score debug)
    };
    ($frame:expr, $is_surface:expr, $($field:ident)*) => {
        Outcome { is_surface: $is_surface, $($field: $frame.$field,)* }
    };
}

/// The name of an enum's value; the first if it is unknown.
fn choice(out: &mut Builder, names: &[&'static str], value: u32) -> ArgValue {
    ArgValue::Str(out.strings.name(names.get(value as usize).unwrap_or(&names[0])))
}

/// Whose fault the jank was, from this frame's point of view.
fn jank_tag(is_surface: bool, jank: u32, present: u32) -> &'static str {
    let own_fault = if is_surface { APPS_FAULT } else { DISPLAYS_FAULT };
    let was_dropped = if is_surface { present == PRESENT_DROPPED } else { jank == DROPPED };
    match jank {
        0 => "Unspecified",
        _ if jank & own_fault != 0 => "Self Jank",
        _ if jank & DISPLAYS_FAULT != 0 => "Other Jank",
        BUFFER_STUFFING if is_surface => "Buffer Stuffing",
        SF_STUFFING => "SurfaceFlinger Stuffing",
        _ if was_dropped => "Dropped Frame",
        NON_ANIMATING | DISPLAY_NOT_ON | POWER_MODE_CHANGE => "Non-perceivable Jank",
        _ => "No Jank",
    }
}

/// What importing frames has to remember.
#[derive(Default)]
pub struct FrameTimeline {
    /// The frames that have begun and not ended, by cookie.
    open: HashMap<i64, (&'static TrackKind, Upid)>,
    /// A process has one expected frame for a token, however many layers it draws.
    expected: HashSet<(Upid, i64)>,
    /// Surface frames, by the token of the display frame that has yet to show them.
    waiting: HashMap<i64, Vec<SliceId>>,
    jank_names: HashMap<u32, Str>,
}

impl FrameTimeline {
    pub fn import(&mut self, out: &mut Builder, ts: Timestamp, bytes: &[u8]) -> Decoded {
        let imported = match Event::decode(bytes)? {
            _ if ts >= LATEST_POSSIBLE => None,
            Event { expected_display: Some(frame), .. } => {
                self.display(out, ts, &EXPECTED, &Display::decode(frame)?)
            }
            Event { actual_display: Some(frame), .. } => {
                self.display(out, ts, &ACTUAL, &Display::decode(frame)?)
            }
            Event { expected_surface: Some(frame), .. } => {
                self.surface(out, ts, &EXPECTED, &Surface::decode(frame)?)
            }
            Event { actual_surface: Some(frame), .. } => {
                self.surface(out, ts, &ACTUAL, &Surface::decode(frame)?)
            }
            Event { end, .. } => end.and_then(|end| end.cookie).map(|cookie| self.end(out, ts, cookie)),
        };
        if imported.is_none() {
            out.stats.count(Stat::frame_timeline_event_parser_errors);
        }
        Ok(())
    }

    /// `None` if a field is missing.
    fn display(
        &mut self,
        out: &mut Builder,
        ts: Timestamp,
        kind: &'static TrackKind,
        frame: &Display,
    ) -> Option<()> {
        let (cookie, token, upid) = (frame.cookie?, frame.token?, out.tasks.process(frame.pid?.into()));
        self.open.insert(cookie, (kind, upid));
        let slice = begin(out, ts, kind, upid, cookie, token);
        let mut args = vec![("Display frame token", ArgValue::Int(token))];
        if std::ptr::eq(kind, &ACTUAL) {
            args.extend(self.describe(out, outcome!(frame, false)));
            args.extend(frame.unsignalled.map(|count| ("Latched unsignaled count", ArgValue::Int(count))));
            args.extend(
                frame.addressable.map(|count| ("Addressable unsignaled latch count", ArgValue::Int(count))),
            );
            self.waiting
                .remove(&token)
                .into_iter()
                .flatten()
                .for_each(|surface| out.flow(Some(surface), slice));
        }
        out.annotate(slice, &args);
        Some(())
    }

    /// `None` if a field is missing.
    fn surface(
        &mut self,
        out: &mut Builder,
        ts: Timestamp,
        kind: &'static TrackKind,
        frame: &Surface<'_>,
    ) -> Option<()> {
        let (cookie, token, display_token) = (frame.cookie?, frame.token?, frame.display_token?);
        let (upid, is_actual) = (out.tasks.process(frame.pid?.into()), std::ptr::eq(kind, &ACTUAL));
        self.open.insert(cookie, (kind, upid));
        if !is_actual && !self.expected.insert((upid, token)) {
            return Some(());
        }
        let slice = begin(out, ts, kind, upid, cookie, token);
        let mut args = vec![
            ("Surface frame token", ArgValue::Int(token)),
            ("Display frame token", ArgValue::Int(display_token)),
            ("Layer name", ArgValue::Str(out.strings.optional(frame.layer))),
        ];
        if is_actual {
            args.extend(self.describe(out, outcome!(frame, true)));
            let is_buffer = frame.is_buffer.map_or(0, |is_buffer| 1 + u32::from(is_buffer));
            args.push(("Is Buffer?", choice(out, &["Unspecified", "No", "Yes"], is_buffer)));
            args.push(("Vsync Resynced Jitter (ms)", ArgValue::Real(frame.jitter.into())));
            args.extend(frame.animation.map(|time| ("Animation Time (ms)", ArgValue::Real(time.into()))));
            args.extend(frame.latch.map(|state| ("Latched fence state", choice(out, LATCH, state))));
            self.waiting.entry(display_token).or_default().extend(slice);
        }
        out.annotate(slice, &args);
        Some(())
    }

    fn end(&mut self, out: &mut Builder, ts: Timestamp, cookie: i64) {
        match self.open.remove(&cookie) {
            Some((kind, upid)) => {
                let track = out.end_lane(kind, &[upid.into()], cookie);
                out.end(ts, track);
            }
            None => out.stats.count(Stat::frame_timeline_unpaired_end_event),
        }
    }

    fn describe(&mut self, out: &mut Builder, outcome: Outcome) -> [NamedArg; 13] {
        let Outcome { is_surface, present, trial_present, jank, trial_jank, .. } = outcome;
        [
            ("Present Delay (ms)", ArgValue::Real(outcome.delay.into())),
            ("Present type", choice(out, PRESENT, present)),
            ("Present type (experimental)", choice(out, PRESENT, trial_present)),
            ("On time finish", ArgValue::Int(outcome.on_time.into())),
            ("GPU composition", ArgValue::Int(outcome.on_gpu.into())),
            ("Jank type", self.jank_name(out, jank)),
            ("Jank type (experimental)", self.jank_name(out, trial_jank)),
            (
                "Jank severity type",
                choice(out, SEVERITY, outcome.severity.unwrap_or((jank == JANK_NONE).into())),
            ),
            ("Jank Severity Score", ArgValue::Real(outcome.score.into())),
            ("Prediction type", choice(out, PREDICTION, outcome.prediction)),
            ("Jank tag", ArgValue::Str(out.strings.name(jank_tag(is_surface, jank, present)))),
            (
                "Jank tag (experimental)",
                ArgValue::Str(out.strings.name(jank_tag(is_surface, trial_jank, trial_present))),
            ),
            ("Jank Metadata (debugging only)", ArgValue::Real(outcome.debug.into())),
        ]
    }

    fn jank_name(&mut self, out: &mut Builder, jank: u32) -> ArgValue {
        ArgValue::Str(*self.jank_names.entry(jank).or_insert_with(|| match jank {
            0 => out.strings.name("Unspecified"),
            JANK_NONE => out.strings.name("None"),
            _ => {
                let names: Vec<_> =
                    JANK_NAMES.iter().filter(|(bit, _)| jank & bit != 0).map(|&(_, name)| name).collect();
                out.strings.intern(&names.join(", "))
            }
        }))
    }
}

fn begin(
    out: &mut Builder,
    ts: Timestamp,
    kind: &'static TrackKind,
    upid: Upid,
    cookie: i64,
    token: i64,
) -> Option<SliceId> {
    let track = out.begin_lane(kind, &[upid.into()], cookie, Nesting::Nested);
    let name = out.strings.intern(&token.to_string());
    out.begin(ts, track, Str::NULL, name)
}
