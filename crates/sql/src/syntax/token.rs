//! Splits SQL into tokens, as far as finding names, parentheses and statements needs.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// A keyword or a bare name.
    Word,
    /// A name in `"`, `` ` `` or `[]`.
    Quoted,
    String,
    Number,
    /// `$name`.
    Variable,
    /// Any other single character.
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    /// Whether this is the keyword or symbol `text`.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The name that it spells, without quotes.
    pub fn name(&self) -> Option<String> {
        match self.class {
            Class::Word => Some(self.text.into()),
            Class::Quoted => {
                let mark = &self.text[..1];
                Some(self.text.get(1..self.text.len() - 1)?.replace(&mark.repeat(2), mark))
            }
            _ => None,
        }
    }

    /// The bytes from the first of `tokens` to the last.
    pub fn span(tokens: &[Self]) -> Range<usize> {
        tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.start..last.end())
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The tokens of `text`, without spaces and comments. An unclosed quote or comment runs to the end.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> + Clone {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let past = move |from: usize, mark: &str| {
        text[from..].find(mark).map_or(text.len(), |at| from + at + mark.len())
    };
    let run = move |from: usize, more: fn(u8) -> bool| {
        from + bytes[from..].iter().take_while(|&&byte| more(byte)).count()
    };
    std::iter::from_fn(move || {
        loop {
            let start = at;
            let class;
            (class, at) = match bytes[start..] {
                [] => return None,
                [byte, ..] if byte.is_ascii_whitespace() => (None, start + 1),
                [0xef, 0xbb, 0xbf, ..] => (None, start + 3),
                [b'-', b'-', ..] => (None, past(start, "\n")),
                [b'/', b'*', ..] => (None, past(start + 2, "*/")),
                [mark @ (b'\'' | b'"' | b'`'), ..] => {
                    let mut end = start;
                    while bytes.get(end) == Some(&mark) {
                        end = past(end + 1, &text[start..=start]);
                    }
                    (Some(if mark == b'\'' { Class::String } else { Class::Quoted }), end)
                }
                [b'[', ..] => (Some(Class::Quoted), past(start, "]")),
                [b'$', ..] => (Some(Class::Variable), run(start + 1, is_word)),
                [b'0'..=b'9', ..] => (Some(Class::Number), run(start, |byte| is_word(byte) || byte == b'.')),
                [byte, ..] if is_word(byte) => {
                    (Some(Class::Word), run(start, |byte| is_word(byte) || byte == b'$'))
                }
                _ => (Some(Class::Symbol), start + 1),
            };
            if let Some(class) = class {
                return Some(Token { class, text: &text[start..at], start });
            }
        }
    })
}

/// The position of the `)` that matches the `(` at `open`.
pub(crate) fn closing(tokens: &[Token<'_>], open: usize) -> Option<usize> {
    let mut depth = 0;
    (open..tokens.len()).find(|&at| {
        depth += i32::from(tokens[at].is("(")) - i32::from(tokens[at].is(")"));
        depth == 0
    })
}

/// The parts between commas outside parentheses; none if there are no tokens.
pub(crate) fn split<'a, 'b>(tokens: &'a [Token<'b>]) -> Vec<&'a [Token<'b>]> {
    let mut depth = 0;
    let parts = tokens.split(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0 && token.is(",")
    });
    parts.filter(|_| !tokens.is_empty()).collect()
}
