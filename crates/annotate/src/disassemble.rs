//! A function's instructions, for ARM, Thumb, arm64, x86 and x86-64.

use std::ops::Range;

use capstone::arch::{BuildsCapstone, BuildsCapstoneExtraMode, BuildsCapstoneSyntax, arm, arm64, x86};
use capstone::{Capstone, Insn, InsnGroupType};
use droidperf_symbols::{Arch, Binary, CodeKind, SourceFrame, demangle};

use crate::locate::{Locator, normalize};
use crate::{Cost, FunctionCosts};

/// How much is shown from an address that is in no symbol.
const UNNAMED_BYTES: u64 = 16;
/// The most code that is disassembled in one piece.
const LONGEST_FUNCTION: u64 = 16 << 20;

/// One machine instruction, or bytes that are none.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// The address that its file states.
    pub address: u64,
    /// Its length in bytes.
    pub size: u64,
    /// Its mnemonic and operands. x86 is in AT&T syntax, as in `perf annotate`.
    pub text: String,
    /// For a direct jump or call, where it goes: `NAME`, `NAME+0xN`, or `+0xN` within the function.
    pub target: Option<String>,
    /// Its innermost source line. The path is spelt as in [`FileCosts`](crate::FileCosts).
    pub source: SourceFrame,
    /// What was spent at it.
    pub cost: Cost,
}

pub fn function(locator: &Locator, costs: &FunctionCosts) -> Result<Vec<Instruction>, String> {
    let (binary, shift) = locator.image(costs.binary)?;
    if !binary.image().has_code() {
        return Err("only its debug file was found, which has no code".into());
    }
    let function = &locator.profile.functions[costs.function];
    let mut instructions: Vec<Instruction> = Vec::new();
    for (address, &cost) in &costs.addresses {
        // A function merged with its twin, or one of callgrind's, has no range of its own here.
        let recorded = (function.binary == Some(costs.binary)
            && address.wrapping_sub(function.address) < function.size)
            .then(|| (function.address.wrapping_add(*shift), function.size));
        let address = address.wrapping_add(*shift);
        let end = instructions.last().map_or(0, |last| last.address + last.size);
        if address >= end {
            let symbol = || binary.symbols().find(address).map(|symbol| (symbol.address, symbol.size));
            let aligned = address & !(alignment(binary.arch(), binary.code_kind(address)) - 1);
            let (start, size) = recorded
                .or_else(symbol)
                .filter(|it| it.1 <= LONGEST_FUNCTION)
                .unwrap_or((aligned, UNNAMED_BYTES));
            instructions.extend(decode(binary, start.max(end)..start.saturating_add(size))?);
        }
        let at =
            instructions.partition_point(|instruction| instruction.address + instruction.size <= address);
        instructions.get_mut(at).ok_or_else(|| format!("its file has no code at {address:#x}"))?.cost += cost;
    }
    Ok(instructions)
}

fn alignment(arch: Arch, kind: CodeKind) -> u64 {
    match (arch, kind) {
        (Arch::Arm, CodeKind::Thumb) => 2,
        (Arch::Arm | Arch::Arm64, _) => 4,
        _ => 1,
    }
}

fn engine(arch: Arch, kind: CodeKind) -> Result<Capstone, String> {
    let x86 = |mode| Capstone::new().x86().mode(mode).syntax(x86::ArchSyntax::Att).detail(true).build();
    let arm = |mode| {
        Capstone::new().arm().mode(mode).extra_mode([arm::ArchExtraMode::V8].into_iter()).detail(true).build()
    };
    let built = match (arch, kind) {
        (Arch::Arm, CodeKind::Thumb) => arm(arm::ArchMode::Thumb),
        (Arch::Arm, _) => arm(arm::ArchMode::Arm),
        (Arch::Arm64, _) => Capstone::new().arm64().mode(arm64::ArchMode::Arm).detail(true).build(),
        (Arch::X86, _) => x86(x86::ArchMode::Mode32),
        (Arch::X86_64, _) => x86(x86::ArchMode::Mode64),
        (Arch::Other(machine), _) => {
            return Err(format!("its instruction set (ELF machine {machine}) is not supported"));
        }
    };
    built.map_err(|error| error.to_string())
}

fn decode(binary: &Binary, range: Range<u64>) -> Result<Vec<Instruction>, String> {
    let code =
        binary.image().bytes_at(range.start, range.end.saturating_sub(range.start)).unwrap_or_default();
    let mut instructions = Vec::new();
    let mut add = |address, size: usize, text, target| {
        let mut source = binary.frames_at(address).into_iter().next().unwrap_or_default();
        source.file = source.file.as_deref().map(normalize);
        instructions.push(Instruction {
            address,
            size: size as u64,
            text,
            target,
            source,
            cost: Cost::default(),
        });
        size
    };
    let kind_at = |offset: usize| binary.code_kind(range.start + offset as u64);
    let mut at = 0;
    while at < code.len() {
        // ARM functions mix their instructions with constants.
        let kind = kind_at(at);
        let end = (at..code.len()).find(|&offset| kind_at(offset) != kind).unwrap_or(code.len());
        let engine = engine(binary.arch(), kind)?;
        while at < end {
            if kind != CodeKind::Data {
                let mut decoded = engine
                    .disasm_iter(&code[at..end], range.start + at as u64)
                    .map_err(|error| error.to_string())?;
                while let Some(instruction) = decoded.next() {
                    let text = [instruction.mnemonic(), instruction.op_str()].map(Option::unwrap_or_default);
                    let target =
                        target(&engine, &instruction).and_then(|target| describe(binary, target, &range));
                    at += add(
                        instruction.address(),
                        instruction.len(),
                        format!("{:<7} {}", text[0], text[1]).trim_end().into(),
                        target,
                    );
                }
            }
            let bytes = &code[at..end.min(at + alignment(binary.arch(), kind) as usize)];
            if !bytes.is_empty() {
                let hex: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
                at += add(range.start + at as u64, bytes.len(), format!(".byte   {}", hex.join(", ")), None);
            }
        }
    }
    Ok(instructions)
}

/// The address that a direct jump or call goes to, which is its last operand in every syntax here.
fn target(engine: &Capstone, instruction: &Insn) -> Option<u64> {
    let branches =
        [InsnGroupType::CS_GRP_JUMP, InsnGroupType::CS_GRP_CALL, InsnGroupType::CS_GRP_BRANCH_RELATIVE];
    engine.insn_detail(instruction).ok()?.groups().iter().find(|group| branches.contains(&group.0.into()))?;
    let last = instruction.op_str()?.rsplit([' ', '#']).next()?;
    u64::from_str_radix(last.strip_prefix("0x")?, 16).ok()
}

fn describe(binary: &Binary, target: u64, function: &Range<u64>) -> Option<String> {
    if function.contains(&target) && target != function.start {
        return Some(format!("+{:#x}", target - function.start));
    }
    let symbol = binary.symbols().find(target)?;
    let name = demangle(&symbol.name()).into_owned();
    Some(if target == symbol.address { name } else { format!("{name}+{:#x}", target - symbol.address) })
}
