//! The types of time that models run on, and where on them a model's ticks lie.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{FloatTime, Time};

/// The stretch of time that a model runs in.
#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Zero,
    /// From this many ticks away from zero. Float time starts before zero.
    Offset(u64),
    /// From 2 to this power, where a float's rounding is near the size of a tick.
    Coarse(u32),
    /// From this many ticks before the time type overflows.
    Last(u64),
}

/// A type of time, with the arithmetic that the contract does on it.
pub trait Clock: Time<Delay: Serialize + DeserializeOwned> + Serialize + DeserializeOwned {
    /// A delay that cannot be added to any time after zero.
    const BAD_DELAY: Self::Delay;
    const END: Self;

    fn start(era: Era) -> Self;

    /// `u64::MAX` ticks are the longest delay that there is.
    fn ticks(era: Era, count: u64) -> Self::Delay;

    /// The least later time, if there is one.
    fn next(self) -> Option<Self>;

    /// The time that is `delay` later. A float that overflows is infinite.
    fn plus(self, delay: Self::Delay) -> Option<Self>;

    /// The time that is `lookahead` later, less this share of both to allow for rounding.
    fn reach(self, lookahead: Self::Delay, share: f64) -> Option<Self>;

    /// The least length of a window that starts at this time.
    fn floor(self) -> f64;

    fn length(delay: Self::Delay) -> f64;

    /// The time that is `length` later, or else the end of time.
    fn plus_length(self, length: f64) -> Self;
}

impl Clock for u64 {
    const BAD_DELAY: u64 = u64::MAX;
    const END: u64 = u64::MAX;

    fn start(era: Era) -> u64 {
        match era {
            Era::Zero => 0,
            Era::Offset(ticks) => ticks,
            Era::Coarse(power) => 1 << power,
            Era::Last(ticks) => u64::MAX - ticks,
        }
    }

    fn ticks(_: Era, count: u64) -> u64 {
        count
    }

    fn next(self) -> Option<u64> {
        self.checked_add(1)
    }

    fn plus(self, delay: u64) -> Option<u64> {
        self.checked_add(delay)
    }

    fn reach(self, lookahead: u64, _: f64) -> Option<u64> {
        self.plus(lookahead)
    }

    fn floor(self) -> f64 {
        1.0
    }

    fn length(delay: u64) -> f64 {
        delay as f64
    }

    fn plus_length(self, length: f64) -> u64 {
        self.saturating_add(length as u64)
    }
}

impl Clock for FloatTime {
    const BAD_DELAY: f64 = f64::NAN;
    const END: Self = float(f64::INFINITY);

    fn start(era: Era) -> Self {
        float(match era {
            Era::Zero => 0.0,
            Era::Offset(ticks) => -Self::ticks(era, ticks),
            Era::Coarse(power) => (1_u64 << power) as f64,
            Era::Last(ticks) => f64::MAX - Self::ticks(era, ticks),
        })
    }

    /// Tenths round, so sums give both equal times and times that are one bit apart.
    fn ticks(era: Era, count: u64) -> f64 {
        match era {
            _ if count == u64::MAX => f64::INFINITY,
            Era::Last(_) => count as f64 * (f64::MAX / 250.0),
            _ => count as f64 * 0.1,
        }
    }

    fn next(self) -> Option<Self> {
        (self < Self::END).then(|| float(self.get().next_up()))
    }

    fn plus(self, delay: f64) -> Option<Self> {
        Self::new(self.get() + delay).ok()
    }

    fn reach(self, lookahead: f64, share: f64) -> Option<Self> {
        let (now, sum) = (self.get(), self.get() + lookahead);
        let slack = now.abs() * share + (sum - now) * share;
        Some(float(if sum.is_finite() { sum - slack } else { sum }))
    }

    fn floor(self) -> f64 {
        let floor = self.get().abs() / f64::from(1 << 30);
        if floor.is_finite() { floor } else { 0.0 }
    }

    fn length(delay: f64) -> f64 {
        delay
    }

    fn plus_length(self, length: f64) -> Self {
        float(self.get() + length)
    }
}

const fn float(value: f64) -> FloatTime {
    match FloatTime::new(value) {
        Ok(time) => time,
        Err(_) => panic!("no model starts at minus infinity, which alone could lead to NaN"),
    }
}
