//! `droidperf report`.

mod columns;
mod graph;
mod json;
mod text;

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::bail;
use droidperf_profile::report::{self, Direction, Grouping, Key, Table};
use droidperf_profile::{Builder, Event, Profile, Shape};

use self::columns::SortKey;
use crate::profile_options::ProfileOptions;
use crate::project::Project;
use crate::{input, output, pager};

/// Show where a profile's time went, by function, and who called whom
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: input::ProfileFile,
    /// Write the report to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What keeps rows apart, and their columns [default: comm,pid,tid,dso,symbol]
    #[arg(long, value_name = "KEY,...", value_delimiter = ',', ignore_case = true)]
    sort: Vec<SortKey>,
    /// Only these events
    #[arg(short, long, value_name = "NAME,...", value_delimiter = ',')]
    event: Vec<String>,
    /// Add the cost of what each row called, and rank by that
    #[arg(long)]
    children: bool,
    /// Print call graphs, with each row as the caller or as the callee; implies --children
    #[arg(short = 'g', long, value_name = "ROLE", num_args = 0..=1, default_missing_value = "caller")]
    call_graph: Option<String>,
    /// Skip a call graph that is all within an earlier one [default]
    #[arg(long, overrides_with = "full_callgraph")]
    brief_callgraph: bool,
    /// Print the call graph of every row
    #[arg(long)]
    full_callgraph: bool,
    /// The most calls that a call graph goes from its row
    #[arg(long, value_name = "FRAMES")]
    max_stack: Option<usize>,
    /// Leave out rows below this share of the total, and branches below this share of their parent
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = percent)]
    percent_limit: f64,
    /// Add each row's number of samples
    #[arg(short = 'n', long)]
    show_nr_samples: bool,
    /// Show costs in the event's own unit, not as shares
    #[arg(long)]
    raw_period: bool,
    /// Show costs in the event's own unit as well
    #[arg(long)]
    print_event_count: bool,
    /// Show code without a symbol as `unknown`, not by its address
    #[arg(long)]
    no_show_ip: bool,
    /// Print CSV
    #[arg(long, conflicts_with_all = ["json", "call_graph"])]
    csv: bool,
    /// What separates the columns of --csv
    #[arg(long, value_name = "TEXT", default_value = ",", requires = "csv")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    csv_separator: String,
    /// Print JSON, with every function
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    profile: ProfileOptions,
}

pub fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}

/// A profile, added up as the arguments ask.
struct Report<'a> {
    arguments: &'a Arguments,
    profile: &'a Profile,
    keys: &'a [SortKey],
    tables: &'a [Table<'a>],
    graph: Option<Direction>,
}

impl Report<'_> {
    fn inclusive(&self) -> bool {
        self.arguments.children || self.graph.is_some()
    }

    /// The cost that shares are of. A chosen function's callees are not chosen, and still count towards it.
    fn base(&self, table: &Table<'_>) -> i64 {
        if self.inclusive() { table.whole } else { table.total }
    }

    /// The rows to print, in order.
    fn rows(&self, table: &Table<'_>) -> Vec<report::RowId> {
        let least = (self.base(table) as f64).abs() * self.arguments.percent_limit / 100.0;
        let cost = |row: &report::Row| if self.inclusive() { row.inclusive } else { row.own };
        let mut rows = table.ranked(self.inclusive());
        // A heap profile has a row for all code whose memory was freed again.
        let happened = |row: &report::Row| cost(row) != 0 || row.own != 0 || row.samples > 0 || row.calls > 0;
        rows.retain(|&id| happened(&table.rows[id]) && (cost(&table.rows[id]) as f64).abs() >= least);
        rows
    }
}

