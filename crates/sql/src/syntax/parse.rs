//! Finds the statements of a script, and parses those that PerfettoSQL adds to SQL.

use std::ops::Range;

use super::{Text, Token, tokens};
use crate::{Datum, Error, Result};

/// The bytes of the first statement at or after `from`, and whether a semicolon ends it.
pub(crate) fn next_statement(script: &str, from: usize) -> Option<(Range<usize>, bool)> {
    let mut rest = tokens(&script[from..]).skip_while(|token| token.is(";"));
    let first = rest.next()?;
    let is_trigger = first.is("CREATE") && rest.clone().take(2).any(|token| token.is("TRIGGER"));
    let (mut before, mut last) = (first, first);
    let ended = rest.any(|token| {
        let ends = token.is(";") && (!is_trigger || before.is(";") && last.is("END"));
        if !ends {
            (before, last) = (last, token);
        }
        ends
    });
    Some((from + first.start..from + last.end(), ended))
}

/// A declared type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Long,
    Double,
    String,
    Bytes,
    Any,
}

impl Type {
    const NAMES: [(Self, &[&str]); 5] = [
        (Self::Long, &["LONG", "BOOL", "TIMESTAMP", "DURATION", "ID", "JOINID", "ARGSETID", "INT", "UINT"]),
        (Self::Double, &["DOUBLE", "FLOAT"]),
        (Self::String, &["STRING"]),
        (Self::Bytes, &["BYTES", "PROTO"]),
        (Self::Any, &["ANY"]),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1[0]
    }

    pub fn sql_type(self) -> &'static str {
        ["INTEGER", "DOUBLE", "TEXT", "", ""][self as usize]
    }

    pub fn admits(self, value: &Datum<'_>) -> bool {
        self == Self::Any || matches!(value, Datum::Null) || value.type_name() == self.name()
    }
}

const MACRO_TYPES: [&str; 8] = [
    "Expr",
    "ExprList",
    "UnparenExprList",
    "TableOrSubquery",
    "ColumnName",
    "ColumnNameList",
    "_TableNameList",
    "_ProjectionFragment",
];

/// A column or a parameter.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    pub r#type: Type,
    pub variadic: bool,
}

pub(crate) enum Definition {
    Table {
        schema: Vec<Field>,
        query: Text,
    },
    View {
        schema: Vec<Field>,
        query: Text,
    },
    /// With columns, a table function.
    Function {
        parameters: Vec<Field>,
        columns: Option<Vec<Field>>,
        body: Text,
    },
    Delegate {
        parameters: Vec<Field>,
        target: String,
    },
    Macro {
        parameters: Vec<String>,
        body: Text,
    },
    Index {
        table: String,
        columns: Vec<String>,
    },
}

pub(crate) enum Parsed {
    Include(String),
    Create {
        name: String,
        replace: bool,
        definition: Definition,
    },
    DropIndex {
        name: String,
        table: String,
    },
    /// `CREATE VIRTUAL TABLE`.
    Virtual {
        name: String,
        if_absent: bool,
        module: String,
        arguments: Text,
    },
    /// SQLite's `CREATE` or `DROP` of a table or view.
    Names {
        name: String,
        creates: bool,
    },
    Other,
}

pub(crate) fn parse(text: &Text) -> Result<Parsed> {
    let mut parser = Parser { text, tokens: tokens(text).peekable() };
    let parsed = parser.statement()?;
    if matches!(parsed, Parsed::Include(_) | Parsed::DropIndex { .. }) {
        parser.end()?;
    }
    Ok(parsed)
}

struct Parser<'a, I: Iterator<Item = Token<'a>>> {
    text: &'a Text,
    tokens: std::iter::Peekable<I>,
}

