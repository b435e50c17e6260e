//! Collects one row's arguments, whose keys are paths such as `debug.sizes[2].width`.

use droidperf_table::{Opt, Str};
use foldhash::HashMap;

use crate::build::{Builder, Stat};
use crate::{Arg, ArgSetId, ArgValue};

/// How many steps a key may have, and how many bytes.
const MAX_DEPTH: u8 = 128;
const MAX_LENGTH: usize = 4096;

/// A key. Its text is put together once, however many rows have it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u32);

/// What leads from a key to one below it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    Name(Str),
    Index(u32),
}

#[derive(Default)]
struct Node {
    text: Str,
    /// The text without indices.
    flat: Str,
    from: Option<(Key, Step)>,
    depth: u8,
    /// The set that the two fields below are about.
    set: u64,
    /// Where its value is.
    position: Option<u32>,
    /// How many elements it has, as an array.
    length: u32,
}

/// The set in hand, and every key that any set has had.
#[derive(Default)]
pub struct ArgSet {
    nodes: Vec<Node>,
    by_text: HashMap<Str, Key>,
    below: HashMap<(Key, Step), Key>,
    set: u64,
    args: Vec<Arg>,
    old: Opt<ArgSetId>,
    has_changed: bool,
}

impl ArgSet {
    /// Starts from the arguments that a row has. Values replace theirs, and arrays continue theirs.
    #[inline]
    pub fn open(&mut self, out: &Builder, old: Opt<ArgSetId>) {
        self.set += 1;
        self.args.clear();
        for (text, value) in old.get().into_iter().flat_map(|old| out.trace.args.iter(old)) {
            let mut key = self.key(text);
            self.put(key, value);
            while let Some((parent, step)) = self.nodes[key.0 as usize].from {
                if let Step::Index(index) = step {
                    let length = self.length(parent);
                    *length = (index + 1).max(*length);
                }
                key = parent;
            }
        }
        (self.old, self.has_changed) = (old, false);
    }

    /// Stores the set, in place of the one that it started from.
    #[inline]
    pub fn close(&mut self, out: &mut Builder) -> Opt<ArgSetId> {
        if !self.has_changed {
            return self.old;
        }
        self.old.get().inspect(|&old| out.trace.args.discard(old));
        out.trace.args.add(self.args.iter().copied()).into()
    }

    /// The key with this text.
    #[inline]
    pub fn key(&mut self, text: Str) -> Key {
        *self.by_text.entry(text).or_insert_with(|| {
            self.nodes.push(Node { text, flat: text, ..Node::default() });
            Key(self.nodes.len() as u32 - 1)
        })
    }

    /// The key one step below another.
    #[inline]
    pub fn below(&mut self, out: &mut Builder, parent: Key, step: Step) -> Result<Key, Stat> {
        self.below.get(&(parent, step)).copied().map_or_else(|| self.add_below(out, parent, step), Ok)
    }

    /// How many elements an array has so far.
    #[inline]
    pub fn length(&mut self, array: Key) -> &mut u32 {
        &mut self.node(array).length
    }

    #[inline]
    pub fn put(&mut self, key: Key, value: ArgValue) {
        let next = self.args.len() as u32;
        let node = self.node(key);
        let (arg, position) = ((node.text, value), *node.position.get_or_insert(next));
        match self.args.get_mut(position as usize) {
            Some(known) if *known == arg => return,
            Some(known) => *known = arg,
            None => self.args.push(arg),
        }
        self.has_changed = true;
    }

    /// Sets an argument whose key is known at compile time.
    #[inline]
    pub fn set(&mut self, out: &mut Builder, key: &'static str, value: ArgValue) {
        let key = self.key(out.strings.name(key));
        self.put(key, value);
    }

    /// As [`ArgSet::set`], unless the argument has a value.
    #[inline]
    pub fn set_once(&mut self, out: &mut Builder, key: &'static str, value: ArgValue) {
        let key = self.key(out.strings.name(key));
        if self.node(key).position.is_none() {
            self.put(key, value);
        }
    }

    #[inline]
    fn node(&mut self, key: Key) -> &mut Node {
        let node = &mut self.nodes[key.0 as usize];
        if node.set != self.set {
            (node.set, node.position, node.length) = (self.set, None, 0);
        }
        node
    }

    #[cold]
    fn add_below(&mut self, out: &mut Builder, parent: Key, step: Step) -> Result<Key, Stat> {
        let Node { text, flat, depth, .. } = self.nodes[parent.0 as usize];
        let strings = &mut out.strings;
        let name_length = if let Step::Name(name) = step { strings[name].len() } else { 0 };
        if depth >= MAX_DEPTH || strings[text].len() + name_length >= MAX_LENGTH {
            return Err(Stat::track_event_argument_too_deep);
        }
        let [text, flat] = match step {
            Step::Name(name) => [text, flat].map(|path| format!("{}.{}", &strings[path], &strings[name])),
            Step::Index(index) => [format!("{}[{index}]", &strings[text]), strings[flat].to_owned()],
        }
        .map(|path| strings.intern(&path));
        if flat != text {
            out.trace.args.set_flat_key(text, flat);
        }
        let key = self.key(text);
        let node = &mut self.nodes[key.0 as usize];
        (node.flat, node.from, node.depth) = (flat, Some((parent, step)), node.depth.max(depth + 1));
        self.below.insert((parent, step), key);
        Ok(key)
    }
}
