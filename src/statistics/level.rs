//! Time-weighted statistics.

/// A value that lasts until it is next set, such as the length of a queue, weighted by time.
///
/// Its statistics reach up to the last time that it was given. A value that lasted no time, and is not
/// the present one, counts for nothing. A time before the last is taken as the last.
///
/// ```
/// let mut queue = cotick::statistics::Level::new(0.0, 0.0);
/// queue.set(1.0, 4.0);
/// queue.advance(4.0);
/// assert_eq!((queue.mean(), queue.max()), (3.0, 4.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Level {
    value: f64,
    start: f64,
    last: f64,
    integral: f64,
    /// The extremes of the values that have lasted.
    min: f64,
    max: f64,
}

impl Level {
    /// A level that has `value` from `time` on.
    pub fn new(time: f64, value: f64) -> Self {
        Self {
            value,
            start: time,
            last: time,
            integral: 0.0,
            min: f64::MAX,
            max: f64::MIN,
        }
    }

    /// Gives it `value` from `time` on.
    #[inline]
    pub fn set(&mut self, time: f64, value: f64) {
        self.advance(time);
        self.value = value;
    }

    /// Has the present value last until `time`.
    #[inline]
    pub fn advance(&mut self, time: f64) {
        self.record(self.value, time);
    }

    /// Counts `value` for the span from the last time until `time`, whatever the present value is.
    #[inline(always)]
    pub(crate) fn record(&mut self, value: f64, time: f64) {
        if time > self.last {
            self.integral += value * (time - self.last);
            self.last = time;
            // Unlike `f64::min`, a comparison is one instruction.
            if value < self.min {
                self.min = value;
            }
            if value > self.max {
                self.max = value;
            }
        }
    }

    /// Forgets what came before `time`, as after a warm-up, and keeps the present value.
    pub fn reset(&mut self, time: f64) {
        *self = Self::new(time, self.value);
    }

    /// The present value.
    #[inline]
    pub fn value(&self) -> f64 {
        self.value
    }

    /// The mean over time, or the present value if no time has passed.
    pub fn mean(&self) -> f64 {
        if self.last > self.start {
            self.integral / (self.last - self.start)
        } else {
            self.value
        }
    }

    /// The sum of each value times its duration.
    pub fn integral(&self) -> f64 {
        self.integral
    }

    /// The least value.
    pub fn min(&self) -> f64 {
        self.min.min(self.value)
    }

    /// The greatest value.
    pub fn max(&self) -> f64 {
        self.max.max(self.value)
    }
}
