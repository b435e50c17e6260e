//! Tests on one column, applied to a batch of rows at a time.
//!
//! Where SQLite's answer depends on something that it does not tell a table (the affinity of the other side
//! of a comparison), a test lets extra rows through and the plan has SQLite check them.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::ops::Range;

use droidperf_table::{Cells, Raw, Str, Value};
use foldhash::{HashMap, HashSet};

use super::Kind;
use super::group::{Key, compare_numbers};
use super::plan::Term;
use crate::sqlite::{Argument, Op, Statement};
use crate::{Context, Datum, Result};

pub(super) enum Test {
    Always,
    Never,
    Null,
    NotNull,
    /// An integer from the first to the second, inclusive.
    Ints(i64, i64),
    /// Any other comparison with a number.
    Number(Op, Value),
    Is(Str),
    IsNot(Str),
    OneOf(HashSet<Key>),
    /// Decided once for each distinct string, by the term's [`Matcher`].
    Text,
}

fn holds(op: Op, order: Ordering) -> bool {
    match op {
        Op::Lt => order.is_lt(),
        Op::Le => order.is_le(),
        Op::Gt => order.is_gt(),
        Op::Ge => order.is_ge(),
        Op::Ne => order.is_ne(),
        _ => order.is_eq(),
    }
}

impl Test {
    /// The test for `term` on a column that holds `kind`.
    pub fn new(
        term: &Term,
        kind: Kind,
        value: Argument<'_>,
        matcher: &mut Matcher,
        context: &Context,
    ) -> Result<Self> {
        let op = term.op;
        let equality = matches!(op, Op::Eq | Op::Is);
        let operand = match op {
            Op::IsNull => return Ok(Self::Null),
            Op::IsNotNull => return Ok(Self::NotNull),
            Op::In => return Self::one_of(kind, value, context),
            Op::Like | Op::Glob | Op::Regexp if kind == Kind::Text => return Ok(matcher.set(op, value.get())),
            Op::Like | Op::Glob | Op::Regexp => return Ok(Self::Always),
            _ if matches!(kind, Kind::Int | Kind::Real) && (term.exact || equality) => value.numeric(),
            _ => value.get(),
        };
        Ok(match (kind, operand) {
            (_, Datum::Null) if op == Op::Is => Self::Null,
            (_, Datum::Null) => Self::Never,
            (Kind::Int, Datum::Int(int)) => Self::ints(op, int.into(), int.into(), Value::Int(int)),
            (Kind::Int, Datum::Real(real)) => {
                Self::ints(op, real.floor() as i128, real.ceil() as i128, Value::Real(real))
            }
            (Kind::Real, Datum::Int(int)) => Self::Number(op, Value::Int(int)),
            (Kind::Real, Datum::Real(real)) => Self::Number(op, Value::Real(real)),
            (Kind::Int | Kind::Real, _) if term.exact && holds(op, Ordering::Less) => Self::NotNull,
            (Kind::Int | Kind::Real, _) if term.exact || equality => Self::Never,
            (Kind::Text, Datum::Int(int)) if equality => Self::OneOf(spellings(int, context)),
            (Kind::Text, Datum::Text(text)) if equality => {
                context.strings().find(&text).map_or(Self::Never, Self::Is)
            }
            (Kind::Text, Datum::Text(text)) if op == Op::Ne => {
                context.strings().find(&text).map_or(Self::NotNull, Self::IsNot)
            }
            (Kind::Text, text @ Datum::Text(_)) if term.exact => matcher.set(op, text),
            (Kind::Text, _) if term.exact && holds(op, Ordering::Greater) => Self::NotNull,
            (Kind::Text, _) if term.exact => Self::Never,
            _ => Self::Always,
        })
    }

    /// A comparison of integers with a number that lies from `floor` to `ceiling`.
    fn ints(op: Op, floor: i128, ceiling: i128, number: Value) -> Self {
        let (low, high) = match op {
            Op::Ne => return Self::Number(op, number),
            Op::Lt => (i128::MIN, ceiling.saturating_sub(1)),
            Op::Le => (i128::MIN, floor),
            Op::Gt => (floor.saturating_add(1), i128::MAX),
            Op::Ge => (ceiling, i128::MAX),
            _ => (ceiling, floor),
        };
        let (low, high) = (low.max(i64::MIN.into()), high.min(i64::MAX.into()));
        if low > high { Self::Never } else { Self::Ints(low as i64, high as i64) }
    }

