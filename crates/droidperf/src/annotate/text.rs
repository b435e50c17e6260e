//! The annotation as text.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use droidperf_annotate::{Cost, FileCosts, FunctionCosts, SourceFile, Unmatched};

use super::View;
use crate::output::printable;

const CONTEXT: usize = 3;

/// The two columns of costs.
pub struct Columns<'a> {
    view: &'a View<'a>,
    width: usize,
}

impl<'a> Columns<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        let digits = if view.arguments.raw_period { view.annotation.total.to_string().len() } else { 0 };
        Self { view, width: digits.max("Children".len()) }
    }

    fn one(&self, cost: i64) -> String {
        let text = match cost {
            0 => String::new(),
            _ if self.view.arguments.raw_period => cost.to_string(),
            _ => format!("{:.2}%", self.view.share(cost)),
        };
        format!("{text:>0$}", self.width)
    }

    pub fn both(&self, cost: Cost) -> String {
        format!("{} {}", self.one(cost.inclusive), self.one(cost.own))
    }

    pub fn heading(&self) -> String {
        format!("{:>2$} {:>2$}", "Children", "Self", self.width)
    }

    /// A blank line, then a name and its own cost.
    fn title(&self, name: &str, own: i64, out: &mut dyn Write) -> io::Result<()> {
        let own = if own == 0 { "calls only".into() } else { self.one(own) };
        writeln!(out, "\n{}: {}", printable(name), own.trim_start())
    }
}

pub fn write(view: &View, out: &mut dyn Write) -> io::Result<()> {
    let (columns, event) = (Columns::new(view), &view.profile.events[view.event]);
    writeln!(out, "Event: {}", printable(&view.profile.strings[event.name]))?;
    writeln!(out, "Event count: {}", view.annotation.total)?;
    let files = || view.annotation.files.iter().zip(view.sources);
    if view.arguments.asm {
        let texts = files()
            .filter_map(|(file, source)| Some((&*file.path, source.as_ref().ok()?.lines().collect())))
            .collect();
        return view.functions().try_for_each(|function| instructions(&columns, function, &texts, out));
    }
    summary(&columns, out)?;
    let (found, others): (Vec<_>, Vec<_>) = files().partition(|(_, source)| source.is_ok());
    found
        .into_iter()
        .chain(others)
        .try_for_each(|(file, source)| lines(&columns, file, source.as_ref().ok(), out))
}

fn name<'a>(file: &'a FileCosts, source: Option<&'a SourceFile>) -> Cow<'a, str> {
    source.map_or(file.path.as_str().into(), |source| source.path.to_string_lossy())
}

/// Where all of the cost is: in a file, or in a binary that has no source.
fn summary(columns: &Columns, out: &mut dyn Write) -> io::Result<()> {
    let view = columns.view;
    let files = view.annotation.files.iter().zip(view.sources).map(|(file, source)| match source {
        Err(Unmatched::Absent) if view.arguments.source_dirs.is_empty() => (file.own, file.path.clone()),
        Err(why) => (file.own, format!("{} ({why})", file.path)),
        Ok(source) => (file.own, name(file, Some(source)).into()),
    });
    let gaps = view
        .annotation
        .gaps
        .iter()
        .map(|gap| (gap.own, format!("{} ({})", view.profile.binary_path(gap.binary), gap.reason)));
    let (mut rows, rest): (Vec<_>, Vec<_>) =
        files.chain(gaps).filter(|row| row.0 != 0).partition(|row| view.matters(row.0));
    rows.sort_by_key(|&(own, _)| std::cmp::Reverse(own));
    if !rest.is_empty() {
        rows.push((
            rest.iter().fold(0, |sum, row| row.0.saturating_add(sum)),
            format!("({} more)", rest.len()),
        ));
    }
    writeln!(out, "\n{:>1$}  File", "Self", columns.width)?;
    rows.iter().try_for_each(|(own, text)| writeln!(out, "{}  {}", columns.one(*own), printable(text)))
}

/// A line of source, safe for a terminal.
fn source_line(line: &[u8]) -> String {
    printable(&String::from_utf8_lossy(line.trim_ascii_end()).replace('\t', "    ")).into_owned()
}

