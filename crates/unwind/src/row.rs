//! How to get from one frame's registers to its caller's. Every kind of table is translated to this.

use gimli::{EndianSlice, Evaluation, EvaluationResult, LittleEndian, Location, Piece, Value};

use crate::registers::Column;
use crate::{Arch, End, Registers, Stack};

/// `DW_OP_const4u "DEX1"; DW_OP_drop`, with which ART marks the expression that gives the dex pc.
const DEX_PC_MARK: &[u8] = b"\x0cDEX1\x13";

/// Expressions can loop. Real ones have under ten operations.
const MAX_OPERATIONS: u32 = 256;

/// The canonical frame address, to which the other rules refer: the caller's stack pointer, as a rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cfa {
    Offset(Column, i64),
    Expression(Box<[u8]>),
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
    AtExpression(Box<[u8]>),
    IsExpression(Box<[u8]>),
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
            Cfa::Expression(code) => evaluate(code, None, registers, stack)?,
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
                Recover::AtExpression(code) => evaluate(code, Some(cfa), registers, stack)
                    .and_then(|address| load(column, address).ok_or(End::StackCopyEnded)),
                Recover::IsExpression(code) => {
                    let value = evaluate(code, Some(cfa), registers, stack);
                    if code.starts_with(DEX_PC_MARK) {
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

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Room for an evaluation without allocating.
struct OnStack;

impl<'a> gimli::EvaluationStorage<Bytes<'a>> for OnStack {
    type Stack = [Value; 16];
    type ExpressionStack = [(Bytes<'a>, Bytes<'a>); 0];
    type Result = [Piece<Bytes<'a>>; 1];
}

fn evaluate(code: &[u8], cfa: Option<u64>, registers: &Registers, stack: Stack<'_>) -> Result<u64, End> {
    let arch = registers.arch();
    let encoding = gimli::Encoding { address_size: arch.word(), format: gimli::Format::Dwarf32, version: 4 };
    let known = |register: gimli::Register| registers.get(register.0).ok_or(End::NoRegister);
    let mut evaluation = Evaluation::<_, OnStack>::new_in(Bytes::new(code, LittleEndian), encoding);
    evaluation.set_max_iterations(MAX_OPERATIONS);
    if let Some(cfa) = cfa {
        evaluation.set_initial_value(cfa);
    }
    let mut state = evaluation.evaluate();
    loop {
        state = match state.map_err(|_| End::BadRule)? {
            EvaluationResult::Complete => break,
            EvaluationResult::RequiresRegister { register, .. } => {
                evaluation.resume_with_register(Value::Generic(known(register)?))
            }
            EvaluationResult::RequiresMemory { address, size: size @ 1..=8, .. } => {
                let word = stack.word(arch, address).ok_or(End::StackCopyEnded)?;
                evaluation.resume_with_memory(Value::Generic(word & u64::MAX >> (64 - 8 * size)))
            }
            _ => return Err(End::BadRule),
        };
    }
    match evaluation.as_result() {
        [Piece { location: Location::Address { address }, .. }] => Ok(*address),
        [Piece { location: Location::Register { register }, .. }] => known(*register),
        _ => Err(End::BadRule),
    }
}
