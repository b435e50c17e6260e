//! The numbers on a line. Every line ends in a line feed.

/// Skips blank space, and says whether the line has more.
#[inline(always)]
pub fn more(text: &mut &[u8]) -> bool {
    while let [b' ' | b'\t' | b'\r', rest @ ..] = *text {
        *text = rest;
    }
    text.first().is_some_and(|&byte| byte != b'\n')
}

/// The value and length of up to seven decimal digits before blank space. Their number is hard to predict,
/// so it takes no branch.
#[inline(always)]
fn short(text: &[u8]) -> Option<(u64, usize)> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let word = u64::from_le_bytes(*text.first_chunk()?) ^ (EACH * b'0' as u64);
    let others = (word.wrapping_add(EACH * 0x76) | word) & (EACH * 0x80);
    let length = others.trailing_zeros() as usize / 8;
    if length == 8 || text[length] > b' ' {
        return None;
    }
    // The digits are joined in pairs, then fours, then all eight.
    let digits = word << 8 << (56 - 8 * length);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, length))
}

/// Takes a decimal number, or a hexadecimal one after `0x`.
#[inline(always)]
pub fn unsigned(text: &mut &[u8]) -> Option<u64> {
    let (value, length) = short(text).filter(|&(_, length)| length > 0).or_else(|| any(text))?;
    *text = &text[length..];
    Some(value)
}

/// Any number, and its length.
#[inline(never)]
fn any(text: &[u8]) -> Option<(u64, usize)> {
    let length = text.iter().take_while(|&&byte| byte > b' ').count();
    let (digits, radix) =
        text[..length].strip_prefix(b"0x").map_or((&text[..length], 10), |digits| (digits, 16));
    let add = |value: u64, &digit: &u8| {
        value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    Some((digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())?, length))
}

/// Takes a cost. Cachegrind once wrote a dot for zero, and `cg_diff` writes negative costs.
#[inline(always)]
pub fn cost(text: &mut &[u8]) -> Option<i64> {
    match *text {
        [b'.', rest @ ..] if rest.first().is_none_or(|&next| next <= b' ') => {
            *text = rest;
            Some(0)
        }
        [b'-', rest @ ..] => {
            *text = rest;
            Some(-i64::try_from(unsigned(text)?).ok()?)
        }
        _ => i64::try_from(unsigned(text)?).ok(),
    }
}

/// Takes an address or line number, which may be relative to the `last` one.
#[inline(always)]
pub fn position(text: &mut &[u8], last: u64) -> Option<u64> {
    more(text);
    let sign = *text.first()?;
    let [same, up, down] = [b'*', b'+', b'-'].map(|known| sign == known);
    let is_relative = same | up | down;
    let rest = &text[usize::from(is_relative)..];
    let (step, length) = match short(rest) {
        Some((step, length)) if (length == 0) == same => (step, length),
        _ if same => (0, 0),
        _ => any(rest)?,
    };
    *text = &rest[length..];
    Some((last * u64::from(is_relative)).wrapping_add(if down { step.wrapping_neg() } else { step }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_of_every_length_are_read_with_and_without_bytes_after_them() {
        for length in 1..=20 {
            let digits = &"10293847560918273645"[..length];
            for (after, is_valid) in
                [("", true), (" 1 2 3 4 5\n", true), (":2 3 4 5 6\n", false), ("é 3 4 5 6\n", false)]
            {
                let text = format!("{digits}{after}");
                assert_eq!(super::unsigned(&mut text.as_bytes()), digits.parse().ok().filter(|_| is_valid));
            }
        }
    }
}
