//! The numbers on a line. Every line ends in a line feed.

/// Skips blank space, and says whether the line has more.
#[inline(always)]
pub fn more(text: &mut &[u8]) -> bool {
    while let [b' ' | b'\t' | b'\r', rest @ ..] = *text {
        *text = rest;
    }
    text.first().is_some_and(|&byte| byte != b'\n')
}

/// Takes a decimal number, or a hexadecimal one after `0x`.
#[inline(always)]
pub fn unsigned(text: &mut &[u8]) -> Option<u64> {
    let digit = |text: &[u8]| text.first().map(|byte| byte.wrapping_sub(b'0')).filter(|&digit| digit < 10);
    let start = *text;
    let mut value = u64::from(digit(text)?);
    *text = &text[1..];
    while let Some(digit) = digit(text) {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        *text = &text[1..];
    }
    if start.len() - text.len() < 20 && text.first().is_none_or(|&next| next <= b' ') {
        return Some(value);
    }
    let (value, length) = unusual(start)?;
    *text = &start[length..];
    Some(value)
}

/// A hexadecimal or very long number, and its length.
#[inline(never)]
fn unusual(text: &[u8]) -> Option<(u64, usize)> {
    let length = text.iter().take_while(|&&byte| byte > b' ').count();
    let (digits, radix) =
        text[..length].strip_prefix(b"0x").map_or((&text[..length], 10), |digits| (digits, 16));
    Some((u64::from_str_radix(std::str::from_utf8(digits).ok()?, radix).ok()?, length))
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
    let (&sign, rest) = text.split_first()?;
    if sign.is_ascii_digit() {
        return unsigned(text);
    }
    *text = rest;
    match sign {
        b'*' => Some(last),
        b'+' => Some(last.wrapping_add(unsigned(text)?)),
        b'-' => Some(last.wrapping_sub(unsigned(text)?)),
        _ => None,
    }
}
