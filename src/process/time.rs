//! How processes read the clock.

use std::time::Duration;

use crate::{FloatTime, Nanos, Time};

/// A [`Time`] as processes read it. Every type of time has this trait.
pub trait ProcessTime: Time {
    /// The delay since time zero: an `f64`, a `Duration` or an integer.
    fn since_zero(self) -> Self::Delay;

    /// The time as statistics count it. For [`Nanos`] that is in seconds.
    fn as_f64(self) -> f64;

    /// Whether a delay is below zero.
    fn is_negative(delay: Self::Delay) -> bool;
}

impl ProcessTime for FloatTime {
    #[inline]
    fn since_zero(self) -> f64 {
        self.get()
    }

    #[inline]
    fn as_f64(self) -> f64 {
        self.get()
    }

    #[inline]
    fn is_negative(delay: f64) -> bool {
        delay < 0.0
    }
}

impl ProcessTime for Nanos {
    #[inline]
    fn since_zero(self) -> Duration {
        self.as_duration()
    }

    #[inline]
    fn as_f64(self) -> f64 {
        self.as_nanos() as f64 / 1e9
    }

    #[inline]
    fn is_negative(_: Duration) -> bool {
        false
    }
}

macro_rules! integer_time {
    ($($int:ty)*) => {$(
        impl ProcessTime for $int {
            #[inline]
            fn since_zero(self) -> Self {
                self
            }

            #[inline]
            fn as_f64(self) -> f64 {
                self as f64
            }

            #[inline]
            fn is_negative(delay: Self) -> bool {
                delay < Self::ZERO
            }
        }
    )*};
}

integer_time!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
