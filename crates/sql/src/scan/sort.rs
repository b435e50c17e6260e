//! Ordering rows. Ties stay in row order, as in Perfetto.

use droidperf_table::{Cells, StringPool, Value};

use super::group::{Grouper, Key, compare, scatter};
use crate::Frame;

/// Sorts `rows` by columns, each with whether it descends. Only the first `limit` need be kept.
pub(super) fn sort(
    frame: &Frame,
    order: &[(usize, bool)],
    limit: Option<usize>,
    strings: &StringPool,
    rows: &mut Vec<u32>,
) {
    if rows.len() < 2 {
        return;
    }
    let keys = |&(column, descending): &(usize, bool), rows: &[u32]| {
        let mut keys = sort_keys(frame.cells(column), rows, strings);
        keys.iter_mut().filter(|_| descending).for_each(|key| *key = !*key);
        keys
    };
    if let Some((first, limit)) = order.first().zip(limit.filter(|&limit| limit < rows.len() / 4)) {
        let keys = keys(first, rows);
        let last = *keys.clone().select_nth_unstable(limit).1;
        let mut keys = keys.into_iter();
        rows.retain(|_| keys.next().is_some_and(|key| key <= last));
    }
    for term in order.iter().rev() {
        let keys = keys(term, rows);
        if keys.is_sorted() {
            continue;
        }
        let (low, high) = keys.iter().fold((u64::MAX, 0), |(low, high), &key| (low.min(key), high.max(key)));
        *rows = if high - low < rows.len() as u64 {
            let groups: Vec<_> = keys.into_iter().map(|key| (key - low) as u32).collect();
            scatter(rows.iter().copied(), &groups, (high - low) as usize + 1).0
        } else if high - low <= u64::from(u32::MAX) {
            let mut packed: Vec<_> =
                keys.into_iter().zip(0..).map(|(key, at)| (key - low) << 32 | at).collect();
            packed.sort_unstable();
            packed.into_iter().map(|packed| rows[packed as u32 as usize]).collect()
        } else {
            let mut pairs: Vec<_> = keys.into_iter().zip(rows.iter().copied()).collect();
            pairs.sort_by_key(|&(key, _)| key);
            pairs.into_iter().map(|(_, row)| row).collect()
        };
    }
}

/// For each row, a number that sorts as its cell does.
fn sort_keys(cells: Cells<'_>, rows: &[u32], strings: &StringPool) -> Vec<u64> {
    const SIGN: u64 = 1 << 63;
    if matches!(cells, Cells::Str(_) | Cells::Values(_)) {
        let (mut grouper, mut groups) = (Grouper::new(1), Vec::new());
        grouper.assign(&[cells], Key::of, rows, &mut groups);
        let mut distinct: Vec<_> =
            grouper.firsts.iter().map(|&row| cells.get(row as usize)).zip(0..).collect();
        distinct.sort_unstable_by(|left, right| compare(left.0, right.0, strings));
        let mut ranks = vec![0; distinct.len()];
        distinct.into_iter().zip(0..).for_each(|((_, group), rank): ((_, usize), u64)| ranks[group] = rank);
        return groups.into_iter().map(|group| ranks[group as usize]).collect();
    }
    // Just below the column's own range, so that the keys stay close together.
    let null = if matches!(cells, Cells::U8(_) | Cells::U16(_) | Cells::U32(_)) { SIGN - 1 } else { 0 };
    let key = |&row: &u32| match cells.get(row as usize) {
        Value::Int(int) => int as u64 ^ SIGN,
        Value::Real(real) if real < 0.0 => !real.to_bits(),
        Value::Real(real) => real.to_bits() | SIGN,
        Value::Null | Value::Str(_) => null,
    };
    rows.iter().map(key).collect()
}
