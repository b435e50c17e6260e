//! The tree that a mangled name is read into, and the state of reading it.

/// How deeply the parts of a name may nest.
pub const DEEPEST: u32 = 256;

/// A node's place in the tree. Names refer to their own earlier parts, so nodes are shared.
pub type Id = usize;

/// A run of [`Tree::children`].
pub type Run = (usize, usize);

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Text(&'a str),
    /// Printed one after another.
    Joined(Run),
    /// Printed with commas between those that print anything.
    List(Run),
    /// Brackets. Inside `<` and `>`, a comparison needs more of them.
    Enclosed(&'static str, Id, &'static str),
    Greater(Id),
    /// An expression, and how loosely it binds.
    Expression(Id, u8),
    /// A name with its scope, tags or template arguments, and the bare name that its constructors take.
    Named(Id, Option<Id>),
    /// One of the abbreviations for a class of characters: its short name, and its template.
    Stream(&'static str, &'static str),
    /// A type and its `const`, `volatile` or `restrict`.
    Qualified(Id, &'static str),
    /// A type and `*`, `&` or `&&`.
    Pointer(Id, &'static str),
    Member {
        class: Id,
        member: Id,
    },
    Array {
        element: Id,
        length: Id,
    },
    /// A function, or without a name its type.
    Function {
        result: Option<Id>,
        name: Option<Id>,
        parameters: Id,
        suffix: Id,
    },
    /// A parameter pack, which prints as the element that the enclosing expansion has reached.
    Pack(Run),
    Expansion(Id),
    /// A template parameter whose argument comes later, as in `operator T<int>`.
    Forward(usize),
}

#[derive(Default)]
pub struct Tree<'a> {
    pub nodes: Vec<Node<'a>>,
    pub children: Vec<Id>,
}

impl Tree<'_> {
    pub fn run(&self, (start, end): Run) -> &[Id] {
        &self.children[start..end]
    }
}

#[derive(Default)]
pub struct Parser<'a> {
    pub rest: &'a str,
    pub tree: Tree<'a>,
    /// What `S_`, `S0_`, … stand for.
    pub substitutions: Vec<Id>,
    /// What `T_`, `T0_`, … stand for.
    pub arguments: Vec<Id>,
    /// The [`Node::Forward`]s that still wait for their arguments.
    pub forwards: Vec<Id>,
    pub in_conversion: bool,
    pub in_lambda: bool,
    depth: u32,
}

/// Text or a node.
pub trait Part<'a> {
    fn id(self, parser: &mut Parser<'a>) -> Id;
}

impl<'a> Part<'a> for Id {
    fn id(self, _: &mut Parser<'a>) -> Id {
        self
    }
}

impl<'a> Part<'a> for &'a str {
    fn id(self, parser: &mut Parser<'a>) -> Id {
        parser.add(Node::Text(self))
    }
}

/// A node that prints each [`Part`] in turn. The parts are evaluated in order.
macro_rules! join {
    ($parser:ident, $($part:expr),+) => {{
        let parts = [$({
            let part = $part;
            $parser.part(part)
        }),+];
        let run = $parser.run(&parts);
        $parser.add($crate::demangle::tree::Node::Joined(run))
    }};
}
pub(super) use join;

impl<'a> Parser<'a> {
    pub fn new(rest: &'a str) -> Self {
        let tree =
            Tree { nodes: Vec::with_capacity(rest.len() * 2), children: Vec::with_capacity(rest.len()) };
        Self { rest, tree, ..Self::default() }
    }

    pub fn add(&mut self, node: Node<'a>) -> Id {
        self.tree.nodes.push(node);
        self.tree.nodes.len() - 1
    }

    pub fn part(&mut self, part: impl Part<'a>) -> Id {
        part.id(self)
    }

    pub fn run(&mut self, ids: &[Id]) -> Run {
        self.tree.children.extend_from_slice(ids);
        (self.tree.children.len() - ids.len(), self.tree.children.len())
    }

    pub fn parenthesized(&mut self, inner: Id) -> Id {
        self.add(Node::Enclosed("(", inner, ")"))
    }

    /// Makes `id` the next substitution.
    pub fn remember(&mut self, id: Id) -> Id {
        self.substitutions.push(id);
        id
    }

    /// The next two bytes, or NULs.
    pub fn peek(&self) -> [u8; 2] {
        [0, 1].map(|at| self.rest.as_bytes().get(at).copied().unwrap_or(0))
    }

    pub fn take(&mut self, len: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(len)?;
        self.rest = rest;
        Some(taken)
    }

    pub fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().take_while(wanted).count()).unwrap_or_default()
    }

    pub fn digits(&mut self) -> &'a str {
        self.take_while(u8::is_ascii_digit)
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub fn expect(&mut self, prefix: &str) -> Option<()> {
        self.eat(prefix).then_some(())
    }

    /// The text that goes with whichever of the codes is next.
    pub fn choose(&mut self, codes: &[(&str, &'static str)]) -> Option<&'static str> {
        codes.iter().find(|(code, _)| self.eat(code)).map(|&(_, text)| text)
    }

    /// A list of items, for as long as `ended` is false.
    pub fn list_until(
        &mut self,
        ended: impl Fn(&mut Self) -> bool,
        item: impl Fn(&mut Self) -> Option<Id>,
    ) -> Option<Id> {
        let mut items = Vec::new();
        while !ended(self) {
            items.push(item(self)?);
        }
        let run = self.run(&items);
        Some(self.add(Node::List(run)))
    }

    /// A list of items that `E` ends.
    pub fn list(&mut self, item: impl Fn(&mut Self) -> Option<Id>) -> Option<Id> {
        self.list_until(|parser| parser.eat("E"), item)
    }

    /// Runs a rule that may come back to itself.
    pub fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Option<Id>) -> Option<Id> {
        self.depth += 1;
        let id = if self.depth > DEEPEST { None } else { rule(self) };
        self.depth -= 1;
        id
    }
}
