//! Expands `name!(arguments)`.

use std::rc::Rc;

use super::{Class, Text, Token, closing, items, split, tokens};
use crate::{Context, Error, Result};

/// How deep calls may nest, through bodies and arguments.
const MAX_DEPTH: usize = 128;
/// How many bytes the expansions of one statement may add up to. Each counts as at least `MIN_BYTES`.
const MAX_BYTES: usize = 16 << 20;
const MIN_BYTES: usize = 128;
/// An error in a native macro's later arguments and list items points at the call.
const MAX_PIECES: usize = 64;

pub(crate) enum Macro {
    Sql {
        parameters: Vec<String>,
        body: Text,
    },
    /// It gets its arguments already expanded.
    Native(fn(&[&str]) -> Result<String>),
}

/// `text` with every call replaced.
pub(crate) fn expand(text: &Text, context: &Context) -> Result<Text> {
    let mut expanded = Text::default();
    Expander { context, bytes: 0 }.expand(text, 0, &mut expanded)?;
    Ok(expanded)
}

struct Expander<'a> {
    context: &'a Context,
    bytes: usize,
}

impl Expander<'_> {
    fn expand(&mut self, text: &Text, depth: usize, out: &mut Text) -> Result<()> {
        let all: Vec<_> = if text.contains('!') { tokens(text).collect() } else { Vec::new() };
        let (mut at, mut copied) = (0, 0);
        while let [name, bang, open, ..] = all[at..] {
            if name.class != Class::Word || !bang.is("!") || !open.is("(") {
                at += 1;
                continue;
            }
            let Some(close) = closing(&all, at + 2) else {
                return Err(
                    text.error(open.start, format!("the call of {}! has no closing parenthesis", name.text))
                );
            };
            if depth == MAX_DEPTH {
                return Err(text.error(name.start, format!("macro calls nest more than {MAX_DEPTH} deep")));
            }
            out.push(text, copied..name.start, None);
            let arguments = split(&all[at + 3..close]).into_iter().map(|item| text.slice(Token::span(item)));
            let body = self.substitute(text, name, arguments.collect(), depth)?;
            self.expand(&body, depth + 1, out)?;
            (at, copied) = (close + 1, all[close].end());
        }
        out.push(text, copied..text.len(), None);
        Ok(())
    }

    fn substitute(
        &mut self,
        text: &Text,
        name: Token<'_>,
        arguments: Vec<Text>,
        depth: usize,
    ) -> Result<Text> {
        let blame = |error| text.blame(name.start, error);
        let definition = self.context.find_macro(name.text).map_err(blame)?;
        let mut out = Text::default();
        let Some(call) = text.origin(name.start).map(Rc::new) else { return Ok(out) };
        match &*definition {
            Macro::Sql { parameters, body } => {
                if parameters.len() != arguments.len() {
                    let (name, list, given) = (name.text, parameters.join(", "), arguments.len());
                    return Err(blame(Error::new(format!(
                        "wrong number of arguments to {name}!({list}): {given}"
                    ))));
                }
                let mut copied = 0;
                for token in tokens(body).filter(|token| token.class == Class::Variable) {
                    if let Some(at) = parameters.iter().position(|parameter| *parameter == token.text[1..]) {
                        self.spend(arguments[at].len()).map_err(blame)?;
                        out.push(body, copied..token.start, Some(&call));
                        out.push(&arguments[at], 0..arguments[at].len(), None);
                        copied = token.end();
                    }
                }
                out.push(body, copied..body.len(), Some(&call));
                self.spend(body.len().max(MIN_BYTES)).map_err(blame)?;
            }
            Macro::Native(generate) => {
                let mut expanded = vec![Text::default(); arguments.len()];
                for (argument, expanded) in arguments.iter().zip(&mut expanded) {
                    self.expand(argument, depth + 1, expanded)?;
                }
                let arguments: Vec<&str> = expanded.iter().map(|argument| &**argument).collect();
                let named = |error: Error| Error::new(format!("{}!: {}", name.text, error.message()));
                let generated = generate(&arguments).map_err(named).map_err(blame)?;
                let pieces = expanded.iter().flat_map(|argument| {
                    std::iter::once(0..argument.len())
                        .chain(items(argument))
                        .map(|range| argument.slice(range))
                });
                out.push_generated(&generated, &pieces.take(MAX_PIECES).collect::<Vec<_>>(), &call);
                self.spend(out.len().max(MIN_BYTES)).map_err(blame)?;
            }
        }
        Ok(out)
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            return Err(Error::new(format!("macros expand to more than {} MiB", MAX_BYTES >> 20)));
        }
        Ok(())
    }
}
