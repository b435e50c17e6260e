//! Finds the files that a profile names in the folders that the user named, and nowhere else.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use foldhash::HashMap;
use walkdir::WalkDir;

use crate::FileCosts;
use crate::locate::normalize;

/// Parts of the paths of toolchains and packages, whose `src/lib.rs` and `string.h` are not the user's.
const FOREIGN: [&str; 5] = ["/rustc/", "/rustlib/", "/.cargo/", "/usr/include/", "/sysroot/"];

/// A source file that was found.
#[derive(Debug)]
pub struct SourceFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its path within the folder that has it. With several folders, that folder's name comes first.
    pub relative: PathBuf,
    /// Its bytes, without a byte-order mark.
    pub text: Vec<u8>,
}

impl SourceFile {
    /// Its lines with their endings. The first is line 1.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.text.split_inclusive(|&byte| byte == b'\n')
    }
}

/// Why no file is shown.
#[derive(Debug)]
pub enum Unmatched {
    /// No folder has it.
    Absent,
    /// These match equally well.
    Ambiguous(PathBuf, PathBuf),
    /// This matches, and ends before this line of the profile.
    TooShort(PathBuf, u32),
    /// This matches, and cannot be read.
    Unreadable(PathBuf, io::Error),
}

impl fmt::Display for Unmatched {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Absent => write!(f, "not in the source folders"),
            Self::Ambiguous(a, b) => {
                write!(f, "it may be {} or {}; name a narrower folder", a.display(), b.display())
            }
            Self::TooShort(path, line) => {
                write!(f, "{} has no line {line}, so it is not what was built", path.display())
            }
            Self::Unreadable(path, error) => write!(f, "{}: {error}", path.display()),
        }
    }
}

struct Candidate {
    path: PathBuf,
    relative: PathBuf,
    /// Its absolute path, normalized.
    absolute: String,
    /// How many parts its path has within its folder.
    depth: usize,
    outline: OnceCell<Outline>,
}

/// The files in some folders. Hidden folders and symbolic links inside them are left out.
#[derive(Default)]
pub struct Sources {
    files: Vec<Candidate>,
    by_name: HashMap<String, Vec<usize>>,
    /// The Java and Kotlin files that declare each class, which takes reading them all.
    by_class: OnceCell<HashMap<String, Vec<usize>>>,
}

impl Sources {
    /// The name of a file that marks a folder as an annotated copy, which is not source.
    pub const COPY_MARK: &str = ".droidperf-annotate";

    /// Lists the folders. An error comes with the folder that cannot be read.
    pub fn new(folders: &[PathBuf]) -> Result<Self, (PathBuf, io::Error)> {
        let mut sources = Self::default();
        let (mut seen, mut labels) = (foldhash::HashSet::default(), HashMap::<_, u32>::default());
        for folder in folders {
            let root = fs::read_dir(folder)
                .and_then(|_| fs::canonicalize(folder))
                .map_err(|error| (folder.clone(), error))?;
            let mut label = root.file_name().filter(|_| folders.len() > 1).unwrap_or_default().to_owned();
            if let count @ 2.. = *labels.entry(label.clone()).and_modify(|count| *count += 1).or_insert(1) {
                label.push(format!("-{count}"));
            }
            let walk = WalkDir::new(&root).sort_by_file_name().into_iter().filter_entry(|entry| {
                let skipped = || {
                    entry.file_name().as_encoded_bytes().starts_with(b".")
                        || entry.path().join(Self::COPY_MARK).exists()
                };
                entry.depth() == 0 || !(entry.file_type().is_dir() && skipped())
            });
            for file in
                walk.flatten().filter(|it| it.file_type().is_file() && seen.insert(it.path().to_owned()))
            {
                let inside = file.path().strip_prefix(&root).unwrap_or(file.path());
                sources
                    .by_name
                    .entry(file.file_name().to_string_lossy().into())
                    .or_default()
                    .push(sources.files.len());
                sources.files.push(Candidate {
                    path: folder.join(inside),
                    relative: Path::new(&label).join(inside),
                    absolute: normalize(&file.path().to_string_lossy()),
                    depth: file.depth(),
                    outline: OnceCell::new(),
                });
            }
        }
        Ok(sources)
    }

    /// The source of each of `files`.
    pub fn find(&self, files: &[FileCosts]) -> Vec<Result<SourceFile, Unmatched>> {
        let best = |file: &FileCosts| {
            let scores = file
                .class
                .as_ref()
                .map_or_else(|| self.by_path(&file.path), |class| self.by_class(&file.path, class));
            let top = scores.iter().map(|&(score, _)| score).max();
            scores.into_iter().filter(|&(score, _)| Some(score) == top).collect::<Vec<_>>()
        };
        let matches: Vec<_> = files.iter().map(best).collect();
        // The user's `util.c` is not also a library's, whose path fits it less well.
        let mut best_claim = HashMap::<usize, usize>::default();
        for &(score, index) in matches.iter().flatten() {
            best_claim.entry(index).and_modify(|best| *best = score.max(*best)).or_insert(score);
        }
        let read = |(file, matches): (&FileCosts, &Vec<_>)| {
            let mut claimed = matches
                .iter()
                .filter(|(score, index)| best_claim[index] == *score)
                .map(|it| &self.files[it.1]);
            match (claimed.next(), claimed.next()) {
                (None, _) => Err(Unmatched::Absent),
                (Some(first), Some(second)) => {
                    Err(Unmatched::Ambiguous(first.path.clone(), second.path.clone()))
                }
                (Some(only), None) => only.read(file),
            }
        };
        files.iter().zip(&matches).map(read).collect()
    }

