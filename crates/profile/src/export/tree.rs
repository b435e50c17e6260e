//! The tree of calls between names, which folded stacks and flame graphs both show.

use std::borrow::Cow;

use super::Numbering;
use crate::{BinaryId, List, Profile, StackId};

/// One name at one place in the tree.
#[derive(Clone, Copy, Default)]
pub struct Node {
    pub name: usize,
    pub binary: Option<BinaryId>,
    pub depth: usize,
    /// The cost here, without that of the nodes above.
    pub own: i64,
}

/// A profile's stacks, merged by name and each under the name of its thread.
pub struct Tree<'a> {
    pub names: Vec<Cow<'a, str>>,
    /// Each node before its children, and those in the order of their names.
    pub nodes: Vec<Node>,
}

impl<'a> Tree<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let mut names = Numbering::default();
        let mut function_names = profile.functions.map(|_| None);
        // Nodes are numbered by their parent and name.
        let (mut numbers, mut nodes) = (Numbering::default(), Vec::<Node>::new());
        let mut child = |nodes: &mut Vec<Node>, parent: Option<usize>, name, binary| {
            let (number, is_new) = numbers.number((parent, name));
            if is_new {
                nodes.push(Node {
                    name,
                    binary,
                    depth: parent.map_or(0, |parent| nodes[parent].depth + 1),
                    own: 0,
                });
            }
            number
        };
        let roots = profile.threads.map(|thread| {
            let name = profile.strings.get(thread.name).filter(|name| !name.is_empty())?;
            Some(child(&mut nodes, None, names.of(Cow::Borrowed(name)), None))
        });

        let mut samples: Vec<_> = profile.samples.iter().collect();
        samples.sort_by_key(|sample| roots[sample.thread]);
        // The node of each stack, under the root that it was last seen with.
        let mut known: List<StackId, Option<(Option<usize>, usize)>> = profile.stacks.map(|_| None);
        let mut path = Vec::new();
        for sample in samples {
            let root = roots[sample.thread];
            let (mut next, mut node) = (Some(sample.stack), root);
            while let Some(stack) = next {
                if let Some((_, found)) = known[stack].filter(|known| known.0 == root) {
                    node = Some(found);
                    break;
                }
                path.push(stack);
                next = profile.stacks[stack].caller;
            }
            while let Some(stack) = path.pop() {
                let function = profile.frames[profile.stacks[stack].frame].function;
                let name = *function_names[function]
                    .get_or_insert_with(|| names.of(profile.function_name(function)));
                let found = child(&mut nodes, node, name, profile.functions[function].binary);
                (node, known[stack]) = (Some(found), Some((root, found)));
            }
            node.inspect(|&node| nodes[node].own = nodes[node].own.saturating_add(sample.weight));
        }

        let names: Vec<_> = names.0.into_iter().collect();
        let mut children: Vec<_> =
            numbers.iter().zip(0..).map(|(&(parent, name), node)| (parent, name, node)).collect();
        children.sort_unstable_by_key(|&(parent, name, _)| (parent, &names[name]));
        let of = |parent: Option<usize>| {
            let rest = &children[children.partition_point(|child| child.0 < parent)..];
            rest[..rest.partition_point(|child| child.0 == parent)].iter().rev().map(|child| child.2)
        };
        let (mut waiting, mut ordered): (Vec<usize>, _) =
            (of(None).collect(), Vec::with_capacity(nodes.len()));
        while let Some(node) = waiting.pop() {
            ordered.push(nodes[node]);
            waiting.extend(of(Some(node)));
        }
        Self { names, nodes: ordered }
    }
}
