//! The lines below a class in a mapping file.

use foldhash::HashMap;

use crate::lines;

#[derive(Default)]
pub struct Members {
    /// By obfuscated name, in the file's order.
    pub methods: HashMap<String, Vec<Body>>,
    pub source_file: Option<String>,
    pub synthesized: bool,
}

/// One line: `FIRST:LAST:TYPE NAME(TYPES):FIRST:LAST -> OBFUSCATED`, where each number may be absent.
pub struct Body {
    pub name: String,
    /// The lines that it has in the obfuscated method.
    pub lines: Option<(u32, u32)>,
    original: Option<(u32, u32)>,
    /// Whether the next body is its caller.
    pub inlined: bool,
    pub synthesized: bool,
}

impl Body {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), lines: None, original: None, inlined: false, synthesized: false }
    }

    fn parse(text: &str) -> Option<Self> {
        let range = |text: &str| {
            let mut numbers = text.split(':').map_while(|number| number.parse().ok());
            let first = numbers.next()?;
            Some((first, numbers.next().unwrap_or(first)))
        };
        let (head, rest) = text.split_once('(')?;
        let original = rest.split_once("):").and_then(|(_, numbers)| range(numbers));
        Some(Self { lines: range(head), original, ..Self::named(head.rsplit(' ').next()?) })
    }

    pub fn covers(&self, line: u32) -> bool {
        self.lines.is_some_and(|(first, last)| (first..=last).contains(&line))
    }

    /// The source line for one that it [`covers`](Self::covers).
    pub fn original_line(&self, line: u32) -> u32 {
        match (self.lines, self.original) {
            (Some((start, _)), Some((first, last))) => {
                first.saturating_add(line.saturating_sub(start)).min(last.max(first))
            }
            _ => line,
        }
    }
}

impl Members {
    pub fn parse(text: &[u8]) -> Self {
        let mut members = Self::default();
        // What a comment is about: the class, until a member has been seen.
        let mut last = None;
        for line in lines(text).filter_map(|line| std::str::from_utf8(line).ok()).map(str::trim) {
            if let Some(comment) = line.strip_prefix('#') {
                members.add_comment(comment, last);
            } else if let Some((original, obfuscated)) = line.split_once(" -> ") {
                let Some(body) = Body::parse(original) else {
                    last = Some("");
                    continue;
                };
                let bodies = members.methods.entry(obfuscated.into()).or_default();
                // Lines in a row with one range are a chain of inlined calls. A caller has its original line,
                // which tells it from an overload that happens to have the same range.
                if let Some(callee) = bodies.last_mut().filter(|_| last == Some(obfuscated)) {
                    callee.inlined =
                        body.lines.is_some() && callee.lines == body.lines && body.original.is_some();
                }
                bodies.push(body);
                last = Some(obfuscated);
            }
        }
        members
    }

    /// R8 puts what ProGuard's format cannot say in comments, as flat JSON objects.
    fn add_comment(&mut self, comment: &str, method: Option<&str>) {
        if comment.contains("com.android.tools.r8.synthesized") {
            match method.map(|method| self.methods.get_mut(method).and_then(|bodies| bodies.last_mut())) {
                None => self.synthesized = true,
                Some(Some(body)) => body.synthesized = true,
                Some(None) => {}
            }
        } else if comment.contains("sourceFile") {
            let mut strings = comment.split(['"', '\'']).skip_while(|&text| text != "fileName");
            self.source_file = strings.nth(2).map(str::to_owned);
        }
    }
}
