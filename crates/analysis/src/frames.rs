//! The frames that apps drew.
//!
//! A frame begins with `Choreographer#doFrame` on a UI thread and ends with `DrawFrame` on the render
//! thread. From Android 12 both names carry the vsync id, which also names SurfaceFlinger's timeline slices.

use droidperf_table::Timestamp;
use droidperf_trace::{SliceId, Trace, Upid, Utid};
use foldhash::{HashMap, HashMapExt};

use crate::intervals::Span;
use crate::slices::{self, ThreadSlice, leading_integer};

/// One frame of one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Its vsync id or, before Android 12, its number in the trace from 1.
    pub id: i64,
    /// Its time on the frame timeline or, without one, from `doFrame` to the end of `DrawFrame`.
    pub span: Span,
    /// The process that drew it.
    pub upid: Upid,
    /// Its first `Choreographer#doFrame`.
    pub do_frame: SliceId,
    /// Its first `DrawFrame`.
    pub draw_frame: SliceId,
    /// The thread of `do_frame`.
    pub ui_thread: Utid,
    /// Its first slice on the actual timeline.
    pub actual: Option<SliceId>,
    /// Its first slice on the expected timeline.
    pub expected: Option<SliceId>,
}

/// The slices that frames are made of.
#[derive(Debug)]
pub struct FrameSlices<'t> {
    trace: &'t Trace,
    do_frames: Vec<ThreadSlice>,
    draw_frames: Vec<ThreadSlice>,
    numbered_do_frames: Vec<ThreadSlice>,
    numbered_draw_frames: Vec<ThreadSlice>,
    actual: Vec<(SliceId, Upid)>,
    expected: Vec<(SliceId, Upid)>,
}

impl<'t> FrameSlices<'t> {
    /// Finds them all.
    pub fn new(trace: &'t Trace) -> Self {
        let patterns = ["Choreographer#doFrame", "DrawFrame", "Choreographer#doFrame*", "DrawFrame*"];
        let [do_frames, draw_frames, numbered_do_frames, numbered_draw_frames] =
            slices::named(trace, patterns)
                .map(|ids| ids.into_iter().filter_map(|id| ThreadSlice::new(trace, id)).collect());
        let [actual, expected] = timeline_slices(trace);
        Self { trace, do_frames, draw_frames, numbered_do_frames, numbered_draw_frames, actual, expected }
    }

    /// Whether the trace has SurfaceFlinger's frame timeline.
    pub fn has_timeline(&self) -> bool {
        !self.actual.is_empty()
    }

    /// The frames that Perfetto's `android_frames` has. Without the timeline it overlooks numbered slices.
    pub fn perfetto_frames(&self) -> Vec<Frame> {
        if self.has_timeline() { self.by_vsync() } else { self.by_time() }
    }

    /// The frames, however their slices are named.
    pub fn frames(&self) -> Vec<Frame> {
        Some(self.by_vsync()).filter(|frames| !frames.is_empty()).unwrap_or_else(|| self.by_time())
    }

    /// Pairs slices that have the same vsync id and process. The frames are in that order.
    fn by_vsync(&self) -> Vec<Frame> {
        let table = &self.trace.slice;
        let name = |id: SliceId| &self.trace.strings[table.name[id]];
        let key = |slice: &ThreadSlice| {
            let vsync = leading_integer(name(slice.id).split(' ').nth(1)?);
            Some((vsync, slice.upid?)).filter(|_| vsync != 0 && vsync != -1)
        };

        let mut draws = HashMap::with_capacity(self.numbered_draw_frames.len());
        for (key, draw) in self.numbered_draw_frames.iter().filter_map(|draw| Some((key(draw)?, draw))) {
            let (_, end) = draws.entry(key).or_insert((draw.id, draw.span.end()));
            *end = draw.span.end().max(*end);
        }
        let mut frames = HashMap::with_capacity(draws.len());
        for ui in &self.numbered_do_frames {
            if let Some((key, (draw_frame, end))) = key(ui).and_then(|key| draws.remove_entry(&key)) {
                frames.insert(key, Frame::new(key.0, key.1, ui, draw_frame, end));
            }
        }
        for &(id, upid) in &self.expected {
            if let Some(frame) = frames.get_mut(&(leading_integer(name(id)), upid)) {
                frame.expected.get_or_insert(id);
            }
        }
        for &(id, upid) in &self.actual {
            if let Some(frame) = frames.get_mut(&(leading_integer(name(id)), upid)) {
                // Each layer has a slice. The frame begins with the first and lasts as long as the longest.
                if *frame.actual.get_or_insert(id) == id {
                    frame.span = slices::span(table, id);
                }
                frame.span.dur = frame.span.dur.max(table.dur[id]);
            }
        }
        let mut frames: Vec<_> = frames.into_values().collect();
        frames.sort_unstable_by_key(|frame| (frame.id, frame.upid));
        frames
    }

    /// Makes a frame of each `DrawFrame` and the last `doFrame` before it on its process's main thread.
    fn by_time(&self) -> Vec<Frame> {
        let mut do_frames = self.do_frames.iter().filter(|ui| ui.on_main_thread).peekable();
        let mut latest = HashMap::new();
        let mut frames = Vec::new();
        for draw in self.draw_frames.iter().take_while(|draw| draw.span.ts < self.trace.bounds.end) {
            while let Some(ui) = do_frames.next_if(|ui| ui.span.ts <= draw.span.ts) {
                latest.insert(ui.upid, ui);
            }
            if let (Some(upid), Some(ui)) = (draw.upid, latest.get(&draw.upid)) {
                frames.push(Frame::new(0, upid, ui, draw.id, draw.span.end()));
            }
        }
        frames.sort_by_key(|frame| frame.do_frame);
        for windows in frames.chunk_by_mut(|a, b| a.do_frame == b.do_frame) {
            let longest = windows.iter().map(|frame| frame.span.dur).max().unwrap_or_default();
            windows.iter_mut().for_each(|frame| frame.span.dur = longest);
        }
        frames.iter_mut().zip(1..).for_each(|(frame, id)| frame.id = id);
        frames
    }
}

impl Frame {
    fn new(id: i64, upid: Upid, ui: &ThreadSlice, draw_frame: SliceId, end: Timestamp) -> Self {
        let span = Span::between(ui.span.ts, end);
        Self { id, span, upid, do_frame: ui.id, draw_frame, ui_thread: ui.utid, actual: None, expected: None }
    }
}

/// The slices of the actual and of the expected timeline, each with its process.
fn timeline_slices(trace: &Trace) -> [Vec<(SliceId, Upid)>; 2] {
    let types =
        ["android_actual_frame_timeline", "android_expected_frame_timeline"].map(|t| trace.strings.find(t));
    let timeline_of = |(track, r#type)| {
        Some((types.iter().position(|&known| known == Some(r#type))?, trace.track.upid[track].get()?))
    };
    let timelines: Vec<_> = trace.track.r#type.iter().map(timeline_of).collect();
    let mut found = [Vec::new(), Vec::new()];
    for (id, track) in trace.slice.track_id.iter() {
        if let Some((timeline, upid)) = timelines[track.0 as usize] {
            found[timeline].push((id, upid));
        }
    }
    found
}
