//! Writes a profile in other tools' formats.

mod callgrind;
mod estimate;
mod firefox;
mod flame_graph;
mod folded;
mod pprof;
mod report_sample;
mod tree;

use std::borrow::Cow;
use std::hash::Hash;
use std::io::{self, Write};

use foldhash::HashMap;

use crate::{EventId, Profile, Sample, Shape, Timestamp, Unit};

/// A format that can be written.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// What the user calls it.
    pub name: &'static str,
    /// What reads it.
    pub about: &'static str,
    /// Whether it is unfit for a terminal.
    pub is_binary: bool,
    /// Whether it has a place for addresses and source lines.
    pub has_lines: bool,
    has_many_events: bool,
    needs: Needs,
    write: fn(&Export, &mut dyn Write) -> io::Result<()>,
}

/// What a format cannot do without.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Needs {
    Nothing,
    Stacks,
    TimedStacks,
}

/// Every format that can be written.
pub const TARGETS: &[Target] = &[
    folded::TARGET,
    flame_graph::TARGET,
    pprof::TARGET,
    firefox::TARGET,
    callgrind::TARGET,
    report_sample::TARGET,
];

/// Why a profile cannot be exported.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    /// There is nothing to write.
    #[error("the profile has no samples")]
    Empty,
    /// The event that was asked for has no samples.
    #[error("there are no samples of the event {wanted:?}; the profile has {known:?}")]
    NoSuchEvent {
        /// The name that was asked for.
        wanted: String,
        /// The events that have samples.
        known: Vec<String>,
    },
}

/// A profile, made ready for one format.
#[derive(Debug)]
pub struct Export {
    /// What the user should know about the result, as sentences.
    pub notes: Vec<String>,
    target: Target,
    /// It holds only the samples to write.
    profile: Profile,
    /// The events to write, in the profile's order.
    events: Vec<EventId>,
    /// The one of them to show first.
    event: EventId,
    title: String,
    is_estimate: bool,
}

/// What marks stacks that were worked out from call edges.
const ESTIMATE: &str = "The call stacks are an estimate: the profile has call edges and no stacks, so each function's cost is \
    split among its callers in proportion. Its self cost is exact.";

impl Export {
    /// Picks the samples of `event`, or else of as many events as the format holds, and makes up what the
    /// format needs and the profile lacks. `title` names the profile where the format has a place for that.
    pub fn new(
        mut profile: Profile,
        target: Target,
        event: Option<&str>,
        title: &str,
    ) -> Result<Self, Unfit> {
        let mut has_samples = profile.events.map(|_| false);
        profile.samples.iter().for_each(|sample| has_samples[sample.event] = true);
        let mut events: Vec<_> = profile.events.ids().filter(|&id| has_samples[id]).collect();
        let name = |&id: &EventId| profile.strings[profile.events[id].name].to_owned();
        let named = |wanted: &str| events.iter().copied().find(|id| name(id) == wanted);
        let known: Vec<_> = events.iter().map(name).collect();
        let first = *events.first().ok_or(Unfit::Empty)?;
        let shown = match event {
            Some(wanted) => named(wanted)
                .or_else(|| events.iter().copied().find(|id| crate::Event::answers_to(&name(id), wanted)))
                .ok_or_else(|| Unfit::NoSuchEvent { wanted: wanted.into(), known: known.clone() })?,
            None => profile.facts.get("default_event").and_then(|name| named(name)).unwrap_or(first),
        };
        let mut notes = Vec::new();
        if event.is_none() && !target.has_many_events && events.len() > 1 {
            notes.push(format!(
                "Only {} is written. Choose among {} with --event.",
                name(&shown),
                known.join(", ")
            ));
        }
        if event.is_some() || !target.has_many_events {
            events = vec![shown];
            profile.samples.retain(|sample| sample.event == shown);
        }
        let is_estimate =
            profile.shape == Shape::Edges && !profile.calls.is_empty() && target.needs != Needs::Nothing;
        if is_estimate {
            profile = estimate::stacks(profile, &events);
            notes.push(ESTIMATE.into());
        }
        if target.needs == Needs::TimedStacks && lay_out(&mut profile) {
            notes.push("The samples have no times of their own, so they are laid end to end. The timeline means nothing.".into());
        }
        Ok(Self { notes, target, profile, events, event: shown, title: title.into(), is_estimate })
    }

    /// Writes the file.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        (self.target.write)(self, out)
    }

    fn event_name(&self, event: EventId) -> &str {
        &self.profile.strings[self.profile.events[event].name]
    }

    /// Where each event is among those that are written.
    fn columns(&self) -> crate::List<EventId, usize> {
        self.profile.events.ids().map(|id| self.events.binary_search(&id).unwrap_or(0)).collect()
    }
}

/// Gives times to samples that have none, and says whether it did. Freed memory cannot be placed in time
/// either: it is taken off what the same stack allocated.
fn lay_out(profile: &mut Profile) -> bool {
    if profile.samples.iter().all(|sample| sample.time != Sample::NO_TIME && sample.weight >= 0) {
        return false;
    }
    let (mut rows, mut sums) = (Numbering::default(), Vec::new());
    for sample in &profile.samples {
        match rows.number((sample.event, sample.thread, sample.stack)) {
            (_, true) => sums.push(*sample),
            (row, false) => sums[row].weight = sums[row].weight.saturating_add(sample.weight),
        }
    }
    sums.retain(|sample| sample.weight > 0);
    let mut now = HashMap::default();
    for sample in &mut sums {
        let now = now.entry((sample.event, sample.thread)).or_insert(0i64);
        sample.time = Timestamp(*now);
        let is_time = profile.events[sample.event].unit == Unit::Nanoseconds;
        *now = now.saturating_add(if is_time { sample.weight } else { 1_000_000 });
    }
    sums.sort_by_key(|sample| sample.time);
    profile.samples = sums;
    true
}

/// Numbers things from 0, in the order that they are first seen.
struct Numbering<T>(indexmap::IndexSet<T, foldhash::fast::RandomState>);

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T: Hash + Eq> Numbering<T> {
    /// The item's number, and whether it is new.
    fn number(&mut self, item: T) -> (usize, bool) {
        self.0.insert_full(item)
    }

    fn of(&mut self, item: T) -> usize {
        self.number(item).0
    }

    fn iter(&self) -> impl ExactSizeIterator<Item = &T> {
        self.0.iter()
    }
}

/// Text that cannot break a line or steer a terminal. XML also forbids U+FFFE and U+FFFF.
fn one_line(text: &str) -> Cow<'_, str> {
    let is_unfit = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    if text.contains(is_unfit) { text.replace(is_unfit, "\u{fffd}").into() } else { text.into() }
}
