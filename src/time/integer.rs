//! Integers as times.

use super::{Ordinal, Time, TimeError};

macro_rules! integer_time {
    ($wide:ty: $($int:ty => $name:literal),*) => {$(
        impl Time for $int {
            type Delay = Self;

            const ZERO: Self = 0;

            #[inline]
            fn try_add(self, delay: Self) -> Result<Self, TimeError> {
                self.checked_add(delay).ok_or(TimeError::Overflow)
            }

            #[inline]
            fn try_add_periods(self, period: Self, count: u64) -> Result<Self, TimeError> {
                // Even at their extremes, these fit.
                let time = self as $wide + period as $wide * <$wide>::from(count);
                time.try_into().map_err(|_| TimeError::Overflow)
            }
        }

        impl Ordinal for $int {
            const LEAST: Self = Self::MIN;
            const NAME: &'static str = $name;

            #[inline]
            fn ordinal(self) -> u64 {
                (self as u64).wrapping_sub(Self::MIN as u64)
            }

            #[inline]
            fn from_ordinal(ordinal: u64) -> Self {
                ordinal.wrapping_add(Self::MIN as u64) as Self
            }

            #[inline]
            fn successor(self) -> Option<Self> {
                self.checked_add(1)
            }
        }
    )*};
}

integer_time!(u128: u8 => "u8", u16 => "u16", u32 => "u32", u64 => "u64", usize => "u64");
integer_time!(i128: i8 => "i8", i16 => "i16", i32 => "i32", i64 => "i64", isize => "i64");
