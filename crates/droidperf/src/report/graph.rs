//! Call graphs, drawn as simpleperf draws them.

use std::fmt::Write as _;
use std::io::{self, Write};

use droidperf_profile::List;
use droidperf_profile::report::{Branch, Direction, Limits, RowId, Table};

use super::Report;
use super::columns::{SortKey, write_share, write_value};
use crate::output::printable;

const MARGIN: &str = "       ";

/// Draws the graphs of one table.
pub struct Graphs<'a> {
    table: &'a Table<'a>,
    direction: Direction,
    limits: Limits,
    /// The keys that name a node.
    keys: Vec<SortKey>,
    /// In brief mode, the rows whose graphs have been shown, by themselves or within another.
    shown: Option<List<RowId, bool>>,
}

impl<'a> Graphs<'a> {
    /// Nothing if no graphs are wanted, or rows do not stand for code.
    pub fn new(report: &Report<'_>, table: &'a Table<'a>) -> Option<Self> {
        use SortKey::{Dso, Srcfile, Srcline, Symbol, VaddrInFile};
        let arguments = report.arguments;
        let among = |wanted: &[SortKey]| {
            Some(Vec::from_iter(wanted.iter().copied().filter(|key| report.keys.contains(key))))
                .filter(|keys| !keys.is_empty())
        };
        Some(Self {
            table,
            direction: report.graph?,
            limits: Limits {
                depth: arguments.max_stack.unwrap_or(usize::MAX),
                share: arguments.percent_limit / 100.0,
            },
            keys: among(&[Symbol, VaddrInFile, Srcline]).or_else(|| among(&[Dso, Srcfile]))?,
            shown: (!arguments.full_callgraph).then(|| table.rows.map(|_| false)),
        })
    }

    fn name(&self, row: RowId) -> String {
        let mut name = String::new();
        for key in &self.keys {
            name.push_str(if name.is_empty() { "" } else { " " });
            write_value(&self.table.value(row, key.key()), &mut name);
        }
        printable(&name).into_owned()
    }

    pub fn write(&mut self, row: RowId, out: &mut dyn Write) -> io::Result<()> {
        if let Some(shown) = &mut self.shown {
            let repeats = self.table.only_way_in(row, self.direction).is_some_and(|other| shown[other]);
            // With a limit on depth, the other row's graph stops sooner than this one's.
            shown[row] = self.limits.depth == usize::MAX;
            if repeats {
                let any =
                    !self.table.graph(row, self.direction, Limits { depth: 1, ..self.limits }).is_empty();
                return if any { writeln!(out, "{MARGIN}[skipped in brief callgraph mode]") } else { Ok(()) };
            }
        }
        let branches = self.table.graph(row, self.direction, self.limits);
        if branches.is_empty() {
            return Ok(());
        }
        writeln!(out, "{MARGIN}|\n{MARGIN}-- {}", self.name(row))?;
        // What starts the lines of the branches at each depth is a part of this.
        let (mut prefix, mut prefix_at) = (format!("{MARGIN}   "), vec![MARGIN.len() + 3]);
        let mut indent = 0;
        for (at, branch) in branches.iter().enumerate() {
            prefix_at.truncate(branch.depth);
            prefix.truncate(prefix_at[branch.depth - 1]);
            // A chain of calls without a fork is one block.
            if branch.depth > 1 && goes_straight_on(&branches[at - 1], branch) {
                writeln!(out, "{}{:indent$}{}", &prefix[..prefix.len() - 4], "", self.name(branch.row))?;
            } else {
                let label = label(branch);
                writeln!(out, "{prefix}|")?;
                prefix.push(if branch.last { ' ' } else { '|' });
                writeln!(out, "{prefix}{label}{}{}", self.name(branch.row), calls(branch))?;
                indent = label.len();
                prefix.push_str("    ");
            }
            prefix_at.push(prefix.len());
            if branch.ends_here != 0 && branches.get(at + 1).is_some_and(|next| next.depth > branch.depth) {
                let mut share = String::new();
                write_share(branch.ends_here, branch.cost, &mut share);
                let what = if self.direction == Direction::Callees { "hit in function" } else { "no caller" };
                writeln!(out, "{prefix}|--{share}-- [{what}]")?;
            }
        }
        Ok(())
    }
}

fn goes_straight_on(before: &Branch, branch: &Branch) -> bool {
    before.depth + 1 == branch.depth && branch.last && branch.cost == before.cost
}

fn label(branch: &Branch) -> String {
    let mut label = String::from("--");
    if branch.recursive {
        label.push_str("recursive--");
    } else if branch.cost != branch.parent_cost {
        write_share(branch.cost, branch.parent_cost, &mut label);
        label.push_str("--");
    }
    label + " "
}

fn calls(branch: &Branch) -> String {
    let mut text = String::new();
    branch.calls.inspect(|&calls| _ = write!(text, " ({calls} call{})", if calls == 1 { "" } else { "s" }));
    text
}
