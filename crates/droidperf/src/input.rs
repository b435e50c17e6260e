//! Loads the trace that a command names.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::Context;
use droidperf_profile::{Input, Options, Profile};
use droidperf_trace::{LoadError, Progress, Trace};
use indicatif::{ProgressBar, ProgressStyle};

use crate::output;

/// A load that ends sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(400);
const BAR_STEPS: f64 = 1000.0;

/// The profile that a command reads.
#[derive(clap::Args)]
pub struct ProfileFile {
    /// The profile or trace, or - for standard input [default: perf.data]
    #[arg(value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// The same as FILE
    #[arg(short, long, value_name = "FILE", conflicts_with = "file")]
    input: Option<PathBuf>,
}

impl ProfileFile {
    /// Whether the user named one.
    pub fn is_named(&self) -> bool {
        self.file.is_some() || self.input.is_some()
    }

    pub fn path(&self) -> &Path {
        self.file.as_deref().or(self.input.as_deref()).unwrap_or(Path::new("perf.data"))
    }
}

/// Whether `path` stands for standard input.
pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// What messages call `path`.
pub fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

/// Loads a trace and prints its warnings. An error names the file, and downcasts to [`LoadError`].
pub fn load(path: &Path) -> anyhow::Result<Trace> {
    load_with(path, |input, progress| Ok(droidperf_trace::load_input(input, progress)?))
}

/// As [`load`], with `read` to make the tables.
pub fn load_with(
    path: &Path,
    read: impl FnOnce(Input<'_>, Progress<'_>) -> anyhow::Result<Trace>,
) -> anyhow::Result<Trace> {
    let trace = with_progress(path, read)?;
    trace.warnings().iter().for_each(|warning| output::warn(path, warning));
    Ok(trace)
}

/// Loads a profile, or the call stacks of a trace, and prints its warnings and losses.
pub fn load_profile(path: &Path, options: &Options) -> anyhow::Result<Profile> {
    let profile =
        with_progress(path, |input, progress| Ok(droidperf_trace::load_profile(input, options, progress)?))?;
    profile.warnings.iter().for_each(|warning| output::warn(path, warning));
    profile.losses.iter().for_each(|(loss, count)| output::warn(path, &format!("{count} {}", loss.what)));
    Ok(profile)
}

fn with_progress<T>(
    path: &Path,
    load: impl FnOnce(Input<'_>, Progress<'_>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let (start, bar) = (Instant::now(), OnceLock::new());
    let progress = |done: f64| {
        if start.elapsed() > PATIENCE {
            bar.get_or_init(|| progress_bar(path)).set_position((done * BAR_STEPS) as u64);
        }
    };
    let reading = |done| progress(done / 2.0);
    let input =
        if is_stdin(path) { Input::new(io::stdin(), None, reading) } else { Input::open(path, reading) };
    let loaded =
        input.map_err(|error| LoadError::from(error).into()).and_then(|input| load(input, &progress));
    bar.get().inspect(|bar| bar.finish_and_clear());
    loaded.with_context(|| name(path))
}

/// It draws on standard error, and only if that is a terminal.
fn progress_bar(path: &Path) -> ProgressBar {
    let style = ProgressStyle::with_template("Loading {msg} {wide_bar} {percent}%")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(BAR_STEPS as u64)
        .with_style(style)
        .with_message(output::printable(&name(path)).into_owned())
}
