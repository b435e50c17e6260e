//! The options of every command that reads a profile: where its symbols are, and which samples to use.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use droidperf_profile::{Filter, Moment, OffCpu, Options, Profile, Timestamp};
use droidperf_symbols::{Finder, SearchPaths};
use droidperf_trace::Trace;

use crate::project::Project;
use crate::{input, output};

/// The folder that simpleperf's scripts fill with a recording's binaries.
const BINARY_CACHE: &str = "binary_cache";

#[derive(Default, PartialEq, clap::Args)]
pub struct ProfileOptions {
    /// A copy of the recorded machine's files, or a binary_cache [default: ./binary_cache]
    #[arg(long, value_name = "DIR", help_heading = "Symbols")]
    symfs: Option<PathBuf>,
    /// A folder to search for binaries, debug files and APKs; may be repeated
    #[arg(long, value_name = "DIR", help_heading = "Symbols")]
    symdir: Vec<PathBuf>,
    /// The kernel's ELF file
    #[arg(long, value_name = "FILE", help_heading = "Symbols")]
    vmlinux: Option<PathBuf>,
    /// A copy of the recorded machine's /proc/kallsyms
    #[arg(long, value_name = "FILE", help_heading = "Symbols")]
    kallsyms: Option<PathBuf>,
    /// R8's or ProGuard's mapping.txt; may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Symbols")]
    proguard_mapping_file: Vec<PathBuf>,
    /// Keep the frames of ART's interpreter, and keep JIT methods apart from their dex twins
    #[arg(long, help_heading = "Symbols")]
    show_art_frames: bool,
    /// Show inlined calls as frames, from the binaries' DWARF
    #[arg(long, help_heading = "Symbols")]
    inline: bool,
    /// Show names as the binaries have them
    #[arg(long, help_heading = "Symbols")]
    no_demangle: bool,

    /// Only these processes
    #[arg(
        long,
        value_name = "PID,...",
        value_delimiter = ',',
        alias = "include-pid",
        help_heading = "Filters"
    )]
    pids: Vec<u32>,
    /// Only these threads
    #[arg(
        long,
        value_name = "TID,...",
        value_delimiter = ',',
        alias = "include-tid",
        help_heading = "Filters"
    )]
    tids: Vec<u32>,
    /// Only threads with these names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = "Filters")]
    comms: Vec<String>,
    /// Only processes with these names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = "Filters")]
    processes: Vec<String>,
    /// Only these CPUs, such as 0,4-7
    #[arg(long, value_name = "CPU,...", value_delimiter = ',', value_parser = cpus, help_heading = "Filters")]
    cpu: Vec<RangeInclusive<u16>>,
    /// Only code in these binaries, by path or file name
    #[arg(long, value_name = "DSO,...", value_delimiter = ',', help_heading = "Filters")]
    dsos: Vec<String>,
    /// Only these functions
    #[arg(long, value_name = "NAME;...", value_delimiter = ';', help_heading = "Filters")]
    symbols: Vec<String>,
    /// Only this time, in seconds on the recording's clock, or as in +1s,+2500ms from the first sample
    #[arg(long, value_name = "START,END", value_parser = time_range, help_heading = "Filters")]
    time: Option<[Option<Moment>; 2]>,
    /// The view of a recording made with --trace-offcpu [default: mixed-on-off-cpu]
    #[arg(long, value_name = "VIEW", ignore_case = true, help_heading = "Filters")]
    trace_offcpu: Option<View>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum View {
    /// Only time on a CPU
    OnCpu,
    /// Only time off it
    OffCpu,
    /// Both, as two events
    OnOffCpu,
    /// Both, added up
    MixedOnOffCpu,
    /// The time from each sample to its thread's next, as in simpleperf report
    Elapsed,
}

fn cpus(text: &str) -> Result<RangeInclusive<u16>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = first.trim().parse().and_then(|first| Ok(first..=last.trim().parse()?));
    range.ok().filter(|range| !range.is_empty()).ok_or("expected a number, or a range such as 4-7")
}

fn time_range(text: &str) -> Result<[Option<Moment>; 2], String> {
    let (start, end) = text.split_once(',').ok_or("expected START,END, of which either may be empty")?;
    let moment = |text: &str| {
        let parsed = match text.strip_prefix('+') {
            _ if text.is_empty() => return Ok(None),
            Some(delay) => nanoseconds(delay).map(Moment::After),
            None => nanoseconds(text).map(|time| Moment::At(Timestamp(time))),
        };
        parsed.map(Some).ok_or(format!("{text} is not a time such as 8123.5, 8123500000000ns or +250ms"))
    };
    Ok([moment(start.trim())?, moment(end.trim())?])
}

