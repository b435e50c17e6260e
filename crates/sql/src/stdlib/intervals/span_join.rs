//! `USING span_join(left [PARTITIONED column], right [PARTITIONED column])`, and its left and outer kinds.

use droidperf_analysis::intervals::{JoinKind, span_join};
use droidperf_table::Value;

use super::timeline::{KEYS, Partitioner, Timeline, Times};
use crate::error::bail;
use crate::scan::compare;
use crate::syntax::tokens;
use crate::{ColumnSpec, Context, Frame, Item, Result, Vector, VirtualTable, Wanted, quote};

pub(crate) const ITEMS: &[Item] = &[
    Item::Using("span_join", |context, arguments| create(context, arguments, JoinKind::Inner)),
    Item::Using("span_left_join", |context, arguments| create(context, arguments, JoinKind::Left)),
    Item::Using("span_outer_join", |context, arguments| create(context, arguments, JoinKind::Outer)),
];

/// One of the two tables.
struct Side {
    table: String,
    /// Without `dur`, every row is an instant.
    has_dur: bool,
    partition: Option<ColumnSpec>,
    /// The columns that pass through.
    others: Vec<ColumnSpec>,
}

impl Side {
    fn new(context: &Context, argument: &str) -> Result<Self> {
        let (table, partition) = match tokens(argument).collect::<Vec<_>>()[..] {
            [table] => (table.text, None),
            [table, word, column] if word.is("PARTITIONED") => {
                (table.text, Some(column.text.trim_matches(['"', '`'])))
            }
            _ => bail!(
                "SPAN_JOIN: expected a table's name, and perhaps PARTITIONED and a column; found {argument}"
            ),
        };
        let mut others = context.columns(&format!("SELECT * FROM {table}"))?;
        let mut take = |name: &str| {
            others
                .iter()
                .position(|column| column.name.eq_ignore_ascii_case(name))
                .map(|at| others.remove(at))
        };
        if take("ts").is_none() {
            bail!("SPAN_JOIN: {table} has no column ts");
        }
        let has_dur = take("dur").is_some();
        let partition = match partition.map(|name| (name, take(name))) {
            Some((name, None)) => {
                bail!("SPAN_JOIN: {table} has no column {name} to partition by, besides ts and dur")
            }
            found => found.and_then(|(_, column)| column),
        };
        Ok(Self { table: table.into(), has_dur, partition, others })
    }

    /// `ts`, `dur`, the partition if there is one, and those of the other columns that are `wanted`. In the join,
    /// those start at `offset`.
    ///
    /// As in Perfetto, conditions apply before the join, so `WHERE depth = 1` picks slices that do not overlap.
    /// But on an `optional` side, a row left out would come back as NULLs.
    fn read(&self, context: &Context, wanted: &Wanted, offset: usize, optional: bool) -> Result<Frame> {
        let condition = |(column, test): &(usize, String)| {
            let column = match column.checked_sub(offset) {
                Some(at) => self.others.get(at).filter(|_| !optional),
                None => self.partition.as_ref().filter(|_| *column == KEYS),
            };
            Some(format!("{} {test}", quote(&column?.name)))
        };
        let conditions: Vec<_> = wanted.conditions.iter().filter_map(condition).collect();
        let filter = if conditions.is_empty() {
            String::new()
        } else {
            format!(" WHERE {}", conditions.join(" AND "))
        };
        let others = self
            .others
            .iter()
            .zip(offset..)
            .filter(|&(_, at)| wanted.columns.contains(at))
            .map(|(column, _)| column);
        let names: String =
            self.partition.iter().chain(others).map(|column| format!(", {}", quote(&column.name))).collect();
        context.query(&format!(
            "SELECT ts, {}{names} FROM {}{filter}",
            if self.has_dur { "dur" } else { "0" },
            self.table
        ))
    }

    /// The position of the first of `others` in what [`Side::read`] gives.
    fn first_other(&self) -> usize {
        KEYS + usize::from(self.partition.is_some())
    }
}

