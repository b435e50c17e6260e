//! Adds up a profile's costs by function, thread or binary, and gives call graphs.
//!
//! A cost counts once towards a row however often the row is on its stack.

mod edges;
mod graph;
mod groups;
mod missing;
mod tree;

use std::borrow::Cow;

pub use self::edges::in_cycles;
pub use self::graph::{Branch, Direction, Limits};
use self::groups::Groups;
pub use self::missing::{MissingSymbols, missing_symbols};
use crate::list::ids;
use crate::{EventId, Filter, FrameId, List, Profile, Shape, ThreadId, Unwound};

ids! {
    /// A [`Row`] of a [`Table`].
    RowId;
}

/// Something by which costs are kept apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// The thread's name at the time.
    Comm,
    /// The process's last name.
    Process,
    /// The process's id.
    Pid,
    /// The thread's id.
    Tid,
    /// The CPU.
    Cpu,
    /// The binary's path.
    Dso,
    /// The function's name.
    Symbol,
    /// The address within the binary.
    Address,
    /// The source file.
    File,
    /// The source file and line.
    Line,
}

/// What a row has for one [`Key`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value<'a> {
    /// The profile does not say.
    Unknown,
    /// An id.
    Number(u64),
    /// An address.
    Address(u64),
    /// A name.
    Text(Cow<'a, str>),
}

/// How to add up a profile.
#[derive(Clone, Copy, Debug)]
pub struct Grouping<'a> {
    /// Costs that agree in all of these make one row.
    pub keys: &'a [Key],
    /// Only its binaries and symbols matter here. They choose rows, whose inclusive costs stay whole.
    pub filter: &'a Filter,
    /// Whether code without a symbol is one function, `unknown`, and not one for each address.
    pub merge_unnamed: bool,
}

/// The costs that agree in every key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    /// The cost in this code itself.
    pub own: i64,
    /// That and the cost of what it called. Within a cycle of call edges it is the least that is certain.
    pub inclusive: i64,
    /// How many samples `own` comes from.
    pub samples: u64,
    /// How often it was called, in a profile with call edges.
    pub calls: u64,
    /// The number, from 1, of its cycle of call edges.
    pub cycle: Option<u32>,
    /// Whether the filter chose it. Others appear only in call graphs.
    pub chosen: bool,
    /// One of the threads, CPUs and frames that it stands for.
    example: (ThreadId, Option<u16>, FrameId),
}

/// The rows for one event.
pub struct Table<'a> {
    profile: &'a Profile,
    grouping: Grouping<'a>,
    /// The event.
    pub event: EventId,
    /// Every row, in no order.
    pub rows: List<RowId, Row>,
    /// How many samples the chosen rows have.
    pub samples: u64,
    /// The sum of the chosen rows' own costs.
    pub total: i64,
    /// The sum of all rows' own costs.
    pub whole: i64,
    calls: graph::Calls,
}

/// One table for each event of `profile`.
pub fn tables<'a>(profile: &'a Profile, grouping: Grouping<'a>) -> Vec<Table<'a>> {
    let mut groups = Groups::new(profile, grouping);
    let parts = match profile.shape {
        Shape::Stacks => tree::add_up(profile, &mut groups),
        Shape::Edges => edges::add_up(profile, &mut groups),
    };
    let table = |(event, (rows, calls)): (EventId, (List<RowId, Row>, _))| {
        let chosen = || rows.iter().filter(|row| row.chosen);
        let samples = chosen().fold(0, |sum: u64, row| sum.saturating_add(row.samples));
        let (total, whole) = (sum(chosen().map(|row| row.own)), sum(rows.iter().map(|row| row.own)));
        Table { profile, grouping, event, rows, samples, total, whole, calls }
    };
    profile.events.ids().zip(parts).map(table).collect()
}

/// Costs come from files, so sums saturate.
fn sum(costs: impl Iterator<Item = i64>) -> i64 {
    costs.fold(0, i64::saturating_add)
}

fn add(total: &mut i64, cost: i64) {
    *total = total.saturating_add(cost);
}

impl<'a> Table<'a> {
    /// The chosen rows with the costliest first, by inclusive cost or by their own. In the second case, rows
    /// that only called others are left out. Of equals, callers come before their callees.
    pub fn ranked(&self, inclusive: bool) -> Vec<RowId> {
        let shown = |row: &Row| row.chosen && (inclusive || row.own != 0 || row.samples != 0);
        let mut ranked: Vec<_> =
            self.rows.entries().filter(|(_, row)| shown(row)).map(|(id, _)| id).collect();
        ranked.sort_by_key(|&id| {
            std::cmp::Reverse(if inclusive { self.rows[id].inclusive } else { self.rows[id].own })
        });
        ranked
    }

    /// What a row has for a key.
    pub fn value(&self, row: RowId, key: Key) -> Value<'a> {
        let (profile, (thread, cpu, frame)) = (self.profile, self.rows[row].example);
        let (thread, frame) = (&profile.threads[thread], &profile.frames[frame]);
        let function = &profile.functions[frame.function];
        let text = |text| profile.strings.get(text).map(|text| Value::Text(text.into()));
        // The kernel gives -1 for a thread that is exiting.
        let id = |id: u32| (id != u32::MAX).then(|| Value::Number(id.into()));
        let value = match key {
            Key::Comm => text(thread.name),
            Key::Process => profile.processes.get(&thread.pid).and_then(|&name| text(name)),
            Key::Pid => id(thread.pid),
            Key::Tid => id(thread.tid),
            Key::Cpu => cpu.map(|cpu| Value::Number(cpu.into())),
            Key::Dso => function.binary.and_then(|binary| text(profile.binaries[binary].path)),
            Key::Symbol if function.name.is_null() && self.grouping.merge_unnamed => None,
            Key::Symbol => Some(Value::Text(profile.function_name(frame.function))),
            Key::Address => frame.address.map(Value::Address),
            Key::File => text(frame.file.or(function.file)),
            Key::Line => (profile.strings.get(frame.file.or(function.file)))
                .map(|file| Value::Text(format!("{file}:{}", frame.line).into())),
        };
        value.unwrap_or(Value::Unknown)
    }
}

/// How many of an event's stacks reach the start of their thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wholeness {
    /// Those that do.
    pub whole: u64,
    /// Those that do not.
    pub cut: u64,
    /// Those of which it cannot be told.
    pub unknown: u64,
}

/// The wholeness of each event's stacks.
pub fn wholeness(profile: &Profile) -> List<EventId, Wholeness> {
    let mut events = profile.events.map(|_| Wholeness::default());
    for sample in &profile.samples {
        let counts = &mut events[sample.event];
        *match sample.unwound {
            Unwound::Whole => &mut counts.whole,
            Unwound::Cut => &mut counts.cut,
            Unwound::Unknown => &mut counts.unknown,
        } += u64::from(sample.count);
    }
    events
}
