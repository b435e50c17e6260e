//! The forms in which a result set is printed.

use std::io::{self, Write};

use droidperf_sql::{Datum, Rows};

use crate::output::{printable, spreadsheet_text};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Perfetto's CSV, which does not escape quotes
    Csv,
    /// Aligned columns
    Table,
    /// An array of objects for each result set
    Json,
    /// Standard CSV that is safe to open in a spreadsheet
    Rfc4180,
}

type Line = Vec<u8>;

impl Format {
    /// What stands between two result sets.
    pub fn separator(self) -> &'static str {
        match self {
            Self::Csv | Self::Table => "\n",
            Self::Json => "",
            Self::Rfc4180 => "\r\n",
        }
    }

    pub fn write(self, rows: Rows<'_>, terminal: bool, out: &mut dyn Write) -> anyhow::Result<()> {
        match self {
            Self::Csv => separated(rows, "\n", perfetto_field, terminal, out),
            Self::Rfc4180 => separated(rows, "\r\n", spreadsheet_field, terminal, out),
            Self::Table => super::table::write(rows, out),
            Self::Json => json(rows, out),
        }
    }
}

fn separated(
    mut rows: Rows<'_>,
    end: &str,
    field: fn(&Datum<'_>, &mut Line) -> io::Result<()>,
    terminal: bool,
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let mut line = Line::new();
    let mut record = |values: &mut dyn Iterator<Item = Datum<'_>>| {
        line.clear();
        for value in values {
            match &value {
                Datum::Int(int) => line.extend_from_slice(itoa::Buffer::new().format(*int).as_bytes()),
                Datum::Text(text) if terminal => field(&printable(text).into(), &mut line)?,
                _ => field(&value, &mut line)?,
            }
            line.push(b',');
        }
        line.pop();
        line.extend_from_slice(end.as_bytes());
        out.write_all(&line)
    };
    record(&mut rows.columns().iter().map(|name| name.as_str().into()))?;
    while rows.advance()? {
        record(&mut rows.values())?;
    }
    Ok(())
}

fn perfetto_field(value: &Datum<'_>, line: &mut Line) -> io::Result<()> {
    let text = match value {
        Datum::Null => "[NULL]",
        Datum::Int(int) => return write!(line, "{int}"),
        Datum::Real(real) => return write!(line, "{real:.6}"),
        Datum::Text(text) => text,
        Datum::Blob(_) => "<raw bytes>",
    };
    ["\"", text, "\""].iter().try_for_each(|part| line.write_all(part.as_bytes()))
}

fn spreadsheet_field(value: &Datum<'_>, line: &mut Line) -> io::Result<()> {
    match value {
        Datum::Null => Ok(()),
        Datum::Text(text) => write!(line, "\"{}\"", spreadsheet_text(text).replace('"', "\"\"")),
        _ => write!(line, "{value}"),
    }
}

fn json(mut rows: Rows<'_>, out: &mut dyn Write) -> anyhow::Result<()> {
    // Readers keep only one of two equal keys, so a repeated name gets a number.
    let mut keys: Vec<String> = Vec::new();
    for name in rows.columns() {
        let mut candidates = [name.clone()].into_iter().chain((1..).map(|number| format!("{name}:{number}")));
        keys.extend(candidates.find(|key| !keys.contains(key)));
    }
    let (mut line, mut start) = (Line::new(), "[\n");
    while rows.advance()? {
        line.clear();
        for (key, value) in keys.iter().zip(rows.values()) {
            line.push(if line.is_empty() { b'{' } else { b',' });
            serde_json::to_writer(&mut line, key)?;
            line.push(b':');
            match &value {
                Datum::Null => serde_json::to_writer(&mut line, &()),
                Datum::Int(int) => serde_json::to_writer(&mut line, int),
                Datum::Real(real) => serde_json::to_writer(&mut line, real),
                Datum::Text(_) | Datum::Blob(_) => serde_json::to_writer(&mut line, &value.to_string()),
            }?;
        }
        line.push(b'}');
        out.write_all(std::mem::replace(&mut start, ",\n").as_bytes())?;
        out.write_all(&line)?;
    }
    Ok(out.write_all(if line.is_empty() { b"[]\n" } else { b"\n]\n" })?)
}
