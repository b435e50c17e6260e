//! Annotation of profiles that the tests build.

mod java;
mod lines;
#[cfg(target_os = "linux")]
mod native;
mod sources;

use std::fs;

use droidperf_annotate::{Annotation, Annotator};
use droidperf_profile::{Builder, EventId, FrameId, Id, Options, Profile, Sample, Thread, Unit};
use droidperf_symbols::{Finder, SearchPaths};
use tempfile::TempDir;

/// Adds a sample. Its frames are outermost first.
fn sample(profile: &mut Builder, frames: &[FrameId], weight: i64) {
    let (event, thread) = (profile.named_event("cycles", Unit::Count), profile.thread(Thread::default()));
    let stack = profile.stack_of(frames.iter().copied());
    profile.samples.push(Sample::new(event, thread, stack, weight));
}

fn annotate(profile: &Profile, options: &Options) -> Annotation {
    Annotator::new(profile, options).annotate(EventId::new(0), |_| true)
}

/// `PATH:LINE INCLUSIVE/OWN` for each line, and `PATH METHOD INCLUSIVE/OWN` for each method, in order of text.
fn rows(annotation: &Annotation) -> Vec<String> {
    let mut rows = Vec::new();
    for file in &annotation.files {
        let lines = file.lines.iter().map(|(line, (cost, _))| (format!(":{line}"), cost));
        let places = lines.chain(file.methods.iter().map(|(cost, name)| (format!(" {name}"), cost)));
        rows.extend(
            places.map(|(place, cost)| format!("{}{place} {}/{}", file.path, cost.inclusive, cost.own)),
        );
    }
    rows.sort();
    rows
}

fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (path, bytes) in files.iter().map(|(name, bytes)| (folder.path().join(name), bytes)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn searching(folder: &TempDir) -> Options {
    let paths = SearchPaths { symdirs: vec![folder.path().into()], ..Default::default() };
    Options { finder: Finder::new(paths).unwrap().into(), ..Options::default() }
}
