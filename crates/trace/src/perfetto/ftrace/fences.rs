//! DMA fences: how the GPU and the display say that work is done, and the threads that wait for them.

use std::collections::VecDeque;

use droidperf_table::{Str, Timestamp};
use foldhash::HashMap;

use super::FtraceEvent;
use crate::build::{Builder, TrackKind};
use crate::wire::{Decoded, messages};
use crate::{ArgValue, TrackId};

static TIMELINE: TrackKind = TrackKind::slices("drm_fence", &["name", "context"], "fence-{name}-{context}");

messages! {
    struct Fence<'a> { 1 context: u32, 3 number: u32, 4 timeline: &'a [u8] }
}

/// Fences that signal in order. The oldest that has not is the track's open slice.
struct Timeline {
    track: TrackId,
    pending: VecDeque<u32>,
    /// Whether the driver says when it submits a fence, which is more exact than when it creates one.
    emits: bool,
}

impl Timeline {
    fn push(&mut self, out: &mut Builder, ts: Timestamp, number: u32) {
        self.pending.push_back(number);
        if self.pending.len() == 1 {
            self.begin_oldest(out, ts);
        }
    }

    fn begin_oldest(&self, out: &mut Builder, ts: Timestamp) {
        if let Some(&number) = self.pending.front() {
            let name = out.strings.name("fence");
            let slice = out.begin(ts, self.track, Str::NULL, name);
            out.annotate(slice, &[("fence seqno", ArgValue::Uint(number.into()))]);
        }
    }
}

/// The timelines, by context.
#[derive(Default)]
pub struct Fences(HashMap<u32, Timeline>);

impl Fences {
    pub fn created(&mut self, out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
        if let Some((timeline, number)) = self.find(out, event)?.filter(|(timeline, _)| !timeline.emits) {
            timeline.push(out, event.ts, number);
        }
        Ok(())
    }

    pub fn emitted(&mut self, out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
        if let Some((timeline, number)) = self.find(out, event)? {
            if !std::mem::replace(&mut timeline.emits, true) {
                timeline.pending.clear();
                out.end(event.ts, timeline.track);
            }
            timeline.push(out, event.ts, number);
        }
        Ok(())
    }

    pub fn signalled(&mut self, out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
        if let Some((timeline, number)) = self.find(out, event)?
            && timeline.pending.front().is_some_and(|&oldest| oldest <= number)
        {
            timeline.pending.pop_front();
            out.end(event.ts, timeline.track);
            timeline.begin_oldest(out, event.ts);
        }
        Ok(())
    }

    /// The timeline and number of an event's fence, unless it is on none.
    fn find(&mut self, out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded<Option<(&mut Timeline, u32)>> {
        let Fence { context, number, timeline: name } = event.fields()?;
        let new = || {
            let dimensions = [out.strings.intern_bytes(name).into(), context.into()];
            Timeline { track: out.track(&TIMELINE, &dimensions), pending: VecDeque::new(), emits: false }
        };
        Ok((name != b"unbound").then(|| (self.0.entry(context).or_insert_with(new), number)))
    }
}

pub fn wait_start(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let Fence { context, number, .. } = event.fields()?;
    let (track, name) = (out.thread_track(event.utid), out.strings.name("dma_fence_wait"));
    let slice = out.begin(event.ts, track, Str::NULL, name);
    out.annotate(
        slice,
        &[("fence context", ArgValue::Uint(context.into())), ("fence seqno", ArgValue::Uint(number.into()))],
    );
    Ok(())
}

pub fn wait_end(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let track = out.thread_track(event.utid);
    out.end(event.ts, track);
    Ok(())
}
