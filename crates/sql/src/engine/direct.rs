//! Copies columns straight from a scan, when SQLite would only pass its rows on.
//!
//! Views are flattened and conditions handed over by the time a statement is compiled, so its bytecode shows
//! this better than its text. Any instruction not known here means that SQLite does the work.

use foldhash::HashMap;

use super::Query;
use crate::sqlite::Statement;
use crate::{Context, Datum, Result, Vector};

/// The instructions that set up and end a scan.
const AROUND: [&str; 12] = [
    "Init",
    "Transaction",
    "Goto",
    "Halt",
    "VOpen",
    "VFilter",
    "VNext",
    "Integer",
    "Int64",
    "Real",
    "String8",
    "Null",
];

/// A request to the next scan that starts, and its answer.
#[derive(Default)]
pub(crate) enum Handover {
    #[default]
    None,
    Wanted(Vec<usize>),
    Given(Vec<Vector>),
}

impl Query {
    /// As [`Query::collect`], for a statement that runs once and may be large.
    pub fn collect_direct(&mut self, context: &Context) -> Result<Vec<Vector>> {
        context.handover.set(scanned_columns(context, &self.text).map_or(Handover::None, Handover::Wanted));
        let collected = self.collect(context);
        match context.handover.take() {
            Handover::Given(vectors) => collected.map(|_| vectors),
            Handover::None | Handover::Wanted(_) => collected,
        }
    }
}

/// The table's column behind each column of the result, if the statement is one scan and nothing else.
fn scanned_columns(context: &Context, sql: &str) -> Option<Vec<usize>> {
    let mut program = Statement::new(&context.db, &format!("EXPLAIN {sql}")).ok()?;
    let (mut registers, mut result, mut scans) = (HashMap::default(), None, 0);
    while program.step().ok()? {
        let [opcode, p1, p2, p3] = [1, 2, 3, 4].map(|column| program.column(column).get());
        let (Datum::Text(opcode), Datum::Int(p1), Datum::Int(p2), Datum::Int(p3)) = (opcode, p1, p2, p3)
        else {
            return None;
        };
        let in_loop = scans == 1 && result.is_none();
        match &*opcode {
            "VColumn" if in_loop => _ = registers.insert(p3, p2 as usize),
            "ResultRow" if in_loop => {
                result = Some((p1..p1 + p2).map(|at| registers.get(&at).copied()).collect::<Option<_>>()?)
            }
            opcode if AROUND.contains(&opcode) && !in_loop => scans += usize::from(opcode == "VFilter"),
            _ => return None,
        }
    }
    result.filter(|_| scans == 1)
}
