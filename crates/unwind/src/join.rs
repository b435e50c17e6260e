//! Completes stacks that are deeper than their copy, from the same thread's other samples.
//!
//! If another sample has the same return address at the same stack pointer, the frames above it are taken to be
//! the same too. That is wrong only if the thread got there by another path that takes exactly as much stack, so
//! a sample that is near in time is preferred.

use foldhash::HashMap;

use crate::{End, Frame};

/// Collects the stacks of a recording, in order of time, and gives them back joined.
///
/// `Label` is whatever the caller makes of a frame, such as its function.
///
/// ```
/// use droidperf_unwind::{End, Frame, FrameKind, Joiner};
///
/// let frame = |address, sp| Frame { address, sp, kind: FrameKind::Caller };
/// let mut joiner = Joiner::default();
/// joiner.add(7, &[frame(3, 0x100), frame(2, 0x200)], End::StackCopyEnded, |frame| frame.address);
/// joiner.add(7, &[frame(2, 0x200), frame(1, 0x300)], End::Whole, |frame| frame.address);
///
/// let stacks = joiner.finish(|callers, label| callers.unwrap_or(0) * 10 + label);
/// assert_eq!(stacks, [(Some(123), End::Whole), (Some(12), End::Whole)]);
/// ```
pub struct Joiner<Label> {
    nodes: Vec<Node<Label>>,
    trees: Vec<Tree>,
    /// Each thread's latest stack, outermost first. The next one shares its nodes as far as they agree.
    latest: HashMap<u32, Vec<NodeId>>,
    /// The innermost node of each stack, unless it has no frames, and how its own unwind ended.
    stacks: Vec<(Option<NodeId>, End)>,
}

type NodeId = u32;

struct Node<Label> {
    address: u64,
    sp: u64,
    caller: Option<NodeId>,
    tree: u32,
    label: Label,
}

/// The stacks of one thread that share an outermost frame.
struct Tree {
    root: NodeId,
    thread: u32,
    end: End,
}

impl<Label> Default for Joiner<Label> {
    fn default() -> Self {
        Self { nodes: Vec::new(), trees: Vec::new(), latest: HashMap::default(), stacks: Vec::new() }
    }
}

impl<Label> Joiner<Label> {
    /// Adds the result of an unwind, and gives its index in what [`Self::finish`] returns.
    /// `label` is called only for the frames that the thread's previous stack lacks.
    pub fn add(
        &mut self,
        thread: u32,
        frames: &[Frame],
        end: End,
        mut label: impl FnMut(&Frame) -> Label,
    ) -> usize {
        let (nodes, trees) = (&mut self.nodes, &mut self.trees);
        let path = self.latest.entry(thread).or_default();
        let is = |id: NodeId, frame: &Frame| {
            (nodes[id as usize].address, nodes[id as usize].sp) == (frame.address, frame.sp)
        };
        let overlap = frames.last().and_then(|outermost| {
            if end != End::StackCopyEnded {
                return (trees[nodes[*path.first()? as usize].tree as usize].end == end).then_some(0);
            }
            let above = path.partition_point(|&id| nodes[id as usize].sp > outermost.sp);
            let mut level = (above..path.len()).take_while(|&at| nodes[path[at] as usize].sp == outermost.sp);
            level.find(|&at| is(path[at], outermost))
        });
        let agree = |at: usize| {
            path[at..].iter().zip(frames.iter().rev()).take_while(|(id, frame)| is(**id, frame)).count()
        };
        let (above, shared) = overlap.map_or((0, 0), |at| (at, agree(at)));
        path.truncate(above + shared);

        for frame in frames.iter().rev().skip(shared) {
            let (id, caller) = (nodes.len() as NodeId, path.last().copied());
            if caller.is_none() {
                trees.push(Tree { root: id, thread, end });
            }
            let tree = caller.map_or(trees.len() as u32 - 1, |caller| nodes[caller as usize].tree);
            nodes.push(Node { address: frame.address, sp: frame.sp, caller, tree, label: label(frame) });
            path.push(id);
        }
        self.stacks.push((path.last().copied(), end));
        self.stacks.len() - 1
    }

    /// Builds each stack from the outside in, with `push`, and says how it ends once joined. Frames that stacks
    /// share are pushed once. Only a stack without frames has no value.
    pub fn finish<Stack: Copy>(
        mut self,
        mut push: impl FnMut(Option<Stack>, &Label) -> Stack,
    ) -> Vec<(Option<Stack>, End)> {
        self.graft();
        let (mut built, mut unbuilt) = (vec![None; self.nodes.len()], Vec::new());
        let build = |&(innermost, end): &(Option<NodeId>, End)| {
            let Some(innermost) = innermost else { return (None, end) };
            let outwards = std::iter::successors(Some(innermost), |&id| self.node(id).caller);
            unbuilt.extend(outwards.take_while(|&id| built[id as usize].is_none()));
            for id in unbuilt.drain(..).rev() {
                let node = self.node(id);
                built[id as usize] =
                    Some(push(node.caller.and_then(|caller| built[caller as usize]), &node.label));
            }
            (built[innermost as usize], self.tree(innermost).end)
        };
        self.stacks.iter().map(build).collect()
    }

    fn node(&self, id: NodeId) -> &Node<Label> {
        &self.nodes[id as usize]
    }

    fn tree(&self, id: NodeId) -> &Tree {
        &self.trees[self.node(id).tree as usize]
    }

    /// Gives the root of each tree that was cut short the caller of the same frame in another tree.
    fn graft(&mut self) {
        let key = |id: NodeId| (self.node(id).sp, self.node(id).address, self.tree(id).thread);
        let mut cuts: HashMap<_, (Vec<NodeId>, Vec<NodeId>)> = HashMap::default();
        for tree in self.trees.iter().filter(|tree| tree.end == End::StackCopyEnded) {
            cuts.entry(key(tree.root)).or_default().0.push(tree.root);
        }
        // A donor's tree must reach further up the stack, which also rules out cycles.
        for id in 0..self.nodes.len() as NodeId {
            if let Some((_, donors)) =
                cuts.get_mut(&key(id)).filter(|_| self.node(self.tree(id).root).sp > self.node(id).sp)
            {
                donors.push(id);
            }
        }
        // From the top of the stack down, so that a donor's own end is settled before it is used.
        let mut cuts = Vec::from_iter(cuts);
        cuts.sort_unstable_by_key(|&(key, _)| std::cmp::Reverse(key));
        for (_, (roots, mut donors)) in cuts {
            let whole = |&id: &NodeId| self.tree(id).end == End::Whole;
            if donors.iter().any(whole) {
                donors.retain(whole);
            }
            for root in roots {
                // Nodes are numbered in order of time: take the last one before, or else the first.
                let before = donors.partition_point(|&donor| donor < root);
                let Some(&donor) = donors.get(before.saturating_sub(1)) else { break };
                let (caller, end) = (self.node(donor).caller, self.tree(donor).end);
                let root = &mut self.nodes[root as usize];
                root.caller = caller;
                self.trees[root.tree as usize].end = end;
            }
        }
    }
}
