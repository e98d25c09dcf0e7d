//! The types that can be a time. Each maps onto `u64` in order, so one queue serves them all.

mod float;
mod integer;
mod nanos;
#[cfg(feature = "serde")]
mod saved;

use std::fmt::{self, Debug};
use std::hash::Hash;

pub use float::FloatTime;
pub use nanos::Nanos;
#[cfg(feature = "serde")]
pub(crate) use saved::Exact;

/// A point in time: any integer of up to 64 bits, [`Nanos`] or [`FloatTime`].
///
/// `f64` and `Duration` are not times, but the delays of the last two. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a type of time",
    note = "use an integer, `FloatTime` in place of a float, or `Nanos` in place of a `Duration`",
    note = "their values are made by `FloatTime::new(seconds)?` and `Nanos::new(duration)?`"
)]
pub trait Time: Ordinal + Copy + Ord + Hash + Debug + Send + Sync + 'static {
    /// A length of time: the integer itself, `Duration` for [`Nanos`], `f64` for [`FloatTime`].
    type Delay: Copy + Debug + Send + Sync + 'static;

    /// The time at which a run starts.
    const ZERO: Self;

    /// The time that is `delay` later.
    ///
    /// # Errors
    ///
    /// If the type cannot hold the sum, or the sum is NaN.
    fn try_add(self, delay: Self::Delay) -> Result<Self, TimeError>;

    /// The time that is `count` periods later. It is rounded once, so a series of them never drifts.
    ///
    /// # Errors
    ///
    /// If the type cannot hold the result, or the result is NaN.
    fn try_add_periods(self, period: Self::Delay, count: u64) -> Result<Self, TimeError>;
}

/// The crate's own view of a time. Users cannot name it, which seals [`Time`].
pub trait Ordinal: Sized {
    /// What stored data calls the type. It must never change.
    const NAME: &'static str;

    /// A `u64` that orders as the time does. Equal times have equal ordinals.
    fn ordinal(self) -> u64;

    /// The inverse of [`ordinal`](Self::ordinal), for values that it returned.
    fn from_ordinal(ordinal: u64) -> Self;

    /// As [`from_ordinal`](Self::from_ordinal), for a number that may be no time's ordinal.
    #[inline]
    fn checked_from_ordinal(ordinal: u64) -> Option<Self> {
        (Self::from_ordinal(ordinal).ordinal() == ordinal).then(|| Self::from_ordinal(ordinal))
    }

    /// The least time after this one.
    fn successor(self) -> Option<Self>;

    /// The ordinal of the time `delay` after the ordinal `now`.
    #[inline(always)]
    fn ordinal_after(now: u64, delay: Self::Delay) -> Result<u64, TimeError>
    where
        Self: Time,
    {
        Self::from_ordinal(now).try_add(delay).map(Self::ordinal)
    }

    /// The time before all others.
    const LEAST: Self;

    /// The time after all sums that overflow, if the type has one.
    const INFINITY: Option<Self> = None;

    /// Moves `later` towards this time by the share `slack` of their magnitude, if sums are rounded.
    #[inline(always)]
    fn shorten(self, later: Self, _slack: f64) -> Self {
        later
    }

    /// The shortest window that is worth starting at this time.
    #[inline(always)]
    fn least_length(self) -> f64 {
        1.0
    }

    /// The ordinal of the time `length` later, or one past all times.
    #[inline(always)]
    fn add_length(self, length: f64) -> u64 {
        self.ordinal().saturating_add(length as u64)
    }

    /// A usable lookahead, as a length.
    #[inline(always)]
    fn length_of(delay: Self::Delay) -> f64
    where
        Self: Time,
    {
        let end = Self::ZERO.try_add(delay).unwrap_or(Self::ZERO);
        (end.ordinal() - Self::ZERO.ordinal()) as f64
    }
}

/// Why a value is not a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum TimeError {
    /// It is NaN, which has no place in an order.
    NotANumber,
    /// It is outside the range of the time type.
    Overflow,
}

impl fmt::Display for TimeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotANumber => "the time is NaN",
            Self::Overflow => "the time overflows its type",
        })
    }
}

impl std::error::Error for TimeError {}
