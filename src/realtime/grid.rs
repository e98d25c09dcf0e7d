//! Where ticks lie in the model's time.
//!
//! Tick *n* starts at `origin + n × step`. With float times, a series that was meant to fall on those
//! starts misses them by a rounding error, now on one side and now on the other. So a float time
//! that is within a small *tolerance* of a start counts as that start.

use std::any::Any;

use crate::time::{FloatTime, Time, TimeError};

/// The number of a tick that never falls due.
pub(super) const NEVER: u64 = u64::MAX;

/// The tolerance as a share of the step. It leaves room for errors that add up over chained delays
/// and saved games, and is no round decimal, which a model might use as an offset.
const SHARE_OF_STEP: f64 = 1.0 / 65_536.0;
/// The least tolerance as a share of the time itself: 64 units in the last place.
const SHARE_OF_TIME: f64 = 64.0 * f64::EPSILON;

/// Past the end of the time type, a tick counts as starting after every time.
pub(super) struct Grid<T: Time> {
    origin: T,
    step: T::Delay,
}

impl<T: Time> Grid<T> {
    pub(super) fn new(origin: T, step: T::Delay) -> Self {
        Self { origin, step }
    }

    pub(super) fn start(&self, tick: u64) -> Result<T, TimeError> {
        self.origin.try_add_periods(self.step, tick)
    }

    /// The least time of an event that belongs to `tick`.
    pub(super) fn cutoff(&self, tick: u64) -> Result<T, TimeError> {
        self.start(tick).map(|start| self.shift(start, -1.0))
    }

    /// The greatest time that an input may name, to take effect in `tick`.
    pub(super) fn input_limit(&self, tick: u64) -> Result<T, TimeError> {
        self.start(tick).map(|start| self.shift(start, 1.0))
    }

    /// The tick of an event at `time`, or `from` if that is later.
    pub(super) fn tick_holding(&self, time: T, from: u64) -> u64 {
        first_tick(from, |tick| {
            !self.cutoff(tick + 1).is_ok_and(|end| end <= time)
        })
    }

    /// The tick of an input that names `time`, or `from` if that is later.
    pub(super) fn tick_for_input(&self, time: T, from: u64) -> u64 {
        first_tick(from, |tick| {
            !self.input_limit(tick).is_ok_and(|limit| limit < time)
        })
    }

    /// Moves a float time by the tolerance. Other times are exact, and stay as they are.
    fn shift(&self, mut time: T, direction: f64) -> T {
        if let Some(float) = <dyn Any>::downcast_mut::<FloatTime>(&mut time)
            && let Some(step) = <dyn Any>::downcast_ref::<f64>(&self.step)
        {
            let tolerance = (step * SHARE_OF_STEP).max(float.get().abs() * SHARE_OF_TIME);
            let shifted = float.try_add(direction * tolerance.min(step / 4.0));
            *float = shifted.unwrap_or(*float);
        }
        time
    }
}

/// The first tick from `from` on of which `holds`, or `NEVER`. It must hold of all later ones.
///
/// A search, in O(log distance), agrees with the rounding of every time type; a division would not.
pub(super) fn first_tick(from: u64, holds: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high, mut stride) = (from, from, 1_u64);
    while high != NEVER && !holds(high) {
        (low, high) = (high + 1, high.saturating_add(stride));
        stride = stride.saturating_mul(2);
    }
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    high
}
