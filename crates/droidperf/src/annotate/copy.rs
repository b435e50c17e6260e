//! A copy of the source with each line's cost in front of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};
use droidperf_annotate::{Cost, FileCosts, SourceFile, Sources};

use super::View;
use super::text::Columns;
use crate::output::{self, printable};

/// A folder that is new, empty, or an earlier copy.
pub struct Copy<'a> {
    folder: &'a Path,
    /// What the earlier copy's mark lists.
    earlier: BTreeSet<PathBuf>,
}

impl<'a> Copy<'a> {
    /// Refuses any other folder: it may be the source itself.
    pub fn new(folder: &'a Path) -> anyhow::Result<Self> {
        let is_empty = match fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => true,
            entries => entries.with_context(|| folder.display().to_string())?.next().is_none(),
        };
        let listed = fs::read_to_string(folder.join(Sources::COPY_MARK));
        ensure!(
            is_empty || listed.is_ok(),
            "{}: it has files and is not an annotated copy; name a new folder",
            folder.display()
        );
        let inside = |path: &PathBuf| path.components().all(|part| matches!(part, Component::Normal(_)));
        Ok(Self {
            folder,
            earlier: listed.unwrap_or_default().lines().map(PathBuf::from).filter(inside).collect(),
        })
    }

    pub fn write(self, view: &View) -> anyhow::Result<()> {
        // One file has several names if it was built in several places.
        let mut files = BTreeMap::<&Path, (&SourceFile, Vec<&FileCosts>)>::new();
        for (costs, source) in view.annotation.files.iter().zip(view.sources) {
            if let Ok(source) = source {
                files.entry(&source.relative).or_insert((source, Vec::new())).1.push(costs);
            }
        }
        let summary = Path::new(if view.arguments.json { "summary.json" } else { "summary.txt" });
        let names: BTreeSet<_> = files.keys().copied().chain([summary]).collect();
        // An error ends the work here, so nothing is replaced unless all can be.
        for path in
            names.iter().filter(|&&name| !self.earlier.contains(name)).map(|name| self.folder.join(name))
        {
            ensure!(
                !path.exists(),
                "{}: it is not part of the earlier copy; name a new folder",
                path.display()
            );
        }
        for stale in self
            .earlier
            .iter()
            .filter(|name| !names.contains(name.as_path()))
            .map(|name| self.folder.join(name))
        {
            if stale.is_file() {
                fs::remove_file(&stale).with_context(|| stale.display().to_string())?;
            }
        }
        self.file(Sources::COPY_MARK.as_ref(), |out| {
            Ok(names.iter().try_for_each(|name| writeln!(out, "{}", name.display()))?)
        })?;
        self.file(summary, |out| view.write(out))?;
        for (name, (source, costs)) in &files {
            self.file(name, |out| Ok(annotated(view, source, costs, out)?))?;
        }
        let plural = if files.len() == 1 { "" } else { "s" };
        output::say(&format!(
            "wrote {} and {} annotated file{plural}",
            self.folder.join(summary).display(),
            files.len()
        ));
        Ok(())
    }

    fn file(
        &self,
        name: &Path,
        body: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let path = self.folder.join(name);
        let parent = path.parent().unwrap_or(self.folder);
        fs::create_dir_all(parent).with_context(|| parent.display().to_string())?;
        output::write(Some(&path), body)
    }
}

/// Every line keeps its number. The costs that have no line follow the last.
fn annotated(view: &View, source: &SourceFile, costs: &[&FileCosts], out: &mut dyn Write) -> io::Result<()> {
    let columns = Columns::new(view);
    let blank = " ".repeat(columns.heading().len() + "/*  */ ".len());
    let mut count = 0;
    for line in source.lines() {
        count += 1;
        let mut cost = Cost::default();
        costs.iter().filter_map(|file| file.lines.get(&count)).for_each(|(more, _)| cost += *more);
        if cost != Cost::default() {
            write!(out, "/* {} */ ", columns.both(cost))?;
        } else if !line.trim_ascii().is_empty() {
            out.write_all(blank.as_bytes())?;
        }
        out.write_all(line)?;
    }
    let end = if source.lines().next().is_some_and(|line| line.ends_with(b"\r\n")) { "\r\n" } else { "\n" };
    let event = printable(&view.profile.strings[view.profile.events[view.event].name]);
    write!(out, "{end}/* {} */ // {event}{end}", columns.heading())?;
    let beyond = costs.iter().flat_map(|file| file.lines.range(count + 1..).map(|(_, entry)| entry));
    for (cost, method) in costs.iter().flat_map(|file| &file.methods).chain(beyond) {
        write!(out, "/* {} */ // {}{end}", columns.both(*cost), printable(method))?;
    }
    Ok(())
}
