//! Finding slices, and working with their nesting.

use droidperf_table::{Duration, Str, StringPool};
use droidperf_trace::{SliceId, SliceTable, Trace, Upid, Utid};

use crate::intervals::Span;

/// The time of a slice.
#[inline]
pub fn span(slices: &SliceTable, id: SliceId) -> Span {
    Span { ts: slices.ts[id], dur: slices.dur[id] }
}

/// Each slice's duration less those of its children, in the order of the table.
pub fn self_durations(slices: &SliceTable) -> Vec<Duration> {
    let mut own = slices.dur.as_slice().to_vec();
    for (id, parent) in slices.parent_id.iter() {
        if let Some(parent) = parent.get() {
            own[parent.0 as usize] -= slices.dur[id];
        }
    }
    own
}

/// The parent that a slice has once only the slices that `keep` accepts are left: its nearest such
/// ancestor or, if it has none, its outermost one.
pub fn kept_parent(
    slices: &SliceTable,
    id: SliceId,
    mut keep: impl FnMut(SliceId) -> bool,
) -> Option<SliceId> {
    let mut ancestors = std::iter::successors(slices.parent_id[id].get(), |&id| slices.parent_id[id].get());
    ancestors.find(|&ancestor| keep(ancestor) || slices.parent_id[ancestor].is_none())
}

/// A slice on a thread's track.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ThreadSlice {
    pub id: SliceId,
    pub span: Span,
    pub utid: Utid,
    pub upid: Option<Upid>,
    pub on_main_thread: bool,
}

impl ThreadSlice {
    /// `None` if the slice is not on a thread's track.
    pub fn new(trace: &Trace, id: SliceId) -> Option<Self> {
        let utid = trace.track.utid[trace.slice.track_id[id]].get()?;
        let (upid, on_main_thread) =
            (trace.thread.upid[utid].get(), trace.thread.is_main_thread[utid] == true.into());
        Some(Self { id, span: span(&trace.slice, id), utid, upid, on_main_thread })
    }
}

/// Sorts names into at most 254 classes, looking at each distinct name once.
pub(crate) struct NameClasses<'t> {
    strings: &'t StringPool,
    /// For each string: 0 until it is looked at, 1 if it has no class, else its class plus 2.
    known: Vec<u8>,
    patterns: Vec<&'static str>,
}

impl<'t> NameClasses<'t> {
    /// A name's class is the position of the first pattern that it equals or, for a pattern that ends in
    /// `*`, begins with.
    pub fn new(strings: &'t StringPool, patterns: impl IntoIterator<Item = &'static str>) -> Self {
        Self { strings, known: vec![0; strings.id_limit()], patterns: patterns.into_iter().collect() }
    }

    #[inline]
    pub fn get(&mut self, name: Str) -> Option<usize> {
        if self.known[name.index()] == 0 {
            self.learn(name);
        }
        usize::from(self.known[name.index()]).checked_sub(2)
    }

    #[inline(never)]
    fn learn(&mut self, name: Str) {
        let text = &self.strings[name];
        let first = text.as_bytes().first();
        let class = self.patterns.iter().position(|pattern| {
            pattern.as_bytes().first() == first
                && pattern.strip_suffix('*').map_or(text == *pattern, |prefix| text.starts_with(prefix))
        });
        self.known[name.index()] = class.map_or(1, |class| class as u8 + 2);
    }
}

/// For each pattern of [`NameClasses::new`], the slices whose names match it first, in order of time.
pub(crate) fn named<const N: usize>(trace: &Trace, patterns: [&'static str; N]) -> [Vec<SliceId>; N] {
    let mut classes = NameClasses::new(&trace.strings, patterns);
    let mut found = [const { Vec::new() }; N];
    for (id, name) in trace.slice.name.iter() {
        if let Some(class) = classes.get(name) {
            found[class].push(id);
        }
    }
    found
}

/// The number that `text` begins with, or 0, as SQL's `CAST(text AS INT)` reads it.
pub(crate) fn leading_integer(text: &str) -> i64 {
    let text = text.trim_ascii_start();
    let sign = usize::from(text.starts_with(['-', '+']));
    text[..sign + text[sign..].bytes().take_while(u8::is_ascii_digit).count()].parse().unwrap_or(0)
}
