//! Shows long output a page at a time.

use std::env;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::output;

/// As [`output::write`], and through the user's pager if the output goes to a terminal.
pub fn write(
    path: Option<&Path>,
    body: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let Some(mut pager) = (path.is_none() && io::stdout().is_terminal()).then(start).flatten() else {
        return output::write(path, body);
    };
    let written = pager.stdin.take().map_or(Ok(()), |pipe| {
        let mut out = BufWriter::new(pipe);
        body(&mut out).and_then(|()| Ok(out.flush()?))
    });
    // The shell's status for a command that it cannot find.
    anyhow::ensure!(pager.wait()?.code() != Some(127), "the pager in PERF_PAGER or PAGER was not found");
    written
}

/// Nothing if the user wants no pager, or names none and has no `less`.
fn start() -> Option<Child> {
    let mut command = match env::var_os("PERF_PAGER").or_else(|| env::var_os("PAGER")) {
        Some(line) if line.is_empty() => return None,
        Some(line) => {
            let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
            let mut command = Command::new(shell);
            command.arg(flag).arg(line);
            command
        }
        None => Command::new("less"),
    };
    // Quit if it fits on the screen, scroll long lines sideways, and leave it there afterwards. Quit at Ctrl-C
    // too: that ends this program, and the pager would then fight the shell for the terminal.
    command.env("LESS", env::var_os("LESS").unwrap_or("FSXK".into())).stdin(Stdio::piped()).spawn().ok()
}
