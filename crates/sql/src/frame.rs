//! Columnar tables as the engine holds them.

use std::rc::Rc;

use droidperf_table::{Cells, Raw, Str, Table, Value};

use crate::scan::Facts;

/// A column that the engine or an operator built. It is as narrow as its values allow.
#[derive(Clone, Debug)]
pub enum Vector {
    /// This many NULLs.
    Nulls(usize),
    /// Integers; `i64::MIN` is NULL.
    Ints(Vec<i64>),
    /// Floating-point numbers; NaN is NULL.
    Reals(Vec<f64>),
    /// Strings.
    Strs(Vec<Str>),
    /// Anything else.
    Values(Vec<Value>),
}

impl Default for Vector {
    fn default() -> Self {
        Self::Nulls(0)
    }
}

impl Vector {
    /// Adds a value at the end.
    #[inline]
    pub fn push(&mut self, value: Value) {
        match (&mut *self, value) {
            (Self::Ints(cells), Value::Int(int)) if int != i64::NULL => cells.push(int),
            (Self::Ints(cells), Value::Null) => cells.push(i64::NULL),
            (Self::Strs(cells), Value::Str(text)) => cells.push(text),
            (Self::Strs(cells), Value::Null) => cells.push(Str::NULL),
            (Self::Reals(cells), Value::Real(real)) => cells.push(real),
            (Self::Reals(cells), Value::Null) => cells.push(f64::NAN),
            (Self::Nulls(count), Value::Null) => *count += 1,
            (Self::Values(cells), _) => cells.push(value),
            _ => self.widen_and_push(value),
        }
    }

    #[cold]
    fn widen_and_push(&mut self, value: Value) {
        *self = match (&*self, value) {
            (&Self::Nulls(count), Value::Int(int)) if int != i64::NULL => Self::Ints(vec![i64::NULL; count]),
            (&Self::Nulls(count), Value::Real(_)) => Self::Reals(vec![f64::NAN; count]),
            (&Self::Nulls(count), Value::Str(_)) => Self::Strs(vec![Str::NULL; count]),
            _ => Self::Values((0..self.len()).map(|row| self.cells().get(row)).collect()),
        };
        self.push(value);
    }

    /// The cells of `column` at `rows`. A row past its end, such as `u32::MAX`, gives NULL.
    pub fn gather(column: Cells<'_>, rows: &[u32]) -> Self {
        fn pick<T: Copy>(cells: &[T], rows: &[u32], null: T) -> Vec<T> {
            rows.iter().map(|&row| cells.get(row as usize).copied().unwrap_or(null)).collect()
        }
        match column {
            Cells::I64(cells) => Self::Ints(pick(cells, rows, i64::NULL)),
            Cells::F64(cells) => Self::Reals(pick(cells, rows, f64::NAN)),
            Cells::Str(cells) => Self::Strs(pick(cells, rows, Str::NULL)),
            _ => rows
                .iter()
                .map(|&row| if row == u32::MAX { Value::Null } else { column.get(row as usize) })
                .collect(),
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Nulls(count) => *count,
            Self::Ints(cells) => cells.len(),
            Self::Reals(cells) => cells.len(),
            Self::Strs(cells) => cells.len(),
            Self::Values(cells) => cells.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The column with its type erased.
    pub fn cells(&self) -> Cells<'_> {
        match self {
            Self::Nulls(_) => NULLS,
            Self::Ints(cells) => Cells::I64(cells),
            Self::Reals(cells) => Cells::F64(cells),
            Self::Strs(cells) => Cells::Str(cells),
            Self::Values(cells) => Cells::Values(cells),
        }
    }
}

impl FromIterator<Value> for Vector {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        let mut vector = Self::default();
        values.into_iter().for_each(|value| vector.push(value));
        vector
    }
}

const NULLS: Cells<'static> = Cells::Constant(Value::Null);

trait Storage {
    fn columns(&self) -> Vec<Cells<'_>>;
}

impl Storage for Vec<Vector> {
    fn columns(&self) -> Vec<Cells<'_>> {
        self.iter().map(Vector::cells).collect()
    }
}

struct Part<T>(Rc<T>, fn(&T) -> &dyn Table);

impl<T> Storage for Part<T> {
    fn columns(&self) -> Vec<Cells<'_>> {
        self.1(&self.0).columns()
    }
}

struct TracePart(std::sync::Arc<droidperf_trace::Trace>, fn(&droidperf_trace::Trace) -> &dyn Table);

impl Storage for TracePart {
    fn columns(&self) -> Vec<Cells<'_>> {
        self.1(&self.0).columns()
    }
}

type Views<'a> = Vec<Cells<'a>>;

self_cell::self_cell!(
    struct Columns {
        owner: Box<dyn Storage>,
        #[covariant]
        dependent: Views,
    }
);

/// Rows in columns, with no names. Its strings are in [`Context::strings`](crate::Context::strings).
pub struct Frame {
    rows: usize,
    columns: Columns,
    pub(crate) facts: Facts,
}

impl Frame {
    fn over(rows: usize, storage: impl Storage + 'static) -> Self {
        let columns = Columns::new(Box::new(storage), |storage| storage.columns());
        Self { rows, columns, facts: Facts::default() }
    }

    /// A table of these columns. One that is shorter than the longest ends in NULLs.
    pub fn new(columns: Vec<Vector>) -> Self {
        Self::over(columns.iter().map(Vector::len).max().unwrap_or(0), columns)
    }

    /// A declared table, without a copy.
    pub fn from_table(table: impl Table + 'static) -> Self {
        Self::part_of(Rc::new(table), |table| table)
    }

    /// A declared table inside a shared analysis, without a copy.
    pub fn part_of<T: 'static>(whole: Rc<T>, part: fn(&T) -> &dyn Table) -> Self {
        Self::over(part(&whole).row_count(), Part(whole, part))
    }

    pub(crate) fn of_trace(
        trace: &std::sync::Arc<droidperf_trace::Trace>,
        table: &droidperf_trace::TableEntry,
    ) -> Self {
        Self::over((table.get)(trace).row_count(), TracePart(trace.clone(), table.get))
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// All columns.
    #[inline]
    pub fn columns(&self) -> &[Cells<'_>] {
        self.columns.borrow_dependent()
    }

    /// One column. Those past the last are all NULL, so an input with no rows needs no columns.
    #[inline]
    pub fn column(&self, index: usize) -> Cells<'_> {
        self.columns().get(index).copied().unwrap_or(NULLS)
    }
}
