//! Comparing values, and numbering the distinct combinations of them.

use std::cmp::Ordering;

use droidperf_table::{Cells, StringPool, Value};
use foldhash::HashMap;

/// A value in a form that can be hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    tag: u32,
    bits: u64,
}

impl Key {
    /// Equal for values that SQL calls equal, such as 1 and 1.0.
    #[inline]
    pub fn of(value: Value) -> Self {
        match value {
            Value::Real(real) if compare_mixed(real as i64, real).is_eq() => {
                Self::exact(Value::Int(real as i64))
            }
            _ => Self::exact(value),
        }
    }

    /// Equal only for values that no expression can tell apart.
    #[inline]
    pub fn exact(value: Value) -> Self {
        let (tag, bits) = match value {
            Value::Null => (0, 0),
            Value::Int(int) => (1, int as u64),
            Value::Real(real) => (2, real.to_bits()),
            Value::Str(text) => (3, text.index() as u64),
        };
        Self { tag, bits }
    }

    pub fn int(self) -> Option<i64> {
        (self == Self::exact(Value::Int(self.bits as i64))).then_some(self.bits as i64)
    }

    #[inline]
    fn within(self, group: u32) -> (u64, u64) {
        (u64::from(group) << 32 | u64::from(self.tag), self.bits)
    }
}

/// Compares without rounding the integer to a float.
fn compare_mixed(int: i64, real: f64) -> Ordering {
    i128::from(int).cmp(&(real as i128)).then(0.0_f64.partial_cmp(&real.fract()).unwrap_or(Ordering::Equal))
}

/// The order of two numbers; `None` if either is something else.
#[inline]
pub(super) fn compare_numbers(left: Value, right: Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(&right)),
        (Value::Real(left), Value::Real(right)) => left.partial_cmp(&right),
        (Value::Int(left), Value::Real(right)) => Some(compare_mixed(left, right)),
        (Value::Real(left), Value::Int(right)) => Some(compare_mixed(right, left).reverse()),
        _ => None,
    }
}

/// SQLite's order: NULL, then numbers, then text.
pub(crate) fn compare(left: Value, right: Value, strings: &StringPool) -> Ordering {
    let rank = |value| match value {
        Value::Null => (0, ""),
        Value::Int(_) | Value::Real(_) => (1, ""),
        Value::Str(text) => (2, &strings[text]),
    };
    compare_numbers(left, right).unwrap_or_else(|| rank(left).cmp(&rank(right)))
}

/// Numbers groups of rows that agree in some columns, in the order that they first appear.
pub(crate) struct Grouper {
    /// For each column, from a group of the columns before it and a value, to a finer group.
    stages: Vec<HashMap<(u64, u64), u32>>,
    /// The first row of each group.
    pub firsts: Vec<u32>,
}

impl Grouper {
    pub fn new(columns: usize) -> Self {
        Self { stages: vec![HashMap::default(); columns], firsts: Vec::new() }
    }

    /// Replaces `groups` with the group of each of `rows`.
    pub fn assign(
        &mut self,
        columns: &[Cells<'_>],
        key: impl Fn(Value) -> Key,
        rows: &[u32],
        groups: &mut Vec<u32>,
    ) {
        groups.clear();
        groups.resize(rows.len(), 0);
        for (stage, cells) in self.stages.iter_mut().zip(columns) {
            for (&row, group) in rows.iter().zip(&mut *groups) {
                let next = stage.len() as u32;
                *group = *stage.entry(key(cells.get(row as usize)).within(*group)).or_insert(next);
            }
        }
        if self.firsts.len() < self.stages.last().map_or(1, HashMap::len) {
            for (&row, &group) in rows.iter().zip(&*groups) {
                if group as usize == self.firsts.len() {
                    self.firsts.push(row);
                }
            }
        }
    }

    /// The group that has these keys.
    pub fn find(&self, keys: impl IntoIterator<Item = Key>) -> Option<u32> {
        self.stages.iter().zip(keys).try_fold(0, |group, (stage, key)| stage.get(&key.within(group)).copied())
    }
}

/// Puts `items` in the order of their `groups`, stably. Also gives where each of `count` groups starts, and the end.
pub(crate) fn scatter(
    items: impl Iterator<Item = u32>,
    groups: &[u32],
    count: usize,
) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0_u32; count + 2];
    groups.iter().for_each(|&group| starts[group as usize + 2] += 1);
    (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    let mut ordered = vec![0; groups.len()];
    for (item, &group) in items.zip(groups) {
        let next = &mut starts[group as usize + 1];
        ordered[*next as usize] = item;
        *next += 1;
    }
    starts.pop();
    (ordered, starts)
}
