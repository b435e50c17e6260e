//! `droidperf startup`.

mod advice;
mod text;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use droidperf_analysis::startup::{LaunchReport, Missing, explain};
use serde_json::{Map, Value, json};

use crate::{input, output};

/// Show where the time of each app launch went
#[derive(clap::Args)]
pub struct Arguments {
    /// Perfetto traces, or - for standard input
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,
    /// Print JSON, with times in nanoseconds
    #[arg(long)]
    json: bool,
    /// Write the report to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// What has been learnt from the files so far. It outlives their traces.
#[derive(Default)]
struct Report<'a> {
    files_read: usize,
    text: Vec<String>,
    json: Vec<Value>,
    warnings: Vec<(&'a Path, String)>,
    /// Whether some file had no launch, or only part of what explains one.
    needs_recording: bool,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let destination = arguments.output.as_deref();
    arguments.traces.iter().try_for_each(|trace| output::check_apart(destination, trace))?;
    let mut report = Report::default();
    for path in &arguments.traces {
        if let Err(error) = report.add(path) {
            output::report(&error);
        }
    }
    if report.files_read > 0 {
        let text = match arguments.json {
            true => escape_controls(&format!("{:#}\n", json!({ "startups": report.json }))),
            false => report.text.join("\n\n"),
        };
        let colour = destination.is_none() && AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        output::write(destination, |out| match colour {
            true => Ok(out.write_all(text.as_bytes())?),
            false => Ok(write!(out, "{}", anstream::adapter::strip_str(&text))?),
        })?;
    }
    report.warnings.iter().for_each(|(path, warning)| output::warn(path, warning));
    if report.needs_recording {
        output::say(advice::HOW_TO_RECORD);
    }
    Ok(if report.files_read == arguments.traces.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl<'a> Report<'a> {
    fn add(&mut self, path: &'a Path) -> anyhow::Result<()> {
        let (trace, file) = (input::load(path)?, input::name(path));
        let explanation = explain(&trace);
        for launch in &explanation.launches {
            let mut text = String::new();
            text::launch(&mut text, &file, trace.bounds.start, launch)?;
            self.text.push(text);
            self.json.push(to_json(&path.to_string_lossy(), launch));
        }
        for missing in &explanation.missing {
            let sentence = advice::sentence(missing, trace.bounds.start);
            self.warnings.push((path, output::printable(&sentence).into_owned()));
            self.needs_recording |= explanation.launches.is_empty() || *missing == Missing::Sched;
        }
        self.files_read += 1;
        Ok(())
    }
}

/// JSON allows DEL and the C1 controls in strings as they are, but a terminal obeys them.
fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\x7f'..='\u{9f}' => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => escaped.push(c),
        }
    }
    escaped
}

fn to_json(file: &str, LaunchReport { launch, ttid, ttfd, reasons, .. }: &LaunchReport<'_>) -> Value {
    json!({
        "file": file,
        "package": launch.package,
        "type": launch.launch_type.map(|known| known.name()),
        "ts": launch.span.ts.0,
        "dur": launch.span.dur.0,
        "dur_without_trampoline": launch.dur_without_trampoline.0,
        "ttid": ttid.map(|dur| dur.0),
        "ttfd": ttfd.map(|dur| dur.0),
        "reasons": reasons.iter().map(|time| (time.reason.into(), time.dur.0.into())).collect::<Map<_, _>>(),
        "findings": [],
    })
}
