//! The names that R8 or ProGuard replaced.

mod members;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use crate::{Error, SourceFrame, lines};
use members::{Body, Members};

/// How many of the methods that share an obfuscated name are listed in a frame's name.
const MOST_ALTERNATIVES: usize = 3;

/// `package.Class.method`, from a name that ART's compilers may have given a return type and parameters.
pub fn method_name(name: &str) -> &str {
    let name = name.split('(').next().unwrap_or(name);
    name.rsplit(' ').next().unwrap_or(name)
}

/// Mappings from any number of files and traces. A class's members are parsed when it is first asked for.
#[derive(Default)]
pub struct Mapping {
    /// By obfuscated name.
    classes: HashMap<String, Arc<Class>>,
    /// By original name.
    originals: HashMap<String, Arc<Class>>,
}

struct Class {
    original: String,
    /// The file, and the part of it below the class's own line.
    text: (Arc<Vec<u8>>, std::ops::Range<usize>),
    members: OnceLock<Members>,
}

impl Class {
    fn members(&self) -> &Members {
        self.members.get_or_init(|| Members::parse(&self.text.0[self.text.1.clone()]))
    }

    /// A method's full name. One that came from another class has it already.
    fn qualify(&self, method: &str) -> String {
        if method.contains('.') { method.into() } else { format!("{}.{method}", self.original) }
    }
}

/// A method's name before obfuscation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restored {
    /// `package.Class.method`. If several methods were given the name, they are joined by ` | `.
    pub name: String,
    /// Whether the compiler made the method, so that it is in no source file.
    pub synthesized: bool,
}

impl Mapping {
    /// Adds a `mapping.txt` file.
    pub fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let text = std::fs::read(path).map_err(|cause| Error::new(path.display(), cause))?;
        self.add_text(&path.display().to_string(), text)
    }

    /// Adds the text of a mapping file. `name` is for messages.
    pub fn add_text(&mut self, name: &str, text: Vec<u8>) -> Result<(), Error> {
        let text = Arc::new(text);
        let offset = |line: &[u8]| line.as_ptr().addr() - text.as_ptr().addr();
        let mut headers = Vec::new();
        let mut stray = None;
        for (index, line) in lines(&text).enumerate().filter(|(_, line)| !matches!(line, [] | [b'#', ..])) {
            let header =
                line.strip_suffix(b":").and_then(|line| std::str::from_utf8(line).ok()?.split_once(" -> "));
            match header {
                Some((original, obfuscated)) => headers.push((original.trim(), obfuscated, line)),
                None => _ = stray.get_or_insert(index + 1),
            }
        }
        if let (Some(line), true) = (stray, headers.is_empty()) {
            let cause = match text[..] {
                [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16: save it as UTF-8".into(),
                _ => format!("not an R8 or ProGuard mapping: line {line} is not `original -> obfuscated:`"),
            };
            return Err(Error::new(name, cause));
        }
        for (index, &(original, obfuscated, line)) in headers.iter().enumerate() {
            let body =
                offset(line) + line.len()..headers.get(index + 1).map_or(text.len(), |next| offset(next.2));
            self.insert(
                obfuscated,
                Class { original: original.into(), text: (text.clone(), body), members: OnceLock::new() },
            );
        }
        Ok(())
    }

    /// Adds a class from a trace's deobfuscation packet, with each method's obfuscated and original name.
    pub fn add_class<'a>(
        &mut self,
        obfuscated: &str,
        original: &str,
        methods: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) {
        let mut members = Members::default();
        for (obfuscated, original) in methods {
            members.methods.entry(obfuscated.into()).or_default().push(Body::named(original));
        }
        self.insert(
            obfuscated,
            Class { original: original.into(), text: Default::default(), members: members.into() },
        );
    }

    fn insert(&mut self, obfuscated: &str, class: Class) {
        let class = Arc::new(class);
        self.originals.insert(class.original.clone(), class.clone());
        self.classes.insert(obfuscated.into(), class);
    }

    /// Whether no class is mapped.
    pub fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    /// The original name of a class.
    pub fn class(&self, obfuscated: &str) -> Option<&str> {
        self.classes.get(obfuscated).map(|class| &*class.original)
    }

    /// The class, the method's own name and its bodies.
    fn lookup<'a>(&self, name: &'a str) -> Option<(&Class, &'a str, &[Body])> {
        let (class, method) = method_name(name).rsplit_once('.')?;
        let class = self.classes.get(class)?;
        Some((class, method, class.members().methods.get(method).map_or(&[], |bodies| bodies)))
    }

    /// The original of `package.Class.method`, for a frame with no line. Nothing if the class is not mapped.
    pub fn method(&self, obfuscated: &str) -> Option<Restored> {
        let (class, method, bodies) = self.lookup(obfuscated)?;
        let outermost = || bodies.iter().filter(|body| !body.inlined);
        let synthesized = !bodies.is_empty() && outermost().all(|body| body.synthesized);
        let mut names: Vec<&str> = Vec::new();
        for body in outermost().filter(|body| body.synthesized == synthesized) {
            if names.len() <= MOST_ALTERNATIVES && !names.contains(&&*body.name) {
                names.push(&body.name);
            }
        }
        if let Some(beyond) = names.get_mut(MOST_ALTERNATIVES) {
            *beyond = "…";
        }
        // A method that kept its name need not be listed.
        let name = [class.qualify(names.first().unwrap_or(&method)).as_str()]
            .iter()
            .chain(names.iter().skip(1))
            .copied()
            .collect::<Vec<_>>()
            .join(" | ");
        Some(Restored { name, synthesized: synthesized || class.members().synthesized })
    }

    /// The source of a line of an obfuscated method: the line itself, then each call that it was inlined
    /// through. Files have no folders. Empty if the class is not mapped.
    pub fn frames(&self, obfuscated: &str, line: Option<u32>) -> Vec<SourceFrame> {
        let Some((class, _, bodies)) = self.lookup(obfuscated) else { return Vec::new() };
        let frame = |function: String, line: Option<u32>| {
            let first = function.split(" | ").next().and_then(|name| name.rsplit_once('.'));
            let file = first.and_then(|(class, _)| self.source_file(class)).map(str::to_owned);
            SourceFrame { function: Some(function), file, line: line.filter(|&line| line != 0) }
        };
        let covering = line.and_then(|line| Some((bodies.iter().position(|body| body.covers(line))?, line)));
        let Some((first, line)) = covering else {
            // Without ranges, the lines were left as they were.
            let line = line.filter(|_| bodies.iter().all(|body| body.lines.is_none()));
            return self.method(obfuscated).map(|method| frame(method.name, line)).into_iter().collect();
        };
        let inlined = bodies[first..].iter().take_while(|body| body.inlined).count();
        bodies[first..=first + inlined]
            .iter()
            .map(|body| frame(class.qualify(&body.name), Some(body.original_line(line))))
            .collect()
    }

    /// Whether the mapping has a range with this line of an obfuscated method.
    pub fn maps_line(&self, obfuscated: &str, line: u32) -> bool {
        self.lookup(obfuscated).is_some_and(|(_, _, bodies)| bodies.iter().any(|body| body.covers(line)))
    }

    /// The file that the mapping gives for a class, by its original name.
    fn source_file(&self, class: &str) -> Option<&str> {
        self.originals.get(class)?.members().source_file.as_deref()
    }
}
