//! Times made from a float.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::{Ordinal, Time, TimeError};

const SIGN: u64 = 1 << 63;

/// A time that is any `f64` but NaN. Its delays are plain `f64`s.
///
/// `-0.0` equals `0.0`, infinities are ordinary times, and nothing is compared within an epsilon.
///
/// A plain `f64` does not convert into one, as it may be NaN. Use [`new`](Self::new), or give a delay:
/// [`after(0.5)`](crate::after), [`run_for(100.0)`](crate::Simulation::run_for). For arithmetic,
/// take the value with [`get`](Self::get).
///
/// ```
/// use cotick::{FloatTime, TimeError};
///
/// assert!(FloatTime::new(0.5)? < FloatTime::new(f64::INFINITY)?);
/// assert_eq!(FloatTime::new(f64::NAN), Err(TimeError::NotANumber));
/// # Ok::<(), TimeError>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq)]
pub struct FloatTime(f64);

impl FloatTime {
    /// The time with this value.
    ///
    /// # Errors
    ///
    /// [`TimeError::NotANumber`] for NaN.
    #[inline]
    pub const fn new(time: f64) -> Result<Self, TimeError> {
        if time.is_nan() {
            Err(TimeError::NotANumber)
        } else {
            // Adding zero turns -0.0 into 0.0, so that equal times have equal bits.
            Ok(Self(time + 0.0))
        }
    }

    /// The value.
    pub const fn get(self) -> f64 {
        self.0
    }

    /// Accepts `sum` unless it reached infinity from a finite time and a finite delay.
    #[inline]
    fn advance_to(self, sum: f64, delay: f64) -> Result<Self, TimeError> {
        if sum.is_infinite() && self.0.is_finite() && delay.is_finite() {
            return Err(TimeError::Overflow);
        }
        Self::new(sum)
    }
}

impl Time for FloatTime {
    type Delay = f64;

    const ZERO: Self = Self(0.0);

    #[inline]
    fn try_add(self, delay: f64) -> Result<Self, TimeError> {
        self.advance_to(self.0 + delay, delay)
    }

    #[inline]
    fn try_add_periods(self, period: f64, count: u64) -> Result<Self, TimeError> {
        self.advance_to(period.mul_add(count as f64, self.0), period)
    }
}

impl Ordinal for FloatTime {
    const LEAST: Self = Self(f64::NEG_INFINITY);
    const NAME: &'static str = "f64";

    #[inline]
    fn checked_from_ordinal(ordinal: u64) -> Option<Self> {
        let time = Self::new(Self::from_ordinal(ordinal).0).ok()?;
        (time.ordinal() == ordinal).then_some(time)
    }

    #[inline]
    fn ordinal(self) -> u64 {
        // Negative floats order against their bits, and must come before the others.
        let bits = self.0.to_bits();
        if bits & SIGN == 0 { bits | SIGN } else { !bits }
    }

    #[inline]
    fn from_ordinal(ordinal: u64) -> Self {
        let negative = ordinal & SIGN == 0;
        Self(f64::from_bits(if negative {
            !ordinal
        } else {
            ordinal ^ SIGN
        }))
    }

    #[inline]
    fn successor(self) -> Option<Self> {
        (self.0 < f64::INFINITY).then(|| Self(self.0.next_up() + 0.0))
    }

    /// Nearly all times are finite and not negative, and their ordinals are their bits with the sign set.
    #[inline(always)]
    fn ordinal_after(now: u64, delay: f64) -> Result<u64, TimeError> {
        let sum = (f64::from_bits(now ^ SIGN) + delay).to_bits();
        if now & SIGN != 0 && sum < f64::INFINITY.to_bits() {
            return Ok(sum | SIGN);
        }
        any_ordinal_after(now, delay)
    }

    const INFINITY: Option<Self> = Some(Self(f64::INFINITY));

    #[inline]
    fn shorten(self, later: Self, slack: f64) -> Self {
        let margin = self.0.abs() * slack + (later.0 - self.0) * slack;
        if margin.is_finite() {
            Self((later.0 - margin).max(self.0) + 0.0)
        } else {
            later
        }
    }

    #[inline]
    fn least_length(self) -> f64 {
        let length = self.0.abs() / f64::from(1 << 30);
        if length.is_finite() { length } else { 0.0 }
    }

    #[inline]
    fn add_length(self, length: f64) -> u64 {
        Self::new(self.0 + length).unwrap_or(self).ordinal()
    }

    #[inline]
    fn length_of(delay: f64) -> f64 {
        delay
    }
}

#[cold]
fn any_ordinal_after(now: u64, delay: f64) -> Result<u64, TimeError> {
    FloatTime::from_ordinal(now)
        .try_add(delay)
        .map(FloatTime::ordinal)
}

impl Eq for FloatTime {}

impl Ord for FloatTime {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for FloatTime {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for FloatTime {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

impl TryFrom<f64> for FloatTime {
    type Error = TimeError;

    fn try_from(time: f64) -> Result<Self, TimeError> {
        Self::new(time)
    }
}

impl From<FloatTime> for f64 {
    fn from(time: FloatTime) -> Self {
        time.0
    }
}

impl fmt::Debug for FloatTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl fmt::Display for FloatTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}
