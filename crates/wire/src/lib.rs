//! The protobuf wire format, read in place.
//!
//! Decoding is half of a load. Generated decoders allocate for every string and nested message, and build
//! the fields that we skip.

mod write;

pub use write::Message;

/// Bytes that are not a protobuf message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

/// A result whose only failure is [`Malformed`].
pub type Decoded<T = ()> = Result<T, Malformed>;

/// Takes a varint off the front of `bytes`.
#[inline(always)]
pub fn varint(bytes: &mut &[u8]) -> Decoded<u64> {
    if let [first @ 0..0x80, rest @ ..] = *bytes {
        *bytes = rest;
        return Ok(u64::from(*first));
    }
    long_varint(bytes)
}

/// As [`varint`], and faster for one whose length is hard to predict: up to eight bytes take no branch.
#[inline(always)]
pub fn long_varint(bytes: &mut &[u8]) -> Decoded<u64> {
    if let Some(word) = bytes.first_chunk().map(|word| u64::from_le_bytes(*word)) {
        let stops = !word & 0x8080_8080_8080_8080;
        if stops != 0 {
            *bytes = &bytes[stops.trailing_zeros() as usize / 8 + 1..];
            let x = word & (stops ^ (stops - 1));
            let x = x & 0x007f_007f_007f_007f | (x & 0x7f00_7f00_7f00_7f00) >> 1;
            let x = x & 0x0000_3fff_0000_3fff | (x & 0x3fff_0000_3fff_0000) >> 2;
            return Ok(x & 0x0fff_ffff | (x & 0x0fff_ffff_0000_0000) >> 4);
        }
    }
    let (value, length) = bytewise_varint(bytes)?;
    *bytes = &bytes[length..];
    Ok(value)
}

/// A varint and its length.
#[inline(never)]
fn bytewise_varint(bytes: &[u8]) -> Decoded<(u64, usize)> {
    let mut value = 0;
    for (at, &byte) in bytes.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * at);
        if byte < 0x80 {
            return Ok((value, at + 1));
        }
    }
    Err(Malformed)
}

/// The value of a field. Reading it as the wrong type gives zero or nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field<'a> {
    /// A varint, or the bits of a fixed-width number.
    Int(u64),
    /// A string, a message or a packed list.
    Bytes(&'a [u8]),
}

impl<'a> Field<'a> {
    /// The value as a number.
    #[inline(always)]
    pub fn int(self) -> u64 {
        if let Self::Int(value) = self { value } else { 0 }
    }

    /// The value as bytes.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }
}

/// Takes a field, with its number, off the front of `bytes`.
#[inline(always)]
pub fn field<'a>(bytes: &mut &'a [u8]) -> Decoded<(u32, Field<'a>)> {
    let tag = varint(bytes)?;
    if !(8..=u64::from(u32::MAX)).contains(&tag) {
        return Err(Malformed);
    }
    // Tests, not a jump table: these two are nearly all fields, and tests predict better.
    let value = if tag & 7 == 0 {
        Field::Int(varint(bytes)?)
    } else if tag & 7 == 2 {
        let length = usize::try_from(varint(bytes)?).map_err(|_| Malformed)?;
        let value;
        (value, *bytes) = bytes.split_at_checked(length).ok_or(Malformed)?;
        Field::Bytes(value)
    } else {
        let (value, length) = fixed(tag, bytes)?;
        *bytes = &bytes[length..];
        Field::Int(value)
    };
    Ok(((tag >> 3) as u32, value))
}

/// A fixed-width value and its length.
#[cold]
fn fixed(tag: u64, bytes: &[u8]) -> Decoded<(u64, usize)> {
    match tag & 7 {
        1 => bytes.first_chunk().map(|&value| (u64::from_le_bytes(value), 8)),
        5 => bytes.first_chunk().map(|&value| (u32::from_le_bytes(value).into(), 4)),
        _ => None,
    }
    .ok_or(Malformed)
}

/// Calls `visit` with each field of a message.
#[inline(always)]
pub fn each_field<'a>(mut message: &'a [u8], mut visit: impl FnMut(u32, Field<'a>) -> Decoded) -> Decoded {
    while !message.is_empty() {
        let (number, value) = field(&mut message)?;
        visit(number, value)?;
    }
    Ok(())
}

/// Calls `visit` with each message in the repeated field `number`.
#[inline(always)]
pub fn each<'a, M: Decode<'a>>(
    message: &'a [u8],
    number: u32,
    mut visit: impl FnMut(M) -> Decoded,
) -> Decoded {
    each_field(
        message,
        |found, value| if found == number { visit(M::decode(value.bytes())?) } else { Ok(()) },
    )
}