impl<'a, I: Iterator<Item = Token<'a>> + Clone> Parser<'a, I> {
    /// Takes `words` if they all come next.
    fn eat(&mut self, words: &str) -> bool {
        let mut ahead = self.tokens.clone();
        let found = words.split(' ').all(|word| ahead.next().is_some_and(|token| token.is(word)));
        if found {
            self.tokens = ahead;
        }
        found
    }

    fn expected(&mut self, what: &str) -> Error {
        match self.tokens.peek() {
            Some(token) => self.text.error(token.start, format!("expected {what}, found \"{}\"", token.text)),
            None => {
                self.text.error(self.text.len(), format!("expected {what} before the end of the statement"))
            }
        }
    }

    fn expect(&mut self, words: &str) -> Result<()> {
        if self.eat(words) { Ok(()) } else { Err(self.expected(&format!("\"{words}\""))) }
    }

    fn end(&mut self) -> Result<()> {
        if self.tokens.peek().is_none() { Ok(()) } else { Err(self.expected("\";\"")) }
    }

    fn name(&mut self) -> Result<String> {
        let name = self.tokens.peek().and_then(Token::name).ok_or_else(|| self.expected("a name"))?;
        self.tokens.next();
        Ok(name)
    }

    fn rest(&mut self) -> Result<Text> {
        let start = self.tokens.peek().map(|token| token.start).ok_or_else(|| self.expected("a body"))?;
        Ok(self.text.slice(start..self.text.len()))
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected("\",\" or \")\""));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn r#type(&mut self) -> Result<Type> {
        let found = Type::NAMES.into_iter().find(|(_, names)| names.iter().any(|name| self.eat(name)));
        let all = || Type::NAMES.map(|(_, names)| names.join(", ")).join(", ");
        let (found, _) = found.ok_or_else(|| self.expected(&format!("a type ({})", all())))?;
        // The column that an ID or JOINID refers to.
        if self.eat("(") {
            self.name()?;
            self.expect(".")?;
            self.name()?;
            self.expect(")")?;
        }
        Ok(found)
    }

    fn field(&mut self) -> Result<Field> {
        Ok(Field { name: self.name()?, r#type: self.r#type()?, variadic: self.eat(". . .") })
    }

    fn macro_type(&mut self) -> Result<()> {
        let found = MACRO_TYPES.iter().any(|name| self.eat(name));
        if found { Ok(()) } else { Err(self.expected(&format!("a macro type ({})", MACRO_TYPES.join(", ")))) }
    }

    fn statement(&mut self) -> Result<Parsed> {
        if self.eat("INCLUDE") {
            self.expect("PERFETTO MODULE")?;
            let mut module = String::new();
            loop {
                if self.eat("*") {
                    return Ok(Parsed::Include(module + "*"));
                }
                module += &self.name()?;
                if !self.eat(".") {
                    return Ok(Parsed::Include(module));
                }
                module.push('.');
            }
        }
        if self.eat("DROP PERFETTO INDEX") {
            let name = self.name()?;
            self.expect("ON")?;
            return Ok(Parsed::DropIndex { name, table: self.name()? });
        }
        let replace = self.eat("CREATE OR REPLACE PERFETTO");
        if replace || self.eat("CREATE PERFETTO") {
            let kind =
                ["TABLE", "VIEW", "FUNCTION", "MACRO", "INDEX"].into_iter().find(|kind| self.eat(kind));
            let kind = kind.ok_or_else(|| self.expected("TABLE, VIEW, FUNCTION, MACRO or INDEX"))?;
            return Ok(Parsed::Create { name: self.name()?, replace, definition: self.definition(kind)? });
        }
        if self.eat("CREATE VIRTUAL TABLE") {
            let (if_absent, name) = (self.eat("IF NOT EXISTS"), self.name()?);
            if self.eat("USING") {
                let module = self.name()?;
                return Ok(Parsed::Virtual {
                    name,
                    if_absent,
                    module,
                    arguments: self.rest().unwrap_or_default(),
                });
            }
        }
        let creates = self.eat("CREATE");
        if (creates || self.eat("DROP")) && (self.eat("TABLE") || self.eat("VIEW")) {
            _ = self.eat("IF NOT EXISTS") || self.eat("IF EXISTS");
            return Ok(self.name().map_or(Parsed::Other, |name| Parsed::Names { name, creates }));
        }
        Ok(Parsed::Other)
    }

    fn definition(&mut self, kind: &str) -> Result<Definition> {
        match kind {
            "FUNCTION" => {
                let parameters = self.list(Self::field)?;
                self.expect("RETURNS")?;
                let columns = if self.eat("TABLE") {
                    Some(self.list(Self::field)?)
                } else {
                    self.r#type().map(|_| None)?
                };
                if columns.is_none() && self.eat("DELEGATES TO") {
                    let target = self.name()?;
                    return self.end().map(|()| Definition::Delegate { parameters, target });
                }
                self.expect("AS")?;
                Ok(Definition::Function { parameters, columns, body: self.rest()? })
            }
            "MACRO" => {
                let parameters =
                    self.list(|parser| parser.name().and_then(|name| parser.macro_type().map(|()| name)))?;
                self.expect("RETURNS")?;
                self.macro_type()?;
                self.expect("AS")?;
                Ok(Definition::Macro { parameters, body: self.rest()? })
            }
            "INDEX" => {
                self.expect("ON")?;
                let (table, columns) = (self.name()?, self.list(Self::name)?);
                self.end().map(|()| Definition::Index { table, columns })
            }
            _ => {
                _ = self.eat("USING DATAFRAME");
                let has_schema = self.tokens.peek().is_some_and(|token| token.is("("));
                let schema = if has_schema { self.list(Self::field)? } else { Vec::new() };
                self.expect("AS")?;
                let query = self.rest()?;
                Ok(if kind == "TABLE" {
                    Definition::Table { schema, query }
                } else {
                    Definition::View { schema, query }
                })
            }
        }
    }
}
