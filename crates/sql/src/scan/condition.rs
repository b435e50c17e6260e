//! A query's conditions written back as SQL, for a table that can pass them on to its own sources.

use crate::sqlite::{Argument, Constraint, Op};
use crate::{Datum, Result};

/// The condition of a constraint, if its value is written in the query.
pub(super) fn of_constraint(constraint: &Constraint<'_>) -> Option<(usize, String)> {
    let column = constraint.column.filter(|_| constraint.usable && constraint.binary)?;
    let operator = match constraint.op {
        Op::IsNull => return Some((column, "IS NULL".into())),
        Op::IsNotNull => return Some((column, "IS NOT NULL".into())),
        Op::Eq | Op::Is => "=",
        Op::Ne => "!=",
        Op::Lt => "<",
        Op::Le => "<=",
        Op::Gt => ">",
        Op::Ge => ">=",
        Op::Like => "LIKE",
        Op::Glob => "GLOB",
        Op::Regexp => "REGEXP",
        Op::In | Op::Limit | Op::Offset | Op::Other => return None,
    };
    Some((column, format!("{operator} {}", literal(&constraint.literal?.get())?)))
}

/// The condition of an `IN`.
pub(super) fn of_list(list: Argument<'_>) -> Result<Option<String>> {
    let mut items = Vec::new();
    list.for_each_in(|item| items.push(literal(&item.get())))?;
    Ok(items.into_iter().collect::<Option<Vec<_>>>().map(|items| format!("IN ({})", items.join(", "))))
}

fn literal(value: &Datum<'_>) -> Option<String> {
    match value {
        Datum::Int(_) => Some(value.to_string()),
        Datum::Real(real) if real.is_finite() => Some(value.to_string()),
        Datum::Text(text) if !text.contains('\0') => Some(format!("'{}'", text.replace('\'', "''"))),
        _ => None,
    }
}
