//! `.ARM.exidx` and `.ARM.extab`, as the Exception Handling ABI for the Arm Architecture defines them.

use droidperf_symbols::Elf;

use crate::dwarf::section;
use crate::expression::Pointer;
use crate::registers::Column;
use crate::row::{Cfa, Recover, Row};
use crate::{Arch, code};

const SP: Column = Arch::Arm.sp();
const LR: Column = 14;
const PC: Column = Arch::Arm.pc();

/// The second word of an index entry whose function cannot be unwound.
const CANT_UNWIND: u32 = 1;

/// The index: for each function, its address and its instructions or their address.
pub(crate) struct Exidx {
    entries: Vec<[u32; 2]>,
    address: u32,
}

/// The address that a word's signed low 31 bits give, relative to the word's own.
fn prel31(word: u32, at: u32) -> u32 {
    at.wrapping_add_signed((word << 1) as i32 >> 1)
}

impl Exidx {
    pub fn new(elf: &Elf) -> Option<Self> {
        let (address, bytes) = section(elf, ".ARM.exidx")?;
        let word = |bytes: &[u8]| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        let address = address as u32;
        let entries = bytes.chunks_exact(8).zip((0..).step_by(8)).map(|(entry, offset)| {
            [prel31(word(entry), address.wrapping_add(offset)) & !1, word(&entry[4..])]
        });
        Some(Self { entries: entries.collect(), address })
    }

    pub fn find(&self, elf: &Elf, address: u64) -> Option<Row> {
        let index = self.entries.partition_point(|entry| u64::from(entry[0]) <= address).checked_sub(1)?;
        let [function, word] = self.entries[index];
        // The instructions describe a function's body only. At its start nothing is saved yet.
        if u64::from(function) == address && word != CANT_UNWIND {
            return Some(Row::leaf(Arch::Arm, 0));
        }
        let at = self.address.wrapping_add(index as u32 * 8 + 4);
        translate(instructions(elf, word, at)?.into_iter())
    }
}

/// The instruction bytes that the second `word` of an index entry, which is `at` this address, leads to.
fn instructions(elf: &Elf, word: u32, at: u32) -> Option<Vec<u8>> {
    if word == CANT_UNWIND {
        return None;
    }
    if word >> 31 == 1 {
        return (word >> 24 == 0x80).then(|| word.to_be_bytes()[1..].to_vec());
    }
    let mut words =
        (u64::from(prel31(word, at))..).step_by(4).map(|at| code::bytes(elf, at).map(u32::from_le_bytes));
    let (more, mut bytes) = match words.next()??.to_be_bytes() {
        [0x80, bytes @ ..] => (0, bytes.to_vec()),
        [0x81 | 0x82, more, bytes @ ..] => (more, bytes.to_vec()),
        [0x83..=0xff, ..] => return None,
        // A personality routine's address. Those of GCC and Clang keep the instructions after it.
        _ => {
            let [more, bytes @ ..] = words.next()??.to_be_bytes();
            (more, bytes.to_vec())
        }
    };
    for word in words.take(more.into()) {
        bytes.extend(word?.to_be_bytes());
    }
    Some(bytes)
}

/// Runs the instructions on symbolic values, so that the result can be cached like any other row.
fn translate(mut bytes: impl Iterator<Item = u8>) -> Option<Row> {
    let mut vsp = Pointer::register(SP);
    let mut slots: [Option<Pointer>; 16] = Default::default();
    while let Some(byte) = bytes.next() {
        let low = |bits: u32| i64::from(byte) & ((1 << bits) - 1);
        let mut popped = 0u16;
        match byte {
            0x00..=0x3f => vsp.offset += 4 * low(6) + 4,
            0x40..=0x7f => vsp.offset -= 4 * low(6) + 4,
            // An empty mask means "refuse to unwind".
            0x80..=0x8f => {
                popped = Some(u16::from_be_bytes([byte, bytes.next()?]) << 4).filter(|&mask| mask != 0)?
            }
            0x90..=0x9c | 0x9e => {
                let register = low(4) as Column;
                vsp = slots[usize::from(register)].clone().map_or(Pointer::register(register), Pointer::load);
            }
            0xa0..=0xaf => popped = ((2 << low(3)) - 1) << 4 | u16::from(byte & 8 != 0) << LR,
            0xb0 => break,
            0xb1 => popped = bytes.next().filter(|mask| (1..16).contains(mask))?.into(),
            0xb2 => vsp.offset += 0x204 + 4 * uleb128(&mut bytes)?,
            // The rest pop floating-point and WMMX registers. FSTMFDX stores one word more than its registers.
            0xb3 => vsp.offset += 8 * i64::from(bytes.next()? & 15) + 12,
            0xb8..=0xbf => vsp.offset += 8 * low(3) + 12,
            0xc0..=0xc5 | 0xd0..=0xd7 => vsp.offset += 8 * low(3) + 8,
            0xc6 | 0xc8 | 0xc9 => vsp.offset += 8 * i64::from(bytes.next()? & 15) + 8,
            0xc7 => vsp.offset += 4 * i64::from(bytes.next()?.count_ones()),
            _ => return None,
        }
        for register in (0..16).filter(|register| popped >> register & 1 == 1) {
            slots[register] = Some(vsp.clone());
            vsp.offset += 4;
        }
        if let Some(slot) = slots[usize::from(SP)].take() {
            vsp = slot.load();
        }
    }
    let saved = (0..).zip(&slots).filter_map(|(register, slot)| {
        let slot = slot.as_ref()?;
        let beside_cfa = slot.register == vsp.register && slot.loads == vsp.loads;
        let recover = if beside_cfa {
            Recover::At(slot.offset - vsp.offset)
        } else {
            Recover::AtExpression(slot.clone().into())
        };
        Some((register, recover))
    });
    let cfa = match vsp.loads[..] {
        [] => Cfa::Offset(vsp.register, vsp.offset),
        _ => Cfa::Expression(vsp.clone().into()),
    };
    let return_address = if slots[usize::from(PC)].is_some() { PC } else { LR };
    Some(Row { cfa, saved: saved.collect(), return_address, signal: false })
}

fn uleb128(bytes: &mut impl Iterator<Item = u8>) -> Option<i64> {
    let mut value = 0;
    for (shift, byte) in (0..32).step_by(7).zip(bytes) {
        value |= i64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