fn create(context: &Context, arguments: &[&str], kind: JoinKind) -> Result<VirtualTable> {
    let [left, right] = arguments else { bail!("SPAN_JOIN: expected two tables, found {}", arguments.len()) };
    let sides = [Side::new(context, left)?, Side::new(context, right)?];
    let [left, right] = &sides;
    if !left.has_dur && !right.has_dur {
        bail!("SPAN_JOIN: neither {} nor {} has a column dur", left.table, right.table);
    }
    if let (Some(a), Some(b)) = (&left.partition, &right.partition)
        && !a.name.eq_ignore_ascii_case(&b.name)
    {
        bail!("SPAN_JOIN: {} is partitioned by {}, but {} by {}", left.table, a.name, right.table, b.name);
    }
    let times = ["ts", "dur"].map(|name| ColumnSpec { name: name.into(), sql_type: "INTEGER".into() });
    let partition = left.partition.as_ref().or(right.partition.as_ref());
    let columns: Vec<_> =
        times.iter().chain(partition).chain(&left.others).chain(&right.others).cloned().collect();
    let mut names = foldhash::HashSet::default();
    if let Some(twice) = columns.iter().find(|column| !names.insert(column.name.to_ascii_lowercase())) {
        bail!("SPAN_JOIN: both {} and {} have a column {}; rename one", left.table, right.table, twice.name);
    }
    Ok(VirtualTable { columns, rows: Box::new(move |context, wanted| join(context, kind, &sides, wanted)) })
}

fn join(context: &Context, kind: JoinKind, sides: &[Side; 2], wanted: &Wanted) -> Result<Frame> {
    let used = wanted.columns;
    let partitioned = sides.each_ref().map(|side| side.partition.is_some());
    let own = sides[0].first_other().max(sides[1].first_other());
    let offsets = [own, own + sides[0].others.len()];
    let optional = [kind == JoinKind::Outer, kind != JoinKind::Inner];
    let read = |side: usize| sides[side].read(context, wanted, offsets[side], optional[side]);
    let frames = [read(0)?, read(1)?];

    let mut partitioner = Partitioner::new(1);
    let mut split = |side: usize| match partitioned[side] {
        true => partitioner.split(&frames[side]),
        false => Partitioner::new(0).split(&frames[side]),
    };
    let timelines = [split(0)?, split(1)?];
    let partitions = match partitioned {
        [false, false] => vec![(0, Value::Null)],
        _ => in_order(
            context,
            partitioner.count(),
            (0..2).filter(|&side| partitioned[side]).map(|side| (&frames[side], &timelines[side])),
        ),
    };

    let (mut times, mut keys, mut rows) = (Times::default(), Vector::default(), [Vec::new(), Vec::new()]);
    for (partition, key) in partitions {
        // A table without partitions is joined whole with each partition of the other.
        let [left, right] =
            [0, 1].map(|side| timelines[side].partition(if partitioned[side] { partition } else { 0 }));
        span_join(kind, left.1, right.1, |joined| {
            times.push(joined.span);
            if used.contains(KEYS) {
                keys.push(key);
            }
            rows[0].push(joined.left.map_or(u32::MAX, |at| left.0[at]));
            rows[1].push(joined.right.map_or(u32::MAX, |at| right.0[at]));
        });
    }

    let mut columns: Vec<_> = partitioned.contains(&true).then_some(keys).into_iter().collect();
    for side in 0..2 {
        let mut read = sides[side].first_other()..;
        columns.extend((0..sides[side].others.len()).map(|at| {
            let source = used.contains(offsets[side] + at).then(|| read.next()).flatten();
            source.map(|column| Vector::gather(frames[side].column(column), &rows[side])).unwrap_or_default()
        }));
    }
    Ok(times.with(columns))
}

/// The partitions and their keys, in the order of the keys. Rows whose key is NULL take no part.
fn in_order<'a>(
    context: &Context,
    count: usize,
    tables: impl Iterator<Item = (&'a Frame, &'a Timeline)> + Clone,
) -> Vec<(usize, Value)> {
    let key = |partition| {
        let first = |(frame, timeline): (&Frame, &Timeline)| {
            timeline.partition(partition).0.first().map(|&row| frame.column(KEYS).get(row as usize))
        };
        Some((partition, tables.clone().find_map(first).filter(|&key| key != Value::Null)?))
    };
    let (mut partitions, strings) = ((0..count).filter_map(key).collect::<Vec<_>>(), context.strings());
    partitions.sort_unstable_by(|a, b| compare(a.1, b.1, &strings));
    partitions
}
