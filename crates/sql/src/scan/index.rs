//! Equality indexes, built for columns that are probed again and again.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use droidperf_table::Value;

use super::group::{Grouper, Key, scatter};
use crate::Frame;

/// Building an index costs about as much as this many scans.
const SCANS_PER_BUILD: usize = 4;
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

struct Entry {
    columns: Vec<usize>,
    /// How many rows were scanned for want of the index.
    scanned: usize,
    index: Option<Rc<Index>>,
}

/// The most recently used comes first.
#[derive(Default)]
pub(super) struct Indexes(Vec<Entry>);

impl Frame {
    /// The index on `columns`, once it pays. Otherwise the caller is about to scan `rows` rows.
    pub(super) fn index(&self, columns: &[usize], rows: usize) -> Option<Rc<Index>> {
        let entries = &mut self.facts.indexes.borrow_mut().0;
        match entries.iter().position(|entry| entry.columns == columns) {
            Some(at) => entries[..=at].rotate_right(1),
            None => {
                entries.truncate(MAX_INDEXES - 1);
                entries.insert(0, Entry { columns: columns.into(), scanned: 0, index: None });
            }
        }
        let entry = &mut entries[0];
        if entry.index.is_none() && entry.scanned >= SCANS_PER_BUILD * self.len() {
            entry.index = Some(Rc::new(Index::build(self, columns)));
        }
        entry.scanned = entry.scanned.saturating_add(rows);
        entry.index.clone()
    }
}
