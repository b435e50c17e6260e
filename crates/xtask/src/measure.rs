//! Times whole processes, side by side.

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// A program and its arguments.
pub type Line = Vec<OsString>;

/// Builds a [`Line`] from strings and paths.
macro_rules! line {
    ($($word:expr),*) => { vec![$(std::ffi::OsString::from(&$word)),*] };
}
pub(crate) use line;

/// What one run took, or the median of several.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub mebibytes: f64,
}

/// What a command prints.
pub fn output(line: &Line) -> Result<String> {
    let done = Command::new(&line[0])
        .args(&line[1..])
        .output()
        .with_context(|| format!("cannot run {:?}", line[0]))?;
    ensure!(done.status.success(), "{line:?} failed: {}", String::from_utf8_lossy(&done.stderr));
    Ok(String::from_utf8_lossy(&done.stdout).into_owned())
}

fn once(line: &Line) -> Result<Cost> {
    let peak = tempfile::NamedTempFile::new()?;
    let mut command = Command::new("time");
    command.args(["-f", "%M", "-o"]).arg(peak.path()).args(line).stdout(Stdio::null()).stderr(Stdio::null());
    let start = Instant::now();
    let status = command.status().context("cannot run GNU time, which measures the memory")?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(status.success(), "{line:?} failed");
    Ok(Cost { seconds, mebibytes: std::fs::read_to_string(peak.path())?.trim().parse::<f64>()? / 1024.0 })
}

/// The median cost of each command. They take turns, so that a busy moment falls on all alike.
pub fn side_by_side(lines: &[&Line], runs: u32) -> Result<Vec<Cost>> {
    let round = |_| lines.iter().map(|line| once(line)).collect();
    let rounds: Vec<Vec<Cost>> = (0..runs).map(round).collect::<Result<_>>()?;
    let median = |at: usize, part: fn(Cost) -> f64| {
        let mut values: Vec<_> = rounds.iter().map(|round| part(round[at])).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let cost =
        |at| Cost { seconds: median(at, |cost| cost.seconds), mebibytes: median(at, |cost| cost.mebibytes) };
    Ok((0..lines.len()).map(cost).collect())
}
