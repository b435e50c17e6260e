//! Runs a plan.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use droidperf_table::{Cells, Value};

use super::filter::{Batch, Matcher, Test};
use super::fold::{Folded, Request};
use super::index::Index;
use super::plan::{Order, Plan};
use super::sort::sort;
use super::{Hidden, Relation, Source, Wanted, condition};
use crate::engine::Handover;
use crate::sqlite::{Argument, Op};
use crate::{Context, Datum, Frame, Input, Output, Result, Vector};

/// The most rows tested at once. Batches start small, since a query may want only the first row.
pub(super) const BATCH: usize = 4096;
/// So few rows are tested faster than they are looked up.
const FEW: usize = 16;

/// The list that a scan's candidates are positions in.
enum Candidates {
    AllRows,
    Indexed(Rc<Index>),
    Listed(Rc<Vec<u32>>),
}

impl Candidates {
    fn list(&self) -> Option<&[u32]> {
        match self {
            Self::AllRows => None,
            Self::Indexed(index) => Some(&index.rows),
            Self::Listed(rows) => Some(rows),
        }
    }

    #[inline]
    fn row(&self, position: usize) -> usize {
        self.list().map_or(position, |rows| rows[position] as usize)
    }

    /// The part of `range` whose `cells`, which are sorted there, lie from `low` to `high`.
    fn between(&self, range: Range<usize>, cells: Cells<'_>, low: i64, high: i64) -> Range<usize> {
        if let (Self::AllRows, Cells::RowNumber) = (self, cells) {
            let clamp = |row: i64| row.clamp(range.start as i64, range.end as i64) as usize;
            return clamp(low)..clamp(high.saturating_add(1));
        }
        let first_above = |mut range: Range<usize>, bound: i64| {
            while !range.is_empty() {
                let middle = range.start.midpoint(range.end);
                match cells.get(self.row(middle)) {
                    Value::Int(int) if int > bound => range.end = middle,
                    _ => range.start = middle + 1,
                }
            }
            range.start
        };
        let start = if low == i64::MIN { range.start } else { first_above(range.clone(), low - 1) };
        start..if high == i64::MAX { range.end } else { first_above(start..range.end, high) }
    }
}

/// A position in the rows of a relation that pass some tests.
pub(crate) struct Cursor {
    relation: Rc<Relation>,
    frame: Rc<Frame>,
    plan: Option<(usize, Rc<Plan>)>,
    /// What a computed relation's `frame` was made from.
    made_from: Option<(Vec<Input>, Wanted)>,
    /// One for each of the plan's terms.
    tests: Vec<(usize, Test)>,
    matchers: Vec<Matcher>,
    candidates: Candidates,
    /// The candidates not yet tested.
    pending: Range<usize>,
    backward: Option<usize>,
    batch_size: usize,
    /// The rows ready for SQLite, and the position in them.
    rows: Vec<u32>,
    at: usize,
    folded: Option<Folded>,
    key_columns: Vec<usize>,
}

impl Cursor {
    pub fn new(relation: Rc<Relation>) -> Self {
        Self {
            frame: relation.frame().cloned().unwrap_or_else(|| Rc::new(Frame::new(Vec::new()))),
            relation,
            plan: None,
            made_from: None,
            tests: Vec::new(),
            matchers: Vec::new(),
            candidates: Candidates::AllRows,
            pending: 0..0,
            backward: None,
            batch_size: FEW,
            rows: Vec::new(),
            at: 0,
            folded: None,
            key_columns: Vec::new(),
        }
    }

