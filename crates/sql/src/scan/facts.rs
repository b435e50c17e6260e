//! What is known about a frame's columns. Each fact is worked out when a query first needs it.

use std::cell::{OnceCell, RefCell};

use droidperf_table::{Cells, Raw, Value};
use foldhash::HashMap;

use super::group::Key;
use super::index::Indexes;
use crate::Frame;

/// The type of a column's values, NULLs aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Int,
    Real,
    Text,
    Mixed,
}

impl Kind {
    pub fn sql_type(self) -> &'static str {
        match self {
            Self::Int => "INTEGER",
            Self::Real => "DOUBLE",
            Self::Text => "TEXT",
            Self::Mixed => "",
        }
    }

    fn of(values: &[Value]) -> Self {
        let mut kinds = values.iter().filter_map(|value| match value {
            Value::Null => None,
            Value::Int(_) => Some(Self::Int),
            Value::Real(_) => Some(Self::Real),
            Value::Str(_) => Some(Self::Text),
        });
        let first = kinds.next().unwrap_or(Self::Int);
        if kinds.all(|kind| kind == first) { first } else { Self::Mixed }
    }
}

#[derive(Default)]
struct ColumnFacts {
    kind: OnceCell<Kind>,
    sorted: OnceCell<bool>,
    distinct: OnceCell<f64>,
}

#[derive(Default)]
pub(crate) struct Facts {
    columns: OnceCell<Box<[ColumnFacts]>>,
    pub(super) indexes: RefCell<Indexes>,
}

/// Stands for the row number where a column's index is expected.
pub(super) const ROW_NUMBER: usize = usize::MAX;

impl Frame {
    #[inline]
    pub(super) fn cells(&self, column: usize) -> Cells<'_> {
        if column == ROW_NUMBER { Cells::RowNumber } else { self.column(column) }
    }

    fn fact<T: Copy>(
        &self,
        column: usize,
        pick: fn(&ColumnFacts) -> &OnceCell<T>,
        find: impl FnOnce() -> T,
    ) -> T {
        let all =
            self.facts.columns.get_or_init(|| self.columns().iter().map(|_| Default::default()).collect());
        match all.get(column) {
            Some(facts) => *pick(facts).get_or_init(find),
            None => find(),
        }
    }

    #[inline]
    pub(crate) fn kind(&self, column: usize) -> Kind {
        match self.cells(column) {
            Cells::F64(_) => Kind::Real,
            Cells::Str(_) => Kind::Text,
            Cells::Constant(value) => Kind::of(&[value]),
            Cells::Values(values) => self.fact(column, |facts| &facts.kind, || Kind::of(values)),
            _ => Kind::Int,
        }
    }

    /// Whether the column holds integers that never decrease, and no NULL.
    #[inline]
    pub(super) fn is_sorted(&self, column: usize) -> bool {
        fn check<T: Raw + Ord>(cells: &[T], rows: usize) -> bool {
            let null_at_an_end = cells.first() == Some(&T::NULL) || cells.last() == Some(&T::NULL);
            cells.len() == rows && !null_at_an_end && cells.is_sorted()
        }
        let find = || match self.cells(column) {
            Cells::I64(cells) => check(cells, self.len()),
            Cells::I32(cells) => check(cells, self.len()),
            Cells::U32(cells) => check(cells, self.len()),
            Cells::U16(cells) => check(cells, self.len()),
            _ => false,
        };
        matches!(self.cells(column), Cells::RowNumber) || self.fact(column, |facts| &facts.sorted, find)
    }

    /// An estimate of the number of distinct values, from a sample.
    pub(crate) fn distinct(&self, column: usize) -> f64 {
        const SAMPLE: usize = 512;
        let (cells, rows) = (self.cells(column), self.len());
        let find = || {
            let mut counts = HashMap::<Key, u32>::default();
            let sample = rows.min(SAMPLE);
            for at in 0..sample {
                *counts.entry(Key::of(cells.get(at * rows / sample))).or_default() += 1;
            }
            // Haas and Stokes: the more values were seen only once, the more were not seen.
            let once = counts.values().filter(|&&count| count == 1).count() as f64;
            let (seen, sample) = (counts.len() as f64, sample as f64);
            (sample * seen / (sample - once + once * sample / rows as f64)).max(1.0)
        };
        match cells {
            Cells::RowNumber => rows.max(1) as f64,
            _ => self.fact(column, |facts| &facts.distinct, find),
        }
    }
}
