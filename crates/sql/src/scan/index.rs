//! Indexes, built for columns that are probed again and again.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use droidperf_table::Value;

use super::group::{Grouper, Key, scatter};
use crate::Frame;

/// Building an index costs about as much as this many scans.
const SCANS_PER_BUILD: usize = 4;
/// Sorting a column costs about as much as this many.
const SCANS_PER_SORT: usize = 40;
/// The most sets of columns tracked for one table.
const MAX_INDEXES: usize = 12;

/// A table's rows, grouped by their values in some columns. Each group is in row order.
pub(super) struct Index {
    grouper: Grouper,
    starts: Vec<u32>,
    pub rows: Vec<u32>,
    /// For the other columns asked about, whether they hold sorted integers within every group.
    sorted: RefCell<Vec<(usize, bool)>>,
}

impl Index {
    fn build(frame: &Frame, columns: &[usize]) -> Self {
        let cells: Vec<_> = columns.iter().map(|&column| frame.cells(column)).collect();
        let mut grouper = Grouper::new(cells.len());
        let (mut groups, mut batch, mut assigned) = (Vec::with_capacity(frame.len()), Vec::new(), Vec::new());
        for start in (0..frame.len()).step_by(super::cursor::BATCH) {
            batch.clear();
            batch.extend(start as u32..frame.len().min(start + super::cursor::BATCH) as u32);
            grouper.assign(&cells, Key::of, &batch, &mut assigned);
            groups.extend_from_slice(&assigned);
        }
        let (rows, starts) = scatter(0.., &groups, std::mem::take(&mut grouper.firsts).len());
        Self { grouper, starts, rows, sorted: RefCell::default() }
    }

    /// The part of `rows` that has these keys.
    pub fn find(&self, keys: impl IntoIterator<Item = Key>) -> Range<usize> {
        let span =
            |group: u32| self.starts[group as usize] as usize..self.starts[group as usize + 1] as usize;
        self.grouper.find(keys).map_or(0..0, span)
    }

    pub fn is_sorted(&self, frame: &Frame, column: usize) -> bool {
        let mut known = self.sorted.borrow_mut();
        if let Some(&(_, sorted)) = known.iter().find(|&&(other, _)| other == column) {
            return sorted;
        }
        let cells = frame.cells(column);
        let sorted = self.starts.windows(2).all(|span| {
            let mut last = i64::MIN;
            self.rows[span[0] as usize..span[1] as usize].iter().all(|&row| match cells.get(row as usize) {
                Value::Int(int) => std::mem::replace(&mut last, int) <= int,
                _ => false,
            })
        });
        known.push((column, sorted));
        sorted
    }
}

/// What scanning has cost for want of something, and the thing itself once that is more than its price.
struct Rented<T> {
    scanned: usize,
    bought: Option<Rc<T>>,
}

/// Things to buy for sets of columns. The most recently used comes first.
struct Shelf<T>(Vec<(Vec<usize>, Rented<T>)>);

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Shelf<T> {
    fn get(
        &mut self,
        columns: &[usize],
        rent: usize,
        price: usize,
        build: impl FnOnce() -> T,
    ) -> Option<Rc<T>> {
        match self.0.iter().position(|(known, _)| known == columns) {
            Some(at) => self.0[..=at].rotate_right(1),
            None => {
                self.0.truncate(MAX_INDEXES - 1);
                self.0.insert(0, (columns.into(), Rented { scanned: 0, bought: None }));
            }
        }
        let Rented { scanned, bought } = &mut self.0[0].1;
        if bought.is_none() && *scanned >= price {
            *bought = Some(Rc::new(build()));
        }
        *scanned = scanned.saturating_add(rent);
        bought.clone()
    }
}

#[derive(Default)]
pub(super) struct Indexes {
    equal: Shelf<Index>,
    ordered: Shelf<Vec<u32>>,
}

impl Frame {
    /// The index on `columns`, once it pays. Otherwise the caller is about to scan `rows` rows.
    pub(super) fn index(&self, columns: &[usize], rows: usize) -> Option<Rc<Index>> {
        let build = || Index::build(self, columns);
        self.facts.indexes.borrow_mut().equal.get(columns, rows, SCANS_PER_BUILD * self.len(), build)
    }

    /// As [`Frame::index`], the rows that have an integer in `column`, in the order of those integers.
    pub(super) fn ordered_rows(&self, column: usize, rows: usize) -> Option<Rc<Vec<u32>>> {
        let build = || {
            let cells = self.cells(column);
            let int = |row: u32| {
                if let Value::Int(int) = cells.get(row as usize) { Some((int, row)) } else { None }
            };
            let mut pairs: Vec<_> = (0..self.len() as u32).filter_map(int).collect();
            pairs.sort_unstable();
            pairs.into_iter().map(|(_, row)| row).collect()
        };
        self.facts.indexes.borrow_mut().ordered.get(&[column], rows, SCANS_PER_SORT * self.len(), build)
    }
}
