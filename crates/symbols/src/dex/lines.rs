//! The small program in which a dex method's line table is written.

use super::file::uleb;

const END_SEQUENCE: u8 = 0;
const ADVANCE_PC: u8 = 1;
const ADVANCE_LINE: u8 = 2;
const FIRST_SPECIAL: u8 = 10;
/// How many operands each opcode below `FIRST_SPECIAL` has.
const OPERANDS: [u32; FIRST_SPECIAL as usize] = [0, 1, 1, 3, 4, 1, 1, 0, 0, 1];

/// The line of the instruction at `pc`, counted in 16-bit units. Code before the first entry has its line.
pub fn line_at(mut program: &[u8], pc: u64) -> Option<u32> {
    let program = &mut program;
    let skip = |program: &mut &[u8], count| (0..count).try_for_each(|_| uleb(program).map(drop));
    let (mut line, parameters) = (uleb(program)?, uleb(program)?);
    skip(program, parameters)?;
    let (mut address, mut found) = (0u64, None);
    loop {
        let (&opcode, rest) = program.split_first()?;
        *program = rest;
        match opcode {
            END_SEQUENCE => return found,
            ADVANCE_PC => address += u64::from(uleb(program)?),
            ADVANCE_LINE => {
                let before = program.len();
                let bits = uleb(program)?;
                let unused = 32usize.saturating_sub(7 * (before - program.len()));
                line = line.wrapping_add_signed((bits << unused) as i32 >> unused);
            }
            FIRST_SPECIAL.. => {
                let step = opcode - FIRST_SPECIAL;
                address += u64::from(step / 15);
                line = line.wrapping_add_signed(i32::from(step % 15) - 4);
                if address > pc {
                    return found.or(Some(line));
                }
                found = Some(line);
            }
            _ => skip(program, OPERANDS[usize::from(opcode)])?,
        }
    }
}
