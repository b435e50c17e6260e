//! The `key: value` lines before a body, and the totals after it.

use foldhash::HashMap;

use super::{Problem, numbers};
use crate::formats::text;
use crate::{Builder, Event, EventId, Id, Str, Thread, ThreadId};

/// Every cost line and call takes time for each event, however few it states.
const MAX_EVENTS: usize = 256;

/// What a position on a cost line is.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    Address,
    Block,
    Line,
}

/// How to read one body.
pub struct Part {
    pub thread: ThreadId,
    pub positions: Vec<Position>,
    /// How many costs a line may have.
    pub columns: usize,
    /// Each event, as a weighted sum of the columns.
    pub events: Vec<(EventId, Vec<(usize, i64)>)>,
}

/// What the header lines so far have said. A later part keeps what it does not restate.
#[derive(Default)]
pub struct Header {
    thread: Thread,
    positions: Option<Vec<Position>>,
    columns: Vec<String>,
    /// Events that are computed from others, with their formulas.
    derived: Vec<(String, String)>,
    descriptions: HashMap<String, Str>,
    events: HashMap<String, EventId>,
    creator: Option<String>,
    /// Whether the totals after the latest body are its sum. `None` until they come.
    pub totals_match: Option<bool>,
}

impl Header {
    pub fn has_events(&self) -> bool {
        !self.columns.is_empty()
    }

    /// Whether the file's writer always ends with totals, and they never came. Cachegrind does not give
    /// its name, and is told by its lack of calls.
    pub fn lacks_totals(&self, has_calls: bool) -> bool {
        let is_cachegrind = !has_calls && !self.thread.name.is_null();
        self.totals_match.is_none()
            && self.creator.as_ref().map_or(is_cachegrind, |name| name.starts_with("callgrind"))
    }

    /// Takes in a line. `sums` are those of the body that it ends, if it does.
    pub fn line(
        &mut self,
        out: &mut Builder,
        key: &[u8],
        value: &[u8],
        sums: Option<Vec<i64>>,
    ) -> Result<(), Problem> {
        let words = String::from_utf8_lossy(value);
        match key {
            b"version" if !matches!(value, b"0" | b"1" | [b'0' | b'1', b'.', ..]) => {
                return Err(
                    format!("version {} of the Callgrind format is not known", text::quoted(value)).into()
                );
            }
            b"creator" => {
                out.fact("creator", &*words);
                self.creator = Some(words.into());
            }
            b"cmd" => {
                let program = words.split_whitespace().next().and_then(|path| path.rsplit('/').next());
                self.thread.name = program.map_or(Str::NULL, |name| out.text(name));
                out.fact("command", words);
            }
            b"pid" => {
                let pid = words.parse().unwrap_or(0);
                (self.thread.pid, self.thread.tid) = (pid, pid);
            }
            b"thread" => self.thread.tid = words.parse().unwrap_or(0),
            b"positions" => self.positions = Some(positions(&words)?),
            b"events" => {
                self.columns = words.split_whitespace().map(str::to_owned).collect();
                if self.columns.is_empty() {
                    return Err("`events:` names no event".into());
                }
            }
            b"event" => {
                let (definition, description) = words.split_once(':').unwrap_or((&words, ""));
                let (name, formula) = definition.split_once('=').unwrap_or((definition, ""));
                let name = name.trim().to_owned();
                if !description.trim().is_empty() {
                    self.descriptions.insert(name.clone(), out.text(description.trim()));
                }
                if !formula.is_empty() {
                    self.derived.retain(|(known, _)| *known != name);
                    self.derived.push((name, formula.to_owned()));
                }
            }
            b"totals" | b"summary" => self.check(out, key == b"totals", value, sums),
            _ => {}
        }
        if self.columns.len() + self.derived.len() > MAX_EVENTS || self.events.len() > MAX_EVENTS {
            return Err(format!("there are more than {MAX_EVENTS} events, which is past the limit").into());
        }
        Ok(())
    }

    /// Compares stated totals with a body's sums. A summary may be larger: it includes what ran while
    /// collection was off.
    fn check(&mut self, out: &mut Builder, is_exact: bool, mut stated: &[u8], sums: Option<Vec<i64>>) {
        let Some(sums) = sums.or(is_exact.then(Vec::new)) else { return };
        let mut next = || if numbers::more(&mut stated) { numbers::cost(&mut stated) } else { Some(0) };
        let differs = self
            .columns
            .iter()
            .zip(sums)
            .map(|(name, sum)| (name, sum, next()))
            .find(|row| Some(row.1) != row.2);
        self.totals_match = Some(differs.is_none());
        if let Some((name, sum, Some(stated))) = differs.filter(|_| is_exact && out.warnings.is_empty()) {
            out.warn(format!(
                "The file states a total of {stated} for {name}, but its lines add up to {sum}."
            ));
        }
    }

    /// How to read the body that starts here.
    pub fn part(&mut self, out: &mut Builder) -> Result<Part, Problem> {
        self.totals_match = None;
        let mut sums: Vec<(&str, Vec<(usize, i64)>)> = self
            .columns
            .iter()
            .enumerate()
            .map(|(column, name)| (name.as_str(), vec![(column, 1)]))
            .collect();
        for (name, formula) in self.derived.iter().filter(|(name, _)| !self.columns.contains(name)) {
            // A formula may name an event that this run did not collect.
            sums.extend(evaluate(formula, &sums, self.columns.len()).map(|terms| (name.as_str(), terms)));
        }
        let event = |(name, terms): (&str, _)| {
            let id = *self.events.entry(name.to_owned()).or_insert_with(|| {
                let description = self.descriptions.get(name).copied().unwrap_or_default();
                let name = out.text(name);
                out.event(Event { name, description, ..Event::default() })
            });
            (id, terms)
        };
        let mut events: Vec<_> = sums.into_iter().map(event).collect();
        events.sort_by_key(|(id, _)| id.index());
        if events.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err("the `events:` line above names an event twice".into());
        }
        if !self.thread.name.is_null() {
            out.processes.insert(self.thread.pid, self.thread.name);
        }
        let positions = self.positions.clone().unwrap_or(vec![Position::Line]);
        Ok(Part { thread: out.thread(self.thread), positions, columns: self.columns.len(), events })
    }
}

fn positions(words: &str) -> Result<Vec<Position>, Problem> {
    let position = |word| match word {
        "instr" => Some(Position::Address),
        "bb" => Some(Position::Block),
        "line" => Some(Position::Line),
        _ => None,
    };
    let positions: Option<Vec<_>> = words.split_whitespace().map(position).collect();
    positions
        .filter(|all| (1..=3).contains(&all.len()))
        .ok_or("`positions:` takes `instr`, `bb` and `line`".into())
}

/// The columns and factors of a formula such as `Ir + 10 * L1m`, over `known` events.
fn evaluate(formula: &str, known: &[(&str, Vec<(usize, i64)>)], columns: usize) -> Option<Vec<(usize, i64)>> {
    let mut factors = vec![0i64; columns];
    for term in formula.split('+').map(str::trim) {
        let (factor, name) = term.split_at(term.bytes().take_while(u8::is_ascii_digit).count());
        let factor: i64 = if factor.is_empty() { 1 } else { factor.parse().ok()? };
        let name = name.trim_start_matches([' ', '\t', '*']);
        for &(column, inner) in &known.iter().find(|(known, _)| *known == name)?.1 {
            factors[column] = factors[column].checked_add(inner.checked_mul(factor)?)?;
        }
    }
    Some(factors.into_iter().enumerate().filter(|&(_, factor)| factor != 0).collect())
}
