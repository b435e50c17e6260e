//! Partial aggregation: rows that a query cannot tell apart reach SQLite as one.
//!
//! The engine rewrites `SELECT name, sum(dur) FROM slice GROUP BY name` to ask for partial results, as
//! `slice('s2')`, and to combine them, as `sum(__partial0)`. The scan then groups the rows by every column that
//! the query still mentions, so joins and conditions see what they would have seen.

use droidperf_table::{Cells, Value};

use super::Kind;
use super::group::{Grouper, Key};
use crate::{Error, Frame, Result};

/// The most partial results that one query may ask for.
pub(crate) const MAX_PARTIALS: usize = 8;

/// What to compute from each group's cells in an integer column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Partial {
    /// `n`: the number of rows.
    Rows,
    /// `c`: the number of values that are not NULL, of any type.
    Count,
    /// `s`: the sum, which must fit 64 bits.
    Sum,
    /// `t`: the sum, as a float if it does not fit.
    Total,
    /// `l`: the least.
    Min,
    /// `g`: the greatest.
    Max,
}

/// A request as the query spells it: words of a letter and a column's number.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Request {
    pub text: String,
    partials: Vec<(Partial, usize)>,
    /// `f`: each mention of a column that is only compared with literals. If the scan decides them all, groups
    /// may mix that column's values.
    pub filtered: Vec<usize>,
}

impl Request {
    pub fn parse(text: &str) -> Option<Self> {
        let mut request = Self { text: text.into(), ..Self::default() };
        for word in text.split_whitespace() {
            let (letter, column) = word.split_at_checked(1)?;
            let column = column.parse().ok().filter(|&column| column < 63)?;
            let partial = match letter {
                "n" => Partial::Rows,
                "c" => Partial::Count,
                "s" => Partial::Sum,
                "t" => Partial::Total,
                "l" => Partial::Min,
                "g" => Partial::Max,
                "f" => {
                    request.filtered.push(column);
                    continue;
                }
                _ => return None,
            };
            request.partials.push((partial, column));
        }
        Some(request)
    }

    /// A bit for each column that the partial results are made from.
    pub fn inputs(&self) -> u64 {
        self.partials
            .iter()
            .filter(|(partial, _)| *partial != Partial::Rows)
            .fold(0, |mask, (_, column)| mask | 1 << column)
    }

    /// Whether the partial results can be computed exactly, which takes integers.
    pub fn suits(&self, frame: &Frame) -> bool {
        self.partials.iter().all(|&(partial, column)| {
            matches!(partial, Partial::Rows | Partial::Count) || frame.kind(column) == Kind::Int
        })
    }

    /// A partial result for a row on its own.
    pub fn single(&self, partial: usize, frame: &Frame, row: usize) -> Value {
        match self.partials.get(partial).map(|&(partial, column)| (partial, frame.cells(column).get(row))) {
            Some((Partial::Rows, _)) => Value::Int(1),
            Some((Partial::Count, cell)) => Value::Int((cell != Value::Null).into()),
            Some((_, cell)) => cell,
            None => Value::Null,
        }
    }

    pub fn counts_rows_only(&self) -> bool {
        self.inputs() == 0
    }
}

/// No value has been added yet.
const EMPTY: i128 = i128::MIN;

/// The groups of one scan, with their partial results.
pub(super) struct Folded {
    grouper: Grouper,
    partials: Vec<(Partial, usize, Vec<i128>)>,
    groups: Vec<u32>,
}

impl Folded {
    pub fn new(request: &Request, keys: usize) -> Self {
        let partials =
            request.partials.iter().map(|&(partial, column)| (partial, column, Vec::new())).collect();
        Self { grouper: Grouper::new(keys), partials, groups: Vec::new() }
    }

    /// One group of `rows` rows, for a request that only counts them.
    pub fn counted(request: &Request, first: u32, rows: usize) -> Self {
        let mut folded = Self::new(request, 0);
        folded.grouper.firsts.push(first);
        folded.partials.iter_mut().for_each(|(_, _, results)| results.push(rows as i128));
        folded
    }

    /// Adds rows, which come after all earlier ones.
    pub fn add(&mut self, frame: &Frame, keys: &[Cells<'_>], rows: &[u32]) {
        self.grouper.assign(keys, Key::exact, rows, &mut self.groups);
        for (partial, column, results) in &mut self.partials {
            let counts = matches!(partial, Partial::Rows | Partial::Count);
            results.resize(self.grouper.firsts.len(), if counts { 0 } else { EMPTY });
            let (cells, pairs) = (frame.cells(*column), rows.iter().zip(&self.groups));
            let mut combine = |merge: fn(i128, i128) -> i128| {
                for (&row, &group) in pairs.clone() {
                    if let Value::Int(int) = cells.get(row as usize) {
                        let result = &mut results[group as usize];
                        *result = if *result == EMPTY { int.into() } else { merge(*result, int.into()) };
                    }
                }
            };
            match partial {
                Partial::Sum | Partial::Total => combine(|sum, int| sum + int),
                Partial::Min => combine(i128::min),
                Partial::Max => combine(i128::max),
                Partial::Rows => self.groups.iter().for_each(|&group| results[group as usize] += 1),
                Partial::Count => pairs.for_each(|(&row, &group)| {
                    results[group as usize] += i128::from(cells.get(row as usize) != Value::Null);
                }),
            }
        }
    }

    /// The first row of each group, in order.
    pub fn rows(&self) -> &[u32] {
        &self.grouper.firsts
    }

    /// A partial result of the group that starts at `row`.
    pub fn result(&self, partial: usize, row: u32) -> Result<Value> {
        let Some((partial, _, results)) = self.partials.get(partial) else { return Ok(Value::Null) };
        let result = results[self.rows().partition_point(|&first| first < row)];
        match i64::try_from(result) {
            Ok(int) => Ok(Value::Int(int)),
            Err(_) if result == EMPTY => Ok(Value::Null),
            Err(_) if *partial == Partial::Total => Ok(Value::Real(result as f64)),
            Err(_) => Err(Error::new("integer overflow")),
        }
    }
}
