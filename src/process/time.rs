//! How processes read the clock.

use std::time::Duration;

use crate::{FloatTime, Nanos, Time};

/// A [`Time`] that processes can use, which every type of time is.
///
/// They read it as the delay since time zero. Statistics count it as an `f64`: for [`Nanos`], in seconds.
pub trait ProcessTime: Clock {}

impl<T: Clock> ProcessTime for T {}

/// One time in two forms, neither of which needs a type of time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    pub(super) ordinal: u64,
    /// As statistics count it.
    pub(super) float: f64,
}

/// The methods of [`ProcessTime`], which users cannot name.
pub trait Clock: Time {
    fn since_zero(self) -> Self::Delay;

    fn as_f64(self) -> f64;

    fn is_negative(delay: Self::Delay) -> bool;

    /// `since_zero` of the present time.
    #[inline(always)]
    fn read(now: Now) -> Self::Delay {
        Self::from_ordinal(now.ordinal).since_zero()
    }

    /// The ordinal of the time that is `delay` later, if that is finite and later at all.
    #[inline(always)]
    fn later(now: Now, delay: Self::Delay) -> Option<u64> {
        let end = Self::from_ordinal(now.ordinal)
            .try_add(delay)
            .ok()?
            .ordinal();
        (end > now.ordinal).then_some(end)
    }
}

impl Now {
    #[inline(always)]
    pub(super) fn new<T: Clock>(ordinal: u64) -> Self {
        let float = T::from_ordinal(ordinal).as_f64();
        Self { ordinal, float }
    }
}

#[inline(always)]
pub(super) fn ordinal(time: impl Time) -> u64 {
    time.ordinal()
}

impl Clock for FloatTime {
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

    #[inline(always)]
    fn read(now: Now) -> f64 {
        now.float
    }

    #[inline(always)]
    fn later(now: Now, delay: f64) -> Option<u64> {
        let end = now.float + delay;
        (now.float < end && end < f64::INFINITY).then(|| Self::new(end).ok().map(ordinal))?
    }
}

impl Clock for Nanos {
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

macro_rules! integer_clock {
    ($($int:ty)*) => {$(
        impl Clock for $int {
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

integer_clock!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
