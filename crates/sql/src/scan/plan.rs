//! Answers SQLite's planner: what a scan does itself, and what that costs.

use std::rc::Rc;

use droidperf_table::Cells;

use super::facts::ROW_NUMBER;
use super::fold::Request;
use super::{Hidden, Kind, Relation, Source, Used, Wanted, condition};
use crate::error::bail;
use crate::sqlite::{Constraint, IndexInfo, Op};
use crate::{Datum, Frame, Result};

/// The cost of testing one row here, where 1 is the cost of handing it to SQLite.
const TEST_COST: f64 = 0.03;
/// The cost of starting a scan.
const START_COST: f64 = 2.0;

/// A constraint that the scan applies.
#[derive(Debug, PartialEq)]
pub(super) struct Term {
    pub column: usize,
    pub op: Op,
    /// Whether the scan alone decides it. Otherwise SQLite checks the rows again.
    pub exact: bool,
}

#[derive(Debug, Default, PartialEq)]
pub(super) enum Order {
    /// Row order.
    #[default]
    Rows,
    /// Down a sorted column, from the end.
    Backward(usize),
    /// Columns, each with whether it descends.
    Sort(Vec<(usize, bool)>),
}

/// One way to scan. The filter's values are the arguments, one for each term, then the limit and the offset.
#[derive(Debug, PartialEq)]
pub(super) struct Plan {
    pub arguments: usize,
    pub terms: Vec<Term>,
    /// How many of the limit and the offset follow.
    pub limits: usize,
    pub order: Order,
    /// The columns to group by, and the results for each group.
    pub fold: Option<(Vec<usize>, Request)>,
    pub wanted: Wanted,
}

impl Relation {
    /// The frame's column for one of SQLite's, if it has one.
    fn own_column(&self, column: Option<usize>) -> Option<usize> {
        match column.map(|column| (column, self.hidden(column))) {
            Some((column, None)) => Some(column),
            None | Some((_, Some(Hidden::RowNumber))) => Some(ROW_NUMBER),
            Some(_) => None,
        }
    }

