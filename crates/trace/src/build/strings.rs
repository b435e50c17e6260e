//! The trace's strings while it loads.

use std::ops::{Deref, DerefMut};

use droidperf_table::{Str, StringPool};

const SLOTS: usize = 1024;

/// A [`StringPool`] that finds a string literal by its address, without reading its text.
pub struct Strings {
    pool: StringPool,
    literals: Box<[(&'static str, Str); SLOTS]>,
}

impl Default for Strings {
    fn default() -> Self {
        let mut pool = StringPool::default();
        Self { literals: Box::new([("", pool.intern("")); SLOTS]), pool }
    }
}

impl Strings {
    /// The id of a literal.
    #[inline(always)]
    pub fn name(&mut self, text: &'static str) -> Str {
        let slot = &mut self.literals[text.as_ptr().addr() / 2 % SLOTS];
        if !std::ptr::eq(slot.0, text) {
            Self::learn(&mut self.pool, slot, text);
        }
        slot.1
    }

    /// The id of a field's text; NULL if the field is missing.
    #[inline]
    pub fn optional(&mut self, text: Option<&[u8]>) -> Str {
        text.map_or(Str::NULL, |text| self.pool.intern_bytes(text))
    }

    #[cold]
    fn learn(pool: &mut StringPool, slot: &mut (&'static str, Str), text: &'static str) {
        *slot = (text, pool.intern(text));
    }

    pub(super) fn finish(self) -> StringPool {
        self.pool
    }
}

impl Deref for Strings {
    type Target = StringPool;

    fn deref(&self) -> &StringPool {
        &self.pool
    }
}

impl DerefMut for Strings {
    fn deref_mut(&mut self) -> &mut StringPool {
        &mut self.pool
    }
}
