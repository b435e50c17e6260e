//! How to get from one frame's registers to its caller's. Every kind of table is translated to this.

use crate::expression::Expression;
use crate::registers::Column;
use crate::{Arch, End, Registers, Stack};

/// The canonical frame address, to which the other rules refer: the caller's stack pointer, as a rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cfa {
    Offset(Column, i64),
    Expression(Expression),
}

/// Where the caller's value of a register is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Recover {
    Lost,
    /// In memory, at this distance from the CFA.
    At(i64),
    /// It is the CFA plus this.
    Is(i64),
    In(Column),
    AtExpression(Expression),
    IsExpression(Expression),
}

/// The rules at one address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Row {
    pub cfa: Cfa,
    /// Registers that are not listed keep their values.
    pub saved: Vec<(Column, Recover)>,
    /// The register that holds the return address once the others are recovered.
    pub return_address: Column,
    /// Whether the next frame was interrupted by a signal, and made no call.
    pub signal: bool,
}

impl Row {
    /// The row of a function that has `pushed` only so many bytes, and saved nothing.
    pub fn leaf(arch: Arch, pushed: i64) -> Self {
        let word = i64::from(arch.word());
        let (size, saved, return_address) = match arch.lr() {
            Some(lr) => (pushed, Vec::new(), lr),
            None => (pushed + word, vec![(arch.pc(), Recover::At(-word))], arch.pc()),
        };
        Self { cfa: Cfa::Offset(arch.sp(), size), saved, return_address, signal: false }
    }

    pub fn rule_for(&self, column: Column) -> Option<&Recover> {
        self.saved.iter().find(|(saved, _)| *saved == column).map(|(_, recover)| recover)
    }

    /// The caller's registers, and the dex pc if this is a frame of ART's interpreter.
    pub fn apply(&self, registers: &Registers, stack: Stack<'_>) -> Result<(Registers, Option<u64>), End> {
        let arch = registers.arch();
        let known = |column| registers.get(column).ok_or(End::NoRegister);
        let load = |column, address| load_saved(arch, stack, address, registers.get(column));
        let cfa = match &self.cfa {
            Cfa::Offset(column, offset) => known(*column)?.wrapping_add_signed(*offset),
            Cfa::Expression(code) => code.evaluate(None, registers, stack)?,
        };
        let (mut caller, mut dex_pc) = (registers.clone(), None);
        caller.set(arch.sp(), Some(cfa));
        for &(column, ref recover) in &self.saved {
            let value = match recover {
                Recover::Lost => Err(End::NoRegister),
                Recover::At(offset) => {
                    load(column, cfa.wrapping_add_signed(*offset)).ok_or(End::StackCopyEnded)
                }
                Recover::Is(offset) => Ok(cfa.wrapping_add_signed(*offset)),
                Recover::In(other) => known(*other),
                Recover::AtExpression(code) => code
                    .evaluate(Some(cfa), registers, stack)
                    .and_then(|address| load(column, address).ok_or(End::StackCopyEnded)),
                Recover::IsExpression(code) => {
                    let value = code.evaluate(Some(cfa), registers, stack);
                    if code.is_dex_pc {
                        dex_pc = value.ok().filter(|&address| address != 0);
                    }
                    value
                }
            };
            if column == self.return_address || column == arch.sp() {
                value?;
            }
            caller.set(column, value.ok());
        }
        caller.set(arch.pc(), Some(caller.get(self.return_address).ok_or(End::NoRegister)?));
        Ok((caller, dex_pc))
    }
}

/// Reads a register from its slot.
///
/// In an epilogue, tables go on naming slots that were already popped. Those lie below the copy of the stack,
/// and the register's `current` value is the one that they held.
#[inline(always)]
pub(crate) fn load_saved(arch: Arch, stack: Stack<'_>, slot: u64, current: Option<u64>) -> Option<u64> {
    stack.word(arch, slot).or_else(|| current.filter(|_| stack.starts_after(arch, slot)))
}
