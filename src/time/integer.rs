//! Integers as times.

use super::{Ordinal, Time, TimeError};

macro_rules! integer_time {
    ($($int:ty)*) => {$(
        impl Time for $int {
            type Delay = Self;

            const ZERO: Self = 0;

            #[inline]
            fn try_add(self, delay: Self) -> Result<Self, TimeError> {
                self.checked_add(delay).ok_or(TimeError::Overflow)
            }

            #[inline]
            fn try_add_periods(self, period: Self, count: u64) -> Result<Self, TimeError> {
                (period as i128)
                    .checked_mul(count.into())
                    .and_then(|delay| delay.checked_add(self as i128))
                    .and_then(|time| time.try_into().ok())
                    .ok_or(TimeError::Overflow)
            }
        }

        impl Ordinal for $int {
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

integer_time!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