    fn one_of(kind: Kind, list: Argument<'_>, context: &Context) -> Result<Self> {
        let (mut keys, mut decidable) = (HashSet::default(), kind != Kind::Mixed);
        list.for_each_in(|item| {
            match (kind, if kind == Kind::Text { item.get() } else { item.numeric() }) {
                (Kind::Text, Datum::Text(text)) => {
                    keys.extend(context.strings().find(&text).map(Value::Str).map(Key::of))
                }
                (Kind::Text, Datum::Int(_) | Datum::Real(_)) => decidable = false,
                (_, Datum::Int(int)) => _ = keys.insert(Key::of(Value::Int(int))),
                (_, Datum::Real(real)) => _ = keys.insert(Key::of(Value::Real(real))),
                _ => {}
            }
        })?;
        Ok(if decidable { Self::OneOf(keys) } else { Self::Always })
    }

    /// The one value that passes, if there is just one.
    pub fn key(&self) -> Option<Key> {
        Some(Key::of(match *self {
            Self::Ints(low, high) if low == high => Value::Int(low),
            Self::Number(Op::Eq | Op::Is, number) => number,
            Self::Is(text) => Value::Str(text),
            Self::Null => Value::Null,
            _ => return None,
        }))
    }

    /// Keeps the rows of `batch` that pass.
    pub fn apply(
        &self,
        cells: Cells<'_>,
        batch: &mut Batch<'_>,
        matcher: &mut Matcher,
        context: &Context,
    ) -> Result<()> {
        fn between<T: Raw + Into<i64>>(cells: &[T], low: i64, high: i64, batch: &mut Batch<'_>) {
            let width = high.wrapping_sub(low) as u64;
            batch.keep_cells(cells, T::NULL, |raw| {
                (raw != T::NULL) & (raw.into().wrapping_sub(low) as u64 <= width)
            });
        }
        match (self, cells) {
            (Self::Always, _) => {}
            (Self::Never, _) => batch.keep(|_| false),
            (&Self::Ints(low, high), Cells::I64(cells)) => between(cells, low, high, batch),
            (&Self::Ints(low, high), Cells::I32(cells)) => between(cells, low, high, batch),
            (&Self::Ints(low, high), Cells::U32(cells)) => between(cells, low, high, batch),
            (&Self::Ints(low, high), Cells::U16(cells)) => between(cells, low, high, batch),
            (&Self::Ints(low, high), Cells::U8(cells)) => between(cells, low, high, batch),
            (&Self::Ints(low, high), _) => {
                batch.keep(|row| matches!(cells.get(row), Value::Int(int) if (low..=high).contains(&int)));
            }
            (Self::Null, _) => batch.keep(|row| matches!(cells.get(row), Value::Null)),
            (Self::NotNull, _) => batch.keep(|row| !matches!(cells.get(row), Value::Null)),
            (&Self::Number(op, number), _) => {
                batch.keep(|row| {
                    compare_numbers(cells.get(row), number).is_some_and(|order| holds(op, order))
                });
            }
            (&Self::Is(text), Cells::Str(cells)) => batch.keep_cells(cells, Str::NULL, |cell| cell == text),
            (&Self::Is(text), _) => batch.keep(|row| cells.get(row) == Value::Str(text)),
            (&Self::IsNot(text), _) => {
                batch.keep(|row| matches!(cells.get(row), Value::Str(cell) if cell != text))
            }
            (Self::OneOf(keys), _) => batch.keep(|row| keys.contains(&Key::of(cells.get(row)))),
            (Self::Text, _) => {
                let mut result = Ok(());
                batch.keep(|row| match cells.get(row) {
                    Value::Str(text) => matcher.matches(text, context).unwrap_or_else(|error| {
                        result = Err(error);
                        false
                    }),
                    _ => false,
                });
                return result;
            }
        }
        Ok(())
    }
}

/// The strings that can equal an integer once SQLite has converted one or the other.
fn spellings(int: i64, context: &Context) -> HashSet<Key> {
    /// How many strings have been read, and those that spell each integer.
    #[derive(Default)]
    struct Spellings(RefCell<(usize, HashMap<i64, HashSet<Key>>)>);
    let (cached, strings) = (context.cached(Spellings::default), context.strings());
    let (read, known) = &mut *cached.0.borrow_mut();
    for id in (std::mem::replace(read, strings.id_limit())..strings.id_limit()).map(Str::from_index) {
        let text = strings[id].trim();
        if let Some(int) = text.parse().ok().or_else(|| text.parse::<f64>().ok().map(|real| real as i64)) {
            known.entry(int).or_default().insert(Key::of(Value::Str(id)));
        }
    }
    known.get(&int).cloned().unwrap_or_default()
}

