//! A map for the lookups that every event makes.

use std::hash::Hash;

use foldhash::HashMap;

/// A key that can pick a place in a small table in a cycle or two.
pub trait Spread: Copy + Eq + Hash {
    fn spread(&self) -> usize;
}

const SLOTS: usize = 4096;

/// A hash map behind a table of the entries that were last used. A hit there takes one comparison, with none of
/// a hash map's probing; keys that collide there are still found in the map.
pub struct Cached<K, V> {
    recent: Box<[Option<(K, V)>; SLOTS]>,
    all: HashMap<K, V>,
}

impl<K: Spread, V: Copy> Default for Cached<K, V> {
    fn default() -> Self {
        Self { recent: Box::new([None; SLOTS]), all: HashMap::default() }
    }
}

impl<K: Spread, V: Copy> Cached<K, V> {
    #[inline(always)]
    pub fn get(&mut self, key: K) -> Option<V> {
        match self.recent[key.spread() % SLOTS] {
            Some((known, value)) if known == key => Some(value),
            _ => self.fetch(key),
        }
    }

    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        self.recent[key.spread() % SLOTS] = Some((key, value));
        self.all.insert(key, value)
    }

    pub fn remove(&mut self, key: K) -> Option<V> {
        self.recent[key.spread() % SLOTS] = None;
        self.all.remove(&key)
    }

    #[cold]
    fn fetch(&mut self, key: K) -> Option<V> {
        let value = *self.all.get(&key)?;
        self.recent[key.spread() % SLOTS] = Some((key, value));
        Some(value)
    }
}

/// Thread and process ids are handed out in sequence.
impl Spread for i64 {
    #[inline(always)]
    fn spread(&self) -> usize {
        *self as usize
    }
}
