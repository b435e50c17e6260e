//! Spells a tree as LLVM does, and so as simpleperf, Perfetto and Android's tombstones do.

use super::tree::{DEEPEST, Id, Node, Tree};

/// A name can refer to its own parts, so a short one can stand for gigabytes.
const LONGEST: usize = 1 << 18;
const MOST_STEPS: usize = 1 << 20;

struct Printer<'a> {
    tree: &'a Tree<'a>,
    out: String,
    /// The element that the innermost expansion has reached, and the size of its pack once one is met.
    pack: (usize, Option<usize>),
    in_angles: bool,
    depth: u32,
    steps: usize,
}

pub fn print(tree: &Tree, root: Id) -> Option<String> {
    let out = String::with_capacity(2 * tree.nodes.len());
    let mut printer = Printer { tree, out, pack: (0, None), in_angles: false, depth: 0, steps: 0 };
    printer.whole(root).map(|()| printer.out)
}

impl<'a> Printer<'a> {
    fn put(&mut self, text: &str) -> Option<()> {
        self.out.push_str(text);
        (self.out.len() <= LONGEST).then_some(())
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps <= MOST_STEPS && self.depth <= 4 * DEEPEST).then_some(())
    }

    /// The node, or for a pack its current element.
    fn resolve(&mut self, mut id: Id) -> Option<Node<'a>> {
        loop {
            self.step()?;
            let Node::Pack(run) = self.tree.nodes[id] else { return Some(self.tree.nodes[id]) };
            self.pack.1.get_or_insert(run.1 - run.0);
            let Some(&element) = self.tree.run(run).get(self.pack.0) else { return Some(Node::Text("")) };
            id = element;
        }
    }

    /// What a type is, below its qualifiers and, if asked, its pointers.
    fn core(&mut self, mut id: Id, through_pointers: bool) -> Option<Node<'a>> {
        loop {
            id = match self.resolve(id)? {
                Node::Qualified(inner, _) => inner,
                Node::Pointer(inner, _) | Node::Member { member: inner, .. } if through_pointers => inner,
                node => return Some(node),
            }
        }
    }

    /// Whether part of the type is written after the name that it declares.
    fn has_tail(&mut self, id: Id, through_pointers: bool) -> Option<bool> {
        Some(matches!(self.core(id, through_pointers)?, Node::Array { .. } | Node::Function { .. }))
    }

    /// A reference to a reference is one reference, an rvalue only if both are.
    fn collapse(&mut self, mut target: Id, mut sign: &'static str) -> Option<(Id, &'static str)> {
        while let (Node::Pointer(inner, inner_sign @ ("&" | "&&")), "&" | "&&") =
            (self.resolve(target)?, sign)
        {
            (target, sign) = (inner, sign.min(inner_sign));
        }
        Some((target, sign))
    }

    fn whole(&mut self, id: Id) -> Option<()> {
        self.head(id)?;
        self.tail(id)
    }

    /// What is written before the name that a type declares: `void (*` in `void (*name)(int)`.
    fn head(&mut self, id: Id) -> Option<()> {
        self.depth += 1;
        match self.resolve(id)? {
            Node::Text(text) | Node::Stream(text, _) => self.put(text)?,
            Node::Joined(run) => self.tree.run(run).iter().try_for_each(|&part| self.whole(part))?,
            Node::List(run) => self.list(self.tree.run(run))?,
            Node::Enclosed(open, inner, close) => self.enclosed(open, inner, close)?,
            Node::Greater(inner) if self.in_angles => self.enclosed("(", inner, ")")?,
            Node::Greater(inner) | Node::Expression(inner, _) | Node::Named(inner, _) => self.whole(inner)?,
            Node::Qualified(inner, words) => self.head(inner).and_then(|()| self.put(words))?,
            Node::Pointer(target, sign) => {
                let (target, sign) = self.collapse(target, sign)?;
                self.head(target)?;
                let open = match self.core(target, false)? {
                    Node::Array { .. } => " (",
                    Node::Function { .. } => "(",
                    _ => "",
                };
                self.put(open).and(self.put(sign))?;
            }
            Node::Member { class, member } => {
                self.head(member)?;
                let open = if self.has_tail(member, false)? { "(" } else { " " };
                self.put(open).and(self.whole(class)).and(self.put("::*"))?;
            }
            Node::Array { element, .. } => self.head(element)?,
            Node::Function { result, name, .. } => {
                if let Some(result) = result {
                    self.head(result)?;
                    if name.is_none() || !self.has_tail(result, true)? {
                        self.put(" ")?;
                    }
                }
                name.map_or(Some(()), |name| self.whole(name))?;
            }
            Node::Expansion(pattern) => self.expansion(pattern)?,
            Node::Pack(_) | Node::Forward(_) => return None,
        }
        self.depth -= 1;
        Some(())
    }

    /// What is written after the name.
    fn tail(&mut self, id: Id) -> Option<()> {
        self.depth += 1;
        match self.resolve(id)? {
            Node::Qualified(inner, _) => self.tail(inner)?,
            Node::Pointer(target, sign) => {
                self.collapse(target, sign).and_then(|(target, _)| self.close(target))?
            }
            Node::Member { member, .. } => self.close(member)?,
            Node::Array { element, length } => {
                self.put(if self.out.ends_with(']') { "" } else { " " })?;
                self.enclosed("[", length, "]")?;
                self.tail(element)?;
            }
            Node::Function { result, parameters, suffix, .. } => {
                self.enclosed("(", parameters, ")")?;
                result.map_or(Some(()), |result| self.tail(result))?;
                self.whole(suffix)?;
            }
            _ => {}
        }
        self.depth -= 1;
        Some(())
    }

    fn close(&mut self, target: Id) -> Option<()> {
        if self.has_tail(target, false)? {
            self.put(")")?;
        }
        self.tail(target)
    }

    fn enclosed(&mut self, open: &str, inner: Id, close: &str) -> Option<()> {
        let outer = std::mem::replace(&mut self.in_angles, open == "<");
        self.put(open)?;
        self.whole(inner)?;
        self.in_angles = outer;
        self.put(close)
    }

    fn list(&mut self, items: &[Id]) -> Option<()> {
        let start = self.out.len();
        for &item in items {
            let before = self.out.len();
            self.put(if before == start { "" } else { ", " })?;
            let after_comma = self.out.len();
            self.whole(item)?;
            if self.out.len() == after_comma {
                self.out.truncate(before);
            }
        }
        Some(())
    }

    /// Prints `pattern` once for each element of the pack in it.
    fn expansion(&mut self, pattern: Id) -> Option<()> {
        let (outer, start) = (std::mem::take(&mut self.pack), self.out.len());
        self.whole(pattern)?;
        match self.pack.1 {
            None => self.put("...")?,
            Some(0) => self.out.truncate(start),
            Some(size) => {
                for index in 1..size {
                    self.pack.0 = index;
                    self.put(", ")?;
                    self.whole(pattern)?;
                }
            }
        }
        self.pack = outer;
        Some(())
    }
}
