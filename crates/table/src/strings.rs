//! Interned strings.

use std::hash::BuildHasher;
use std::ops::Index;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use hashbrown::HashTable;

/// A string in a [`StringPool`], or NULL. Two ids from one pool are equal only if their texts are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct Str(u32);

impl Str {
    /// No string. It differs from the empty string.
    pub const NULL: Self = Self(0);

    /// Whether this is [`Str::NULL`].
    #[inline]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    /// A dense number below [`StringPool::id_limit`], for arrays with one entry for each string.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The inverse of [`Str::index`].
    #[inline]
    pub fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    /// This string, or `other` if this is NULL.
    #[inline]
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if self.is_null() { other } else { self }
    }
}

/// Stores each distinct string once.
#[derive(Debug)]
pub struct StringPool {
    base: Option<Arc<StringPool>>,
    /// The id of the first string held here, as opposed to in `base`.
    first: u32,
    text: String,
    /// String `first + i` is `text[offsets[i]..offsets[i + 1]]`.
    offsets: Vec<usize>,
    /// Ids with part of their hash, so that growing never reads the text again.
    lookup: HashTable<(Str, u32)>,
    hasher: foldhash::fast::RandomState,
}

impl Default for StringPool {
    fn default() -> Self {
        Self {
            base: None,
            first: 1,
            text: String::new(),
            offsets: vec![0],
            lookup: HashTable::new(),
            hasher: Default::default(),
        }
    }
}

/// The table takes its bucket from a hash's low bits and its tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl StringPool {
    /// A pool in which every id of `base` keeps its meaning. New strings leave `base` untouched, so
    /// several queries can each extend one loaded trace.
    pub fn extending(base: Arc<StringPool>) -> Self {
        Self {
            first: base.id_limit() as u32,
            hasher: base.hasher.clone(),
            base: Some(base),
            ..Self::default()
        }
    }

    /// One more than the largest [`Str::index`] in use.
    pub fn id_limit(&self) -> usize {
        self.first as usize + self.offsets.len() - 1
    }

    /// The id of `text`, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, text: &str) -> Str {
        let hash = self.hash(text.as_bytes());
        self.find_hashed(text.as_bytes(), hash).unwrap_or_else(|| self.add(text, hash))
    }

    /// As [`StringPool::intern`]. Bytes that are not UTF-8 become U+FFFD.
    #[inline]
    pub fn intern_bytes(&mut self, bytes: &[u8]) -> Str {
        self.find_hashed(bytes, self.hash(bytes))
            .unwrap_or_else(|| self.intern(&String::from_utf8_lossy(bytes)))
    }

    /// The id of `text`, if the pool holds it.
    pub fn find(&self, text: &str) -> Option<Str> {
        self.find_hashed(text.as_bytes(), self.hash(text.as_bytes()))
    }

    /// The text of `id`; `None` for NULL.
    #[inline]
    pub fn get(&self, id: Str) -> Option<&str> {
        match id.0.checked_sub(self.first) {
            Some(own) => Some(&self.text[self.offsets[own as usize]..self.offsets[own as usize + 1]]),
            None => self.base.as_ref()?.get(id),
        }
    }

    /// Every string, in the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = (Str, &str)> {
        (1..self.id_limit()).map(Str::from_index).map(|id| (id, &self[id]))
    }

    #[inline]
    fn hash(&self, bytes: &[u8]) -> u32 {
        self.hasher.hash_one(bytes) as u32
    }

    #[inline]
    fn find_hashed(&self, bytes: &[u8], hash: u32) -> Option<Str> {
        let same = |&(id, known): &(Str, u32)| {
            let own = (id.0 - self.first) as usize;
            known == hash && &self.text.as_bytes()[self.offsets[own]..self.offsets[own + 1]] == bytes
        };
        match self.lookup.find(widen(hash), same) {
            Some(&(id, _)) => Some(id),
            None => self.base.as_ref()?.find_hashed(bytes, hash),
        }
    }

    fn add(&mut self, text: &str, hash: u32) -> Str {
        let id = Str::from_index(self.id_limit());
        self.text.push_str(text);
        self.offsets.push(self.text.len());
        self.lookup.insert_unique(widen(hash), (id, hash), |&(_, hash)| widen(hash));
        id
    }
}

/// The text of an id, with NULL as the empty string.
impl Index<Str> for StringPool {
    type Output = str;

    #[inline]
    fn index(&self, id: Str) -> &str {
        self.get(id).unwrap_or("")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_and_empty_differ() {
        let mut pool = StringPool::default();
        let empty = pool.intern("");
        assert_eq!((pool.get(empty), pool.get(Str::NULL)), (Some(""), None));
    }

    #[test]
    fn invalid_utf8_has_one_id() {
        let mut pool = StringPool::default();
        assert_eq!(pool.intern_bytes(b"a\xff"), pool.intern_bytes(b"a\xff"));
        assert_eq!(pool.intern_bytes(b"a\xff"), pool.intern("a\u{fffd}"));
    }

    #[test]
    fn an_extension_keeps_the_ids_of_its_base() {
        let mut base = StringPool::default();
        let old = base.intern("old");
        let base = Arc::new(base);
        let mut pool = StringPool::extending(base.clone());
        let new = pool.intern("new");
        assert_eq!(pool.intern("old"), old);
        assert_eq!(pool.iter().collect::<Vec<_>>(), [(old, "old"), (new, "new")]);
        assert_eq!(base.find("new"), None);
    }
}