/// A float would lose the last digits of a timestamp.
fn nanoseconds(text: &str) -> Option<i64> {
    let units = [("ns", 0), ("us", 3), ("ms", 6), ("s", 9), ("", 9)];
    let (number, places) =
        units.iter().find_map(|&(unit, places)| Some((text.strip_suffix(unit)?, places)))?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let is_number =
        number.contains(|c: char| c.is_ascii_digit()) && number.chars().all(|c| "0123456789.".contains(c));
    format!("{whole}{fraction:0<places$.places$}").parse().ok().filter(|_| is_number)
}

impl ProfileOptions {
    /// How to read a profile. The project's folders and mapping are added to those given.
    pub fn options(&self, project: &Project) -> anyhow::Result<Options> {
        let cache = || Some(PathBuf::from(BINARY_CACHE)).filter(|cache| cache.is_dir());
        let finder = Finder::new(SearchPaths {
            symfs: self.symfs.clone().or_else(|| project.symfs.clone()).or_else(cache),
            symdirs: [&self.symdir[..], &project.symbol_dirs].concat(),
            vmlinux: self.vmlinux.clone(),
            kallsyms: self.kallsyms.clone(),
        })?;
        let mut options = Options {
            finder: finder.into(),
            show_art_frames: self.show_art_frames,
            inline: self.inline,
            mangled: self.no_demangle,
            off_cpu: self.trace_offcpu.map(|view| match view {
                View::OnCpu => OffCpu::On,
                View::OffCpu => OffCpu::Off,
                View::OnOffCpu => OffCpu::Apart,
                View::MixedOnOffCpu => OffCpu::Mixed,
                View::Elapsed => OffCpu::Elapsed,
            }),
            ..Options::default()
        };
        // Two mappings of one app would give its short names two meanings.
        let default = project.r8_mapping.iter().filter(|_| self.proguard_mapping_file.is_empty());
        self.proguard_mapping_file.iter().chain(default).try_for_each(|path| options.r8.add_file(path))?;
        Ok(options)
    }

    /// Which samples to use.
    pub fn filter(&self) -> Filter {
        let [from, until] = self.time.unwrap_or_default();
        Filter {
            pids: self.pids.clone(),
            tids: self.tids.clone(),
            comms: self.comms.clone(),
            processes: self.processes.clone(),
            cpus: self.cpu.clone(),
            from,
            until,
            dsos: self.dsos.clone(),
            symbols: self.symbols.clone(),
        }
    }

    /// Loads the samples that pass every filter, and prints the profile's warnings.
    pub fn load(&self, path: &Path, options: &Options) -> anyhow::Result<Profile> {
        let mut profile = self.load_all_code(path, options)?;
        self.filter().select_code(&mut profile);
        Ok(profile)
    }

    /// As [`Self::load`], but for a caller that applies `--dsos` and `--symbols` itself.
    pub fn load_all_code(&self, path: &Path, options: &Options) -> anyhow::Result<Profile> {
        let mut profile = input::load_profile(path, options)?;
        self.select_samples(&mut profile, path);
        Ok(profile)
    }

    /// Loads a trace, or the tables of a profile's chosen samples.
    pub fn load_tables(&self, path: &Path) -> anyhow::Result<Trace> {
        input::load_with(path, |input, progress| {
            if droidperf_profile::detect(input.head()).is_none() {
                let trace = droidperf_trace::load_input(input, progress)?;
                anyhow::ensure!(
                    *self == Self::default(),
                    "this is a trace, and a query's symbol and filter options are for profiles"
                );
                return Ok(trace);
            }
            let options = droidperf_trace::as_recorded(self.options(&Project::find()?)?);
            let mut profile = droidperf_profile::read(input, &options)?;
            self.select_samples(&mut profile, path);
            self.filter().select_code(&mut profile);
            Ok(droidperf_trace::profile_tables(&profile))
        })
    }

    fn select_samples(&self, profile: &mut Profile, path: &Path) {
        let (had_samples, span) = (!profile.samples.is_empty(), profile.time_span());
        let has_cpus = self.cpu.is_empty() || profile.samples.iter().any(|sample| sample.cpu.is_some());
        self.filter().select_samples(profile);
        if !had_samples {
            // A warning has given the reason, if there is one.
            let advice = " Record for longer, or while the program is busy.";
            let advice = if profile.warnings.is_empty() { advice } else { "" };
            output::warn(path, &format!("There are no samples.{advice}"));
        } else if profile.samples.is_empty() {
            let hint = match span.map(|span| [span.start(), span.end()].map(|time| time.0 as f64 / 1e9)) {
                _ if !has_cpus => "The samples do not say which CPU they ran on.".into(),
                Some([first, last]) if self.time.is_some() => {
                    format!("They run from {first:.6} to {last:.6}.")
                }
                None if self.time.is_some() => "The samples have no times.".into(),
                _ => "`report --sort process,pid,comm,tid` lists the threads.".into(),
            };
            output::warn(path, &format!("No samples pass the filters. {hint}"));
        }
    }
}
