//! What a column can hold, and the untyped view of it.

use std::fmt;

use bytemuck::Pod;

use crate::{Duration, Str, Timestamp};

/// One cell of any type.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Value {
    /// No value.
    #[default]
    Null,
    /// An integer, id, time or boolean.
    Int(i64),
    /// A floating-point number.
    Real(f64),
    /// A string.
    Str(Str),
}

/// A column with its type erased. A row past the end of the slice is NULL, and so is [`Raw::NULL`].
#[derive(Clone, Copy, Debug)]
pub enum Cells<'a> {
    /// Each row's own number.
    RowNumber,
    /// One value for every row.
    Constant(Value),
    /// Times and wide integers.
    I64(&'a [i64]),
    /// Signed integers.
    I32(&'a [i32]),
    /// Ids and unsigned integers.
    U32(&'a [u32]),
    /// Small integers.
    U16(&'a [u16]),
    /// Booleans.
    U8(&'a [u8]),
    /// Floating-point numbers; NaN is NULL, as in SQLite.
    F64(&'a [f64]),
    /// Strings.
    Str(&'a [Str]),
    /// Cells whose type differs by row, or that need the whole range of `i64`.
    Values(&'a [Value]),
    /// The sum of two columns without NULLs.
    Sum(&'a [i64], &'a [i64]),
}

impl Cells<'_> {
    /// The cell in `row`.
    #[inline]
    pub fn get(&self, row: usize) -> Value {
        fn int<T: Raw + Into<i64>>(cells: &[T], row: usize) -> Value {
            cells.get(row).filter(|&&raw| raw != T::NULL).map_or(Value::Null, |&raw| Value::Int(raw.into()))
        }
        match *self {
            Self::RowNumber => Value::Int(row as i64),
            Self::Constant(value) => value,
            Self::I64(cells) => int(cells, row),
            Self::I32(cells) => int(cells, row),
            Self::U32(cells) => int(cells, row),
            Self::U16(cells) => int(cells, row),
            Self::U8(cells) => int(cells, row),
            Self::F64(cells) => {
                cells.get(row).filter(|x| !x.is_nan()).map_or(Value::Null, |&x| Value::Real(x))
            }
            Self::Str(cells) => {
                cells.get(row).filter(|s| !s.is_null()).map_or(Value::Null, |&s| Value::Str(s))
            }
            Self::Values(cells) => cells.get(row).copied().unwrap_or_default(),
            Self::Sum(left, right) => Value::Int(left[row].wrapping_add(right[row])),
        }
    }
}

/// A type that a column can hold.
pub trait Cell: Copy + Default + 'static {
    /// The PerfettoSQL name of the type.
    const SQL_TYPE: &'static str;

    /// A column of this type, with the type erased.
    fn cells(column: &[Self]) -> Cells<'_>;
}

/// An integer type that columns are stored as. Each gives up one extreme value to mean NULL.
pub trait Raw: Pod + Eq {
    /// The value that stands for NULL.
    const NULL: Self;

    /// A column of this type, with the type erased.
    fn erase(column: &[Self]) -> Cells<'_>;
}

/// A type that is stored as a plain integer.
pub trait Scalar: Copy + 'static {
    /// How it is stored.
    type Raw: Raw;

    /// The stored form.
    fn to_raw(self) -> Self::Raw;

    /// The inverse of [`Scalar::to_raw`].
    fn from_raw(raw: Self::Raw) -> Self;
}

/// Makes `$type`, a plain-old-data type with the layout of `$raw`, fit for a column.
#[doc(hidden)]
#[macro_export]
macro_rules! scalar {
    ($type:ty, $raw:ty, $sql:literal) => {
        impl $crate::Scalar for $type {
            type Raw = $raw;

            #[inline]
            fn to_raw(self) -> $raw {
                $crate::bytemuck::cast(self)
            }

            #[inline]
            fn from_raw(raw: $raw) -> Self {
                $crate::bytemuck::cast(raw)
            }
        }

        impl $crate::Cell for $type {
            const SQL_TYPE: &'static str = $sql;

            fn cells(column: &[Self]) -> $crate::Cells<'_> {
                <$raw as $crate::Raw>::erase($crate::bytemuck::cast_slice(column))
            }
        }
    };
}

macro_rules! raw {
    ($($type:ty, $variant:ident, $null:ident;)*) => {$(
        impl Raw for $type {
            const NULL: Self = <$type>::$null;

            fn erase(column: &[Self]) -> Cells<'_> {
                Cells::$variant(column)
            }
        }
        scalar!($type, $type, "LONG");
    )*};
}

raw! {
    i64, I64, MIN;
    i32, I32, MIN;
    u32, U32, MAX;
    u16, U16, MAX;
    u8, U8, MAX;
}
scalar!(Timestamp, i64, "TIMESTAMP");
scalar!(Duration, i64, "DURATION");

impl Scalar for bool {
    type Raw = u8;

    fn to_raw(self) -> u8 {
        self.into()
    }

    fn from_raw(raw: u8) -> Self {
        raw != 0
    }
}

macro_rules! cell {
    ($($type:ty, $sql:literal, $column:ident => $cells:expr;)*) => {$(
        impl Cell for $type {
            const SQL_TYPE: &'static str = $sql;

            fn cells($column: &[Self]) -> Cells<'_> {
                $cells
            }
        }
    )*};
}

cell! {
    bool, "BOOL", column => Cells::U8(bytemuck::cast_slice(column));
    f64, "DOUBLE", column => Cells::F64(column);
    Str, "STRING", column => Cells::Str(column);
    Value, "ANY", column => Cells::Values(column);
}

/// An `Option<T>` that takes no more room than `T`.
#[derive(Clone, Copy, bytemuck::TransparentWrapper)]
#[repr(transparent)]
#[transparent(T::Raw)]
pub struct Opt<T: Scalar>(T::Raw);

impl<T: Scalar> Opt<T> {
    /// No value.
    pub const NONE: Self = Self(T::Raw::NULL);

    /// The value, if there is one.
    #[inline]
    pub fn get(self) -> Option<T> {
        self.is_some().then(|| T::from_raw(self.0))
    }

    /// Whether there is a value.
    #[inline]
    pub fn is_some(self) -> bool {
        self.0 != T::Raw::NULL
    }

    /// Whether there is no value.
    #[inline]
    pub fn is_none(self) -> bool {
        !self.is_some()
    }
}

impl<T: Scalar> Default for Opt<T> {
    fn default() -> Self {
        Self::NONE
    }
}

impl<T: Scalar> PartialEq for Opt<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: Scalar> Eq for Opt<T> {}

impl<T: Scalar> From<T> for Opt<T> {
    #[inline]
    fn from(value: T) -> Self {
        Self(value.to_raw())
    }
}

impl<T: Scalar> From<Option<T>> for Opt<T> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NONE, Self::from)
    }
}

impl<T: Scalar + fmt::Debug> fmt::Debug for Opt<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl<T: Scalar + Cell> Cell for Opt<T> {
    const SQL_TYPE: &'static str = T::SQL_TYPE;

    fn cells(column: &[Self]) -> Cells<'_> {
        T::Raw::erase(bytemuck::TransparentWrapper::peel_slice(column))
    }
}
