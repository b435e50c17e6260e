//! Reads statements from a terminal.

use std::io::Write;

use droidperf_sql::{Engine, is_complete};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::Printer;
use crate::output;

pub(super) fn run(engine: &mut Engine, printer: Printer, out: &mut dyn Write) -> anyhow::Result<()> {
    let config = rustyline::Config::builder().behavior(rustyline::Behavior::PreferTerm).build();
    let mut editor = DefaultEditor::with_config(config)?;
    eprintln!("End a statement with ; or an empty line. Leave with .quit or Ctrl-D.");
    let mut sql = String::new();
    loop {
        let line = match editor.readline(if sql.is_empty() { "> " } else { ". " }) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => {
                sql.clear();
                continue;
            }
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        if sql.is_empty() && matches!(line.trim(), ".q" | ".quit" | ".exit") {
            return Ok(());
        }
        sql = sql + &line + "\n";
        if line.trim().is_empty() || is_complete(&sql) {
            editor.add_history_entry(sql.trim())?;
            let result = printer.print(engine.run("query", &sql), out);
            out.flush()?;
            result.unwrap_or_else(|error| output::report(&error));
            sql.clear();
        }
    }
}
