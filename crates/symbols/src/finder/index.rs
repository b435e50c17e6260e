//! What is in the folders that the user named.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use walkdir::WalkDir;

use super::{base_name, under};
use crate::apk::Apk;
use crate::{BuildId, Elf, Source, lines};

/// The binaries in some folders and in the APKs there.
#[derive(Default)]
pub struct Index {
    by_id: HashMap<BuildId, Vec<Source>>,
    by_name: HashMap<String, Vec<(Source, Option<BuildId>)>>,
    pub dex_files: Vec<Source>,
}

impl Index {
    pub fn new(folders: &[PathBuf]) -> Self {
        let mut index = Self::default();
        let walk = |folder| WalkDir::new(folder).follow_links(true).sort_by_file_name();
        for file in folders.iter().flat_map(walk).flatten().filter(|file| file.file_type().is_file()) {
            let name = file.file_name().to_string_lossy();
            let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
            match (Source::file(file.path()), extension.as_deref()) {
                // A build folder has thousands of these, and none of them runs.
                (Err(_), _) | (_, Some("o" | "dwo" | "class" | "java" | "kt" | "xml" | "h" | "d")) => {}
                (Ok(source), Some("dex" | "vdex")) => index.dex_files.push(source),
                (Ok(source), Some("apk" | "aab" | "aar" | "zip")) => index.add_archive(source),
                (Ok(source), _) => index.add_binary(&name, source),
            }
        }
        index
    }

    fn add_archive(&mut self, source: Source) {
        let Ok(apk) = Apk::open(&source) else { return };
        for entry in &apk.entries {
            if let Some(Ok(library)) = [".so", ".so.dbg", ".so.sym"]
                .iter()
                .any(|end| entry.name.ends_with(end))
                .then(|| apk.source(entry))
            {
                self.add_binary(base_name(&entry.name), library);
            }
        }
        if apk.entries.iter().any(|entry| entry.name.ends_with(".dex")) {
            self.dex_files.push(source);
        }
    }

    fn add_binary(&mut self, name: &str, source: Source) {
        let Ok(file) = Elf::open(source.clone()) else { return };
        if let Some(id) = file.build_id() {
            self.by_id.entry(id).or_default().push(source.clone());
        }
        self.by_name.entry(name.into()).or_default().push((source, file.build_id()));
    }

    pub fn with_build_id(&self, id: BuildId) -> impl Iterator<Item = &Source> {
        self.by_id.get(&id).into_iter().flatten()
    }

    pub fn binaries_named(&self, name: &str) -> impl Iterator<Item = &Source> {
        self.by_name.get(name).into_iter().flatten().map(|(source, _)| source)
    }

    /// The binary with this name, unless there are several builds of it, as there are for several ABIs.
    pub fn only_binary_named(&self, name: &str) -> Option<Source> {
        let ((first, id), others) = self.by_name.get(name)?.split_first()?;
        others.iter().all(|(_, other)| id.is_some() && other == id).then(|| first.clone())
    }
}

/// The `0xID=PATH` lines that a `binary_cache` has.
pub fn read_build_id_list(folder: &Path) -> HashMap<BuildId, PathBuf> {
    let text =
        Source::file(&folder.join("build_id_list")).and_then(|file| file.read_all()).unwrap_or_default();
    let entry = |line| {
        let (id, path) = std::str::from_utf8(line).ok()?.split_once('=')?;
        // A cache built on Windows has its separators.
        Some((BuildId::from_hex(id)?, under(folder, &path.replace('\\', "/"))))
    };
    lines(&text).filter_map(entry).collect()
}
