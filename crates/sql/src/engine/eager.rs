//! Rewrites aggregate queries so that a scan does most of the work (eager aggregation).
//!
//! `SELECT name, sum(dur) FROM slice GROUP BY 1` becomes
//! `SELECT name, sum(slice.__partial0) FROM slice('s2') GROUP BY 1`, where the scan gives one row for each name.
//! A `SELECT` with anything that could tell the difference is left alone.

use std::ops::Range;
use std::rc::Rc;

use super::Query;
use crate::scan::{Kind, MAX_PARTIALS, Relation};
use crate::sqlite::Statement;
use crate::syntax::{Class, Text, Token, closing, split, tokens};
use crate::{Context, Item, Result, quote};

/// SQLite's functions that see every row, or give a new value for each.
const PER_ROW: [&str; 8] = [
    "group_concat",
    "string_agg",
    "json_group_array",
    "json_group_object",
    "jsonb_group_array",
    "jsonb_group_object",
    "random",
    "randomblob",
];
const AFTER_FROM: [&str; 6] = ["WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT"];
const AFTER_TABLE: [&str; 9] = ["JOIN", "LEFT", "INNER", "CROSS", "ON", "USING", "INDEXED", "NOT", "OUTER"];
/// Folding pays only if groups hold this many rows on average.
const MIN_GROUP: f64 = 4.0;
/// Longer statements are not worth the search.
const MAX_TOKENS: usize = 20_000;

/// Bytes of the statement, and what replaces them.
type Edit = (Range<usize>, String);

impl Context {
    /// As [`Context::prepare`], for a statement that runs once, right away.
    pub(super) fn prepare_eager(&self, text: Text) -> Result<Query> {
        // The statement as written decides the errors and the names of the columns.
        let query = self.prepare(text)?;
        // A name can turn out to be a common table expression, which SQLite then refuses to call.
        let statement = self.rewrite(&query.text).and_then(|sql| Statement::new(&self.db, &sql).ok());
        Ok(Query { statement: statement.unwrap_or(query.statement), ..query })
    }

    fn rewrite(&self, sql: &str) -> Option<String> {
        let all: Vec<_> = tokens(sql).take(MAX_TOKENS).collect();
        if all.len() == MAX_TOKENS || !all.first()?.is_any(&["SELECT", "WITH"]) {
            return None;
        }
        let starts = (0..all.len()).filter(|&at| all[at].is("SELECT"));
        let mut edits: Vec<_> =
            starts.filter_map(|at| Select::parse(&all[at + 1..], self)?.fold(sql, self)).flatten().collect();
        edits.sort_by_key(|(range, _)| range.start);
        let mut rewritten = sql.to_owned();
        edits.iter().rev().for_each(|(range, text)| rewritten.replace_range(range.clone(), text));
        (!edits.is_empty()).then_some(rewritten)
    }
}

/// One `SELECT`, from after that word. Ranges are of tokens.
struct Select<'a> {
    tokens: &'a [Token<'a>],
    /// The positions of the tokens outside parentheses.
    outer: Vec<usize>,
    from: Range<usize>,
    /// The calls of count, sum, total, avg, min and max that are not DISTINCT.
    aggregates: Vec<Range<usize>>,
}

/// A table in the `FROM` clause.
struct Candidate<'a> {
    relation: Rc<Relation>,
    name: Token<'a>,
    alias: String,
}

