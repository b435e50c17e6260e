//! The columns of a report, under simpleperf's headings.

use std::fmt::Write;

use droidperf_profile::Shape;
use droidperf_profile::report::{Key, RowId, Table, Value};

use super::Report;

/// A key of `--sort`.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum SortKey {
    /// The thread's name at the time
    Comm,
    /// The process's name
    Process,
    /// The process's id
    Pid,
    /// The thread's id
    Tid,
    /// The CPU
    Cpu,
    /// The program or library
    Dso,
    /// The function
    #[value(alias = "sym")]
    Symbol,
    /// The address within the binary
    VaddrInFile,
    /// The source file
    Srcfile,
    /// The source file and line
    Srcline,
}

impl SortKey {
    fn parts(self) -> (Key, &'static str, &'static str) {
        match self {
            Self::Comm => (Key::Comm, "comm", "Command"),
            Self::Process => (Key::Process, "process", "Process"),
            Self::Pid => (Key::Pid, "pid", "Pid"),
            Self::Tid => (Key::Tid, "tid", "Tid"),
            Self::Cpu => (Key::Cpu, "cpu", "Cpu"),
            Self::Dso => (Key::Dso, "dso", "Shared Object"),
            Self::Symbol => (Key::Symbol, "symbol", "Symbol"),
            Self::VaddrInFile => (Key::Address, "vaddr_in_file", "VaddrInFile"),
            Self::Srcfile => (Key::File, "srcfile", "Source File"),
            Self::Srcline => (Key::Line, "srcline", "Source Line"),
        }
    }

    pub fn key(self) -> Key {
        self.parts().0
    }

    /// As it is typed.
    pub fn name(self) -> &'static str {
        self.parts().1
    }
}

/// What a column shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cell {
    Share { inclusive: bool },
    Cost { inclusive: bool },
    Samples,
    Calls,
    Key(SortKey),
    Event,
}

/// Each column's heading and contents.
pub fn columns(report: &Report<'_>) -> Vec<(&'static str, Cell)> {
    let arguments = report.arguments;
    let kinds: &[_] = match report.inclusive() {
        true => &[("Children", "AccEventCount", true), ("Self", "SelfEventCount", false)],
        false => &[("Overhead", "EventCount", false)],
    };
    let counts = kinds.iter().map(|&(_, heading, inclusive)| (heading, Cell::Cost { inclusive }));
    let first = |&(heading, _, inclusive)| match arguments.raw_period {
        true => (heading, Cell::Cost { inclusive }),
        false => (heading, Cell::Share { inclusive }),
    };
    let mut columns: Vec<_> = kinds.iter().map(first).collect();
    let exact = report.profile.shape == Shape::Edges;
    columns.extend((arguments.show_nr_samples && !exact).then_some(("Sample", Cell::Samples)));
    // Exact counts are what one runs callgrind for.
    let early_counts = arguments.print_event_count || exact && !arguments.raw_period && !arguments.csv;
    columns.extend(counts.clone().filter(|_| early_counts));
    columns.extend((!report.profile.calls.is_empty()).then_some(("Calls", Cell::Calls)));
    columns.extend(report.keys.iter().map(|&key| (key.parts().2, Cell::Key(key))));
    columns.extend(counts.filter(|_| arguments.csv && !early_counts));
    columns.extend(arguments.csv.then_some(("EventName", Cell::Event)));
    columns
}

/// Appends `part` as a percentage of `whole`, with two decimals.
pub fn write_share(part: i64, whole: i64, text: &mut String) {
    // Formatting a float is most of the time that a long report takes.
    let hundredths = if whole == 0 { 0 } else { (1e4 * part as f64 / whole as f64).round_ties_even() as i64 };
    let (units, rest) = (hundredths.unsigned_abs() / 100, (hundredths.unsigned_abs() % 100) as u8);
    text.push_str(if hundredths < 0 { "-" } else { "" });
    text.push_str(itoa::Buffer::new().format(units));
    text.extend([b'.', b'0' + rest / 10, b'0' + rest % 10, b'%'].map(char::from));
}

/// Appends what a row has for a key.
pub fn write_value(value: &Value<'_>, text: &mut String) {
    match value {
        Value::Unknown => text.push_str("unknown"),
        Value::Number(number) => text.push_str(itoa::Buffer::new().format(*number)),
        Value::Address(address) => _ = write!(text, "{address:#x}"),
        Value::Text(name) => text.push_str(name),
    }
}

impl Cell {
    /// Appends the cell's text, which may hold anything.
    pub fn write(self, report: &Report<'_>, table: &Table<'_>, id: RowId, text: &mut String) {
        let row = &table.rows[id];
        let cost = |inclusive| if inclusive { row.inclusive } else { row.own };
        match self {
            Self::Share { inclusive } => write_share(cost(inclusive), report.base(table), text),
            Self::Cost { inclusive } => text.push_str(itoa::Buffer::new().format(cost(inclusive))),
            Self::Samples => write_value(&Value::Number(row.samples), text),
            Self::Calls => write_value(&Value::Number(row.calls), text),
            Self::Key(key) => write_value(&table.value(id, key.key()), text),
            Self::Event => text.push_str(&report.profile.strings[report.profile.events[table.event].name]),
        }
    }
}
