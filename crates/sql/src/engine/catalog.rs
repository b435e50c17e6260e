//! The names that an engine knows, and the modules that bring them.
//!
//! Including a module only notes its names as pending. When SQLite says that a name is missing, the engine
//! makes the pending object and tries again.

use std::rc::Rc;

use droidperf_trace::{TableEntry, Trace};
use foldhash::{HashMap, HashSet};

use super::routine::Routine;
use super::suggest::Missing;
use crate::scan::{Relation, Source};
use crate::stdlib::MODULES;
use crate::syntax::macros::Macro;
use crate::syntax::parse::{Definition, Parsed, next_statement, parse};
use crate::syntax::{Text, tokens};
use crate::{ColumnSpec, Context, Error, Frame, Item, Module, Result};

const OPERATOR_INPUTS: usize = 20;
const OPERATOR_COLUMNS: usize = 40;

/// A set of names that cannot clash with the other sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Space {
    Table,
    Column,
    Function,
    Macro,
    Module,
}

#[derive(Clone)]
enum Pending {
    Statement(Text),
    Item(&'static Item),
    Trace(&'static TableEntry),
}

/// Keys are in lower case, except those of macros.
#[derive(Default)]
pub(super) struct Catalog {
    included: HashSet<&'static str>,
    pending: HashMap<(Space, String), Vec<Pending>>,
    pub relations: HashMap<usize, Rc<Relation>>,
    pub relations_made: usize,
    pub macros: HashMap<String, Rc<Macro>>,
    /// Functions by name and number of parameters. Those written in Rust have no routine.
    pub functions: HashMap<(String, Option<usize>), Option<Rc<Routine>>>,
    /// The table of each `PERFETTO INDEX`.
    pub indexes: HashMap<String, String>,
    pub items: Vec<&'static Item>,
}

impl Catalog {
    pub fn pending_names(&self, space: Space) -> impl Iterator<Item = String> {
        self.pending.keys().filter(move |(other, _)| *other == space).map(|(_, name)| name.clone())
    }
}

impl Item {
    pub(super) fn name(&self) -> (Space, &'static str) {
        match *self {
            Self::Table(schema, _) => (Space::Table, schema().name),
            Self::TableFunction(name, ..) | Self::Operator(name, _) => (Space::Table, name),
            Self::Macro(name, _) => (Space::Macro, name),
            Self::Using(name, _) => (Space::Module, name),
            Self::Function(name, ..) | Self::Aggregate(name, ..) => (Space::Function, name),
        }
    }
}

impl Parsed {
    /// The name that the statement creates.
    pub(super) fn name(&self) -> Option<(Space, &str)> {
        match self {
            Self::Create { name, definition, .. } => match definition {
                Definition::Function { columns: None, .. } | Definition::Delegate { .. } => {
                    Some((Space::Function, name))
                }
                Definition::Macro { .. } => Some((Space::Macro, name)),
                Definition::Index { .. } => None,
                _ => Some((Space::Table, name)),
            },
            Self::Virtual { name, .. } | Self::Names { name, creates: true } => Some((Space::Table, name)),
            _ => None,
        }
    }
}

impl Module {
    pub(super) fn statements(&self) -> impl Iterator<Item = Text> {
        let (text, sql) = (Text::new(self.name, self.sql), self.sql);
        let ranges =
            std::iter::successors(next_statement(sql, 0), move |(range, _)| next_statement(sql, range.end));
        ranges.map(move |(range, _)| text.slice(range))
    }
}

impl Context {
    pub(super) fn include_prelude(&self) -> Result<()> {
        for table in Trace::TABLES {
            self.defer(Space::Table, (table.schema)().name, Pending::Trace(table));
        }
        self.include("prelude.*")
    }

    /// Includes a module, or all whose names start with what comes before a `*`.
    pub(crate) fn include(&self, name: &str) -> Result<()> {
        let matches = |module: &&Module| {
            name.strip_suffix('*').map_or(module.name == name, |start| module.name.starts_with(start))
        };
        if !MODULES.iter().any(|module| matches(&module)) {
            let help = self.suggest(&Missing { space: Space::Module, name: name.into() }, "");
            return Err(Error::new(format!("no such module: {name}")).with_help(help));
        }
        for module in MODULES.iter().filter(matches) {
            if !self.catalog.borrow_mut().included.insert(module.name) {
                continue;
            }
            module.items.iter().try_for_each(|item| self.add_item(item))?;
            for statement in module.statements() {
                let parsed = parse(&statement)?;
                match (parsed.name(), &parsed) {
                    (Some((space @ (Space::Table | Space::Function), name)), _) => {
                        self.defer(space, name, Pending::Statement(statement.clone()));
                    }
                    // Indexes are built when they are needed.
                    (_, Parsed::Create { definition: Definition::Index { .. }, .. }) => {}
                    _ => self.execute_whole(&statement)?,
                }
            }
        }
        Ok(())
    }

    fn defer(&self, space: Space, name: &str, pending: Pending) {
        self.catalog
            .borrow_mut()
            .pending
            .entry((space, name.to_ascii_lowercase()))
            .or_default()
            .push(pending);
    }

    fn add_item(&self, item: &'static Item) -> Result<()> {
        self.catalog.borrow_mut().items.push(item);
        match *item {
            Item::Function(name, arity, body) => self.register_scalar(name, arity, Box::new(body))?,
            Item::Aggregate(name, arity, start) => self.register_aggregate(name, arity, start)?,
            Item::Macro(name, body) => {
                _ = self.catalog.borrow_mut().macros.insert(name.into(), Macro::Native(body).into())
            }
            Item::Using(..) => {}
            _ => self.defer(Space::Table, item.name().1, Pending::Item(item)),
        }
        if let Item::Function(name, arity, _) | Item::Aggregate(name, arity, _) = *item {
            self.catalog.borrow_mut().functions.insert((name.into(), arity), None);
        }
        Ok(())
    }

    /// Makes what is pending under a name; false if nothing is.
    pub(super) fn realize(&self, space: Space, name: &str) -> Result<bool> {
        let key = (space, name.to_ascii_lowercase());
        let Some(mut all) = self.catalog.borrow_mut().pending.remove(&key) else { return Ok(false) };
        while let Some(pending) = all.last() {
            if let Err(error) = self.nested(name, || self.make(pending)) {
                self.catalog.borrow_mut().pending.insert(key, all);
                return Err(error);
            }
            all.pop();
        }
        Ok(true)
    }

    /// Makes what a statement may look for in SQLite's own catalog, where a missing name is no error.
    pub(super) fn realize_inspected(&self, sql: &str) -> Result<()> {
        let is_pragma = |text: &str| text.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("pragma"));
        if tokens(sql).any(|token| token.is_any(&["sqlite_master", "sqlite_schema"])) {
            let mut names: Vec<_> = self.catalog.borrow().pending_names(Space::Table).collect();
            names.sort();
            names.iter().try_for_each(|name| self.realize(Space::Table, name).map(drop))?;
        } else if tokens(sql).any(|token| is_pragma(token.text) || token.is("perfetto_table_info")) {
            for name in tokens(sql).map(|token| token.text.trim_matches(['\'', '"', '`'])) {
                _ = self.columns(&format!("SELECT * FROM {}", crate::quote(name)));
            }
        }
        Ok(())
    }

    fn make(&self, pending: &Pending) -> Result<()> {
        let stored = |schema: droidperf_table::Schema, frame| {
            let names: Vec<_> = schema.columns.iter().map(|column| column.name).collect();
            Relation::stored(schema.name, names, frame)
        };
        let computed = |name: &'static str,
                        columns,
                        arity,
                        costly,
                        body: fn(&Context, &[crate::Input]) -> Result<Frame>| {
            let compute =
                Box::new(move |context: &Context, inputs: &[crate::Input], _: &_| body(context, inputs));
            Relation::new(name, columns, Source::Computed { compute, arity, costly })
        };
        self.add_relation(match *pending {
            Pending::Statement(ref statement) => return self.execute_whole(statement),
            Pending::Trace(table) => stored((table.schema)(), Frame::of_trace(self.trace(), table)),
            Pending::Item(&Item::Table(schema, build)) => stored(schema(), build(self)?),
            Pending::Item(&Item::TableFunction(name, arity, columns, body)) => {
                computed(name, columns(), (arity, arity), false, body)
            }
            Pending::Item(&Item::Operator(name, body)) => {
                let column = |index| ColumnSpec { name: format!("c{index}"), sql_type: String::new() };
                computed(name, (0..OPERATOR_COLUMNS).map(column).collect(), (1, OPERATOR_INPUTS), true, body)
            }
            Pending::Item(_) => return Ok(()),
        })
    }

    pub(crate) fn find_macro(&self, name: &str) -> Result<Rc<Macro>> {
        let found = self.catalog.borrow().macros.get(name).cloned();
        found.ok_or_else(|| {
            let help = self.suggest(&Missing { space: Space::Macro, name: name.into() }, "");
            Error::new(format!("no such macro: {name}")).with_help(help)
        })
    }

    pub(crate) fn relation(&self, number: usize) -> Option<Rc<Relation>> {
        self.catalog.borrow().relations.get(&number).cloned()
    }

    pub(crate) fn relation_named(&self, name: &str) -> Option<Rc<Relation>> {
        let relations = &self.catalog.borrow().relations;
        relations.values().find(|relation| relation.name.eq_ignore_ascii_case(name)).cloned()
    }

    pub(crate) fn forget_relation(&self, number: usize) {
        let mut catalog = self.catalog.borrow_mut();
        if let Some(relation) = catalog.relations.remove(&number) {
            catalog.indexes.retain(|_, table| !table.eq_ignore_ascii_case(&relation.name));
        }
    }
}
