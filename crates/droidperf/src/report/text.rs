//! The report as text and as CSV.

use std::fmt::Write as _;
use std::io::{self, Write};

use droidperf_profile::report::{self, RowId, Table, Wholeness};
use droidperf_profile::{BinaryKind, Profile, Unit};
use unicode_width::UnicodeWidthStr;

use super::Report;
use super::columns::{self, Cell};
use super::graph::Graphs;
use crate::output::{printable, spreadsheet_text};

/// A longer cell pushes its row's others to the right, and does not widen the column.
const WIDEST_COLUMN: usize = 100;

/// How many binaries without symbols are named.
const MOST_MISSING: usize = 12;

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let profile = report.profile;
    for (key, heading) in [("command", "Cmdline"), ("device", "Device"), ("arch", "Arch")] {
        if let Some(value) = profile.facts.get(key) {
            writeln!(out, "{heading}: {}", printable(value))?;
        }
    }
    let wholeness = report::wholeness(profile);
    let (idle, used): (Vec<_>, Vec<_>) = report.tables.iter().partition(|table| table.rows.is_empty());
    for (index, table) in used.iter().enumerate() {
        write!(out, "{}", if index > 0 { "\n" } else { "" })?;
        summary(profile, table, wholeness[table.event], out)?;
        rows(report, table, out)?;
    }
    if !idle.is_empty() {
        let names: Vec<_> =
            idle.iter().map(|table| &profile.strings[profile.events[table.event].name]).collect();
        writeln!(out, "\nNo samples: {}", printable(&names.join(", ")))?;
    }
    missing_symbols(profile).map_or(Ok(()), |advice| writeln!(out, "\n{advice}"))
}

fn summary(profile: &Profile, table: &Table<'_>, stacks: Wholeness, out: &mut dyn Write) -> io::Result<()> {
    let event = &profile.events[table.event];
    let description =
        profile.strings.get(event.description).map(|text| format!(" ({text})")).unwrap_or_default();
    writeln!(out, "Event: {}{}", printable(&profile.strings[event.name]), printable(&description))?;
    // Exact costs come from no samples.
    if table.samples > 0 || table.total == 0 {
        writeln!(out, "Samples: {}", table.samples)?;
    }
    match event.unit {
        Unit::Count => writeln!(out, "Event count: {}", table.total)?,
        Unit::Bytes => writeln!(out, "Event count: {} bytes", table.total)?,
        Unit::Nanoseconds => {
            writeln!(out, "Event count: {} ns ({:.3} s)", table.total, table.total as f64 / 1e9)?
        }
    }
    let Wholeness { whole, cut, unknown } = stacks;
    if whole + cut > 0 {
        let all = whole + cut + unknown;
        // Rounded down, so that 100% means all.
        write!(out, "Whole stacks: {:.1}% ({whole} of {all}", (1000 * whole / all) as f64 / 10.0)?;
        writeln!(
            out,
            "{})",
            if unknown > 0 { format!("; {unknown} more may be whole") } else { String::new() }
        )?;
    }
    if table.rows.iter().any(|row| row.cycle.is_some()) {
        writeln!(
            out,
            "Rows marked <cycle N> call one another. What they cost with their callees is a lower bound."
        )?;
    }
    writeln!(out)
}

/// Makes the text from `start` on printable, and gives its width.
fn make_printable(text: &mut String, start: usize) -> usize {
    // Without an early exit, this is checked many bytes at a time.
    if text[start..].bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte)) {
        return text.len() - start;
    }
    let safe = printable(&text[start..]).into_owned();
    text.replace_range(start.., &safe);
    safe.width()
}