    /// Answers the planner; false if the arguments are not known at this point of the join.
    pub fn plan(&self, info: &mut IndexInfo<'_>) -> Result<bool> {
        let constraints = info.constraints();
        let equal_to = |column| {
            let on_column = move |(_, found): &(usize, &Constraint<'_>)| {
                found.column == Some(column) && found.op == Op::Eq
            };
            constraints.iter().enumerate().filter(on_column).max_by_key(|(_, found)| found.usable)
        };
        let mut taken = Vec::new();
        let (fewest, most) = self.arity();
        for (at, constraint) in (0..most).map_while(|argument| equal_to(self.columns.len() + argument)) {
            if !constraint.usable {
                return Ok(false);
            }
            taken.push((at, true));
        }
        let arguments = taken.len();
        if arguments < fewest {
            // SQLite also asks about each side of an OR on its own, without the arguments.
            let given =
                (0..fewest).all(|argument| Used(info.used_columns()).contains(self.columns.len() + argument));
            if given {
                return Ok(false);
            }
            bail!("{} takes {fewest} argument{}", self.name, if fewest == 1 { "" } else { "s" });
        }
        let request = match equal_to(self.columns.len()).filter(|_| self.can_fold()) {
            None if self.can_fold() && Used(info.used_columns()).contains(self.columns.len()) => {
                return Ok(false);
            }
            None => None,
            Some((at, constraint)) => {
                match constraint.literal.and_then(|text| Request::parse(&text.to_text()?)) {
                    Some(request) if constraint.usable => Some((at, request)),
                    Some(_) => return Ok(false),
                    None => bail!("{} is a table, not a function", self.name),
                }
            }
        };

        let mut chosen: Vec<_> = constraints
            .iter()
            .enumerate()
            .filter_map(|(at, constraint)| Some((at, self.term(constraint)?)))
            .collect();
        // A scan reads its whole `IN` list each time it starts, which in a join is once for each outer row.
        let is_probe =
            chosen.iter().any(|(at, term)| term.op == Op::Eq && constraints[*at].literal.is_none());
        chosen.retain(|(_, term)| term.op != Op::In || !is_probe || self.takes_conditions());
        // The cheap and selective tests run first.
        chosen.sort_by_key(|(_, term)| {
            (selectivity(term.op) * 100.0) as u32 + 100 * u32::from(is_pattern(term.op))
        });
        taken.extend(chosen.iter().map(|(at, term)| (*at, term.exact)));
        let joined = chosen.iter().filter(|(at, _)| constraints[*at].literal.is_none()).count();
        let terms: Vec<_> = chosen.into_iter().map(|(_, term)| term).collect();

        let distinct = info.distinct();
        let wanted: Option<Vec<_>> =
            info.order().map(|(column, down)| Some((self.own_column(column)?, down))).collect();
        // For DISTINCT alone, SQLite's own order is that of first appearance, which folding keeps.
        let wanted = wanted.filter(|wanted| !wanted.is_empty() && distinct != 2);
        let ordered = wanted.is_some();
        let mut order = wanted.map_or(Order::Rows, |wanted| self.order(wanted));

        let mut used = Used(info.used_columns());
        let request_at = request.as_ref().map(|(at, _)| *at);
        let request = request
            .map(|(_, request)| request)
            .or_else(|| (distinct >= 2 && self.can_fold()).then(Request::default));
        let fold = request.map(|request| {
            let settled = |column: usize| {
                let on_column =
                    constraints.iter().filter(|constraint| constraint.column == Some(column)).count();
                let exact = terms.iter().filter(|term| term.column == column && term.exact).count();
                let mentions = request.filtered.iter().filter(|&&filtered| filtered == column).count();
                mentions > 0 && exact == mentions && exact == on_column
            };
            let columns = (0..self.columns.len()).filter(|&column| used.contains(column) && !settled(column));
            let row_number =
                used.contains(self.columns.len() + 1 + super::MAX_PARTIALS).then_some(ROW_NUMBER);
            let keys: Vec<_> = columns.chain(row_number).collect();
            used.0 |= request.inputs();
            (keys, request)
        });
        if let (Order::Backward(column), Some(_)) = (&order, &fold) {
            order = Order::Sort(vec![(*column, true)]);
        }

        let is_limit = |constraint: &&Constraint<'_>| matches!(constraint.op, Op::Limit | Op::Offset);
        let all_exact = taken.iter().filter(|(_, exact)| *exact).count()
            + constraints.iter().filter(is_limit).count()
            == constraints.len();
        let before_limits = taken.len();
        if all_exact && distinct == 0 && matches!(order, Order::Sort(_)) {
            let find =
                |op| constraints.iter().position(|constraint| constraint.op == op && constraint.usable);
            taken.extend([Op::Limit, Op::Offset].into_iter().map_while(find).map(|at| (at, false)));
        }
        let limits = taken.len() - before_limits;
        taken.extend(request_at.map(|at| (at, true)));
        taken.iter().enumerate().for_each(|(position, &(at, exact))| info.take(at, position, exact));

        let conditions = constraints.iter().filter(|_| self.takes_conditions());
        let conditions = conditions.filter_map(condition::of_constraint).collect();
        let wanted = Wanted { columns: used, conditions };
        let plan = Plan { arguments, terms, limits, order, fold, wanted };
        let (rows, cost) = match &self.source {
            Source::Stored(frame) => estimate(frame, &plan),
            Source::Computed { costly, .. } => guess(*costly, joined),
        };
        let mut plans = self.plans.borrow_mut();
        let number = plans.iter().position(|known| **known == plan).unwrap_or_else(|| {
            plans.push(Rc::new(plan));
            plans.len() - 1
        });
        info.answer(number, ordered, rows, cost);
        Ok(true)
    }

