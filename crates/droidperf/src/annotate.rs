//! `droidperf annotate`.

mod copy;
mod json;
mod text;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use droidperf_annotate::{Annotation, Annotator, FunctionCosts, SourceFile, Sources, Unmatched};
use droidperf_profile::{BinaryKind, EventId, Profile};

use crate::profile_options::ProfileOptions;
use crate::project::Project;
use crate::{input, output, pager, report};

/// Show a profile's costs by source line or by instruction
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: input::ProfileFile,
    /// The folders to read source from. No other source is read
    #[arg(short, long, value_name = "DIR", num_args = 1.., aliases = ["source_dirs", "source-dir"])]
    source_dirs: Vec<PathBuf>,
    /// Show each function's instructions
    #[arg(long)]
    asm: bool,
    /// Write a copy of the source, with costs in comments, to a new folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The event to show [default: the first that has samples]
    #[arg(short, long, value_name = "NAME")]
    event: Option<String>,
    /// Leave out lines, and with --asm functions, below this share of the total [default: 0.5, or 0 with --symbols]
    #[arg(long, value_name = "PERCENT", value_parser = report::percent)]
    percent_limit: Option<f64>,
    /// How many lines to show around each that has a cost [default: 3, or with --asm the whole function]
    #[arg(short = 'C', long, value_name = "LINES")]
    context: Option<usize>,
    /// Show costs in the event's own unit, not as shares
    #[arg(long)]
    raw_period: bool,
    /// Print JSON, with every line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    profile: ProfileOptions,
}

/// A profile's costs and their source.
struct View<'a> {
    arguments: &'a Arguments,
    profile: &'a Profile,
    event: EventId,
    annotator: &'a Annotator<'a>,
    annotation: &'a Annotation,
    /// One for each of the annotation's files.
    sources: &'a [Result<SourceFile, Unmatched>],
    /// The smallest share of the total that is shown, in percent.
    limit: f64,
}

impl View<'_> {
    fn share(&self, cost: i64) -> f64 {
        100.0 * cost as f64 / self.annotation.total.saturating_abs().max(1) as f64
    }

    fn matters(&self, cost: i64) -> bool {
        cost != 0 && self.share(cost).abs() >= self.limit
    }

    /// The functions to disassemble. One that was asked for by name is shown even if it only makes calls.
    fn functions(&self) -> impl Iterator<Item = &FunctionCosts> {
        self.annotation
            .functions
            .iter()
            .filter(|it| self.arguments.asm && (self.limit == 0.0 || self.matters(it.own)))
    }

    fn write(&self, out: &mut dyn Write) -> anyhow::Result<()> {
        Ok(if self.arguments.json { json::write(self, out) } else { text::write(self, out) }?)
    }

    /// What the user can do to see more.
    fn advice(&self) -> Vec<&'static str> {
        let (asm, nothing_named) = (self.arguments.asm, self.arguments.source_dirs.is_empty());
        let Annotation { files, functions, gaps, needs_mapping, .. } = self.annotation;
        let has_lines = |it: &&droidperf_annotate::FileCosts| !it.lines.is_empty();
        let unchecked = |it: &FunctionCosts| {
            let binary = &self.profile.binaries[it.binary];
            binary.kind == BinaryKind::Elf && binary.build_id.is_null()
        };
        let empty = files.is_empty() && gaps.is_empty();
        let advice = [
            (empty, "No code passes --dsos and --symbols. `report --sort dso,symbol` lists the names."),
            (
                asm && !empty && functions.is_empty(),
                "The profile has no addresses. With callgrind, use --dump-instr=yes.",
            ),
            (
                asm && !functions.is_empty() && self.functions().next().is_none(),
                "No function reaches --percent-limit.",
            ),
            (
                self.functions().any(unchecked),
                "The profile has no build ids, so a binary that was rebuilt since would show the wrong instructions.",
            ),
            (
                !asm && nothing_named && !files.is_empty(),
                "To see the source, name its folders with --source-dirs.",
            ),
            (
                !nothing_named && !files.is_empty() && self.sources.iter().all(Result::is_err),
                "None of the profile's source files was found in the source folders.",
            ),
            (
                *needs_mapping,
                "R8 renumbered some methods' lines. Name its mapping with --proguard-mapping-file.",
            ),
            (
                !asm && !needs_mapping
                    && self.has_dex()
                    && !files.iter().filter(has_lines).any(|it| it.class.is_some()),
                "To see the lines of interpreted methods, name the APK's folder with --symdir.",
            ),
        ];
        advice.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
    }

    fn has_dex(&self) -> bool {
        let kind = |function: &FunctionCosts| self.profile.binaries[function.binary].kind;
        self.annotation.functions.iter().any(|function| kind(function) == BinaryKind::Dex)
    }
}

pub fn run(mut arguments: Arguments) -> anyhow::Result<ExitCode> {
    // In `annotate --source-dirs src perf.data`, the last word is the file.
    if !arguments.input.is_named() {
        arguments.input.file = arguments.source_dirs.pop_if(|last| last.is_file() || input::is_stdin(last));
    }
    let project = Project::find()?;
    arguments.source_dirs.extend_from_slice(&project.source_dirs);
    let path = arguments.input.path();
    if arguments.output.is_some() && arguments.source_dirs.is_empty() {
        let message = "-o copies the source, so name its folders with --source-dirs\n";
        clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, message).exit()
    }
    let copy = arguments.output.as_deref().map(copy::Copy::new).transpose()?;
    let sources = Sources::new(&arguments.source_dirs)
        .or_else(|(folder, error)| Err(error).context(folder.display().to_string()))?;

    let mut options = arguments.profile.options(&project)?;
    // Inlined calls are found here in any case, and belong to the function that has their instructions.
    options.inline = false;
    let profile = report::select_events(
        arguments.profile.load_all_code(path, &options)?,
        arguments.event.as_slice(),
        path,
    )?;
    let Some(event) = profile.samples.iter().map(|sample| sample.event).min() else {
        bail!("{}: there are no samples to annotate", input::name(path));
    };
    let filter = arguments.profile.filter();
    let (shown, annotator) = (filter.functions(&profile), Annotator::new(&profile, &options));
    let annotation = annotator.annotate(event, |function| shown[function]);
    let view = View {
        arguments: &arguments,
        profile: &profile,
        event,
        annotator: &annotator,
        annotation: &annotation,
        sources: &sources.find(&annotation.files),
        limit: arguments.percent_limit.unwrap_or(if filter.symbols.is_empty() { 0.5 } else { 0.0 }),
    };
    match copy {
        Some(copy) => copy.write(&view)?,
        None => pager::write(None, |out| view.write(out))?,
    }
    view.advice().into_iter().for_each(|advice| output::warn(path, advice));
    Ok(ExitCode::SUCCESS)
}
