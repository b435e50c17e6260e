//! Chores for working on droidperf: `cargo xtask --help`.

mod bench;
mod measure;
mod repeat;

use clap::Parser;

/// Chores for working on droidperf.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    Bench(bench::Bench),
    Repeat(repeat::Repeat),
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Bench(bench) => bench.run(),
        Chore::Repeat(repeat) => repeat.run(),
    }
}
