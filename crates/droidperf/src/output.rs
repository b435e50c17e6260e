//! Where results and messages go.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Context;

const BUFFER: usize = 64 << 10;

/// `text` with its control characters spelt out, so that it cannot steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

/// A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes first.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    let formula = text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if formula { format!("'{text}").into() } else { text.into() }
}

/// Prints a message that is neither a result nor about one file.
pub fn say(message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    // With standard error closed there is nobody left to tell.
    _ = writeln!(io::stderr(), "droidperf: {}", lines.join("\n"));
}

/// Prints an error with its causes.
pub fn report(error: &anyhow::Error) {
    // An error that repeats its cause's words, as a wrapper does, says them once.
    let mut parts: Vec<_> = error.chain().map(ToString::to_string).collect();
    parts.dedup();
    say(&parts.join(": "));
}

/// Prints a warning about a file.
pub fn warn(path: &Path, warning: &str) {
    say(&format!("{}: warning: {warning}", crate::input::name(path)));
}

/// Refuses an output file that is also an input.
pub fn check_apart(output: Option<&Path>, input: &Path) -> anyhow::Result<()> {
    let output = output.and_then(|output| fs::canonicalize(output).ok());
    // On Linux this leads to the file that the shell redirected.
    let source = if crate::input::is_stdin(input) { Path::new("/dev/stdin") } else { input };
    anyhow::ensure!(
        output.is_none() || output != fs::canonicalize(source).ok(),
        "{}: the results would replace this input",
        input.display()
    );
    Ok(())
}

/// Lets `body` write to the file at `path`, or to standard output. A file is replaced only if `body` succeeds.
pub fn write<T>(
    path: Option<&Path>,
    body: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let buffered = |sink: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(BUFFER, sink);
        let result = body(&mut out)?;
        out.flush()?;
        anyhow::Ok(result)
    };
    let Some(path) = path.filter(|path| !crate::input::is_stdin(path)) else {
        return buffered(&mut io::stdout().lock());
    };
    let name = || path.display().to_string();
    let old = fs::metadata(path).ok();
    // A device or a pipe is written in place.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return buffered(&mut File::create(path).with_context(name)?);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).with_context(name)?;
    let mut file = tempfile::Builder::new()
        .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))
        .with_context(name)?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions()).with_context(name)?;
    }
    let result = buffered(&mut file)?;
    file.persist(&target).map_err(|error| error.error).with_context(name)?;
    Ok(result)
}