    fn term(&self, constraint: &Constraint<'_>) -> Option<Term> {
        let (column, op) = (self.own_column(constraint.column)?, constraint.op);
        if !constraint.usable || matches!(op, Op::Limit | Op::Offset | Op::Other) {
            return None;
        }
        let kind = self.frame().map(|frame| frame.kind(column));
        let numeric = matches!(kind, Some(Kind::Int | Kind::Real));
        let exact = match op {
            Op::IsNull | Op::IsNotNull => true,
            _ if is_pattern(op) && numeric => return None,
            _ if is_pattern(op) => kind == Some(Kind::Text),
            _ if numeric => true,
            // SQLite reports every `!=` as binary, whatever its collation.
            _ if !constraint.binary || op == Op::Ne => return None,
            _ if kind != Some(Kind::Text) => false,
            _ => match constraint.literal.map(|value| value.get()) {
                Some(Datum::Text(_)) => true,
                // As in Perfetto, all text is above a number. SQLite would compare it with the number's digits.
                Some(Datum::Int(_) | Datum::Real(_)) => is_range(op),
                _ => false,
            },
        };
        Some(Term { column, op, exact })
    }

    fn order(&self, mut wanted: Vec<(usize, bool)>) -> Order {
        let Some(frame) = self.frame() else { return Order::Sort(wanted) };
        if let Some(at) =
            wanted.iter().position(|&(column, _)| matches!(frame.cells(column), Cells::RowNumber))
        {
            wanted.truncate(at + 1);
        }
        // Ties stay in row order, so a last column that follows it adds nothing.
        while wanted.pop_if(|&mut (column, down)| !down && frame.is_sorted(column)).is_some() {}
        match wanted[..] {
            [] => Order::Rows,
            [(column, true)] if frame.is_sorted(column) => Order::Backward(column),
            _ => Order::Sort(wanted),
        }
    }
}

/// The rows that a scan gives, and its cost. A scan that repeats gets an index, so equality is always cheap.
fn estimate(frame: &Frame, plan: &Plan) -> (f64, f64) {
    let (total, distinct) = (frame.len() as f64, |column| frame.distinct(column));
    let (mut rows, mut tested, mut start) = (total, total, START_COST);
    for term in &plan.terms {
        let share = match term.op {
            Op::Eq | Op::Is => 1.0 / distinct(term.column),
            Op::In => (8.0 / distinct(term.column)).min(0.5),
            op => selectivity(op),
        };
        rows *= share;
        let range = is_range(term.op);
        if matches!(term.op, Op::Eq | Op::Is | Op::In) || range && frame.is_sorted(term.column) {
            tested *= share;
            let by_id = matches!(frame.cells(term.column), Cells::RowNumber);
            start += if by_id { 0.0 } else { 1.0 + (total + 1.0).log2() / 8.0 };
        }
    }
    let mut cost = start + tested * TEST_COST;
    if let Some((keys, _)) = &plan.fold {
        cost += rows * TEST_COST * (2 + 3 * keys.len()) as f64;
        rows = rows.min(keys.iter().map(|&column| distinct(column)).product());
    }
    if matches!(plan.order, Order::Sort(_)) {
        cost += rows * 0.3;
    }
    (rows, cost + rows)
}

/// As [`estimate`], for rows that are yet to be computed, with `joined` terms whose values are not literals.
///
/// Two scans must look worse than any one, or SQLite scans once for each side of an OR. It would then merge rows by
/// their numbers, which differ with the conditions, and test the arguments again with `=`, which NULL and tables fail.
fn guess(costly: bool, joined: usize) -> (f64, f64) {
    // A step that SQLite's coarse logarithms can see, and four of which leave more than half.
    let rows = if costly { 10_000.0 } else { 10.0 } * 0.88_f64.powi(joined.min(4) as i32);
    (rows, START_COST + rows)
}

fn is_range(op: Op) -> bool {
    matches!(op, Op::Lt | Op::Le | Op::Gt | Op::Ge)
}

fn is_pattern(op: Op) -> bool {
    matches!(op, Op::Like | Op::Glob | Op::Regexp)
}

/// A guess at the share of rows that pass.
fn selectivity(op: Op) -> f64 {
    match op {
        Op::Eq | Op::Is => 0.01,
        Op::In | Op::Like | Op::Glob | Op::Regexp => 0.05,
        Op::Ne | Op::IsNotNull => 0.9,
        _ => 0.4,
    }
}
