//! Aggregate and window functions.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::error::bail;
use crate::{Aggregate, Call, Datum, Item, Output, Result};

pub(crate) const ITEMS: &[Item] = &[
    Item::Aggregate("internal_layout", Some(2), || Box::<Layout>::default()),
    Item::Aggregate("last_non_null", Some(1), || Box::<LastNonNull>::default()),
    Item::Aggregate("median", Some(1), || Percentile::start("median", 1.0, true)),
    Item::Aggregate("percentile", Some(2), || Percentile::start("percentile", 100.0, true)),
    Item::Aggregate("percentile_cont", Some(2), || Percentile::start("percentile_cont", 1.0, true)),
    Item::Aggregate("percentile_disc", Some(2), || Percentile::start("percentile_disc", 1.0, false)),
    Item::Aggregate("value_at_max_ts", Some(2), || Box::<ValueAtMaxTs>::default()),
];

#[derive(Default)]
struct Percentile {
    name: &'static str,
    /// The argument that asks for the greatest value.
    scale: f64,
    interpolates: bool,
    fraction: Option<f64>,
    /// In the order that they came.
    values: VecDeque<f64>,
    /// The same in order of size, kept up from the second result on, which only a window asks for.
    sorted: Option<Vec<f64>>,
}

impl Percentile {
    fn start(name: &'static str, scale: f64, interpolates: bool) -> Box<dyn Aggregate> {
        Box::new(Self { name, scale, interpolates, ..Self::default() })
    }
}

impl Aggregate for Percentile {
    fn step(&mut self, call: &Call<'_>) -> Result<()> {
        let Self { name, scale, .. } = *self;
        let fraction =
            if call.count() == 1 { Some(0.5) } else { super::math::number(call, 1).map(|rank| rank / scale) };
        let Some(fraction) = fraction.filter(|fraction| (0.0..=1.0).contains(fraction)) else {
            bail!("{name}: the second argument must be from 0 to {scale}");
        };
        if (*self.fraction.get_or_insert(fraction) - fraction).abs() > 0.001 {
            bail!("{name}: the second argument must be the same for all rows");
        }
        let value = match call.get(0) {
            Datum::Null => return Ok(()),
            Datum::Int(int) => int as f64,
            Datum::Real(real) if real.is_finite() => real,
            _ => return Err(call.mistyped(0, "a finite number")),
        };
        self.values.push_back(value);
        if let Some(sorted) = &mut self.sorted {
            sorted.insert(sorted.partition_point(|&other| other <= value), value);
        }
        Ok(())
    }

    fn inverse(&mut self, call: &Call<'_>) -> Result<()> {
        if call.get(0) != Datum::Null
            && let Some(value) = self.values.pop_front()
            && let Some(sorted) = &mut self.sorted
        {
            sorted.remove(sorted.partition_point(|&other| other < value));
        }
        Ok(())
    }

    fn value(&mut self) -> Result<Output<'static>> {
        let sorted = self.sorted.get_or_insert_with(|| {
            let mut sorted = Vec::from(self.values.clone());
            sorted.sort_unstable_by(f64::total_cmp);
            sorted
        });
        let Some(last) = sorted.len().checked_sub(1) else { return Ok(Output::NULL) };
        let rank = self.fraction.unwrap_or_default() * last as f64;
        let (below, above) = (sorted[rank as usize], sorted[last.min(rank as usize + 1)]);
        Ok(if self.interpolates { below + (above - below) * rank.fract() } else { below }.into())
    }
}

#[derive(Default)]
struct LastNonNull {
    last: Datum<'static>,
    /// The values in the frame that are not NULL.
    count: usize,
}

impl Aggregate for LastNonNull {
    fn step(&mut self, call: &Call<'_>) -> Result<()> {
        if call.get(0) != Datum::Null {
            (self.last, self.count) = (call.get(0).into_owned(), self.count + 1);
        }
        Ok(())
    }

    fn inverse(&mut self, call: &Call<'_>) -> Result<()> {
        self.count = self.count.saturating_sub((call.get(0) != Datum::Null).into());
        Ok(())
    }

    fn value(&mut self) -> Result<Output<'static>> {
        Ok((self.count > 0).then(|| self.last.clone()).into())
    }
}

#[derive(Default)]
struct ValueAtMaxTs(Option<i64>, Datum<'static>);

impl Aggregate for ValueAtMaxTs {
    fn step(&mut self, call: &Call<'_>) -> Result<()> {
        let ts = call.int(0)?;
        if ts >= self.0 {
            *self = Self(ts, call.get(1).into_owned());
        }
        Ok(())
    }

    fn value(&mut self) -> Result<Output<'static>> {
        Ok(self.1.clone().into())
    }
}

/// Gives each span the lowest depth at which it overlaps no earlier one.
#[derive(Default)]
struct Layout {
    last_ts: Option<i64>,
    /// The end and depth of each open span.
    open: BinaryHeap<Reverse<(i64, i64)>>,
    free: BinaryHeap<Reverse<i64>>,
    depth: i64,
    unread: bool,
}

impl Aggregate for Layout {
    fn step(&mut self, call: &Call<'_>) -> Result<()> {
        let (Some(ts), Some(dur @ -1..)) = (call.int(0)?, call.int(1)?) else {
            bail!("internal_layout: each row needs a ts, and a dur of -1 or more");
        };
        if std::mem::replace(&mut self.unread, true) || self.last_ts.replace(ts) > Some(ts) {
            bail!("internal_layout: use OVER (ORDER BY ts ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)");
        }
        while let Some(&Reverse((_, depth))) = self.open.peek().filter(|Reverse((end, _))| *end <= ts) {
            self.open.pop();
            self.free.push(Reverse(depth));
        }
        self.depth = self.free.pop().map_or(self.open.len() as i64, |Reverse(depth)| depth);
        self.open.push(Reverse((if dur == -1 { i64::MAX } else { ts.saturating_add(dur) }, self.depth)));
        Ok(())
    }

    fn value(&mut self) -> Result<Output<'static>> {
        self.unread = false;
        Ok(self.depth.into())
    }
}
