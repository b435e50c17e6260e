//! Adds up a profile that has call edges and no stacks.
//!
//! The cost of a call that comes back to its caller is already in that caller's other costs. So calls within a
//! cycle are left out, and a row in a cycle costs at least what it spends itself and outside the cycle, and at
//! least what the calls into it from outside cost.

use std::hash::Hash;

use foldhash::HashMap;

use super::graph::Calls;
use super::groups::{Buckets, Groups};
use super::{Row, RowId, add};
use crate::{FrameId, Id, List, Profile, ThreadId};

/// The calls from one row to another.
#[derive(Clone, Copy)]
pub struct Edge {
    pub caller: RowId,
    pub callee: RowId,
    pub count: u64,
    pub cost: i64,
    /// Whether the callee leads back to the caller.
    pub recursive: bool,
}

/// The rows and the edges of each event.
pub fn add_up(profile: &Profile, groups: &mut Groups) -> Vec<(List<RowId, Row>, Calls)> {
    let (mut rows, mut known) = (List::<RowId, Row>::default(), HashMap::default());
    let mut row = |thread: ThreadId, frame: FrameId| {
        let (who, code) = (groups.who(thread, None), groups.code_of[frame]);
        *known.entry((who, code)).or_insert_with(|| rows.push(groups.row(who, code)))
    };
    let ends: Vec<_> =
        profile.calls.iter().map(|it| [it.caller, it.callee].map(|end| row(it.thread, end))).collect();
    let owners: Vec<_> =
        profile.samples.iter().map(|it| row(it.thread, profile.stacks[it.stack].frame)).collect();

    let component = components(rows.len(), &ends);
    let mut recursive: Vec<_> = ends.iter().map(|&[from, to]| component[from] == component[to]).collect();
    let (mut numbers, mut sizes) = (HashMap::default(), rows.map(|_| 0));
    component.iter().for_each(|&first| sizes[first] += 1);
    for id in rows.ids().filter(|&id| sizes[component[id]] > 1) {
        let next = numbers.len() as u32 + 1;
        rows[id].cycle = Some(*numbers.entry(component[id]).or_insert(next));
    }
    if groups.within_functions {
        // A call leaves from one line and arrives at another, so only whole functions show the cycle.
        let function =
            |thread, frame: FrameId| (thread, profile.functions[profile.frames[frame].function].name);
        let ends = profile.calls.iter().map(|it| [it.caller, it.callee].map(|end| function(it.thread, end)));
        recursive.iter_mut().zip(in_cycles(ends)).for_each(|(flag, within)| *flag |= within);
    }

    let mut tables = profile.events.map(|_| rows.clone());
    for (sample, &owner) in profile.samples.iter().zip(&owners) {
        let row = &mut tables[sample.event][owner];
        add(&mut row.own, sample.weight);
        row.samples += u64::from(sample.count);
    }
    let finish = |(event, rows): (usize, &mut List<RowId, Row>)| {
        let edges =
            profile.calls.iter().zip(&ends).zip(&recursive).map(|((call, &[caller, callee]), &recursive)| {
                Edge {
                    caller,
                    callee,
                    count: call.count,
                    cost: call.costs.get(event).copied().unwrap_or(0),
                    recursive,
                }
            });
        let (edges, mut entering) = (edges.collect::<Vec<_>>(), rows.map(|_| 0));
        rows.iter_mut().for_each(|row| row.inclusive = row.own);
        for edge in &edges {
            rows[edge.callee].calls = rows[edge.callee].calls.saturating_add(edge.count);
            if !edge.recursive {
                add(&mut rows[edge.caller].inclusive, edge.cost);
                add(&mut entering[edge.callee], edge.cost);
            }
        }
        for (row, &entering) in rows.iter_mut().zip(entering.iter()).filter(|(row, _)| row.cycle.is_some()) {
            row.inclusive = row.inclusive.max(entering);
        }
        (std::mem::take(rows), Calls::edges(edges))
    };
    tables.iter_mut().enumerate().map(finish).collect()
}

/// Whether each edge lies on a cycle.
pub fn in_cycles<T: Hash + Eq>(edges: impl Iterator<Item = [T; 2]>) -> Vec<bool> {
    let mut ids = HashMap::default();
    let mut id = |end| {
        let next = RowId::new(ids.len());
        *ids.entry(end).or_insert(next)
    };
    let edges: Vec<_> = edges.map(|ends| ends.map(&mut id)).collect();
    let component = components(ids.len(), &edges);
    edges.iter().map(|&[from, to]| component[from] == component[to]).collect()
}

/// For each node, one node of its strongly connected component, by Kosaraju's algorithm.
fn components(nodes: usize, edges: &[[RowId; 2]]) -> List<RowId, RowId> {
    let forward = Buckets::new(nodes, edges.iter().map(|&[from, to]| (from, to)));
    let backward = Buckets::new(nodes, edges.iter().map(|&[from, to]| (to, from)));
    let mut component: List<RowId, RowId> = (0..nodes).map(RowId::new).collect();
    let (mut open, mut finished) = (component.map(|_| false), Vec::with_capacity(nodes));
    let mut steps: Vec<_> = component.ids().map(|id| (id, true)).collect();
    while let Some((id, entering)) = steps.pop() {
        if !entering {
            finished.push(id);
        } else if !std::mem::replace(&mut open[id], true) {
            steps.push((id, false));
            steps.extend(forward.get(id).iter().map(|&next| (next, true)));
        }
    }
    let mut reached = Vec::new();
    for &first in finished.iter().rev() {
        reached.push(first);
        while let Some(id) = reached.pop() {
            if std::mem::take(&mut open[id]) {
                component[id] = first;
                reached.extend(backward.get(id));
            }
        }
    }
    component
}