/// The numbers below `end` that are within `context` of one of `marked`, which ascend.
fn around(marked: impl Iterator<Item = usize>, context: usize, end: usize) -> impl Iterator<Item = usize> {
    let mut next = 0;
    marked.flat_map(move |at| {
        let range =
            at.saturating_sub(context).max(next)..at.saturating_add(context).saturating_add(1).min(end);
        next = range.end;
        range
    })
}

fn lines(
    columns: &Columns,
    file: &FileCosts,
    source: Option<&SourceFile>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let view = columns.view;
    // Outside the user's source, every caller down from `_start` would be listed.
    let outside = source.is_none() && !view.arguments.source_dirs.is_empty();
    let matters = |cost: &Cost| view.matters(if outside { cost.own } else { cost.inclusive });
    let methods: Vec<_> = file.methods.iter().filter(|(cost, _)| matters(cost)).collect();
    let marked = file.lines.iter().filter(|(_, (cost, _))| matters(cost)).map(|(&line, _)| line as usize - 1);
    let text: Vec<_> = source.iter().flat_map(|source| source.lines()).collect();
    let context = view.arguments.context.unwrap_or(CONTEXT);
    let shown: BTreeSet<_> = around(marked.clone(), context, text.len()).chain(marked).collect();
    if methods.is_empty() && shown.is_empty() {
        return Ok(());
    }
    columns.title(&name(file, source), file.own, out)?;
    writeln!(out, "{}   Line", columns.heading())?;
    for (cost, method) in methods {
        writeln!(out, "{}      -  {}", columns.both(*cost), printable(method))?;
    }
    let mut previous = None;
    for index in shown {
        if previous.replace(index).is_some_and(|previous| previous + 1 != index && index < text.len()) {
            writeln!(out, "{}    ...", columns.both(Cost::default()))?;
        }
        let (cost, function) =
            file.lines.get(&(index as u32 + 1)).map_or(Default::default(), |(cost, name)| (*cost, &**name));
        let line =
            text.get(index).map_or_else(|| format!("in {}", printable(function)), |line| source_line(line));
        writeln!(out, "{}", format!("{} {:>6}  {line}", columns.both(cost), index + 1).trim_end())?;
    }
    Ok(())
}

fn instructions(
    columns: &Columns,
    function: &FunctionCosts,
    texts: &HashMap<&str, Vec<&[u8]>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (view, profile) = (columns.view, columns.view.profile);
    let title = format!(
        "{} in {}",
        profile.function_name(function.function),
        profile.binary_path(Some(function.binary))
    );
    columns.title(&title, function.own, out)?;
    let all = match view.annotator.disassemble(function) {
        Ok(all) => all,
        Err(reason) => return writeln!(out, "No instructions: {}", printable(&reason)),
    };
    let width = all.last().map_or(0, |last| format!("{:x}", last.address).len()).max("Address".len());
    writeln!(out, "{}  {:>width$}", columns.heading(), "Address")?;
    let marked = (0..all.len()).filter(|&index| all[index].cost != Cost::default());
    let (mut previous, mut place, blank) = (None, None, columns.both(Cost::default()));
    for index in around(marked, view.arguments.context.unwrap_or(usize::MAX), all.len()) {
        let instruction = &all[index];
        let follows = |previous: usize| all[previous].address + all[previous].size == instruction.address;
        if previous.replace(index).is_some_and(|previous| !follows(previous)) {
            writeln!(out, "{blank}  {:>width$}", "...")?;
        }
        let here = instruction.source.file.as_deref().zip(instruction.source.line);
        if let Some((file, line)) = here.filter(|&here| place.replace(here) != Some(here)) {
            let text = texts.get(file).and_then(|lines| lines.get((line as usize).checked_sub(1)?));
            let text =
                text.map(|text| format!("  {}", source_line(text.trim_ascii_start()))).unwrap_or_default();
            writeln!(out, "{blank}  {}:{line}{text}", printable(file.rsplit('/').next().unwrap_or(file)))?;
        }
        let target =
            instruction.target.as_deref().map(|name| format!(" <{}>", printable(name))).unwrap_or_default();
        writeln!(
            out,
            "{}  {:>width$x}    {}{target}",
            columns.both(instruction.cost),
            instruction.address,
            instruction.text
        )?;
    }
    Ok(())
}
