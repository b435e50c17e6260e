//! Works out likely call stacks from call edges.
//!
//! Edges do not say which caller a function's costs belong to, so each caller gets a part in proportion
//! to what its calls cost. Calls that close a cycle are left out. Every function keeps its exact self cost.

use std::cmp::Reverse;

use super::Numbering;
use crate::{Builder, EventId, Frame, FrameId, Id, List, Profile, Sample, Shape, StackId, Thread, ThreadId};

/// Paths below this share of the total are not followed, as their number grows exponentially. What they
/// cost goes to each function's heaviest path.
const MIN_SHARE: f64 = 2e-5;

/// The most paths that are followed for one event.
const MAX_PATHS: usize = 1 << 20;

#[derive(Clone, Default)]
struct Node {
    own: i64,
    /// The callees, each with the cost of the calls to it.
    calls: Vec<(usize, f64)>,
    /// The cost of the calls to it, and who made the dearest.
    incoming: f64,
    main_caller: Option<(usize, f64)>,
}

/// The profile with stacks in place of its edges, and only these events.
pub fn stacks(profile: Profile, events: &[EventId]) -> Profile {
    let mut out = Builder::from(profile);
    // Callgrind can put one function in several files.
    let (mut numbers, mut functions) = (Numbering::default(), Vec::new());
    let node_of: List<FrameId, usize> = out.frames.map(|frame| {
        let function = &out.functions[frame.function];
        let (number, is_new) = numbers.number((function.name, function.binary));
        functions.extend(is_new.then_some(frame.function));
        number
    });
    let frames: Vec<_> = functions.into_iter().map(|function| out.frame(Frame::of(function))).collect();
    let thread = if let [only] = *out.threads { only } else { Thread::default() };
    let thread = out.thread(thread);
    let (samples, calls) = (std::mem::take(&mut out.samples), std::mem::take(&mut out.calls));
    for &event in events {
        let mut nodes = vec![Node::default(); frames.len()];
        for sample in samples.iter().filter(|sample| sample.event == event) {
            let own = &mut nodes[node_of[out.stacks[sample.stack].frame]].own;
            *own = own.saturating_add(sample.weight);
        }
        for call in &calls {
            if let Some(&cost) = call.costs.get(event.index()).filter(|&&cost| cost > 0) {
                nodes[node_of[call.caller]].calls.push((node_of[call.callee], cost as f64));
            }
        }
        let order = break_cycles(&mut nodes);
        spread(&mut out, &nodes, &order, &frames, event, thread);
    }
    out.shape = Shape::Stacks;
    out.finish()
}

/// Drops the calls that close a cycle, and returns the nodes with callers before callees.
fn break_cycles(nodes: &mut [Node]) -> Vec<usize> {
    let mut is_called = vec![false; nodes.len()];
    for (caller, node) in nodes.iter_mut().enumerate() {
        node.calls.sort_by_key(|call| call.0);
        node.calls.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 += next.1).is_some());
        node.calls.sort_by_key(|call| Reverse(call.1 as u64));
        node.calls.iter().for_each(|call| is_called[call.0] |= call.0 != caller);
    }
    let mut starts: Vec<_> = (0..nodes.len()).collect();
    starts
        .sort_by_key(|&node| (is_called[node], Reverse(nodes[node].calls.first().map(|call| call.1 as u64))));
    let (mut seen, mut order) = (vec![false; nodes.len()], Vec::with_capacity(nodes.len()));
    for start in starts {
        let mut path = Vec::from_iter((!std::mem::replace(&mut seen[start], true)).then_some((start, 0)));
        while let Some((node, next)) = path.pop() {
            let Some(&(callee, _)) = nodes[node].calls.get(next) else {
                order.push(node);
                continue;
            };
            path.push((node, next + 1));
            path.extend((!std::mem::replace(&mut seen[callee], true)).then_some((callee, 0)));
        }
    }
    order.reverse();
    let mut rank = vec![0; nodes.len()];
    order.iter().enumerate().for_each(|(at, &node)| rank[node] = at);
    for &caller in &order {
        nodes[caller].calls.retain(|call| rank[call.0] > rank[caller]);
        for (callee, cost) in nodes[caller].calls.clone() {
            let callee = &mut nodes[callee];
            callee.incoming += cost;
            callee.main_caller = callee.main_caller.filter(|main| main.1 >= cost).or(Some((caller, cost)));
        }
    }
    order
}

/// Adds samples along the paths from each root.
fn spread(
    out: &mut Builder,
    nodes: &[Node],
    order: &[usize],
    frames: &[FrameId],
    event: EventId,
    thread: ThreadId,
) {
    let mut inclusive = vec![0.0; nodes.len()];
    for &at in order.iter().rev() {
        let callees =
            nodes[at].calls.iter().map(|&(callee, cost)| inclusive[callee] * cost / nodes[callee].incoming);
        inclusive[at] = (nodes[at].own as f64).abs() + callees.sum::<f64>();
    }
    let least = MIN_SHARE * nodes.iter().map(|node| (node.own as f64).abs()).sum::<f64>();
    let add = |out: &mut Builder, stack, weight| {
        out.samples
            .extend((weight != 0).then(|| Sample { count: 0, ..Sample::new(event, thread, stack, weight) }))
    };

    let mut left: Vec<_> = nodes.iter().map(|node| node.own).collect();
    let roots = order.iter().filter(|&&node| nodes[node].main_caller.is_none());
    let mut paths: Vec<(Option<StackId>, usize, f64)> = roots.map(|&root| (None, root, 1.0)).collect();
    for _ in 0..MAX_PATHS {
        let Some((caller, at, share)) = paths.pop() else { break };
        let stack = out.stack(caller, frames[at]);
        let weight = ((nodes[at].own as f64 * share).round() as i64).clamp(left[at].min(0), left[at].max(0));
        left[at] -= weight;
        add(out, stack, weight);
        let callees = nodes[at]
            .calls
            .iter()
            .map(|&(callee, cost)| (Some(stack), callee, share * cost / nodes[callee].incoming));
        paths.extend(callees.filter(|&(_, callee, share)| inclusive[callee] * share >= least));
    }

    let mut heaviest = vec![None; nodes.len()];
    for &at in order {
        let stack = out.stack(nodes[at].main_caller.and_then(|main| heaviest[main.0]), frames[at]);
        heaviest[at] = Some(stack);
        add(out, stack, left[at]);
    }
}
