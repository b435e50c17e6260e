//! The command line.

mod annotate;
mod export;
mod input;
mod output;
mod pager;
mod profile_options;
mod project;
mod query;
mod report;
mod startup;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: droidperf_table::HugePages = droidperf_table::HugePages;

/// Tells an Android or Linux developer where the time went.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Startup(startup::Arguments),
    Report(report::Arguments),
    Annotate(annotate::Arguments),
    Query(query::Arguments),
    Export(export::Arguments),
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Startup(arguments) => startup::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Annotate(arguments) => annotate::run(arguments),
        Command::Query(arguments) => query::run(arguments),
        Command::Export(arguments) => export::run(arguments),
    };
    match result {
        Ok(code) => code,
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::report(&error);
            ExitCode::FAILURE
        }
    }
}