/// Rows on their way through the tests: a range until the first test has listed them.
pub(super) struct Batch<'a> {
    pub range: Option<Range<usize>>,
    pub rows: &'a mut Vec<u32>,
}

impl Batch<'_> {
    #[inline]
    fn keep(&mut self, mut passes: impl FnMut(usize) -> bool) {
        self.list();
        let mut kept = 0;
        for at in 0..self.rows.len() {
            let row = self.rows[at];
            self.rows[kept] = row;
            kept += usize::from(passes(row as usize));
        }
        self.rows.truncate(kept);
    }

    #[inline]
    fn keep_cells<T: Copy>(&mut self, cells: &[T], null: T, passes: impl Fn(T) -> bool) {
        let Some(range) = self.range.take_if(|range| range.end <= cells.len()) else {
            return self.keep(|row| passes(cells.get(row).copied().unwrap_or(null)));
        };
        self.rows.clear();
        // A mask for each run of cells compiles to vector instructions, and an empty one costs nothing more.
        for (run, start) in cells[range.clone()].chunks(32).zip((range.start as u32..).step_by(32)) {
            let mut mask =
                run.iter().enumerate().fold(0_u32, |mask, (at, &cell)| mask | u32::from(passes(cell)) << at);
            while mask != 0 {
                self.rows.push(start + mask.trailing_zeros());
                mask &= mask - 1;
            }
        }
    }

    pub fn list(&mut self) {
        if let Some(range) = self.range.take() {
            self.rows.clear();
            self.rows.extend(range.start as u32..range.end as u32);
        }
    }
}

/// Remembers which strings match a pattern or comparison. SQLite decides each, so the meaning is its own.
#[derive(Default)]
pub(super) struct Matcher {
    question: Option<(Op, Datum<'static>)>,
    statement: Option<Statement>,
    /// For each string, the `epoch` in which it was decided, plus 1 if it matched.
    verdicts: Vec<u32>,
    epoch: u32,
}

impl Matcher {
    fn set(&mut self, op: Op, operand: Datum<'_>) -> Test {
        let (known_op, known) =
            self.question.as_ref().map_or((None, None), |(op, known)| (Some(*op), Some(known)));
        if known_op != Some(op) {
            self.statement = None;
        }
        if known_op != Some(op) || known != Some(&operand) {
            self.question = Some((op, operand.into_owned()));
            self.epoch = self.epoch.checked_add(2).unwrap_or_else(|| {
                self.verdicts.clear();
                2
            });
        }
        Test::Text
    }

    #[inline]
    fn matches(&mut self, text: Str, context: &Context) -> Result<bool> {
        match self.verdicts.get(text.index()) {
            Some(&verdict) if verdict & !1 == self.epoch => Ok(verdict & 1 != 0),
            _ => self.decide(text, context),
        }
    }

    #[cold]
    fn decide(&mut self, text: Str, context: &Context) -> Result<bool> {
        let Some((op, operand)) = &self.question else { return Ok(false) };
        let operator = match (op, operand) {
            (Op::Like, _) => "LIKE",
            (Op::Glob, _) => "GLOB",
            (Op::Regexp, _) => "REGEXP",
            (_, Datum::Text(operand)) => return Ok(holds(*op, context.strings()[text].cmp(operand))),
            _ => return Ok(false),
        };
        let statement = match &mut self.statement {
            Some(statement) => statement,
            empty => empty.insert(Statement::new(&context.db, &format!("SELECT ?1 {operator} ?2"))?),
        };
        statement.bind(0, &context.strings()[text].into())?;
        statement.bind(1, operand)?;
        let matched = statement.step().map(|_| statement.column(0).get() == Datum::Int(1));
        statement.reset();
        let matched = matched?;
        if self.verdicts.len() <= text.index() {
            self.verdicts = vec![0; context.strings().id_limit()];
        }
        self.verdicts[text.index()] = self.epoch + u32::from(matched);
        Ok(matched)
    }
}
