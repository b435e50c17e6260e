//! What a row called, and what called it.

use std::cell::OnceCell;
use std::cmp::Reverse;

use super::edges::Edge;
use super::groups::Buckets;
use super::tree::{Node, NodeId};
use super::{RowId, Table, add, sum};
use crate::List;

/// Which way a call graph goes from its row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// To what it called.
    Callees,
    /// To what called it.
    Callers,
}

/// Where a call graph stops.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most calls from the row.
    pub depth: usize,
    /// The least share of its parent that a branch may have, from 0 to 1.
    pub share: f64,
}

/// A node of a call graph. Each is followed by its own branches, costliest first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Branch {
    /// The caller or callee.
    pub row: RowId,
    /// How many calls it is from the graph's row, from 1.
    pub depth: usize,
    /// The cost that goes this way.
    pub cost: i64,
    /// The part of that which goes no further.
    pub ends_here: i64,
    /// The cost of the branch or row that it comes from.
    pub parent_cost: i64,
    /// Whether it is the last branch of its parent.
    pub last: bool,
    /// How many calls there were, in a profile with call edges.
    pub calls: Option<u64>,
    /// Whether the calls lead back to their caller, so that `cost` holds some costs more than once.
    pub recursive: bool,
}

/// Who called whom. The indexes are built if a graph is asked for.
pub enum Calls {
    Tree(List<NodeId, Node>, OnceCell<TreeIndex>),
    /// With the edges from each row, and to it.
    Edges(Vec<Edge>, OnceCell<[Buckets<RowId, Edge>; 2]>),
}

pub struct TreeIndex {
    callees: Buckets<NodeId, NodeId>,
    nodes_of: Buckets<RowId, NodeId>,
    /// The part of each node's cost in which it is the innermost node of its row.
    innermost: List<NodeId, i64>,
}

impl Calls {
    pub fn tree(nodes: List<NodeId, Node>) -> Self {
        Self::Tree(nodes, OnceCell::new())
    }

    pub fn edges(edges: Vec<Edge>) -> Self {
        Self::Edges(edges, OnceCell::new())
    }
}

impl TreeIndex {
    fn new(nodes: &List<NodeId, Node>, rows: usize) -> Self {
        let mut innermost = nodes.map(|node| node.cost);
        for node in nodes.iter() {
            node.recurs.inspect(|&outer| add(&mut innermost[outer], node.cost.saturating_neg()));
        }
        let entries: Vec<_> = nodes.entries().collect();
        Self {
            callees: Buckets::new(
                nodes.len(),
                entries.iter().filter_map(|&(id, node)| Some((node.caller?, id))),
            ),
            nodes_of: Buckets::new(rows, entries.iter().map(|&(id, node)| (node.row, id))),
            innermost,
        }
    }

    /// Where a row's graph starts, so that each cost is in it once: at the outermost of the row's frames on
    /// the way down, and at the innermost on the way up.
    fn starts(&self, nodes: &List<NodeId, Node>, row: RowId, direction: Direction) -> Vec<(NodeId, i64)> {
        let start = |&id: &NodeId| match direction {
            Direction::Callees => nodes[id].recurs.is_none().then_some((id, nodes[id].cost)),
            Direction::Callers => (self.innermost[id] != 0).then_some((id, self.innermost[id])),
        };
        self.nodes_of.get(row).iter().filter_map(start).collect()
    }

    /// One call on from `from`, gathered by row, costliest first.
    fn step(&self, nodes: &List<NodeId, Node>, from: &[(NodeId, i64)], direction: Direction) -> Vec<Fork> {
        let mut next = Vec::new();
        for &(id, cost) in from {
            match direction {
                Direction::Callees => {
                    next.extend(self.callees.get(id).iter().map(|&it| (it, nodes[it].cost)))
                }
                Direction::Callers => next.extend(nodes[id].caller.map(|caller| (caller, cost))),
            }
        }
        next.sort_by_key(|&(id, _)| nodes[id].row);
        let fork = |run: &[(NodeId, i64)]| Fork {
            row: nodes[run[0].0].row,
            cost: sum(run.iter().map(|it| it.1)),
            nodes: run.to_vec(),
        };
        let mut forks: Vec<_> = next.chunk_by(|a, b| nodes[a.0].row == nodes[b.0].row).map(fork).collect();
        forks.sort_by_key(|fork| Reverse(fork.cost));
        forks
    }
}

