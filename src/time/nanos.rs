//! Times made from a `Duration`.

use std::fmt;
use std::time::Duration;

use super::{Ordinal, Time, TimeError};

/// A time in whole nanoseconds since the start, up to 584 years. Its delays are `Duration`s.
///
/// ```
/// use cotick::{Nanos, TimeError};
/// use std::time::Duration;
///
/// let time = Nanos::new(Duration::from_millis(3))?;
/// assert_eq!(time.as_nanos(), 3_000_000);
/// assert_eq!(Nanos::new(Duration::MAX), Err(TimeError::Overflow));
/// # Ok::<(), TimeError>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Nanos(u64);

impl Nanos {
    /// The time that is `elapsed` after the start.
    ///
    /// # Errors
    ///
    /// [`TimeError::Overflow`] past `u64::MAX` nanoseconds.
    #[inline]
    pub fn new(elapsed: Duration) -> Result<Self, TimeError> {
        let nanos = elapsed.as_nanos().try_into();
        nanos.map(Self).map_err(|_| TimeError::Overflow)
    }

    /// The time that is this many nanoseconds after the start.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// The nanoseconds since the start.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// The time since the start.
    pub const fn as_duration(self) -> Duration {
        Duration::from_nanos(self.0)
    }
}

impl Time for Nanos {
    type Delay = Duration;

    const ZERO: Self = Self(0);

    #[inline]
    fn try_add(self, delay: Duration) -> Result<Self, TimeError> {
        self.0.try_add(Self::new(delay)?.0).map(Self)
    }

    #[inline]
    fn try_add_periods(self, period: Duration, count: u64) -> Result<Self, TimeError> {
        let period = Self::new(period)?.0;
        self.0.try_add_periods(period, count).map(Self)
    }
}

impl Ordinal for Nanos {
    const LEAST: Self = Self(0);
    const NAME: &'static str = "Nanos";

    #[inline]
    fn ordinal(self) -> u64 {
        self.0
    }

    #[inline]
    fn from_ordinal(ordinal: u64) -> Self {
        Self(ordinal)
    }

    #[inline]
    fn successor(self) -> Option<Self> {
        self.0.successor().map(Self)
    }
}

impl TryFrom<Duration> for Nanos {
    type Error = TimeError;

    fn try_from(elapsed: Duration) -> Result<Self, TimeError> {
        Self::new(elapsed)
    }
}

impl From<Nanos> for Duration {
    fn from(time: Nanos) -> Self {
        time.as_duration()
    }
}

impl fmt::Debug for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_duration().fmt(f)
    }
}

impl fmt::Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
