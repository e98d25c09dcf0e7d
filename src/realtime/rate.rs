//! How fast a model's time passes.

use std::fmt;
use std::time::Duration;

use crate::time::{Nanos, Time};

/// Clocks count nanoseconds, so more ticks than this could not be told apart.
const MAX_HZ: f64 = 1e9;
const MAX_SPEED: f64 = 1e6;

/// How many ticks there are in a second, and how much of the model's time each covers.
///
/// ```
/// use cotick::realtime::Rate;
/// use cotick::FloatTime;
/// use std::time::Duration;
///
/// let whole_ticks = Rate::hz(128.0)?;
/// let nanos = Rate::every(Duration::from_millis(20))?;
/// let float_seconds = Rate::<FloatTime>::new(60.0, 1.0 / 60.0)?;
/// assert!(Rate::hz(0.0).is_err());
/// # Ok::<(), cotick::realtime::RateError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Rate<T: Time = u64> {
    pub(super) hz: f64,
    pub(super) step: T::Delay,
}

impl<T: Time> Rate<T> {
    /// `hz` ticks a second, each of which moves the model's time by `step`.
    ///
    /// # Errors
    ///
    /// Unless `hz` is above zero and at most 10⁹, and `step` is above zero and finite.
    pub fn new(hz: f64, step: T::Delay) -> Result<Self, RateError> {
        let after = |ticks| T::ZERO.try_add_periods(step, ticks);
        if !(after(0).is_ok() && after(1).is_ok_and(|time| time > T::ZERO)) {
            Err(RateError::Step)
        } else if hz > 0.0 && hz <= MAX_HZ {
            Ok(Self { hz, step })
        } else {
            Err(RateError::Hz(hz))
        }
    }
}

impl Rate {
    /// `hz` ticks a second, for a model whose `u64` time counts them.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    pub fn hz(hz: f64) -> Result<Self, RateError> {
        Self::new(hz, 1)
    }
}

impl Rate<Nanos> {
    /// The model's time is real time, to the nanosecond. It is for [`Pacer::free`](super::Pacer::free).
    pub const REAL_TIME: Self = Self {
        hz: MAX_HZ,
        step: Duration::from_nanos(1),
    };

    /// A tick every `period`, for a model whose time is real time.
    ///
    /// # Errors
    ///
    /// If the period is zero, or too long for [`Nanos`].
    pub fn every(period: Duration) -> Result<Self, RateError> {
        Self::new(MAX_HZ / period.as_nanos() as f64, period)
    }
}

pub(super) fn check_speed(speed: f64) -> Result<(), RateError> {
    let usable = speed > 0.0 && speed <= MAX_SPEED;
    usable.then_some(()).ok_or(RateError::Speed(speed))
}

/// Why a rate or a speed cannot be used.
#[derive(Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum RateError {
    /// This many ticks a second is not above zero and at most 10⁹.
    Hz(f64),
    /// The model's time for one tick is zero, negative, not finite, or too long for its type.
    Step,
    /// This speed is not above zero and at most 10⁶.
    Speed(f64),
}

impl fmt::Display for RateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hz(hz) => write!(
                f,
                "the tick rate must be above 0 and at most {MAX_HZ:e} Hz, but is {hz:?}"
            ),
            Self::Step => f.write_str("a tick must cover a positive time that its type can hold"),
            Self::Speed(speed) => write!(
                f,
                "the speed must be above 0 and at most {MAX_SPEED:e}, but is {speed:?}"
            ),
        }
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for RateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for RateError {}

/// What a [`Pacer`](super::Pacer) does when further ticks are due behind the one that it starts.
///
/// No tick is ever left out. To slip is to put all deadlines off by a whole number of periods, so
/// that the model falls behind the clock for good. Only overload causes that: a pacer makes up
/// lateness of under 1 ms, and a sleep that ended up to 20 ms late, under either policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Behind {
    /// Runs ticks back to back to make up at most this much real time, and slips by the rest.
    CatchUp(Duration),
    /// Makes up nothing that a slow tick has cost.
    Slip,
}

impl Behind {
    pub(super) fn catch_up(self) -> Duration {
        match self {
            Self::CatchUp(most) => most,
            Self::Slip => Duration::ZERO,
        }
    }
}