struct Fork {
    row: RowId,
    cost: i64,
    nodes: Vec<(NodeId, i64)>,
}

impl Limits {
    fn keep(&self, cost: i64, parent_cost: i64, depth: usize) -> bool {
        depth <= self.depth && (cost as f64).abs() >= self.share * (parent_cost as f64).abs()
    }
}

impl Table<'_> {
    /// The call graph of a row. Call edges give one level: they do not say where a call's cost went next.
    pub fn graph(&self, row: RowId, direction: Direction, limits: Limits) -> Vec<Branch> {
        let (nodes, index) = match &self.calls {
            Calls::Tree(nodes, index) => {
                (nodes, index.get_or_init(|| TreeIndex::new(nodes, self.rows.len())))
            }
            Calls::Edges(edges, index) => return self.neighbours(edges, index, row, direction, limits),
        };
        let (mut branches, mut waiting) = (Vec::<Branch>::new(), Vec::new());
        let (mut here, mut cost, mut depth) =
            (index.starts(nodes, row, direction), self.rows[row].inclusive, 0);
        loop {
            let mut forks = index.step(nodes, &here, direction);
            if let Some(branch) = branches.last_mut() {
                branch.ends_here = cost.saturating_sub(sum(forks.iter().map(|fork| fork.cost)));
            }
            forks.retain(|fork| limits.keep(fork.cost, cost, depth + 1));
            waiting.extend(
                forks.into_iter().rev().enumerate().map(|(at, fork)| (fork, cost, depth + 1, at == 0)),
            );
            let Some((fork, parent_cost, next_depth, last)) = waiting.pop() else { return branches };
            (here, cost, depth) = (fork.nodes, fork.cost, next_depth);
            let row = fork.row;
            branches.push(Branch {
                row,
                depth,
                cost,
                ends_here: 0,
                parent_cost,
                last,
                calls: None,
                recursive: false,
            });
        }
    }

    fn neighbours(
        &self,
        edges: &[Edge],
        index: &OnceCell<[Buckets<RowId, Edge>; 2]>,
        row: RowId,
        direction: Direction,
        limits: Limits,
    ) -> Vec<Branch> {
        let by = |end: fn(&Edge) -> RowId| {
            Buckets::new(self.rows.len(), edges.iter().map(move |it| (end(it), *it)))
        };
        let [from, to] = index.get_or_init(|| [by(|edge| edge.caller), by(|edge| edge.callee)]);
        let mut edges = if direction == Direction::Callees { from } else { to }.get(row).to_vec();
        let other = |edge: &Edge| if direction == Direction::Callees { edge.callee } else { edge.caller };
        edges.sort_by_key(other);
        let parent_cost = self.rows[row].inclusive;
        let branch = |run: &[Edge]| {
            let (cost, recursive) = (sum(run.iter().map(|it| it.cost)), run.iter().any(|it| it.recursive));
            let calls = Some(run.iter().map(|it| it.count).fold(0, u64::saturating_add));
            Branch {
                row: other(&run[0]),
                depth: 1,
                cost,
                ends_here: cost,
                parent_cost,
                last: false,
                calls,
                recursive,
            }
        };
        let runs = edges.chunk_by(|a, b| other(a) == other(b));
        let mut branches: Vec<_> =
            runs.map(branch).filter(|it| limits.keep(it.cost, parent_cost, 1)).collect();
        branches.sort_by_key(|branch| (branch.recursive, Reverse(branch.cost)));
        branches.last_mut().into_iter().for_each(|branch| branch.last = true);
        branches
    }

    /// The row whose graph holds all of this row's graph, because it is the only way to it.
    pub fn only_way_in(&self, row: RowId, direction: Direction) -> Option<RowId> {
        let Calls::Tree(nodes, index) = &self.calls else { return None };
        let index = index.get_or_init(|| TreeIndex::new(nodes, self.rows.len()));
        let starts = index.starts(nodes, row, direction);
        let back = if direction == Direction::Callees { Direction::Callers } else { Direction::Callees };
        let mut forks = index.step(nodes, &starts, back);
        forks.retain(|fork| fork.row != row);
        match forks[..] {
            [Fork { row: other, cost, .. }] if cost == self.rows[row].inclusive => Some(other),
            _ => None,
        }
    }
}
