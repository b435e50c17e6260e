//! One thread's compiled rules, by module and address.

use foldhash::HashMap;

use crate::dwarf::Context;
use crate::module::Description;
use crate::row::{Cfa, Recover, Row};
use crate::{Arch, End, Mapping, Module, Origin, code};

/// The cache starts afresh past this many rules, which take about 20 MB.
const MAX_RULES: usize = 1 << 18;

const RECENT: usize = 2048;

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

/// A module, with all else that a rule depends on in the low bits, and a place in it.
type Key = (u64, u64);

/// The rule last used in each slot. Each frame waits for the lookup before it, and this one takes a single load.
struct Recent(Box<[(Key, Rule); RECENT]>);

impl Default for Recent {
    fn default() -> Self {
        Self(Box::new([((u64::MAX, 0), without_binary(Arch::X86, 0, false)); RECENT]))
    }
}

#[derive(Default)]
pub(crate) struct Cache {
    recent: Recent,
    rules: HashMap<Key, Rule>,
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
    pub fn rule(&mut self, arch: Arch, mapping: &Mapping<'_>, pc: u64, called: bool) -> &Rule {
        let place = mapping.place(pc);
        let (stated, number) = match place {
            Origin::FileOffset(offset) => (0, offset),
            Origin::Stated(address) => (1, address),
        };
        let id = mapping.module.map_or(u64::from(u32::MAX), |module| module.id.into());
        let key = (id << 4 | (arch as u64) << 2 | stated << 1 | u64::from(called), number);
        let slot = (number ^ number >> 12) as usize % RECENT;
        if self.recent.0[slot].0 != key {
            self.recent.0[slot] = (key, self.look_up(arch, mapping.module, place, pc, called, key));
        }
        &self.recent.0[slot].1
    }

    #[inline(never)]
    fn look_up(
        &mut self,
        arch: Arch,
        module: Option<&Module>,
        place: Origin,
        pc: u64,
        called: bool,
        key: Key,
    ) -> Rule {
        self.rules.get(&key).copied().unwrap_or_else(|| {
            let rule = module.and_then(|module| self.compile(arch, module, place, called));
            *self.rules.entry(key).or_insert(rule.unwrap_or(without_binary(arch, pc, called)))
        })
    }

    fn compile(&mut self, arch: Arch, module: &Module, place: Origin, called: bool) -> Option<Rule> {
        let Description { row, call_length, at_entry } =
            module.describe(arch, place, called, &mut self.context)?;
        let (step, row) = match row {
            Ok(Some(row)) => {
                let step = Step::plain(arch, &row).unwrap_or(Step::General);
                let id = self.row_ids.entry(row).or_insert_with_key(|row| {
                    self.rows.push(row.clone());
                    RowId(self.rows.len() as u32 - 1)
                });
                (step, *id)
            }
            Ok(None) => (Step::Outermost, RowId::default()),
            Err(why) => (Step::Guess(why), RowId::default()),
        };
        Some(Rule { step, row, call_length, at_entry })
    }
}

fn without_binary(arch: Arch, pc: u64, called: bool) -> Rule {
    let call_length = if called { code::usual_call_length(arch, pc) } else { 0 };
    Rule { step: Step::Guess(End::NoBinary), row: RowId::default(), call_length, at_entry: false }
}