pub fn run(mut arguments: Arguments) -> anyhow::Result<ExitCode> {
    let graph = direction(&mut arguments);
    let path = arguments.input.path();
    output::check_apart(arguments.output.as_deref(), path)?;
    let sorts_by = |keys: &[SortKey]| keys.iter().any(|key| arguments.sort.contains(key));
    let mut options = arguments.profile.options(&Project::find()?)?;
    options.functions_only = !sorts_by(&[SortKey::VaddrInFile, SortKey::Srcfile, SortKey::Srcline]);
    options.inline |= sorts_by(&[SortKey::Srcfile, SortKey::Srcline]);
    let profile = arguments.profile.load_all_code(path, &options)?;
    // The system frees these faster than their destructors would.
    let profile = ManuallyDrop::new(select_events(profile, &arguments.event, path)?);
    std::mem::forget(options);

    let keys = if arguments.sort.is_empty() {
        default_keys(&profile, arguments.json)
    } else {
        arguments.sort.clone()
    };
    let (filter, by): (_, Vec<Key>) =
        (arguments.profile.filter(), keys.iter().map(|key| key.key()).collect());
    let grouping = Grouping { keys: &by, filter: &filter, merge_unnamed: arguments.no_show_ip };
    let tables = ManuallyDrop::new(report::tables(&profile, grouping));
    let report = Report { arguments: &arguments, profile: &profile, keys: &keys, tables: &tables, graph };

    if let Some(why) = shortcoming(&report) {
        output::warn(path, why);
    }
    pager::write(arguments.output.as_deref(), |out| match (arguments.json, arguments.csv) {
        (true, _) => json::write(&report, grouping, out),
        (_, true) => Ok(text::write_csv(&report, out)?),
        _ => Ok(text::write(&report, out)?),
    })?;
    if let Some(advice) = (arguments.json || arguments.csv).then(|| text::missing_symbols(&profile)).flatten()
    {
        output::warn(path, &advice);
    }
    Ok(ExitCode::SUCCESS)
}

/// In `report -g perf.data`, the word after `-g` is the file.
fn direction(arguments: &mut Arguments) -> Option<Direction> {
    let word = arguments.call_graph.take()?;
    match word.to_ascii_lowercase().as_str() {
        "callee" => return Some(Direction::Callers),
        "caller" => {}
        _ if !arguments.input.is_named() => arguments.input.file = Some(word.into()),
        _ => {
            let message = format!("-g takes caller or callee, not {}\n", output::printable(&word));
            clap::Error::raw(clap::error::ErrorKind::InvalidValue, message).exit()
        }
    }
    Some(Direction::Callees)
}

/// simpleperf's, without those that the profile has nothing for.
fn default_keys(profile: &Profile, json: bool) -> Vec<SortKey> {
    let threads = || profile.threads.iter().filter(|_| !json);
    // Valgrind names its one process, which makes three columns that say the same in every row.
    let varied = profile.shape == Shape::Stacks || profile.threads.len() > 1;
    let keys = [
        (SortKey::Comm, varied && threads().any(|thread| !thread.name.is_null())),
        (SortKey::Pid, varied && threads().any(|thread| thread.pid != 0)),
        (SortKey::Tid, varied && threads().any(|thread| thread.tid != 0)),
        (SortKey::Dso, json || !profile.binaries.is_empty()),
        (SortKey::Symbol, true),
    ];
    keys.into_iter().filter_map(|(key, used)| used.then_some(key)).collect()
}

pub fn select_events(profile: Profile, names: &[String], path: &Path) -> anyhow::Result<Profile> {
    let all = profile.events.map(|event| profile.strings[event.name].to_owned());
    let is = Event::answers_to;
    if let Some(name) = names.iter().find(|name| !all.iter().any(|event| is(event, name))) {
        bail!("{}: there is no event {name}; the profile has {}", input::name(path), all.join(", "));
    }
    let mut profile = Builder::from(profile);
    profile.remove_events(|id| !names.is_empty() && !names.iter().any(|name| is(&all[id], name)));
    Ok(profile.finish())
}

/// Why the report has less than was asked for. A lack of samples was explained when they were loaded.
fn shortcoming(report: &Report<'_>) -> Option<&'static str> {
    if report.profile.samples.is_empty() {
        None
    } else if report.tables.iter().all(|table| table.rows.iter().all(|row| !row.chosen)) {
        Some("No code passes --dsos and --symbols. `--sort dso,symbol` lists the names.")
    } else if report.inclusive()
        && report.profile.calls.is_empty()
        && report.profile.stacks.iter().all(|stack| stack.caller.is_none())
    {
        Some("The samples have no call stacks, so only each function's own cost is known. Record with -g.")
    } else {
        None
    }
}
