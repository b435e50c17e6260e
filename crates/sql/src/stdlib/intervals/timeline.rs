//! The rows of a table as spans, split into partitions and put in order.

use std::ops::Range;

use droidperf_analysis::intervals::Span;
use droidperf_table::{Cells, Duration, Timestamp, Value};

use crate::error::bail;
use crate::scan::{Grouper, Key, scatter};
use crate::{Frame, Result, Vector};

/// The columns of an operator's input: `ts`, `dur`, then those that make the partitions.
pub const KEYS: usize = 2;

/// Numbers partitions in the order that they appear. Equal keys get one number in every table.
pub struct Partitioner {
    keys: usize,
    grouper: Grouper,
}

impl Partitioner {
    pub fn new(keys: usize) -> Self {
        Self { keys, grouper: Grouper::new(keys) }
    }

    /// The number of partitions so far.
    pub fn count(&self) -> usize {
        self.grouper.firsts.len()
    }

    pub fn split(&mut self, frame: &Frame) -> Result<Timeline> {
        let keys: Vec<_> = (KEYS..KEYS + self.keys).map(|column| frame.column(column)).collect();
        let (mut rows, mut groups) = ((0..frame.len() as u32).collect::<Vec<_>>(), Vec::new());
        self.grouper.assign(&keys, Key::of, &rows, &mut groups);
        let starts;
        (rows, starts) = scatter(rows.into_iter(), &groups, self.count());

        // The table is read in its own order, which costs far fewer cache misses than that of `rows`.
        let (ts, dur) = (frame.column(0), frame.column(1));
        let (mut spans, mut next) = (vec![Span::default(); rows.len()], starts.clone());
        for (row, &group) in groups.iter().enumerate() {
            let at = &mut next[group as usize];
            spans[*at as usize] = Span::new(nanoseconds(ts, row)?, nanoseconds(dur, row)?);
            *at += 1;
        }
        let mut timeline = Timeline { rows, spans, starts };
        (0..self.count()).for_each(|partition| timeline.sort(partition));
        Ok(timeline)
    }
}

/// A time, read as Perfetto's operators read it: NULL is 0, and a fraction is dropped.
#[inline]
fn nanoseconds(cells: Cells<'_>, row: usize) -> Result<i64> {
    match cells.get(row) {
        Value::Int(int) => Ok(int),
        Value::Real(real) => Ok(real as i64),
        Value::Null => Ok(0),
        Value::Str(_) => bail!("ts and dur must be numbers, but one is a string"),
    }
}

/// A table's rows and their spans, by partition and then by time. Ties stay in the table's order.
pub struct Timeline {
    rows: Vec<u32>,
    spans: Vec<Span>,
    starts: Vec<u32>,
}

impl Timeline {
    /// The rows of one partition, and their spans.
    pub fn partition(&self, partition: usize) -> (&[u32], &[Span]) {
        (&self.rows[self.range(partition)], &self.spans[self.range(partition)])
    }

    /// Makes each unfinished span last until `end`, and refuses any other negative duration.
    pub fn finished_by(mut self, end: Timestamp) -> Result<Self> {
        for span in &mut self.spans {
            *span = span.finished_by(end);
            if span.dur < Duration::ZERO {
                bail!("the interval at ts = {} has a negative dur, {}", span.ts.0, span.dur.0);
            }
        }
        Ok(self)
    }

    fn range(&self, partition: usize) -> Range<usize> {
        self.starts.get(partition + 1).map_or(0..0, |&end| self.starts[partition] as usize..end as usize)
    }

    fn sort(&mut self, partition: usize) {
        let range = self.range(partition);
        let (spans, rows) = (&mut self.spans[range.clone()], &mut self.rows[range]);
        if !spans.is_sorted_by_key(|span| span.ts) {
            let mut pairs: Vec<_> = spans.iter().copied().zip(rows.iter().copied()).collect();
            pairs.sort_unstable_by_key(|&(span, row)| (span.ts, row));
            spans.iter_mut().zip(rows).zip(pairs).for_each(|((span, row), pair)| (*span, *row) = pair);
        }
    }
}

/// The columns `ts` and `dur` of a result.
#[derive(Default)]
pub struct Times {
    ts: Vec<i64>,
    dur: Vec<i64>,
}

impl Times {
    #[inline]
    pub fn push(&mut self, span: Span) {
        self.ts.push(span.ts.0);
        self.dur.push(span.dur.0);
    }

    /// A table of these two columns and `others`.
    pub fn with(self, others: impl IntoIterator<Item = Vector>) -> Frame {
        Frame::new([Vector::Ints(self.ts), Vector::Ints(self.dur)].into_iter().chain(others).collect())
    }
}

/// Some columns of `frame`, at `rows`.
pub fn gather<'a>(
    frame: &'a Frame,
    columns: Range<usize>,
    rows: &'a [u32],
) -> impl Iterator<Item = Vector> + 'a {
    columns.map(|column| Vector::gather(frame.column(column), rows))
}