impl<'a> Select<'a> {
    fn parse(rest: &'a [Token<'a>], context: &Context) -> Option<Self> {
        let (mut outer, mut end) = (Vec::new(), 0);
        while rest.get(end).is_some_and(|token| !token.is_any(&[")", "UNION", "INTERSECT", "EXCEPT"])) {
            outer.push(end);
            end = if rest[end].is("(") { closing(rest, end)? } else { end } + 1;
        }
        let mut select = Self { tokens: &rest[..end], outer, from: 0..0, aggregates: Vec::new() };
        let from = select.find(0, &["FROM"]);
        select.from = from + 1..select.find(from, &AFTER_FROM);
        let (tokens, after_where) = (select.tokens, select.find(from, &AFTER_FROM[1..]));
        let items = &context.catalog.borrow().items;
        let is_own = |token: &Token<'_>| {
            items.iter().any(|item| matches!(item, Item::Aggregate(name, ..) if token.is(name)))
        };
        let mut aggregated = select.find(from, &["GROUP"]) < end;
        for (at, token) in tokens.iter().enumerate() {
            let is_call = tokens.get(at + 1).is_some_and(|next| next.is("("));
            if is_call && (token.is_any(&PER_ROW) || token.class == Class::Quoted || is_own(token)) {
                return None;
            }
            if (from..after_where).contains(&at) {
                continue;
            }
            if token.is_any(&["SELECT", "VALUES", "OVER", "FILTER", "FROM"]) {
                return None;
            }
            if is_call && token.is_any(&["count", "sum", "total", "avg", "min", "max"]) {
                let close = closing(tokens, at + 1)?;
                let is_aggregate = split(&tokens[at + 2..close]).len() < 2;
                aggregated |= is_aggregate;
                select
                    .aggregates
                    .extend((is_aggregate && !tokens[at + 2].is("DISTINCT")).then_some(at..close + 1));
            }
        }
        let inner_or_left = select.find(from, &["RIGHT", "FULL", "NATURAL"]) == end;
        (from < end && aggregated && inner_or_left).then_some(select)
    }

    /// The first of `words` outside parentheses and at or after `start`; otherwise the end.
    fn find(&self, start: usize, words: &[&str]) -> usize {
        let found = self.outer.iter().find(|&&at| at >= start && self.tokens[at].is_any(words));
        found.map_or(self.tokens.len(), |&at| at)
    }

    /// The edits for the largest table that can be folded.
    fn fold(&self, sql: &str, context: &Context) -> Option<Vec<Edit>> {
        let tokens = &self.tokens[..self.from.end];
        let tables = self.outer.iter().filter(|at| self.from.contains(at)).filter_map(|&at| {
            let padded = at >= 2 && tokens[at - 2].is_any(&["LEFT", "OUTER"]);
            let mut after = tokens[at + 1..].iter().skip_while(|token| token.is("AS"));
            let next = after.next().filter(|next| !next.is(",") && !next.is_any(&AFTER_TABLE));
            let relation = context.relation_named(&tokens[at].name()?)?;
            let alias = next.unwrap_or(&tokens[at]).name()?;
            let starts_table = tokens[at - 1].is_any(&["FROM", "JOIN", ","]);
            (starts_table && !padded && relation.can_fold()).then_some(Candidate {
                relation,
                name: tokens[at],
                alias,
            })
        });
        let largest =
            tables.max_by_key(|table| table.relation.frame().map_or(usize::MAX, |frame| frame.len()))?;
        self.edits(sql, &largest)
    }

    fn edits(&self, sql: &str, table: &Candidate<'_>) -> Option<Vec<Edit>> {
        let tokens = self.tokens;
        let results =
            split(&tokens[usize::from(tokens[0].is_any(&["DISTINCT", "ALL"]))..self.from.start - 1]);
        let has =
            |item: &[Token<'_>], call: &Range<usize>| Token::span(item).contains(&tokens[call.start].start);
        let group = self.find(0, &["GROUP"]);
        let groups =
            tokens.get(group + 2..self.find(group, &AFTER_FROM[2..])).map_or(0, |terms| split(terms).len());
        // Beside min or max, a bare column comes from the first row that has the extreme.
        let bare = results.iter().filter(|item| !self.aggregates.iter().any(|call| has(item, call))).count()
            > groups;

        let (mut request, mut edits, mut replaced) = (Vec::<String>::new(), Vec::new(), Vec::new());
        let mut partial = |letter: char, column: usize| {
            let word = format!("{letter}{column}");
            let at = request.iter().position(|known| *known == word).unwrap_or_else(|| {
                request.push(word);
                request.len() - 1
            });
            (at < MAX_PARTIALS).then(|| format!("{}.__partial{at}", quote(&table.alias)))
        };
        for call in &self.aggregates {
            let (function, argument) =
                (tokens[call.start].text.to_ascii_lowercase(), &tokens[call.start + 2..call.end - 1]);
            let column = table.column(argument);
            let integer = column
                .filter(|&column| table.relation.frame().is_none_or(|frame| frame.kind(column) == Kind::Int));
            let every_row =
                matches!(argument, [] | [Token { class: Class::Number, .. } | Token { text: "*", .. }]);
            let text = match (function.as_str(), integer) {
                ("count", _) if every_row => format!("coalesce(sum({}), 0)", partial('n', 0)?),
                ("count", _) => format!("coalesce(sum({}), 0)", partial('c', column?)?),
                ("sum", Some(column)) => format!("sum({})", partial('s', column)?),
                ("total", Some(column)) => format!("total({})", partial('t', column)?),
                ("avg", Some(column)) => {
                    format!("(total({}) / sum({}))", partial('t', column)?, partial('c', column)?)
                }
                ("min", Some(column)) if !bare => format!("min({})", partial('l', column)?),
                ("max", Some(column)) if !bare => format!("max({})", partial('g', column)?),
                ("min" | "max", _) => continue,
                _ => return None,
            };
            edits.push((Token::span(&tokens[call.clone()]), text));
            replaced.push(call.clone());
        }
        for item in
            results.iter().filter(|item| replaced.iter().any(|call| has(item, call)) && !has_alias(item))
        {
            let span = Token::span(item);
            edits.push((span.end..span.end, format!(" AS {}", quote(&sql[span]))));
        }
        if results.iter().any(|item| item.last().is_some_and(|last| last.is("*"))) {
            return None;
        }

        let mut mentions = vec![Vec::new(); table.relation.columns.len()];
        for at in (0..tokens.len()).filter(|at| !replaced.iter().any(|call| call.contains(at))) {
            if tokens[at].is_any(&["rowid", "_rowid_", "oid"]) {
                return None;
            }
            let start = if at >= 2 && tokens[at - 1].is(".") { at - 2 } else { at };
            let is_alias = at > 0 && tokens[at - 1].is("AS");
            if let Some(column) = table.column(&tokens[start..=at]).filter(|_| !is_alias) {
                mentions[column].push(start..at + 1);
            }
        }
        for (column, mentions) in mentions.iter().enumerate().filter(|(_, mentions)| !mentions.is_empty()) {
            let varied = table
                .relation
                .frame()
                .is_some_and(|frame| frame.distinct(column) * MIN_GROUP > frame.len() as f64);
            if mentions.iter().all(|mention| self.is_filter(mention)) {
                request.push(format!("f{column} ").repeat(mentions.len()));
            } else if varied {
                return None;
            }
        }
        edits.push((table.name.end()..table.name.end(), format!("('{}')", request.join(" "))));
        Some(edits)
    }

    /// Whether `mention` starts a whole term of the `WHERE` clause that compares it with a number.
    fn is_filter(&self, mention: &Range<usize>) -> bool {
        let clause = self.from.end..self.find(self.from.end, &AFTER_FROM[1..]);
        let is_conjunction = self.find(clause.start, &["OR", "BETWEEN", "CASE"]) >= clause.end;
        let starts_term = self.outer.contains(&mention.start)
            && self.tokens[mention.start.max(1) - 1].is_any(&["WHERE", "AND"]);
        if !clause.contains(&mention.start) || !is_conjunction || !starts_term {
            return false;
        }
        let rest = &self.tokens[mention.end..self.find(mention.end, &["AND"]).min(clause.end)];
        let operator: String =
            rest.iter().take_while(|token| token.class == Class::Symbol).map(|token| token.text).collect();
        let compares = matches!(operator.trim_end_matches('-'), "<" | "<=" | ">" | ">=" | "!=" | "<>");
        compares && matches!(rest.get(operator.len()..), Some([Token { class: Class::Number, .. }]))
    }
}

impl Candidate<'_> {
    /// The column that `tokens` name, if it is this table's.
    fn column(&self, tokens: &[Token<'_>]) -> Option<usize> {
        let name = match tokens {
            [name] => name.name()?,
            [table, dot, name] if dot.is(".") && table.name()?.eq_ignore_ascii_case(&self.alias) => {
                name.name()?
            }
            _ => return None,
        };
        self.relation.columns.iter().position(|column| column.name.eq_ignore_ascii_case(&name))
    }
}

/// A wrong "no" only makes the rewritten statement fail to compile.
fn has_alias(item: &[Token<'_>]) -> bool {
    let [.., before, last] = item else { return false };
    let ends_expression = before.is_any(&[")", "AS"]) || before.class == Class::Number;
    ends_expression
        && !matches!(last.class, Class::Symbol | Class::Number)
        && !last.is_any(&["END", "ISNULL", "NOTNULL"])
}
