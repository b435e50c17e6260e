//! PerfettoSQL as text: tokens, statements and macros. SQLite parses the SQL inside them.

pub(crate) mod macros;
pub(crate) mod parse;
mod text;
mod token;

use std::ops::Range;

pub(crate) use self::text::Text;
pub(crate) use self::token::{Class, Token, closing, split, tokens};

/// `name` as an SQL identifier, whatever it holds.
pub fn quote(name: &str) -> String {
    // A misspelt name in double quotes would silently become a string.
    format!("`{}`", name.replace('`', "``"))
}

/// The items of a list such as `(a, f(b, c))`, with or without its parentheses.
pub fn list(text: &str) -> Vec<&str> {
    items(text).into_iter().map(|item| &text[item]).collect()
}

fn items(text: &str) -> Vec<Range<usize>> {
    let all: Vec<_> = tokens(text).collect();
    let enclosed = all.first().is_some_and(|first| first.is("(")) && closing(&all, 0) == Some(all.len() - 1);
    let inner = if enclosed { &all[1..all.len() - 1] } else { &all };
    split(inner).into_iter().map(Token::span).collect()
}
