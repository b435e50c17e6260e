//! Lists that are indexed by their own id type.

use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

pub use droidperf_table::RowId as Id;
use hashbrown::HashTable;

/// Declares id types. An `Option` of one takes no more room than the id.
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(std::num::NonZeroU32);

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    )*};
}
pub(crate) use ids;

/// Items numbered from 0 in the order that they were added. It is also a slice of them.
#[derive(Clone, Debug, PartialEq)]
pub struct List<I, T>(Vec<T>, PhantomData<I>);

impl<I, T> Default for List<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I: Id, T> List<I, T> {
    /// Adds an item.
    #[inline]
    pub fn push(&mut self, item: T) -> I {
        self.0.push(item);
        I::new(self.0.len() - 1)
    }

    /// Every id, in order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + use<I, T> {
        (0..self.0.len()).map(I::new)
    }

    /// Each id with its item.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + ExactSizeIterator {
        self.ids().zip(&self.0)
    }

    /// A list with one value for each item here, under the same ids.
    pub fn map<U>(&self, value: impl FnMut(&T) -> U) -> List<I, U> {
        self.0.iter().map(value).collect()
    }
}

impl<I, T> FromIterator<T> for List<I, T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        Self(items.into_iter().collect(), PhantomData)
    }
}

impl<I, T> Deref for List<I, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> DerefMut for List<I, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<I: Id, T> Index<I> for List<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for List<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// Finds the id of an item in a list that holds each item once.
#[derive(Debug)]
pub(crate) struct Lookup<I> {
    ids: HashTable<I>,
    hasher: foldhash::fast::RandomState,
}

impl<I> Default for Lookup<I> {
    fn default() -> Self {
        Self { ids: HashTable::new(), hasher: Default::default() }
    }
}

impl<I: Id> Lookup<I> {
    /// The id of `item`, which is added to `list` if it is new.
    #[inline]
    pub fn intern<T: Hash + Eq>(&mut self, list: &mut List<I, T>, item: T) -> I {
        if self.ids.len() < list.len() {
            self.catch_up(list);
        }
        let hash = self.hasher.hash_one(&item);
        if let Some(&id) = self.ids.find(hash, |&id| list[id] == item) {
            return id;
        }
        let id = list.push(item);
        self.ids.insert_unique(hash, id, |&id| self.hasher.hash_one(&list[id]));
        id
    }

    /// Takes in the items that were pushed straight onto `list`.
    #[cold]
    fn catch_up<T: Hash>(&mut self, list: &List<I, T>) {
        let hash = |&id: &I| self.hasher.hash_one(&list[id]);
        self.ids.reserve(list.len() - self.ids.len(), hash);
        list.ids().skip(self.ids.len()).for_each(|id| _ = self.ids.insert_unique(hash(&id), id, hash));
    }
}
