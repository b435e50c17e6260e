//! Key-value arguments.

use std::ops::Range;
use std::sync::OnceLock;

use droidperf_table::{RowId, Str, StringPool, Value, id, table};

id! {
    /// A set of arguments in [`Args`].
    ArgSetId, "ARGSETID"
}

table! {
    /// Key-value arguments, grouped in sets. The `args` view adds `display_value`.
    "_args": ArgTable of ArgRow by ArgId {
        /// The set that the argument belongs to. Rows are in the order of this column.
        arg_set_id: ArgSetId,
        /// The key without array indices.
        flat_key: Str,
        /// The key.
        key: Str,
        /// The value of an integer, pointer or boolean.
        int_value: Value,
        /// The value of a string.
        string_value: Str,
        /// The value of a floating-point number.
        real_value: Value as Rare,
        /// `int`, `uint`, `string`, `real`, `pointer`, `bool`, `json` or `null`.
        value_type: Str,
    }
}

/// The value of an argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArgValue {
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    Uint(u64),
    /// A string.
    Str(Str),
    /// A floating-point number.
    Real(f64),
    /// An address.
    Pointer(u64),
    /// A boolean.
    Bool(bool),
    /// JSON text.
    Json(Str),
    /// No value.
    Null,
}

impl ArgValue {
    pub(crate) const TYPE_NAMES: [&str; 8] =
        ["int", "uint", "string", "real", "pointer", "bool", "json", "null"];

    /// The value as SQL sees it.
    pub fn value(self) -> Value {
        match self {
            Self::Int(value) => Value::Int(value),
            Self::Uint(value) | Self::Pointer(value) => Value::Int(value as i64),
            Self::Bool(value) => Value::Int(value.into()),
            Self::Real(value) => Value::Real(value),
            Self::Str(text) | Self::Json(text) if !text.is_null() => Value::Str(text),
            Self::Str(_) | Self::Json(_) | Self::Null => Value::Null,
        }
    }

    /// The index in `TYPE_NAMES`, and the value's bits.
    fn pack(self) -> (u8, u64) {
        match self {
            Self::Int(value) => (0, value as u64),
            Self::Uint(value) => (1, value),
            Self::Str(text) => (2, text.index() as u64),
            Self::Real(value) => (3, value.to_bits()),
            Self::Pointer(value) => (4, value),
            Self::Bool(value) => (5, value.into()),
            Self::Json(text) => (6, text.index() as u64),
            Self::Null => (7, 0),
        }
    }

    fn unpack(kind: u8, bits: u64) -> Self {
        match kind {
            0 => Self::Int(bits as i64),
            1 => Self::Uint(bits),
            2 => Self::Str(Str::from_index(bits as usize)),
            3 => Self::Real(f64::from_bits(bits)),
            4 => Self::Pointer(bits),
            5 => Self::Bool(bits != 0),
            6 => Self::Json(Str::from_index(bits as usize)),
            _ => Self::Null,
        }
    }
}

/// A key and its value.
pub type Arg = (Str, ArgValue);

/// Every set of arguments, packed. The wide `args` table is built only if a query reads it.
#[derive(Debug, Default)]
pub struct Args {
    /// Where each set ends in the vectors below.
    ends: Vec<u32>,
    /// NULL where a set has moved away.
    keys: Vec<Str>,
    kinds: Vec<u8>,
    bits: Vec<u64>,
    /// The keys that have array indices, each with its flat form.
    flat_keys: foldhash::HashMap<Str, Str>,
    table: OnceLock<ArgTable>,
}

impl Args {
    /// The arguments of a set; none if there is no such set.
    pub fn iter(&self, set: ArgSetId) -> impl DoubleEndedIterator<Item = Arg> {
        let kept = self.range(set).filter(|&at| !self.keys[at].is_null());
        kept.map(|at| (self.keys[at], ArgValue::unpack(self.kinds[at], self.bits[at])))
    }

    /// The value of one argument.
    pub fn get(&self, set: ArgSetId, key: Str) -> Option<ArgValue> {
        self.iter(set).find(|&(known, _)| known == key).map(|(_, value)| value)
    }

    /// Stores a new set. Its keys must be distinct.
    #[inline]
    pub fn add(&mut self, args: impl IntoIterator<Item = Arg>) -> ArgSetId {
        args.into_iter().for_each(|arg| self.push(arg));
        self.ends.push(self.keys.len() as u32);
        ArgSetId::new(self.ends.len() - 1)
    }

    /// Adds to a set that only one row refers to, replacing the values of keys that it has. Returns the
    /// set's id, which changes if it had to move to make room.
    #[inline]
    pub(crate) fn extend(&mut self, set: Option<ArgSetId>, args: impl Iterator<Item = Arg>) -> ArgSetId {
        let Some(mut set) = set else { return self.add(args) };
        let known = self.range(set).len();
        for (key, value) in args {
            let range = self.range(set);
            if let Some(at) = self.keys[range.start..][..known].iter().position(|&known| known == key) {
                (self.kinds[range.start + at], self.bits[range.start + at]) = value.pack();
                continue;
            }
            if set.index() + 1 < self.ends.len() {
                self.keys.extend_from_within(range.clone());
                self.kinds.extend_from_within(range.clone());
                self.bits.extend_from_within(range.clone());
                self.keys[range].fill(Str::NULL);
                set = self.add([]);
            }
            self.push((key, value));
            self.ends[set.index()] += 1;
        }
        set
    }

    /// Empties a set that no row refers to any more.
    pub(crate) fn discard(&mut self, set: ArgSetId) {
        let range = self.range(set);
        self.keys[range].fill(Str::NULL);
    }

    /// Records what a key is without its array indices.
    pub(crate) fn set_flat_key(&mut self, key: Str, flat_key: Str) {
        self.flat_keys.insert(key, flat_key);
    }

    #[inline]
    fn push(&mut self, (key, value): Arg) {
        let (kind, bits) = value.pack();
        self.keys.push(key);
        self.kinds.push(kind);
        self.bits.push(bits);
    }

    #[inline]
    fn range(&self, set: ArgSetId) -> Range<usize> {
        let Some(&end) = self.ends.get(set.index()) else { return 0..0 };
        set.index().checked_sub(1).map_or(0, |before| self.ends[before] as usize)..end as usize
    }

    pub(super) fn table(&self, strings: &StringPool) -> &ArgTable {
        self.table.get_or_init(|| {
            let type_names = ArgValue::TYPE_NAMES.map(|name| strings.find(name).unwrap_or_default());
            let mut table = ArgTable::default();
            table.reserve(self.keys.len());
            for arg_set_id in (0..self.ends.len()).map(ArgSetId::new) {
                for (key, value) in self.iter(arg_set_id) {
                    let flat_key = self.flat_keys.get(&key).copied().unwrap_or(key);
                    let value_type = type_names[usize::from(value.pack().0)];
                    let row = ArgRow { arg_set_id, flat_key, key, value_type, ..ArgRow::default() };
                    table.push(match value.value() {
                        int_value @ Value::Int(_) => ArgRow { int_value, ..row },
                        real_value @ Value::Real(_) => ArgRow { real_value, ..row },
                        Value::Str(string_value) => ArgRow { string_value, ..row },
                        Value::Null => row,
                    });
                }
            }
            table
        })
    }
}
