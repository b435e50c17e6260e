//! Values as SQL statements and functions see them.

use std::borrow::Cow;
use std::fmt;

/// One SQL value.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Datum<'a> {
    /// No value.
    #[default]
    Null,
    /// An integer.
    Int(i64),
    /// A floating-point number.
    Real(f64),
    /// A string. Bytes that are not UTF-8 have become U+FFFD.
    Text(Cow<'a, str>),
    /// Bytes.
    Blob(Cow<'a, [u8]>),
}

impl Datum<'_> {
    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Datum<'static> {
        match self {
            Self::Null => Datum::Null,
            Self::Int(value) => Datum::Int(value),
            Self::Real(value) => Datum::Real(value),
            Self::Text(text) => Datum::Text(text.into_owned().into()),
            Self::Blob(bytes) => Datum::Blob(bytes.into_owned().into()),
        }
    }

    /// The PerfettoSQL name of its type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NULL",
            Self::Int(_) => "LONG",
            Self::Real(_) => "DOUBLE",
            Self::Text(_) => "STRING",
            Self::Blob(_) => "BYTES",
        }
    }
}

/// Text without quotes, `NULL`, and numbers in their shortest exact form.
impl fmt::Display for Datum<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Real(value) => write!(f, "{value:?}"),
            Self::Text(text) => f.write_str(text),
            Self::Blob(bytes) => bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}")),
        }
    }
}

macro_rules! from {
    ($($type:ty => $variant:ident,)*) => {$(
        impl<'a> From<$type> for Datum<'a> {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from! {
    i64 => Int,
    bool => Int,
    f64 => Real,
    &'a str => Text,
    String => Text,
    Cow<'a, str> => Text,
    Vec<u8> => Blob,
}

impl<'a, T: Into<Datum<'a>>> From<Option<T>> for Datum<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
