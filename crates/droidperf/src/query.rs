//! `droidperf query`.

mod format;
mod shell;
mod table;

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, mem};

use anyhow::{Context, bail};
use clap::CommandFactory;
use clap::error::ErrorKind;
use droidperf_sql::{Engine, Script};
use droidperf_trace::{LoadError, Trace};

use self::format::Format;
use crate::profile_options::ProfileOptions;
use crate::{input, output};

/// Run PerfettoSQL on a trace
#[derive(clap::Args)]
pub struct Arguments {
    /// The trace, or - for standard input
    #[arg(value_name = "FILE")]
    trace: PathBuf,
    /// The statements. Without them or -f, they come from standard input, or from a shell on a terminal
    #[arg(allow_hyphen_values = true, value_parser = not_an_option)]
    sql: Option<String>,
    /// Read the statements from a file
    #[arg(short = 'f', long, value_name = "FILE", conflicts_with = "sql")]
    query_file: Option<PathBuf>,
    /// How to print results [default: table on a terminal, csv otherwise]
    #[arg(long)]
    format: Option<Format>,
    /// Write the results to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Accepted as in Perfetto; it changes nothing, since what a query does not read is not built
    #[arg(long)]
    no_ftrace_raw: bool,
    #[command(flatten)]
    options: ProfileOptions,
}

/// SQL may start with a comment, but a single word with a dash is a mistyped option.
fn not_an_option(text: &str) -> Result<String, &'static str> {
    if text.starts_with('-') && !text.contains('\n') { Err("no such option") } else { Ok(text.into()) }
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { trace, sql, query_file, format, output, options, .. } = arguments;
    let sql_file = query_file.as_deref().unwrap_or(Path::new("-"));
    let from_stdin = sql.is_none() && input::is_stdin(sql_file);
    if from_stdin && input::is_stdin(&trace) {
        let message = "the trace is on standard input, so give the SQL as an argument or with -f";
        crate::Arguments::command().error(ErrorKind::MissingRequiredArgument, message).exit();
    }
    [&*trace, sql_file].iter().try_for_each(|input| output::check_apart(output.as_deref(), input))?;
    let script = match sql {
        Some(sql) => Some(("query".into(), sql)),
        None if from_stdin && io::stdin().is_terminal() => None,
        None => Some((input::name(sql_file), read_sql(sql_file).with_context(|| input::name(sql_file))?)),
    };
    let loaded = options.load_tables(&trace).or_else(|error| match error.downcast_ref() {
        Some(LoadError::Empty) => {
            output::warn(&trace, "the file is empty, so every table is too");
            Ok(Trace::default())
        }
        _ => Err(error),
    })?;
    // The system frees the tables faster than their destructors would.
    let mut engine = mem::ManuallyDrop::new(Engine::new(loaded.into())?);
    let terminal = output.is_none() && io::stdout().is_terminal();
    let printer =
        Printer { format: format.unwrap_or(if terminal { Format::Table } else { Format::Csv }), terminal };
    output::write(output.as_deref(), |out| match &script {
        Some((name, sql)) => {
            let script = engine.run(name, sql);
            if script.is_done() {
                bail!("{name}: there is no statement to run");
            }
            printer.print(script, out)
        }
        None => shell::run(&mut engine, printer, out),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Reads UTF-8, or UTF-16 with a byte-order mark, which is what Windows PowerShell writes.
fn read_sql(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    if input::is_stdin(path) {
        io::stdin().read_to_end(&mut bytes)?;
    } else {
        bytes = fs::read(path)?;
    }
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>()).ok()
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok(),
    };
    let text = text.filter(|text| !text.contains('\0')).context("the SQL is not UTF-8 text")?;
    // Where CR alone ends lines, the first comment would swallow the rest.
    Ok(if text.contains('\n') { text.replace("\r\n", "\n") } else { text.replace('\r', "\n") })
}

#[derive(Clone, Copy)]
struct Printer {
    format: Format,
    terminal: bool,
}

impl Printer {
    fn print(self, mut script: Script<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
        let mut first = true;
        while let Some(rows) = script.next_result()? {
            if !mem::take(&mut first) {
                out.write_all(self.format.separator().as_bytes())?;
            }
            self.format.write(rows, self.terminal, out)?;
            out.flush()?;
        }
        Ok(())
    }
}
