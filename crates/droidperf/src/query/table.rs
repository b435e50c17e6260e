//! A result set in aligned columns.

use std::io::Write;

use droidperf_sql::{Datum, Rows};
use unicode_width::UnicodeWidthStr;

use crate::output::printable;

/// Rows are measured and printed this many at a time, so a long result needs no more memory than a short one.
const PAGE: usize = 1000;
/// A wider cell is printed whole, but does not widen its column.
const MAX_WIDTH: usize = 100;

pub fn write(mut rows: Rows<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
    let mut header: Option<Vec<_>> =
        Some(rows.columns().iter().map(|name| printable(name).into_owned()).collect());
    let mut widths: Vec<_> = header.iter().flatten().map(|name| name.width()).collect();
    let mut numeric = vec![false; widths.len()];
    loop {
        let mut page = Vec::new();
        while page.len() < PAGE && rows.advance()? {
            let cells = rows.values().zip(&mut widths).zip(&mut numeric).map(|((value, width), numeric)| {
                let cell = printable(&value.to_string()).into_owned();
                *width = cell.width().min(MAX_WIDTH).max(*width);
                *numeric |= matches!(value, Datum::Int(_) | Datum::Real(_));
                cell
            });
            page.push(cells.collect::<Vec<_>>());
        }
        let last = page.len() < PAGE;
        let top = header.take().map(|names| [names, widths.iter().map(|&width| "-".repeat(width)).collect()]);
        for row in top.into_iter().flatten().chain(page) {
            let cells = row.iter().zip(&widths).zip(&numeric).map(|((cell, width), &numeric)| {
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                if numeric { padding + cell } else { format!("{cell}{padding}") }
            });
            writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        if last {
            return Ok(());
        }
    }
}