    fn named(&self, name: &str) -> impl Iterator<Item = usize> + use<'_> {
        self.by_name.get(name).into_iter().flatten().copied()
    }

    /// The files whose paths end as `recorded` does, each with how many parts agree.
    fn by_path(&self, recorded: &str) -> Vec<(usize, usize)> {
        let parts: Vec<_> = recorded.rsplit('/').take_while(|&part| part != "..").collect();
        let foreign = FOREIGN.iter().any(|part| recorded.contains(part));
        let score = |index: usize| {
            let file = &self.files[index];
            let agreeing =
                file.absolute.rsplit('/').zip(&parts).take_while(|(ours, theirs)| ours == *theirs).count();
            // The folder's own name must agree too before a toolchain's file is taken to be in it.
            let needed = if foreign { 3.min(file.depth + 1) } else { 2.min(file.depth) };
            (agreeing >= needed.min(parts.len())).then_some((agreeing, index))
        };
        parts.first().into_iter().flat_map(|name| self.named(name)).filter_map(score).collect()
    }

    /// The files that may hold a class. Kotlin's need not be in their package's folder, nor named after it.
    fn by_class(&self, recorded: &str, class: &str) -> Vec<(usize, usize)> {
        let (package, simple) = class.rsplit_once('.').unwrap_or(("", class));
        let name = recorded.rsplit('/').next().unwrap_or(recorded);
        let names = match name.contains('.') {
            true => vec![name.into()],
            false => {
                vec![format!("{simple}.java"), format!("{}.kt", simple.strip_suffix("Kt").unwrap_or(simple))]
            }
        };
        let named = names.iter().flat_map(|name| self.named(name));
        let mut found: Vec<_> =
            named.filter(|&index| self.files[index].outline().package == package).collect();
        if found.is_empty() && !name.contains('.') {
            found.extend(self.classes().get(class).into_iter().flatten());
        }
        found.into_iter().map(|index| (usize::MAX, index)).collect()
    }

    fn classes(&self) -> &HashMap<String, Vec<usize>> {
        self.by_class.get_or_init(|| {
            let mut classes = HashMap::<_, Vec<_>>::default();
            let sources =
                self.files.iter().enumerate().filter(|(_, it)| crate::java::is_source(&it.absolute));
            for (index, Outline { package, classes: names }) in
                sources.map(|(index, file)| (index, file.outline()))
            {
                for name in names {
                    classes
                        .entry(format!("{package}.{name}").trim_start_matches('.').into())
                        .or_default()
                        .push(index);
                }
            }
            classes
        })
    }
}

impl Candidate {
    fn text(&self) -> io::Result<Vec<u8>> {
        let text = fs::read(&self.path)?;
        Ok(text.strip_prefix(b"\xef\xbb\xbf").map(Vec::from).unwrap_or(text))
    }

    fn read(&self, costs: &FileCosts) -> Result<SourceFile, Unmatched> {
        let text = self.text().map_err(|error| Unmatched::Unreadable(self.path.clone(), error))?;
        let file = SourceFile { path: self.path.clone(), relative: self.relative.clone(), text };
        // Kotlin numbers the lines of inlined functions from the end of the file on.
        match costs.lines.keys().next_back().filter(|_| !self.absolute.ends_with(".kt")) {
            Some(&last) if last as usize > file.lines().count() => Err(Unmatched::TooShort(file.path, last)),
            _ => Ok(file),
        }
    }

    fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::new(&String::from_utf8_lossy(&self.text().unwrap_or_default())))
    }
}

/// What a Java or Kotlin file declares at the start of its lines.
#[derive(Default)]
struct Outline {
    package: String,
    classes: std::collections::BTreeSet<String>,
}

impl Outline {
    fn new(text: &str) -> Self {
        let mut outline = Self::default();
        for line in
            text.lines().filter(|line| line.starts_with(|first: char| first.is_alphabetic() || first == '@'))
        {
            let line = line.replace('`', "");
            let words: Vec<_> = line
                .split(|it: char| !(it.is_alphanumeric() || "_.".contains(it)))
                .filter(|it| !it.is_empty())
                .collect();
            let declares = |word: &str| matches!(word, "class" | "object" | "interface" | "enum" | "record");
            match words[..] {
                ["package", package, ..] if outline.package.is_empty() => outline.package = package.into(),
                _ => outline.classes.extend(
                    words.windows(2).find(|it| declares(it[0]) && !declares(it[1])).map(|it| it[1].into()),
                ),
            }
        }
        outline
    }
}
