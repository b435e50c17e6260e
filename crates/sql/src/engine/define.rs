//! Carries out the statements that PerfettoSQL adds to SQL.

use std::rc::Rc;

use droidperf_table::Value;

use super::Query;
use super::catalog::Space;
use crate::error::bail;
use crate::scan::{Relation, Source};
use crate::sqlite::{MODULE, Statement};
use crate::syntax::macros::{Macro, expand};
use crate::syntax::parse::{Definition, Field, Parsed, Type, parse};
use crate::syntax::{Text, tokens};
use crate::{Context, Datum, Error, Frame, Item, Result, Vector, VirtualTable, list, quote};

impl Context {
    /// Carries out one statement, or prepares it if it is SQLite's.
    pub(super) fn execute(&self, written: &Text) -> Result<Option<Query>> {
        let head: Vec<_> = tokens(written).take(5).collect();
        let is_macro = head.windows(2).any(|pair| pair[0].is("PERFETTO") && pair[1].is("MACRO"));
        let text = if is_macro { written.clone() } else { expand(written, self)? };
        let parsed = parse(&text)?;
        // An error that has a place within this statement needs no other.
        let locate = |error: Error| if error.locations().is_empty() { text.blame(0, error) } else { error };
        if let Parsed::Names { name, .. } = &parsed {
            self.realize(Space::Table, name)?;
        } else if let Some((space, name)) = parsed.name() {
            self.realize(space, name)?;
        }
        match parsed {
            Parsed::Include(module) => {
                let offset = tokens(&text).nth(3).map_or(0, |token| token.start);
                self.include(&module).map_err(|error| text.blame(offset, error))?;
            }
            Parsed::Create { name, replace, definition } => {
                self.create(&name, replace, definition).map_err(locate)?
            }
            Parsed::DropIndex { name, table } => {
                let indexes = &mut self.catalog.borrow_mut().indexes;
                if indexes
                    .extract_if(|known, on| {
                        known.eq_ignore_ascii_case(&name) && on.eq_ignore_ascii_case(&table)
                    })
                    .count()
                    == 0
                {
                    return Err(text.error(0, format!("no such index on {table}: {name}")));
                }
            }
            Parsed::Virtual { name, if_absent, module, arguments } => {
                let found = self.catalog.borrow().items.iter().find_map(|item| match item {
                    Item::Using(known, create) if known.eq_ignore_ascii_case(&module) => Some(create),
                    _ => None,
                });
                let Some(create) = found else { return self.prepare(text).map(Some) };
                if !if_absent || self.kind_of(&name)?.is_none() {
                    let VirtualTable { columns, rows } =
                        create(self, &list(&arguments)).map_err(|error| text.blame(0, error))?;
                    let compute =
                        Box::new(move |context: &Context, _: &[_], wanted: &_| rows(context, wanted));
                    let source = Source::Computed { compute, arity: (0, 0), costly: true };
                    self.add_relation(Relation::new(&name, columns, source)).map_err(locate)?;
                }
            }
            Parsed::Names { name, creates: true } if head[1].is("VIEW") => {
                self.prepare(text)?.step(self)?;
                // What it names is made now, since nothing can be while a statement runs. It may not exist yet.
                _ = self.columns(&format!("SELECT * FROM {}", quote(&name)));
            }
            Parsed::Names { .. } | Parsed::Other => {
                self.realize_inspected(&text)?;
                return self.prepare_eager(text).map(Some);
            }
        }
        Ok(None)
    }

    pub(super) fn execute_whole(&self, statement: &Text) -> Result<()> {
        if let Some(mut query) = self.execute(statement)? {
            while query.step(self)? {}
        }
        Ok(())
    }

    /// Runs a statement of the engine's own, which names nothing pending.
    fn command(&self, sql: &str) -> Result<()> {
        Ok(Statement::new(&self.db, sql)?.step().map(drop)?)
    }

    /// `table` or `view`, if there is one of this name.
    fn kind_of(&self, name: &str) -> Result<Option<String>> {
        let sql =
            "SELECT type FROM sqlite_master WHERE name = ? COLLATE NOCASE AND type IN ('table', 'view')";
        let mut statement = Statement::new(&self.db, sql)?;
        statement.bind(0, &name.into())?;
        Ok(statement.step()?.then(|| statement.column(0).get().to_string()))
    }

    pub(super) fn add_relation(&self, relation: Relation) -> Result<()> {
        let mut catalog = self.catalog.borrow_mut();
        catalog.relations_made += 1;
        let number = catalog.relations_made;
        let sql = format!("CREATE VIRTUAL TABLE {} USING {MODULE}({number})", quote(&relation.name));
        catalog.relations.insert(number, Rc::new(relation));
        drop(catalog);
        self.command(&sql).inspect_err(|_| _ = self.catalog.borrow_mut().relations.remove(&number))
    }

    /// Frees a name for a new table or view, once that is known to be sound.
    pub(super) fn vacate(&self, name: &str, replace: bool) -> Result<()> {
        match if replace { self.kind_of(name)? } else { None } {
            Some(kind) => self.command(&format!("DROP {kind} {}", quote(name))),
            None => Ok(()),
        }
    }

