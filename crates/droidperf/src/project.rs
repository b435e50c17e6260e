//! `droidperf.toml`: a project's defaults.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;

use crate::output;

const NAME: &str = "droidperf.toml";

/// What the file says, with its paths made usable from the working folder.
#[derive(Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Project {
    /// The app's package name.
    pub app: Option<String>,
    /// For `--symfs`.
    pub symfs: Option<PathBuf>,
    /// For `--symdir`.
    pub symbol_dirs: Vec<PathBuf>,
    /// For `--source-dirs`.
    pub source_dirs: Vec<PathBuf>,
    /// For `--proguard-mapping-file`.
    pub r8_mapping: Option<PathBuf>,
}

impl Project {
    /// Reads the nearest file at or above the working folder. With none there, every default is empty.
    pub fn find() -> anyhow::Result<Self> {
        let here = env::current_dir().unwrap_or_default();
        let file = here.ancestors().map(|folder| folder.join(NAME)).find(|file| file.is_file());
        file.map_or(Ok(Self::default()), |file| Self::read(&file).with_context(|| file.display().to_string()))
    }

    fn read(file: &Path) -> anyhow::Result<Self> {
        let mut project: Self = toml::from_str(&fs::read_to_string(file)?)?;
        // A build's output may not be there yet, and the profile may not need it.
        let resolve = |path: PathBuf| {
            let resolved = file.with_file_name(&path);
            if !resolved.exists() {
                output::warn(file, &format!("{} does not exist", path.display()));
            }
            resolved.exists().then_some(resolved)
        };
        for path in [&mut project.symfs, &mut project.r8_mapping] {
            *path = path.take().and_then(resolve);
        }
        for paths in [&mut project.symbol_dirs, &mut project.source_dirs] {
            *paths = paths.drain(..).filter_map(resolve).collect();
        }
        Ok(project)
    }
}
