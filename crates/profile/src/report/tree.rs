//! Adds up a profile that has stacks.
//!
//! Stacks that differ only in what the keys ignore are first made one. Each group of threads then gets its own
//! copy of the paths that it took, so the work grows with the number of distinct paths, and not with their depth.

use foldhash::HashMap;

use super::graph::Calls;
use super::groups::{Buckets, Code, Groups, Who};
use super::{Row, RowId, add};
use crate::list::ids;
use crate::{EventId, List, Profile, StackId};

ids! {
    /// A [`Path`].
    PathId;
    /// A [`Node`].
    NodeId;
}

/// A stack as the keys see it.
struct Path {
    caller: Option<PathId>,
    code: Code,
    /// The nearest path above that ends in the same code.
    recurs: Option<PathId>,
}

/// A path that one group of threads took. A caller comes before its callees.
#[derive(Clone, Copy)]
pub struct Node {
    pub caller: Option<NodeId>,
    /// The nearest node above with the same row.
    pub recurs: Option<NodeId>,
    pub row: RowId,
    /// The cost here and below.
    pub cost: i64,
}

fn paths(profile: &Profile, groups: &Groups) -> (List<PathId, Path>, List<StackId, PathId>) {
    let (mut paths, mut path_of) = (List::<PathId, Path>::default(), List::<StackId, PathId>::default());
    let mut known = HashMap::default();
    for stack in profile.stacks.iter() {
        let (caller, code) = (stack.caller.map(|caller| path_of[caller]), groups.code_of[stack.frame]);
        path_of.push(
            *known.entry((caller, code)).or_insert_with(|| paths.push(Path { caller, code, recurs: None })),
        );
    }
    drop(known);

    // A walk down the tree, which remembers the innermost open path of each code.
    let pairs = paths.ids().filter_map(|id| Some((paths[id].caller?, id))).collect::<Vec<_>>();
    let callees = Buckets::new(paths.len(), pairs.iter().copied());
    let mut open = groups.codes.map(|_| None);
    let mut steps: Vec<_> =
        paths.ids().filter(|&id| paths[id].caller.is_none()).map(|id| (id, true)).collect();
    while let Some((id, entering)) = steps.pop() {
        let path = &mut paths[id];
        if entering {
            path.recurs = open[path.code].replace(id);
            steps.push((id, false));
            steps.extend(callees.get(id).iter().map(|&callee| (callee, true)));
        } else {
            open[path.code] = path.recurs;
        }
    }
    (paths, path_of)
}

/// The rows and the tree of each event.
pub fn add_up(profile: &Profile, groups: &mut Groups) -> Vec<(List<RowId, Row>, Calls)> {
    let (paths, path_of) = paths(profile, groups);
    let mut costs = HashMap::<(EventId, Who, PathId), (i64, u64)>::default();
    for sample in &profile.samples {
        let key = (sample.event, groups.who(sample.thread, sample.cpu), path_of[sample.stack]);
        let (cost, samples) = costs.entry(key).or_default();
        add(cost, sample.weight);
        *samples += u64::from(sample.count);
    }
    let mut costs = Vec::from_iter(costs);
    costs.sort_unstable_by_key(|&(key, _)| key);

    let mut tables = profile.events.map(|_| (List::<RowId, Row>::default(), List::<NodeId, Node>::default()));
    let (mut node_of, mut row_of) = (paths.map(|_| None), groups.codes.map(|_| None));
    let mut new = Vec::new();
    for run in costs.chunk_by(|(a, _), (b, _)| (a.0, a.1) == (b.0, b.1)) {
        let (event, who, _) = run[0].0;
        let (rows, nodes) = &mut tables[event];
        for &((_, _, path), (cost, samples)) in run {
            let known = new.len();
            let outwards = std::iter::successors(Some(path), |&id| paths[id].caller);
            new.extend(outwards.take_while(|&id| node_of[id].is_none()));
            for &id in new[known..].iter().rev() {
                let Path { caller, code, recurs } = paths[id];
                let row = *row_of[code].get_or_insert_with(|| rows.push(groups.row(who, code)));
                let [caller, recurs] = [caller, recurs].map(|path| path.and_then(|path| node_of[path]));
                node_of[id] = Some(nodes.push(Node { caller, recurs, row, cost: 0 }));
            }
            if let Some(node) = node_of[path].map(|id| &mut nodes[id]) {
                node.cost = cost;
                add(&mut rows[node.row].own, cost);
                rows[node.row].samples += samples;
            }
        }
        new.drain(..).for_each(|id| (node_of[id], row_of[paths[id].code]) = (None, None));
    }

    let finish = |table: &mut (List<RowId, Row>, List<NodeId, Node>)| {
        let (mut rows, mut nodes) = std::mem::take(table);
        for id in nodes.ids().rev() {
            let Node { caller, recurs, row, cost } = nodes[id];
            caller.inspect(|&caller| add(&mut nodes[caller].cost, cost));
            if recurs.is_none() {
                add(&mut rows[row].inclusive, cost);
            }
        }
        (rows, Calls::tree(nodes))
    };
    tables.iter_mut().map(finish).collect()
}
