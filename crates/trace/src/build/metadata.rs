//! The `metadata` table.

use droidperf_table::{Str, Value};
use foldhash::HashMap;

use super::Builder;
use crate::{Metadata, MetadataTable};

/// What a fact is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Global,
    Machine,
    Trace,
    MachineAndTrace,
}

/// The value of a fact.
#[derive(Clone, Copy)]
pub enum Fact<'a> {
    Int(i64),
    Text(&'a [u8]),
}

#[derive(Default)]
pub(super) struct Facts {
    rows: Vec<Metadata>,
    singles: HashMap<Str, usize>,
}

impl Facts {
    pub(super) fn finish(self) -> MetadataTable {
        self.rows.into_iter().collect()
    }
}

impl Builder {
    /// Sets a fact that has one value.
    pub fn set_fact(&mut self, scope: Scope, name: &str, value: Fact<'_>) {
        let row = self.fact(scope, name, "single", value);
        let Facts { rows, singles } = &mut self.facts;
        match singles.get(&row.name) {
            Some(&at) => rows[at] = row,
            None => {
                singles.insert(row.name, rows.len());
                rows.push(row);
            }
        }
    }

    /// Whether a fact with one value has been set.
    pub fn has_fact(&self, name: &str) -> bool {
        self.strings.find(name).is_some_and(|name| self.facts.singles.contains_key(&name))
    }

    /// Adds one of a fact's values.
    pub fn add_fact(&mut self, scope: Scope, name: &str, value: Fact<'_>) {
        let row = self.fact(scope, name, "multi", value);
        self.facts.rows.push(row);
    }

    fn fact(&mut self, scope: Scope, name: &str, key_type: &'static str, value: Fact<'_>) -> Metadata {
        let (int_value, str_value) = match value {
            Fact::Int(number) => (Value::Int(number), Str::NULL),
            Fact::Text(text) => (Value::Null, self.strings.intern_bytes(text)),
        };
        Metadata {
            name: self.strings.intern(name),
            key_type: self.strings.name(key_type),
            int_value,
            str_value,
            machine_id: matches!(scope, Scope::Machine | Scope::MachineAndTrace).then_some(0).into(),
            trace_id: matches!(scope, Scope::Trace | Scope::MachineAndTrace).then_some(0).into(),
        }
    }
}
