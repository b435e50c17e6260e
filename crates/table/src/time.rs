//! Points and spans of trace time.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use bytemuck::{Pod, Zeroable};

/// Nanoseconds on the trace's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Timestamp(pub i64);

/// A length of time in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Duration(pub i64);

impl Duration {
    /// The length of an instant.
    pub const ZERO: Self = Self(0);
    /// The length of something that had not ended when the trace did.
    pub const UNFINISHED: Self = Self(-1);
}

/// Times come from files, so arithmetic on them wraps where it would otherwise panic.
macro_rules! arithmetic {
    ($($trait:ident $method:ident $wrapping:ident: $left:ty, $right:ty => $output:ident;)*) => {$(
        impl $trait<$right> for $left {
            type Output = $output;

            #[inline]
            fn $method(self, other: $right) -> $output {
                $output(self.0.$wrapping(other.0))
            }
        }
    )*};
}

arithmetic! {
    Add add wrapping_add: Timestamp, Duration => Timestamp;
    Sub sub wrapping_sub: Timestamp, Duration => Timestamp;
    Sub sub wrapping_sub: Timestamp, Timestamp => Duration;
    Add add wrapping_add: Duration, Duration => Duration;
    Sub sub wrapping_sub: Duration, Duration => Duration;
}

impl AddAssign for Duration {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Duration {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Duration {
    fn sum<I: Iterator<Item = Self>>(durations: I) -> Self {
        durations.fold(Self::ZERO, Add::add)
    }
}
