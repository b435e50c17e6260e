//! The jobs that droidperf is measured on, each beside the tool that it replaces.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::measure::{self, Line, line};

const BREAKDOWN: &str = "INCLUDE PERFETTO MODULE android.startup.startup_breakdowns;
    SELECT reason, sum(dur) FROM android_startup_opinionated_breakdown GROUP BY reason ORDER BY reason";

/// Makes sure that the largest tables are built, and does little else.
const LOAD: &str =
    "SELECT (SELECT max(ts) FROM slice) AS slices, (SELECT count() FROM thread_state) AS states,
    (SELECT count() FROM counter) AS counters";

/// Times a release build beside its peers, and prints a Markdown table. Needs GNU time.
#[derive(clap::Args)]
pub struct Bench {
    #[command(subcommand)]
    inputs: Inputs,
    /// How many times to run each command.
    #[arg(long, global = true, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Time this droidperf instead of building one.
    #[arg(long, global = true)]
    binary: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Inputs {
    /// Perfetto traces, beside Perfetto's trace processor at its fastest setting.
    Traces {
        /// The trace_processor_shell program.
        #[arg(long, default_value = "trace_processor_shell")]
        perfetto: PathBuf,
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// perf.data files recorded on this machine, beside `samply` and `perf` from the PATH.
    Perf {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Callgrind's files, beside `callgrind_annotate` from the PATH.
    Callgrind {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
}

struct Job {
    name: &'static str,
    ours: Line,
    peer_name: &'static str,
    peer: Line,
    /// Whether both print the same, so that a fast wrong answer does not count.
    must_agree: bool,
}

fn trace_jobs(ours: &Path, perfetto: &Path, file: &Path) -> Vec<Job> {
    let job = |name, ours, sql, must_agree| {
        let peer = line![perfetto, "query", "--no-ftrace-raw", file, sql];
        Job { name, ours, peer_name: "Perfetto", peer, must_agree }
    };
    vec![
        job("`startup`", line![ours, "startup", file], BREAKDOWN, false),
        job("breakdown query", line![ours, "query", file, BREAKDOWN], BREAKDOWN, true),
        job("load", line![ours, "query", file, LOAD], LOAD, true),
    ]
}

fn perf_jobs(ours: &Path, file: &Path, scratch: &Path) -> Vec<Job> {
    let job = |peer_name, peer| {
        let ours = line![ours, "report", "--children", file];
        Job { name: "`report --children`", ours, peer_name, peer, must_agree: false }
    };
    let converted = scratch.join("profile.json");
    vec![
        job(
            "samply",
            line!["samply", "import", "--save-only", "--unstable-presymbolicate", "-o", converted, file],
        ),
        job(
            "perf",
            line!["perf", "report", "--stdio", "--children", "-g", "none", "--no-inline", "-i", file],
        ),
    ]
}

fn callgrind_jobs(ours: &Path, file: &Path) -> Vec<Job> {
    let (ours, peer) = (line![ours, "report", file], line!["callgrind_annotate", file]);
    vec![Job { name: "`report`", ours, peer_name: "callgrind_annotate", peer, must_agree: false }]
}

/// Builds the program, and returns where it is.
fn build() -> Result<PathBuf> {
    let built =
        Command::new(env!("CARGO")).args(["build", "--release", "--package", "droidperf"]).status()?;
    ensure!(built.success(), "the build failed");
    Ok(std::env::current_exe()?.with_file_name("../release/droidperf"))
}

impl Bench {
    pub fn run(&self) -> Result<()> {
        let (ours, scratch) = (self.binary.clone().map_or_else(build, Ok)?, tempfile::tempdir()?);
        let (Inputs::Traces { files, .. } | Inputs::Perf { files } | Inputs::Callgrind { files }) =
            &self.inputs;
        let jobs = |file| match &self.inputs {
            Inputs::Traces { perfetto, .. } => trace_jobs(&ours, perfetto, file),
            Inputs::Perf { .. } => perf_jobs(&ours, file, scratch.path()),
            Inputs::Callgrind { .. } => callgrind_jobs(&ours, file),
        };
        println!(
            "| Input | Job | Time | Memory | Peer | Peer's time | Peer's memory | Speed | Memory share |"
        );
        println!("|---|---|--:|--:|---|--:|--:|--:|--:|");
        for file in files {
            let megabytes = std::fs::metadata(file)?.len() as f64 / 1e6;
            let input = format!("{} ({megabytes:.1} MB)", file.file_stem().unwrap_or_default().display());
            jobs(file).iter().try_for_each(|job| self.compare(&input, job))?;
        }
        Ok(())
    }

    fn compare(&self, input: &str, job: &Job) -> Result<()> {
        // These first runs also bring the file into the page cache.
        let (ours, theirs) = (measure::output(&job.ours)?, measure::output(&job.peer)?);
        ensure!(
            !job.must_agree || ours.trim() == theirs.trim(),
            "{input}: the answers differ:\n{ours}\n{theirs}"
        );
        let costs = measure::side_by_side(&[&job.ours, &job.peer], self.runs)?;
        let [ours, theirs] =
            [0, 1].map(|at| format!("{:.3} s | {:.0} MiB", costs[at].seconds, costs[at].mebibytes));
        let (speed, memory) = (costs[1].seconds / costs[0].seconds, costs[0].mebibytes / costs[1].mebibytes);
        println!(
            "| {input} | {} | {ours} | {} | {theirs} | {speed:.1}x | {memory:.2} |",
            job.name, job.peer_name
        );
        Ok(())
    }
}
