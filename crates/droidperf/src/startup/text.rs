//! Launches as text, with a bar for each reason.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use droidperf_analysis::startup::{LaunchReport, ReasonTime, meaning};
use droidperf_table::{Duration, Timestamp};

use crate::output::printable;

const BAR_WIDTH: usize = 20;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// The parts of a bar. Each has its own shade, so that they differ without colour too.
const PARTS: [(&str, Style, &str); 4] = [
    ("█", AnsiColor::Green.on_default(), "running"),
    ("▒", AnsiColor::Yellow.on_default(), "waiting for a CPU"),
    ("░", AnsiColor::Cyan.on_default(), "asleep or blocked"),
    ("·", DIM, "state unknown"),
];

/// Writes one launch. `trace_start` is when its trace began.
pub fn launch(
    out: &mut String,
    file: &str,
    trace_start: Timestamp,
    report: &LaunchReport<'_>,
) -> fmt::Result {
    let LaunchReport { launch, ttid, ttfd, reported_fully_drawn, reasons, .. } = report;
    let kind = launch.launch_type.map_or("launch".to_owned(), |kind| format!("{} start", kind.name()));
    writeln!(out, "{BOLD}{}: {kind} in {}{BOLD:#}", printable(launch.package), millis(launch.span.dur))?;
    writeln!(
        out,
        "{DIM}{}, {} into the trace{DIM:#}\n",
        printable(file),
        seconds(launch.span.ts - trace_start)
    )?;

    let time = |dur: Option<Duration>| dur.map_or("-".to_owned(), millis);
    writeln!(out, "{:>11}  to initial display", time(*ttid))?;
    let why_not = match (ttid, ttfd, reported_fully_drawn) {
        (Some(_), None, true) => ", since no frame was drawn after reportFullyDrawn()",
        (Some(_), None, false) => ", which needs the app to call reportFullyDrawn()",
        _ => "",
    };
    writeln!(out, "{:>11}  to full display{DIM}{why_not}{DIM:#}", time(*ttfd))?;
    if launch.dur_without_trampoline != launch.span.dur {
        writeln!(
            out,
            "{:>11}  without the trampoline activity that came first",
            millis(launch.dur_without_trampoline)
        )?;
    }
    let Some(largest) = reasons.first() else { return Ok(()) };

    write!(out, "\n{BOLD}Main thread{BOLD:#}       ")?;
    for (at, (shade, style, name)) in PARTS.into_iter().enumerate() {
        if reasons.iter().any(|time| parts(time)[at] > Duration::ZERO) {
            write!(out, "  {style}{shade}{style:#} {name}")?;
        }
    }
    writeln!(out)?;
    let width = reasons.iter().map(|time| meaning(time.reason).len()).max().unwrap_or(0);
    for time in reasons {
        let share = 100.0 * time.dur.0 as f64 / launch.span.dur.0 as f64;
        let share = if share < 0.5 { "<1".to_owned() } else { format!("{share:.0}") };
        write!(out, "{:>11}  {share:>3}%  ", millis(time.dur))?;
        bar(out, time, largest.dur)?;
        writeln!(out, "  {:width$}  {DIM}{}{DIM:#}", meaning(time.reason), time.reason)?;
    }
    Ok(())
}

/// The time of each of [`PARTS`].
fn parts(time: &ReasonTime<'_>) -> [Duration; 4] {
    [time.running, time.runnable, time.blocked, time.dur - time.running - time.runnable - time.blocked]
}

fn bar(out: &mut String, time: &ReasonTime<'_>, full: Duration) -> fmt::Result {
    let cells = (time.dur.0 as f64 / full.0 as f64 * BAR_WIDTH as f64).round();
    // Rounding the running total, not each part, makes the parts fill the bar exactly.
    let (mut total, mut drawn) = (Duration::ZERO, 0);
    for (part, (shade, style, _)) in parts(time).into_iter().zip(PARTS) {
        total += part;
        let end = ((total.0 as f64 / time.dur.0 as f64 * cells).round() as usize).clamp(drawn, BAR_WIDTH);
        write!(out, "{style}{}{style:#}", shade.repeat(end - drawn))?;
        drawn = end;
    }
    write!(out, "{:1$}", "", BAR_WIDTH - drawn)
}

/// Milliseconds, with thousands marked.
fn millis(dur: Duration) -> String {
    let mut text = format!("{:.1} ms", dur.0 as f64 / 1e6);
    let digits = text.find('.').unwrap_or(0);
    (1..digits).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    text
}

/// Seconds, to the millisecond.
pub fn seconds(dur: Duration) -> String {
    format!("{:.3} s", dur.0 as f64 / 1e9)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_marked() {
        let shown =
            [40_000, 999_940_000, 1_234_500_000, 1_234_567_000_000].map(|nanos| millis(Duration(nanos)));
        assert_eq!(shown, ["0.0 ms", "999.9 ms", "1,234.5 ms", "1,234,567.0 ms"]);
    }
}
