//! One thread's compiled rules, by module and address.

use foldhash::HashMap;

use crate::dwarf::{Context, Found};
use crate::module::Description;
use crate::row::{Cfa, Recover, Row};
use crate::{Arch, End, Mapping, Module, Origin, code};

/// The cache starts afresh past this many rules, which take about 20 MB.
const MAX_RULES: usize = 1 << 18;

/// What to do at one address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    pub step: Step,
    /// Which of the cache's rows has the details, for the steps that have one.
    pub row: RowId,
    pub call_length: u8,
    pub at_entry: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowId(u32);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// Nearly every frame: the CFA is the stack or frame pointer plus `size`, and all that the row saves is in
    /// slots at fixed distances from it. A `fp_slot` of zero means that the frame pointer is not saved.
    Plain {
        from_fp: bool,
        size: i32,
        return_slot: i16,
        fp_slot: i16,
    },
    /// The row must be evaluated.
    General,
    Outermost,
    /// No table describes the address, for this reason.
    Guess(End),
}

impl Step {
    fn plain(arch: Arch, row: &Row) -> Option<Self> {
        let Cfa::Offset(base, size) = row.cfa else { return None };
        let slot = |column| match row.rule_for(column) {
            Some(Recover::At(offset @ ..0)) => i16::try_from(*offset).ok(),
            _ => None,
        };
        let plain = !row.signal
            && (base == arch.sp() || base == arch.fp())
            && row.saved.iter().all(|&(column, _)| column != arch.sp() && slot(column).is_some());
        plain.then_some(Step::Plain {
            from_fp: base == arch.fp(),
            size: i32::try_from(size).ok()?,
            return_slot: slot(row.return_address)?,
            fp_slot: slot(arch.fp()).unwrap_or(0),
        })
    }
}

#[derive(Default)]
pub(crate) struct Cache {
    /// By module, with all else that a rule depends on in the low bits, and place.
    rules: HashMap<(u64, u64), Rule>,
    rows: Vec<Row>,
    /// Most functions save the same few registers, and share a row.
    row_ids: HashMap<Row, RowId>,
    context: Context,
}

impl Cache {
    pub fn row(&self, id: RowId) -> &Row {
        &self.rows[id.0 as usize]
    }

    /// Bounds the memory. No [`RowId`] may be held across this.
    pub fn trim(&mut self) {
        if self.rules.len() > MAX_RULES {
            *self = Self::default();
        }
    }

    /// The rule at `pc`, which is a return address if `called`.
    #[inline(always)]
    pub fn rule(&mut self, arch: Arch, mapping: &Mapping<'_>, pc: u64, called: bool) -> Rule {
        let Some(module) = mapping.module else { return without_binary(arch, pc, called) };
        let place = mapping.place(pc);
        let (stated, number) = match place {
            Origin::FileOffset(offset) => (0, offset),
            Origin::Stated(address) => (1, address),
        };
        let key = (u64::from(module.id) << 4 | (arch as u64) << 2 | stated << 1 | u64::from(called), number);
        match self.rules.get(&key) {
            Some(rule) => *rule,
            None => {
                let rule =
                    self.compile(arch, module, place, called).unwrap_or(without_binary(arch, pc, called));
                self.rules.insert(key, rule);
                rule
            }
        }
    }

    #[cold]
    fn compile(&mut self, arch: Arch, module: &Module, place: Origin, called: bool) -> Option<Rule> {
        let Description { found, call_length, at_entry } =
            module.describe(arch, place, called, &mut self.context)?;
        let (step, row) = match found {
            Ok(Found::Row(row)) => {
                let step = Step::plain(arch, &row).unwrap_or(Step::General);
                let id = self.row_ids.entry(row).or_insert_with_key(|row| {
                    self.rows.push(row.clone());
                    RowId(self.rows.len() as u32 - 1)
                });
                (step, *id)
            }
            Ok(Found::Outermost) => (Step::Outermost, RowId::default()),
            Err(why) => (Step::Guess(why), RowId::default()),
        };
        Some(Rule { step, row, call_length, at_entry })
    }
}

fn without_binary(arch: Arch, pc: u64, called: bool) -> Rule {
    let call_length = if called { code::usual_call_length(arch, pc) } else { 0 };
    Rule { step: Step::Guess(End::NoBinary), row: RowId::default(), call_length, at_entry: false }
}
