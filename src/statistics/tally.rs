//! Statistics of observations.

use std::fmt;

use average::{Estimate as _, Merge, Variance};
use sketches_ddsketch::{Config, DDSketch};

const QUANTILE_ERROR: f64 = 0.005;
/// Enough for that error over all normal `f64`s. Only the range in use takes memory.
const MOST_BINS: u32 = 1 << 18;

/// The count, mean, spread and quantiles of observations, which it does not keep.
///
/// Its memory is 2 to 4 KB for each power of ten that the observations span. Every statistic but the
/// count is NaN while there are none, and once one of them was NaN or infinite.
///
/// ```
/// let waits: cotick::statistics::Tally = (1..=101).map(f64::from).collect();
/// assert_eq!((waits.count(), waits.mean(), waits.max()), (101, 51.0, 101.0));
/// assert!((waits.quantile(0.9) - 91.0).abs() < 0.5);
/// ```
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Tally {
    moments: Variance,
    /// The finite observations.
    sketch: DDSketch,
}

impl Tally {
    /// A tally of nothing.
    pub fn new() -> Self {
        Self {
            moments: Variance::new(),
            sketch: DDSketch::new(Config::new(QUANTILE_ERROR, MOST_BINS, f64::MIN_POSITIVE)),
        }
    }

    /// Adds an observation.
    #[inline]
    pub fn record(&mut self, value: f64) {
        self.moments.add(value);
        if value.is_finite() {
            self.sketch.add(value);
        }
    }

    /// Adds all of another tally's observations.
    pub fn merge(&mut self, other: &Self) {
        self.moments.merge(&other.moments);
        let merged = self.sketch.merge(&other.sketch);
        merged.expect("all tallies have one configuration");
    }

    /// Forgets all observations, as after a warm-up.
    pub fn reset(&mut self) {
        *self = Self::new();
    }

    /// The number of observations.
    pub fn count(&self) -> u64 {
        self.moments.len()
    }

    /// The mean.
    pub fn mean(&self) -> f64 {
        self.if_finite(Some(self.moments.mean()))
    }

    /// The sample standard deviation, which needs two observations.
    pub fn standard_deviation(&self) -> f64 {
        self.if_finite(Some(self.moments.sample_variance().sqrt()))
    }

    /// The least observation.
    pub fn min(&self) -> f64 {
        self.if_finite(self.sketch.min())
    }

    /// The greatest observation.
    pub fn max(&self) -> f64 {
        self.if_finite(self.sketch.max())
    }

    /// The observation that this share of the others lie below, within 0.5%: 0.5 gives the median.
    /// It is NaN unless the share is from 0 to 1.
    pub fn quantile(&self, share: f64) -> f64 {
        let estimate = self.sketch.quantile(share).ok().flatten();
        let range = self.sketch.min().zip(self.sketch.max());
        let bounded = estimate.zip(range);
        self.if_finite(bounded.map(|(estimate, (min, max))| estimate.clamp(min, max)))
    }

    fn if_finite(&self, statistic: Option<f64>) -> f64 {
        let all_finite = self.sketch.count() as u64 == self.count();
        statistic.filter(|_| all_finite).unwrap_or(f64::NAN)
    }
}

impl Default for Tally {
    fn default() -> Self {
        Self::new()
    }
}

/// Two are equal if all their statistics are, bit for bit.
impl PartialEq for Tally {
    fn eq(&self, other: &Self) -> bool {
        let state = |tally: &Self| {
            let figures = [
                tally.mean(),
                tally.standard_deviation(),
                tally.min(),
                tally.max(),
            ];
            (
                tally.count(),
                figures.map(f64::to_bits),
                tally.sketch.to_java_bytes(),
            )
        };
        state(self) == state(other)
    }
}

impl Extend<f64> for Tally {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.record(value));
    }
}

impl FromIterator<f64> for Tally {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut tally = Self::new();
        tally.extend(values);
        tally
    }
}

impl fmt::Debug for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tally")
            .field("count", &self.count())
            .field("mean", &self.mean())
            .field("standard_deviation", &self.standard_deviation())
            .field("min", &self.min())
            .field("median", &self.quantile(0.5))
            .field("max", &self.max())
            .finish()
    }
}
