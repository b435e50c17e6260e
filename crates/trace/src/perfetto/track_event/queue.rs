//! The form in which events wait for their turn.

use std::sync::Arc;

use droidperf_table::{Str, StringPool};

use super::Type;
use crate::perfetto::event::{Event, Span, Text, Texts};
use crate::perfetto::order::Run;

/// Track events are one stream, which in a tie comes between other packets and the kernel's events.
const STREAM: u16 = 1;

/// How many events go in one allocation.
const SLAB: usize = (2 << 20) / size_of::<Event>();

/// A slab whose ordered runs are on average shorter than this is cheaper to sort than to merge.
const SHORT_RUN: usize = 16;

/// A name in the trace's pool, or still in a decoder's.
#[derive(Clone, Copy)]
pub(super) enum Label {
    Known(Str),
    Inline(Text),
}

/// The small fields of an event. They are apart from [`Body`] to fit beside the tag of an [`Event`]'s kind.
#[derive(Clone, Copy)]
pub struct Head {
    pub(super) r#type: Type,
    pub(super) phase: u8,
    /// Bit 0 and bit 1 say which labels are inline. The rest count the attachments.
    bits: u8,
}

/// The rest of an event. Its track is in [`Event::tid`].
#[derive(Clone, Copy)]
pub struct Body {
    /// The name and the category.
    labels: [u32; 2],
    pub(super) origin: u32,
    first_attachment: u32,
}

/// What only some events have.
#[derive(Clone, Copy)]
pub(super) enum Attachment {
    /// The value of a counter event.
    Value(f64),
    /// A value for the counter with this track.
    Extra(u32, f64),
    ThreadTime(i64),
    Instructions(i64),
    Details(Span),
}

/// Packs an event. `attachments` are its places in the list of all, and fewer than 64.
#[inline]
pub(super) fn pack(
    r#type: Type,
    phase: u8,
    labels: [Label; 2],
    origin: u32,
    attachments: std::ops::Range<usize>,
) -> (Head, Body) {
    let [name, category] = labels.map(|label| u8::from(matches!(label, Label::Inline(_))));
    let labels = labels.map(|label| match label {
        Label::Known(text) => text.index() as u32,
        Label::Inline(text) => text.0,
    });
    let head = Head { r#type, phase, bits: name | category << 1 | (attachments.len() as u8) << 2 };
    (head, Body { labels, origin, first_attachment: attachments.start as u32 })
}

impl Body {
    /// The name and the category.
    #[inline]
    pub(super) fn labels(self, head: Head, texts: &mut Texts, strings: &mut StringPool) -> [Str; 2] {
        [0, 1].map(|at| match head.bits >> at & 1 {
            0 => Str::from_index(self.labels[at] as usize),
            _ => texts.resolve(Text(self.labels[at]), strings),
        })
    }

    #[inline]
    pub(super) fn attachments(self, head: Head, all: &[Attachment]) -> &[Attachment] {
        &all[self.first_attachment as usize..][..usize::from(head.bits >> 2)]
    }
}

/// Events in file order, cut into the ordered runs that writers leave them in.
#[derive(Default)]
pub(super) struct Queue {
    slab: Vec<Event>,
    /// Where in the slab time steps back.
    steps: Vec<usize>,
    runs: Vec<Run>,
}

impl Queue {
    #[inline]
    pub fn push(&mut self, event: Event) {
        if self.slab.len() == SLAB {
            self.flush();
            self.slab.reserve_exact(SLAB);
        }
        if self.slab.last().is_some_and(|last| last.ts > event.ts) {
            self.steps.push(self.slab.len());
        }
        self.slab.push(event);
    }

    pub fn into_runs(mut self) -> Vec<Run> {
        self.flush();
        self.runs
    }

    fn flush(&mut self) {
        if self.steps.len() * SHORT_RUN > self.slab.len() {
            self.slab.sort_by_key(|event| event.ts);
            self.steps.clear();
        }
        let (events, mut start) = (Arc::new(std::mem::take(&mut self.slab)), 0);
        for end in self.steps.drain(..).chain([events.len()]) {
            self.runs.push(Run { events: events.clone(), range: start..end, stream: STREAM });
            start = end;
        }
    }
}