/// A type that a field can be read into. A missing field leaves the default.
pub trait Decode<'a>: Default {
    /// Whether a repeated field of this type may be packed as varints.
    const PACKS: bool = false;

    /// Takes in one occurrence of the field.
    fn merge(&mut self, field: Field<'a>) -> Decoded;

    /// Reads a whole message.
    #[inline(always)]
    fn decode(bytes: &'a [u8]) -> Decoded<Self> {
        let mut message = Self::default();
        message.merge(Field::Bytes(bytes))?;
        Ok(message)
    }
}

macro_rules! scalars {
    ($($type:ty, $packs:literal, $field:ident => $value:expr;)*) => {$(
        impl<'a> Decode<'a> for $type {
            const PACKS: bool = $packs;

            #[inline(always)]
            fn merge(&mut self, $field: Field<'a>) -> Decoded {
                *self = $value;
                Ok(())
            }
        }
    )*};
}

scalars! {
    u64, true, field => field.int();
    i64, true, field => field.int() as i64;
    u32, true, field => field.int() as u32;
    i32, true, field => field.int() as i32;
    bool, true, field => field.int() != 0;
    f32, false, field => f32::from_bits(field.int() as u32);
    f64, false, field => f64::from_bits(field.int());
    &'a [u8], false, field => field.bytes();
}

impl<'a, T: Decode<'a>> Decode<'a> for Option<T> {
    #[inline(always)]
    fn merge(&mut self, field: Field<'a>) -> Decoded {
        self.get_or_insert_default().merge(field)
    }
}

impl<'a, T: Decode<'a>> Decode<'a> for Vec<T> {
    fn merge(&mut self, field: Field<'a>) -> Decoded {
        let mut push = |field| {
            let mut item = T::default();
            item.merge(field).map(|()| self.push(item))
        };
        match field {
            Field::Bytes(mut packed) if T::PACKS => {
                while !packed.is_empty() {
                    push(Field::Int(varint(&mut packed)?))?;
                }
                Ok(())
            }
            _ => push(field),
        }
    }
}

/// A packed list of varints, read as it is used. It ends at any damage.
#[derive(Clone, Copy, Default)]
pub struct Packed<'a>(&'a [u8]);

impl Packed<'_> {
    /// As `next`, by [`long_varint`].
    #[inline(always)]
    pub fn next_long(&mut self) -> Option<u64> {
        long_varint(&mut self.0).ok()
    }

    /// Whether every byte has been read.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Iterator for Packed<'_> {
    type Item = u64;

    #[inline(always)]
    fn next(&mut self) -> Option<u64> {
        varint(&mut self.0).ok()
    }

    fn count(self) -> usize {
        self.0.iter().filter(|&&byte| byte < 0x80).count()
    }
}

impl<'a> Decode<'a> for Packed<'a> {
    #[inline(always)]
    fn merge(&mut self, field: Field<'a>) -> Decoded {
        self.0.merge(field)
    }
}

/// Declares messages as structs, with only the fields that we read, each after its number.
#[macro_export]
macro_rules! messages {
    ($(
        $(#[$meta:meta])*
        $vis:vis struct $name:ident $(<$life:lifetime>)? { $($number:literal $field:ident: $type:ty),* $(,)? }
    )*) => {$(
        $(#[$meta])*
        #[derive(Default)]
        $vis struct $name $(<$life>)? { $($vis $field: $type,)* }

        impl<'a> $crate::Decode<'a> for $name $(<$life>)? {
            #[inline(always)]
            fn merge(&mut self, field: $crate::Field<'a>) -> $crate::Decoded {
                $crate::each_field(field.bytes(), #[inline(always)] |number, value| match number {
                    $($number => $crate::Decode::merge(&mut self.$field, value),)*
                    _ => Ok(()),
                })
            }
        }
    )*};
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varints_of_every_length_decode_with_and_without_bytes_after_them() {
        for bits in 0..64 {
            for value in [1u64 << bits, (1 << bits) - 1, u64::MAX >> bits, 0x5555_5555_5555_5555 >> bits] {
                let mut encoded: Vec<u8> = (0..10).map(|at| (value >> (7 * at)) as u8 | 0x80).collect();
                encoded.truncate((64 - value.leading_zeros() as usize).div_ceil(7).max(1));
                *encoded.last_mut().unwrap() &= 0x7f;
                for after in [&[][..], &[0xff; 9]] {
                    let all = [&encoded, after].concat();
                    let mut rest = &all[..];
                    assert_eq!((varint(&mut rest), rest), (Ok(value), after));
                }
            }
        }
    }

    #[test]
    fn broken_fields_are_malformed() {
        for mut bytes in [&[0x08, 0x80][..], &[0x0a, 2, 0], &[0x0b], &[0, 0], &[0x0d, 1], &[0xff; 12]] {
            assert_eq!(field(&mut bytes), Err(Malformed));
        }
    }

    #[test]
    fn repeated_numbers_may_be_packed_or_not() {
        messages! { struct Lists { 1 numbers: Vec<i32> } }
        assert_eq!(Lists::decode(&[0x08, 1, 0x0a, 2, 2, 3]).unwrap().numbers, [1, 2, 3]);
    }
}