fn rows(report: &Report<'_>, table: &Table<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (columns, rows) = (columns::columns(report), report.rows(table));
    let mut text = String::new();
    let cell = |cell: Cell, row: RowId, text: &mut String| {
        let start = text.len();
        cell.write(report, table, row, text);
        make_printable(text, start)
    };
    let mut widths: Vec<_> = columns.iter().map(|(heading, _)| heading.len()).collect();
    // In the order of their ids, the rows' data is read from front to back.
    let mut in_memory = rows.clone();
    in_memory.sort_unstable();
    for row in in_memory {
        for (&(_, kind), width) in columns[..columns.len() - 1].iter().zip(&mut widths) {
            text.clear();
            *width = cell(kind, row, &mut text).min(WIDEST_COLUMN).max(*width);
        }
    }
    let spaces = " ".repeat(WIDEST_COLUMN + 2);
    let pad = |text: &mut String, column: usize, used: usize| {
        if column + 1 < columns.len() {
            text.push_str(&spaces[..widths[column].saturating_sub(used) + 2]);
        }
    };
    text.clear();
    for (column, (heading, _)) in columns.iter().enumerate() {
        text.push_str(heading);
        pad(&mut text, column, heading.len());
    }
    writeln!(out, "{text}")?;
    let mut graphs = Graphs::new(report, table);
    for &row in &rows {
        text.clear();
        for (column, &(_, kind)) in columns.iter().enumerate() {
            let used = cell(kind, row, &mut text);
            pad(&mut text, column, used);
        }
        table.rows[row].cycle.inspect(|cycle| _ = write!(text, " <cycle {cycle}>"));
        text.push('\n');
        out.write_all(text.as_bytes())?;
        graphs.as_mut().map_or(Ok(()), |graphs| graphs.write(row, out))?;
    }
    Ok(())
}

/// One table for all events, with nothing before or after it.
pub fn write_csv(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (columns, separator) = (columns::columns(report), report.arguments.csv_separator.as_str());
    let headings: Vec<_> = columns.iter().map(|&(heading, _)| heading).collect();
    writeln!(out, "{}", headings.join(separator))?;
    let mut text = String::new();
    for table in report.tables {
        for row in report.rows(table) {
            for (column, &(_, kind)) in columns.iter().enumerate() {
                text.clear();
                kind.write(report, table, row, &mut text);
                let is_name = matches!(kind, Cell::Key(_) | Cell::Event);
                let text =
                    if is_name { spreadsheet_text(&printable(&text)).into_owned() } else { text.clone() };
                out.write_all(if column > 0 { separator.as_bytes() } else { b"" })?;
                match text.contains(separator) || text.contains('"') {
                    true => write!(out, "\"{}\"", text.replace('"', "\"\""))?,
                    false => out.write_all(text.as_bytes())?,
                }
            }
            writeln!(out)?;
        }
    }
    Ok(())
}

/// The binaries that lack symbols and how to supply them, if there are any.
pub fn missing_symbols(profile: &Profile) -> Option<String> {
    let missing = Some(report::missing_symbols(profile)).filter(|missing| !missing.is_empty())?;
    let mut lines = vec!["These files lack symbols:".to_owned()];
    for file in missing.iter().take(MOST_MISSING) {
        let id = profile.strings.get(profile.binaries[file.binary].build_id);
        let id = id
            .filter(|id| !file.reason.contains(id))
            .map(|id| format!(", build id {id}"))
            .unwrap_or_default();
        let share = match file.samples {
            0 => "callers only".into(),
            1 => "1 sample".into(),
            samples => format!("{samples} samples"),
        };
        let line = format!("  {} ({share}{id}): {}", profile.binary_path(Some(file.binary)), file.reason);
        lines.push(printable(&line).into_owned());
    }
    if missing.len() > MOST_MISSING {
        lines.push(format!("  and {} more, which --json lists", missing.len() - MOST_MISSING));
    }
    let in_kernel = |file: &report::MissingSymbols<'_>| {
        matches!(profile.binaries[file.binary].kind, BinaryKind::Kernel | BinaryKind::KernelModule)
    };
    if !missing.iter().all(in_kernel) {
        lines.push(
            "Name a folder that holds their unstripped builds or debug files with --symdir, or a copy of the \
             device's files with --symfs."
                .into(),
        );
    }
    if missing.iter().any(in_kernel) {
        lines.push(
            "For the kernel, give --vmlinux, or give --kallsyms a copy of /proc/kallsyms made as root."
                .into(),
        );
    }
    Some(lines.join("\n"))
}
