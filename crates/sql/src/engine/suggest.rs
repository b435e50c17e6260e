//! Guesses what a missing name should have been.

use super::catalog::Space;
use crate::sqlite::Statement;
use crate::stdlib::MODULES;
use crate::syntax::parse::parse;
use crate::syntax::{Class, tokens};
use crate::{Context, Module, quote};

/// A name that could not be found.
pub(super) struct Missing {
    pub space: Space,
    pub name: String,
}

impl Missing {
    /// Reads one of SQLite's messages.
    pub fn from_message(message: &str) -> Option<Self> {
        let (space, name) = match message.strip_prefix("no such ")?.split_once(": ")? {
            ("table" | "view", name) => (Space::Table, name.strip_prefix("main.").unwrap_or(name)),
            ("column", name) => (Space::Column, name.rsplit('.').next()?),
            ("function", name) => (Space::Function, name),
            _ => return None,
        };
        Some(Self { space, name: name.into() })
    }
}

/// Advice if the first word of `sql` holds a character that web pages and word processors put in place of SQL's own.
pub(super) fn pasted_character(sql: &str) -> Option<String> {
    let word = tokens(sql).next().filter(|token| token.class == Class::Word)?;
    word.text.chars().find_map(|found| {
        let plain = match found {
            '‘' | '’' | '“' | '”' => "a straight quote",
            _ if found.is_whitespace() => "a plain space",
            _ => return None,
        };
        Some(format!("replace the character U+{:04X} with {plain}", u32::from(found)))
    })
}

impl Module {
    fn names(&self, space: Space) -> impl Iterator<Item = String> {
        let in_rust = self.items.iter().map(|item| item.name()).map(|(space, name)| (space, name.to_owned()));
        let in_sql = self
            .statements()
            .filter_map(|text| parse(&text).ok()?.name().map(|(space, name)| (space, name.to_owned())));
        in_rust.chain(in_sql).filter(move |(other, _)| *other == space).map(|(_, name)| name)
    }
}

impl Context {
    /// Advice on a name that is missing from the statement `sql`.
    pub(super) fn suggest(&self, missing: &Missing, sql: &str) -> Option<String> {
        let known = self.known_names(missing.space, sql).into_iter().map(|name| (name, None));
        let others = MODULES
            .iter()
            .flat_map(|module| module.names(missing.space).map(|name| (name, Some(module.name))));
        let wanted = missing.name.to_ascii_lowercase();
        let close = known.chain(others).filter_map(|(name, module)| {
            let distance =
                strsim::damerau_levenshtein(wanted.get(..200).unwrap_or(&wanted), &name.to_ascii_lowercase());
            // A module is often named without its package.
            let is_part = missing.space == Space::Module
                && (name.ends_with(&format!(".{wanted}")) || name.starts_with(&format!("{wanted}.")));
            (distance <= wanted.len().div_ceil(4) || is_part).then_some((distance, module, name))
        });
        match close.min()? {
            (0, Some(module), name) if !module.starts_with("prelude.") => {
                Some(format!("{name} needs `INCLUDE PERFETTO MODULE {module};`"))
            }
            (_, Some(module), name) if !module.starts_with("prelude.") => {
                Some(format!("did you mean {name}, from `INCLUDE PERFETTO MODULE {module};`?"))
            }
            (_, _, name) => (name != missing.name).then(|| format!("did you mean {name}?")),
        }
    }

    fn known_names(&self, space: Space, sql: &str) -> Vec<String> {
        let listed = |sql| {
            let (mut names, mut statement) = (Vec::new(), Statement::new(&self.db, sql).ok());
            while let Some(statement) =
                statement.as_mut().and_then(|statement| statement.step().ok()?.then_some(statement))
            {
                names.push(statement.column(0).get().to_string());
            }
            names
        };
        let mut names = match space {
            Space::Table => listed("SELECT name FROM sqlite_master"),
            Space::Function => listed("SELECT name FROM pragma_function_list"),
            Space::Macro => self.catalog.borrow().macros.keys().cloned().collect(),
            Space::Module => MODULES.iter().map(|module| module.name.into()).collect(),
            Space::Column => {
                let words: foldhash::HashSet<_> = tokens(sql).filter_map(|token| token.name()).collect();
                let columns =
                    |word: &String| Statement::new(&self.db, &format!("SELECT * FROM {}", quote(word))).ok();
                let aliases = tokens(sql).zip(tokens(sql).skip(1)).filter(|(before, _)| before.is("AS"));
                let aliases = aliases.filter_map(|(_, alias)| alias.name());
                words
                    .iter()
                    .filter_map(columns)
                    .flat_map(|statement| statement.column_names())
                    .chain(aliases)
                    .collect()
            }
        };
        names.extend(self.catalog.borrow().pending_names(space));
        names
    }
}
