//! Storage for one column, indexed by its table's own id type.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::{Cell, Cells};

/// The number of a row in one particular table.
pub trait RowId: Copy {
    /// The id of row number `index`.
    fn new(index: usize) -> Self;

    /// The row's number.
    fn index(self) -> usize;
}

/// An entry of a vector that grows on demand.
#[inline(always)]
pub fn slot<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    #[cold]
    fn grow<T: Default>(items: &mut Vec<T>, index: usize) {
        items.resize_with(index + 1, T::default);
    }
    if index >= items.len() {
        grow(items, index);
    }
    &mut items[index]
}

/// A value for every row.
#[derive(Clone, Debug, Default)]
pub struct Column<I, T>(Vec<T>, PhantomData<I>);

impl<I: RowId, T: Cell> Column<I, T> {
    /// The cells in row order.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        &self.0
    }

    /// Each row's id and cell.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (I, T)> + ExactSizeIterator {
        self.0.iter().enumerate().map(|(index, &cell)| (I::new(index), cell))
    }

    /// The cell of one row.
    #[inline]
    pub fn get(&self, id: I) -> T {
        self[id]
    }

    /// The column with its type erased.
    pub fn cells(&self) -> Cells<'_> {
        T::cells(&self.0)
    }

    #[doc(hidden)]
    #[inline]
    pub fn append(&mut self, _: I, cell: T) {
        self.0.push(cell);
    }

    #[doc(hidden)]
    pub fn reserve(&mut self, rows: usize) {
        self.0.reserve_exact(rows);
    }
}

impl<I: RowId, T> Index<I> for Column<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: RowId, T> IndexMut<I> for Column<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// A nullable column that most traces leave empty. It takes no memory past its last value.
#[derive(Clone, Debug, Default)]
pub struct Rare<I, T>(Vec<T>, PhantomData<I>);

impl<I: RowId, T: Cell + PartialEq> Rare<I, T> {
    /// The cell of one row.
    #[inline]
    pub fn get(&self, id: I) -> T {
        self.0.get(id.index()).copied().unwrap_or_default()
    }

    /// Changes the cell of one row.
    pub fn set(&mut self, id: I, cell: T) {
        *slot(&mut self.0, id.index()) = cell;
    }

    /// The column with its type erased.
    pub fn cells(&self) -> Cells<'_> {
        T::cells(&self.0)
    }

    #[doc(hidden)]
    #[inline]
    pub fn append(&mut self, id: I, cell: T) {
        if cell != T::default() {
            self.set(id, cell);
        }
    }

    #[doc(hidden)]
    pub fn reserve(&mut self, _: usize) {}
}