    fn create(&self, name: &str, replace: bool, definition: Definition) -> Result<()> {
        match definition {
            Definition::Table { schema, query } => {
                let mut query = self.prepare_eager(self.select(query)?)?;
                let types = check_columns(name, &query.columns, &schema)?;
                let columns = query.collect_direct(self)?.into_iter().zip(&query.columns).zip(types);
                let columns = columns.map(|((vector, column), r#type)| {
                    settle(vector, r#type)
                        .map_err(|cause| Error::new(format!("{name}: column {column} {cause}")))
                });
                let relation = Relation::stored(
                    name,
                    query.columns.clone(),
                    Frame::new(columns.collect::<Result<_>>()?),
                );
                drop(query);
                self.vacate(name, replace)?;
                self.add_relation(relation)
            }
            Definition::View { schema, query } => {
                let Query { columns, text, .. } = self.prepare(self.select(query)?)?;
                if !schema.is_empty() {
                    check_columns(name, &columns, &schema)?;
                }
                self.vacate(name, replace)?;
                self.command(&format!("CREATE VIEW {} AS {}", quote(name), &*text))
            }
            Definition::Function { parameters, columns, body } => {
                self.create_function(name, replace, parameters, columns, body)
            }
            Definition::Delegate { parameters, target } => self.delegate(name, replace, &parameters, &target),
            Definition::Macro { parameters, body } => {
                let macros = &mut self.catalog.borrow_mut().macros;
                if !replace && macros.contains_key(name) {
                    bail!("macro {name} already exists");
                }
                macros.insert(name.into(), Macro::Sql { parameters, body }.into());
                Ok(())
            }
            Definition::Index { table, columns } => {
                // Scans build the indexes that pay, so this one is only checked and noted.
                let columns: Vec<_> = columns.iter().map(|column| quote(column)).collect();
                let sql = format!("SELECT {} FROM {}", columns.join(", "), quote(&table));
                self.columns(&sql)
                    .map_err(|error| Error::new(error.message()).with_help(error.help().map(Into::into)))?;
                let indexes = &mut self.catalog.borrow_mut().indexes;
                if !replace && indexes.contains_key(&name.to_ascii_lowercase()) {
                    bail!("index {name} already exists");
                }
                indexes.insert(name.to_ascii_lowercase(), table);
                Ok(())
            }
        }
    }

    /// Checks the body of a table, view or function.
    pub(super) fn select(&self, text: Text) -> Result<Text> {
        if !tokens(&text).next().is_some_and(|first| first.is_any(&["SELECT", "WITH", "VALUES"])) {
            return Err(text.error(0, "expected SELECT"));
        }
        self.realize_inspected(&text)?;
        Ok(text)
    }
}

/// Checks a query's columns against a schema, which may be empty or in another order. Gives each one's type.
fn check_columns(name: &str, columns: &[String], schema: &[Field]) -> Result<Vec<Option<Type>>> {
    if let Some(extra) = schema.iter().find(|field| !columns.contains(&field.name)) {
        bail!("{name}: the schema declares {}, but the query has no such column", extra.name);
    }
    let mut seen = foldhash::HashSet::default();
    let check = |column: &String| {
        let plain = column.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !plain || !column.starts_with(|first: char| !first.is_ascii_digit()) {
            bail!(
                "{name}: the column \"{column}\" needs a name of letters, digits and underscores; give it one with AS"
            );
        }
        if !seen.insert(column.to_ascii_lowercase()) {
            bail!("{name}: more than one column is named {column}");
        }
        match schema.iter().find(|field| field.name == *column) {
            None if !schema.is_empty() => {
                bail!("{name}: the query has a column {column}, but the schema does not")
            }
            field => Ok(field.map(|field| field.r#type)),
        }
    };
    columns.iter().map(check).collect()
}

/// Gives a column one type, as in Perfetto: integers among floats become floats, even in a column declared `LONG`, and
/// text never mixes with numbers.
fn settle(vector: Vector, declared: Option<Type>) -> Result<Vector, String> {
    let values = || (0..vector.len()).map(|row| vector.cells().get(row));
    let r#type = match (declared, &vector) {
        (Some(r#type @ (Type::Bytes | Type::Any)), _) => {
            return Err(format!("cannot have the type {}", r#type.name()));
        }
        (None | Some(Type::Long), Vector::Ints(_) | Vector::Nulls(_))
        | (None | Some(Type::Double), Vector::Reals(_))
        | (None | Some(Type::String), Vector::Strs(_)) => return Ok(vector),
        (Some(Type::Long), _) if values().any(|value| matches!(value, Value::Real(_))) => Type::Double,
        (Some(r#type), _) => r#type,
        (None, _) if values().any(|value| matches!(value, Value::Str(_))) => {
            return Err("mixes strings and numbers".into());
        }
        (None, _) if values().any(|value| matches!(value, Value::Real(_))) => Type::Double,
        (None, _) => Type::Long,
    };
    let mut settled = match r#type {
        Type::Double => Vector::Reals(Vec::new()),
        Type::String => Vector::Strs(Vec::new()),
        _ => Vector::Ints(Vec::new()),
    };
    for value in values() {
        let found = match value {
            Value::Null => Datum::Null,
            Value::Int(int) if r#type == Type::Double => {
                if int as f64 as i128 != int.into() {
                    return Err(format!("holds floats, and none equals {int}"));
                }
                settled.push(Value::Real(int as f64));
                continue;
            }
            Value::Int(int) => int.into(),
            Value::Real(real) => real.into(),
            Value::Str(_) => "".into(),
        };
        if !r#type.admits(&found) {
            return Err(format!("is declared {}, but holds a {}", r#type.name(), found.type_name()));
        }
        settled.push(value);
    }
    Ok(settled)
}
