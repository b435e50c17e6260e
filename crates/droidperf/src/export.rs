//! `droidperf export`.

use std::io::{self, IsTerminal};
use std::mem;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use droidperf_profile::Options;
use droidperf_profile::export::{Export, TARGETS, Target};

use crate::profile_options::ProfileOptions;
use crate::project::Project;
use crate::{input, output};

/// Write a profile in another tool's format
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: input::ProfileFile,
    /// The format to write
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = target())]
    to: Target,
    /// Write to a file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write only this event [default: all if the format holds several, otherwise the first]
    #[arg(short, long, value_name = "NAME")]
    event: Option<String>,
    #[command(flatten)]
    options: ProfileOptions,
}

fn target() -> impl TypedValueParser<Value = Target> {
    let names = TARGETS.iter().map(|target| PossibleValue::new(target.name).help(target.about));
    let find = |name: String| TARGETS.iter().copied().find(|target| target.name.eq_ignore_ascii_case(&name));
    PossibleValuesParser::new(names).try_map(move |name| find(name).ok_or("no such format"))
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { input, to, output, event, options } = arguments;
    let path = input.path();
    if to.is_binary && output.is_none() && io::stdout().is_terminal() {
        bail!("{} is a binary format, so name a file with -o or redirect the output", to.name);
    }
    output::check_apart(output.as_deref(), path)?;
    let reading = Options { functions_only: !to.has_lines, ..options.options(&Project::find()?)? };
    let profile = options.load(path, &reading)?;
    let title = path
        .file_name()
        .filter(|_| !input::is_stdin(path))
        .map_or("profile".into(), |name| name.to_string_lossy());
    let export = Export::new(profile, to, event.as_deref(), &title).with_context(|| input::name(path))?;
    // The system frees the profile faster than its destructors would.
    let export = mem::ManuallyDrop::new(export);
    export.notes.iter().for_each(|note| output::warn(path, note));
    output::write(output.as_deref(), |out| Ok(export.write(out)?))?;
    Ok(ExitCode::SUCCESS)
}
