//! SQL that remembers where each of its parts was written.

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::rc::Rc;

use super::tokens;
use crate::{Error, Location};

struct Source {
    name: String,
    text: Cow<'static, str>,
}

#[derive(Clone)]
pub(crate) struct Origin {
    source: Rc<Source>,
    offset: usize,
    /// Whether the text was copied from there. Generated text has one origin throughout.
    copied: bool,
    /// The macro call that brought the text here.
    call: Option<Rc<Origin>>,
}

impl Origin {
    fn location(&self) -> Location {
        let (before, after) =
            self.source.text.split_at_checked(self.offset).unwrap_or((&self.source.text, ""));
        let line_start = before.rsplit('\n').next().unwrap_or("").trim_start_matches('\u{feff}');
        Location {
            source: self.source.name.clone(),
            line: before.matches('\n').count() + 1,
            column: line_start.chars().count() + 1,
            text: format!("{line_start}{}", after.lines().next().unwrap_or("")),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Text {
    text: String,
    /// Where each part starts in `text`, and where it came from.
    parts: Vec<(usize, Origin)>,
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl Text {
    pub fn new(name: &str, text: impl Into<Cow<'static, str>>) -> Self {
        let source = Rc::new(Source { name: name.into(), text: text.into() });
        Self {
            text: source.text.to_string(),
            parts: vec![(0, Origin { source, offset: 0, copied: true, call: None })],
        }
    }

    fn part(&self, offset: usize) -> usize {
        self.parts.partition_point(|(start, _)| *start <= offset).saturating_sub(1)
    }

    pub fn origin(&self, offset: usize) -> Option<Origin> {
        let (start, origin) = self.parts.get(self.part(offset))?;
        let offset = origin.offset + if origin.copied { offset.saturating_sub(*start) } else { 0 };
        Some(Origin { offset, ..origin.clone() })
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let mut slice = Self::default();
        slice.push(self, range, None);
        slice
    }

    /// Appends part of `other`, which `call` brought here if it is a macro's body.
    pub fn push(&mut self, other: &Self, range: Range<usize>, call: Option<&Rc<Origin>>) {
        let Some(first) = other.origin(range.start).filter(|_| !range.is_empty()) else { return };
        // `-$x` with the argument `-1` must not start a comment.
        if self.text.ends_with('-') && other.text[range.clone()].starts_with('-') {
            self.text.push(' ');
        }
        let rest =
            other.parts[other.part(range.start) + 1..].iter().take_while(|(start, _)| *start < range.end);
        for (start, mut origin) in [(range.start, first)].into_iter().chain(rest.cloned()) {
            origin.call = call.cloned().or(origin.call);
            self.parts.push((self.text.len() + start - range.start, origin));
        }
        self.text.push_str(&other.text[range]);
    }

    /// Appends `text`, which a macro made from `pieces` on behalf of `origin`. Those that it repeats keep their places.
    pub fn push_generated(&mut self, text: &str, pieces: &[Self], origin: &Origin) {
        let mut copied = 0;
        for token in tokens(text) {
            let is_here = |piece: &&Self| match token.is("(") {
                true => piece.starts_with('(') && text[token.start..].starts_with(&piece.text),
                false => token.text == piece.text,
            };
            if token.start >= copied
                && let Some(piece) = pieces.iter().find(is_here)
            {
                self.push_unwritten(&text[copied..token.start], origin);
                self.push(piece, 0..piece.len(), None);
                copied = token.start + piece.len();
            }
        }
        self.push_unwritten(&text[copied..], origin);
    }

    fn push_unwritten(&mut self, text: &str, origin: &Origin) {
        self.parts.push((self.text.len(), Origin { copied: false, ..origin.clone() }));
        self.text.push_str(text);
    }

    /// Adds the place of byte `offset`, and of the macro calls that led there, to an error.
    pub fn blame(&self, offset: usize, error: Error) -> Error {
        let origin = self.origin(offset);
        let chain = std::iter::successors(origin.as_ref(), |origin| origin.call.as_deref());
        chain.fold(error, |error, origin| error.reached_from(origin.location()))
    }

    pub fn error(&self, offset: usize, message: impl Into<String>) -> Error {
        self.blame(offset, Error::new(message))
    }
}