    pub fn start(&mut self, context: &Context, plan: usize, values: &[Argument<'_>]) -> Result<()> {
        // Taken first, since computing the rows may start other scans.
        let handover = context.handover.take();
        self.begin(context, plan, values)?;
        if let Handover::Wanted(columns) = handover
            && columns.iter().all(|&column| column < self.relation.columns.len())
        {
            let mut all = std::mem::take(&mut self.rows);
            self.drain(context, |_, rows| all.extend_from_slice(rows))?;
            self.rows.clear();
            let vectors = columns.iter().map(|&column| Vector::gather(self.frame.column(column), &all));
            context.handover.set(Handover::Given(vectors.collect()));
        }
        Ok(())
    }

    fn begin(&mut self, context: &Context, number: usize, values: &[Argument<'_>]) -> Result<()> {
        let plan = match &self.plan {
            Some((known, plan)) if *known == number => plan.clone(),
            _ => self.plan.insert((number, self.relation.plans.borrow()[number].clone())).1.clone(),
        };
        let (arguments, values) = values.split_at(plan.arguments);
        let (operands, limits) = values.split_at(plan.terms.len());
        if let Source::Computed { .. } = self.relation.source {
            let inputs: Vec<_> = arguments.iter().map(|&argument| Input::new(argument)).collect();
            let mut wanted = Cow::Borrowed(&plan.wanted);
            for (term, &list) in plan.terms.iter().zip(operands) {
                if term.op == Op::In && self.relation.takes_conditions() {
                    wanted
                        .to_mut()
                        .conditions
                        .extend(condition::of_list(list)?.map(|sql| (term.column, sql)));
                }
            }
            if !self.made_from.as_ref().is_some_and(|known| known.0 == inputs && known.1 == *wanted) {
                self.frame = context.compute(&self.relation, &inputs, &wanted)?;
                self.made_from = Some((inputs, wanted.into_owned()));
            }
        }
        self.tests.clear();
        self.matchers.resize_with(self.matchers.len().max(operands.len()), Matcher::default);
        for ((term, &operand), matcher) in plan.terms.iter().zip(operands).zip(&mut self.matchers) {
            self.tests.push((
                term.column,
                Test::new(term, self.frame.kind(term.column), operand, matcher, context)?,
            ));
        }
        self.narrow();
        self.backward = if let Order::Backward(column) = plan.order { Some(column) } else { None };
        self.batch_size = FEW;
        self.folded = None;
        match (plan.fold.as_ref().filter(|(_, request)| request.suits(&self.frame)), &plan.order) {
            (Some((keys, request)), _) => self.fold(context, keys, request)?,
            (None, Order::Sort(_)) => {
                let mut all = Vec::new();
                self.drain(context, |_, rows| all.extend_from_slice(rows))?;
                self.rows = all;
            }
            (None, _) => return self.refill(context),
        }
        if let Order::Sort(order) = &plan.order {
            let count = |value: &Argument<'_>| {
                if let Datum::Int(int) = value.get() { usize::try_from(int).ok() } else { None }
            };
            let limit =
                limits[..plan.limits].iter().map(count).reduce(|limit, offset| limit?.checked_add(offset?));
            sort(&self.frame, order, limit.flatten(), &context.strings(), &mut self.rows);
        }
        self.at = 0;
        Ok(())
    }

    /// Finds the fewest candidates that it can without a scan, and retires the tests that this settles.
    fn narrow(&mut self) {
        (self.candidates, self.pending) = (Candidates::AllRows, 0..self.frame.len());
        if self.tests.iter().any(|(_, test)| matches!(test, Test::Never)) {
            self.pending = 0..0;
        }
        self.search(|frame, column| frame.is_sorted(column));
        if self.pending.len() <= FEW {
            return;
        }
        let (first, last) = (self.pending.start as i64, self.pending.end as i64 - 1);
        let found = self.look_up_ids().or_else(|| self.look_up_key()).or_else(|| self.look_up_keys());
        let Some((candidates, range)) = found.or_else(|| self.look_up_range()) else {
            return;
        };
        self.pending = candidates.between(range, Cells::RowNumber, first, last);
        self.candidates = candidates;
        if let Candidates::Indexed(index) = &self.candidates {
            let index = index.clone();
            self.search(|frame, column| index.is_sorted(frame, column));
        }
    }

    fn search(&mut self, is_sorted: impl Fn(&Frame, usize) -> bool) {
        for (column, test) in &mut self.tests {
            if let Test::Ints(low, high) = *test
                && self.pending.len() > 1
                && is_sorted(&self.frame, *column)
            {
                self.pending =
                    self.candidates.between(self.pending.clone(), self.frame.cells(*column), low, high);
                *test = Test::Always;
            }
        }
    }

    /// For `IN` on a sorted column.
    fn look_up_ids(&mut self) -> Option<(Candidates, Range<usize>)> {
        let (frame, pending) = (&self.frame, &self.pending);
        self.tests.iter_mut().find_map(|(column, test)| {
            let Test::OneOf(keys) = test else { return None };
            if keys.len() > pending.len() / FEW || !frame.is_sorted(*column) {
                return None;
            }
            let find = |int| Candidates::AllRows.between(pending.clone(), frame.cells(*column), int, int);
            let rows = keys.iter().filter_map(|key| key.int()).flat_map(find).map(|row| row as u32).collect();
            *test = Test::Always;
            Some(listed(rows))
        })
    }

    /// For equalities, through one index on all their columns.
    fn look_up_key(&mut self) -> Option<(Candidates, Range<usize>)> {
        self.key_columns.clear();
        self.key_columns
            .extend(self.tests.iter().filter(|(_, test)| test.key().is_some()).map(|(column, _)| column));
        if self.key_columns.is_empty() {
            return None;
        }
        let index = self.frame.index(&self.key_columns, self.pending.len())?;
        let range = index.find(self.tests.iter().filter_map(|(_, test)| test.key()));
        self.tests
            .iter_mut()
            .filter(|(_, test)| test.key().is_some())
            .for_each(|(_, test)| *test = Test::Always);
        Some((Candidates::Indexed(index), range))
    }

    /// For `IN` on any other column.
    fn look_up_keys(&mut self) -> Option<(Candidates, Range<usize>)> {
        let (frame, pending) = (&self.frame, self.pending.len());
        self.tests.iter_mut().find_map(|(column, test)| {
            let Test::OneOf(keys) = test else { return None };
            let index = frame.index(&[*column], pending)?;
            let ranges = keys.iter().map(|&key| index.find([key]));
            if ranges.clone().map(|range| range.len()).sum::<usize>() > pending / 4 {
                return None;
            }
            let rows = ranges.flat_map(|range| &index.rows[range]).copied().collect();
            *test = Test::Always;
            Some(listed(rows))
        })
    }

    /// For a narrow range of an unsorted column. The tests stay, as they cost little on so few rows.
    fn look_up_range(&self) -> Option<(Candidates, Range<usize>)> {
        let bounds = self.tests.iter().filter_map(|(column, test)| match *test {
            Test::Ints(low, high) => Some((*column, low, high)),
            _ => None,
        });
        bounds.clone().find_map(|(column, ..)| {
            let ordered = self.frame.ordered_rows(column, self.pending.len())?;
            let (all, cells) = (Candidates::Listed(ordered.clone()), self.frame.cells(column));
            let own = bounds.clone().filter(|&(other, ..)| other == column);
            let range =
                own.fold(0..ordered.len(), |range, (_, low, high)| all.between(range, cells, low, high));
            (range.len() < self.pending.len() / 64).then(|| listed(ordered[range].to_vec()))
        })
    }

    /// Tests further candidates until some pass or none is left.
    fn refill(&mut self, context: &Context) -> Result<()> {
        self.at = 0;
        self.rows.clear();
        while self.rows.is_empty() && !self.pending.is_empty() {
            let Range { start, end } = self.pending;
            let size = self.batch_size.min(end - start);
            self.batch_size = BATCH.min(self.batch_size * 4);
            let range = if let Some(column) = self.backward {
                // A run of equal values stays in one batch, to come out in row order.
                let cells = self.frame.cells(column);
                let Value::Int(least) = cells.get(self.candidates.row(end - size)) else { break };
                self.pending.end = self.candidates.between(start..end, cells, least, i64::MAX).start;
                self.pending.end..end
            } else {
                self.pending.start += size;
                start..start + size
            };
            let mut batch = Batch { range: Some(range.clone()), rows: &mut self.rows };
            if let Some(list) = self.candidates.list() {
                batch.range = None;
                batch.rows.extend_from_slice(&list[range]);
            }
            for ((column, test), matcher) in self.tests.iter().zip(&mut self.matchers) {
                if !matches!(test, Test::Always) {
                    test.apply(self.frame.cells(*column), &mut batch, matcher, context)?;
                }
            }
            batch.list();
        }
        if let Some(column) = self.backward {
            let cells = self.frame.cells(column);
            self.rows.reverse();
            let same = |left: &u32, right: &u32| cells.get(*left as usize) == cells.get(*right as usize);
            self.rows.chunk_by_mut(same).for_each(<[u32]>::reverse);
        }
        Ok(())
    }

    fn drain(&mut self, context: &Context, mut take: impl FnMut(&Frame, &[u32])) -> Result<()> {
        self.batch_size = BATCH;
        while !self.pending.is_empty() {
            self.refill(context)?;
            take(&self.frame, &self.rows);
        }
        Ok(())
    }

    fn fold(&mut self, context: &Context, keys: &[usize], request: &Request) -> Result<()> {
        let untested = self.tests.iter().all(|(_, test)| matches!(test, Test::Always));
        let mut folded = Folded::new(request, keys.len());
        if untested && keys.is_empty() && request.counts_rows_only() && !self.pending.is_empty() {
            let all = std::mem::take(&mut self.pending);
            folded = Folded::counted(request, self.candidates.row(all.start) as u32, all.len());
        }
        self.drain(context, |frame, rows| {
            let keys: Vec<_> = keys.iter().map(|&column| frame.cells(column)).collect();
            folded.add(frame, &keys, rows);
        })?;
        self.rows.clear();
        self.rows.extend_from_slice(folded.rows());
        self.folded = Some(folded);
        Ok(())
    }

    #[inline]
    pub fn advance(&mut self, context: &Context) -> Result<()> {
        self.at += 1;
        if self.at < self.rows.len() || self.pending.is_empty() { Ok(()) } else { self.refill(context) }
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.at >= self.rows.len()
    }

    #[inline]
    pub fn row(&self) -> usize {
        self.rows.get(self.at).map_or(0, |&row| row as usize)
    }

    /// A cell of the current row; `None` for a hidden column.
    #[inline]
    pub fn cell(&self, column: usize) -> Option<Value> {
        (column < self.relation.columns.len()).then(|| self.frame.column(column).get(self.row()))
    }

    pub fn hidden(&self, column: usize) -> Result<Output<'_>> {
        let request = self.plan.as_ref().and_then(|(_, plan)| plan.fold.as_ref()).map(|(_, request)| request);
        Ok(match self.relation.hidden(column) {
            Some(Hidden::Argument(at)) => {
                match self.made_from.as_ref().and_then(|(inputs, _)| inputs.get(at)) {
                    Some(Input::Value(value)) => Output::Datum(value.clone()),
                    _ => Output::NULL,
                }
            }
            Some(Hidden::FoldRequest) => request.map(|request| &*request.text).into(),
            Some(Hidden::Partial(at)) => match (&self.folded, request) {
                (Some(folded), _) => Output::Cell(folded.result(at, self.row() as u32)?),
                (None, Some(request)) => Output::Cell(request.single(at, &self.frame, self.row())),
                (None, None) => Output::NULL,
            },
            Some(Hidden::RowNumber) | None => (self.row() as i64).into(),
        })
    }
}

fn listed(mut rows: Vec<u32>) -> (Candidates, Range<usize>) {
    rows.sort_unstable();
    let all = 0..rows.len();
    (Candidates::Listed(rows.into()), all)
}
