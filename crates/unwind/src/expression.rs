//! DWARF expressions in unwind rules.

use gimli::{EndianSlice, Evaluation, EvaluationResult, LittleEndian, Location, Operation, Piece, Value};

use crate::registers::Column;
use crate::{Arch, End, Registers, Stack};

/// `DW_OP_const4u "DEX1"; DW_OP_drop`, with which ART marks the expression that gives the dex pc.
const DEX_PC_MARK: &[u8] = b"\x0cDEX1\x13";

/// Expressions can loop. Real ones have under ten operations.
const MAX_OPERATIONS: u32 = 256;

/// An expression, ready to evaluate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Expression {
    form: Form,
    pub is_dex_pc: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Form {
    /// All that ART's interpreter, signal frames and realigned stacks need.
    Pointer(Pointer),
    Code(Box<[u8]>),
}

/// A value in terms of a frame's registers: start from `register`, add each of `loads` and load from there,
/// then add `offset`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pointer {
    pub register: Column,
    pub loads: Vec<i64>,
    pub offset: i64,
}

impl Pointer {
    pub fn register(register: Column) -> Self {
        Self { register, loads: Vec::new(), offset: 0 }
    }

    /// The pointer that is stored at this one.
    pub fn load(mut self) -> Self {
        self.loads.push(std::mem::take(&mut self.offset));
        self
    }

    fn parse(arch: Arch, code: &[u8]) -> Option<Self> {
        let mut operations = gimli::Expression(Bytes::new(code, LittleEndian)).operations(encoding(arch));
        let Operation::RegisterOffset { register, offset, .. } = operations.next().ok()?? else {
            return None;
        };
        let mut pointer = Self { offset, ..Self::register(register.0) };
        while let Some(operation) = operations.next().ok()? {
            match operation {
                Operation::Deref { size, space: false, .. } if size == arch.word() => {
                    pointer = pointer.load()
                }
                Operation::PlusConstant { value } => {
                    pointer.offset = pointer.offset.wrapping_add_unsigned(value)
                }
                _ => return None,
            }
        }
        (pointer.loads.len() < MAX_OPERATIONS as usize).then_some(pointer)
    }
}

impl From<Pointer> for Expression {
    fn from(pointer: Pointer) -> Self {
        Self { form: Form::Pointer(pointer), is_dex_pc: false }
    }
}

impl Expression {
    pub fn new(arch: Arch, code: &[u8]) -> Self {
        let unmarked = code.strip_prefix(DEX_PC_MARK);
        let form = Pointer::parse(arch, unmarked.unwrap_or(code))
            .map_or_else(|| Form::Code(code.into()), Form::Pointer);
        Self { form, is_dex_pc: unmarked.is_some() }
    }

    /// The expression of a register's rule starts with the `cfa` on its stack.
    pub fn evaluate(&self, cfa: Option<u64>, registers: &Registers, stack: Stack<'_>) -> Result<u64, End> {
        match &self.form {
            Form::Code(code) => interpret(code, cfa, registers, stack),
            Form::Pointer(Pointer { register, loads, offset }) => {
                let start = registers.get(*register).ok_or(End::NoRegister)?;
                let load =
                    |address: u64, &offset| stack.word(registers.arch(), address.wrapping_add_signed(offset));
                Ok(loads
                    .iter()
                    .try_fold(start, load)
                    .ok_or(End::StackCopyEnded)?
                    .wrapping_add_signed(*offset))
            }
        }
    }
}

fn encoding(arch: Arch) -> gimli::Encoding {
    gimli::Encoding { address_size: arch.word(), format: gimli::Format::Dwarf32, version: 4 }
}

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Room for an evaluation without allocating.
struct OnStack;

impl<'a> gimli::EvaluationStorage<Bytes<'a>> for OnStack {
    type Stack = [Value; 16];
    type ExpressionStack = [(Bytes<'a>, Bytes<'a>); 0];
    type Result = [Piece<Bytes<'a>>; 1];
}

fn interpret(code: &[u8], cfa: Option<u64>, registers: &Registers, stack: Stack<'_>) -> Result<u64, End> {
    let arch = registers.arch();
    let known = |register: gimli::Register| registers.get(register.0).ok_or(End::NoRegister);
    let mut evaluation = Evaluation::<_, OnStack>::new_in(Bytes::new(code, LittleEndian), encoding(arch));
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
