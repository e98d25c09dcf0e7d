//! Confidence intervals.

use std::fmt;

use average::Variance;
use distrs::StudentsT;

/// A mean with its confidence interval. It prints as `mean ± margin`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean of the samples, or NaN if there were none.
    pub mean: f64,
    /// Half the width of the interval. With a single sample it is infinite.
    pub margin: f64,
}

impl Estimate {
    /// The interval by Student's t, at a `confidence` such as 0.95.
    ///
    /// The samples must be independent, as replications are and successive customers' waits are not.
    /// The margin is NaN unless the confidence is between 0 and 1.
    ///
    /// ```
    /// let estimate = cotick::statistics::Estimate::new([9.0, 10.0, 11.0], 0.95);
    /// assert_eq!(format!("{estimate:.2}"), "10.00 ± 2.48");
    /// ```
    pub fn new(samples: impl IntoIterator<Item = f64>, confidence: f64) -> Self {
        let moments: Variance = samples.into_iter().collect();
        let margin = match moments.len() {
            _ if !is_confidence(confidence) => f64::NAN,
            0 => f64::NAN,
            1 => f64::INFINITY,
            count => {
                let t = StudentsT::ppf(confidence.midpoint(1.0), (count - 1) as f64);
                t * moments.variance_of_mean().sqrt()
            }
        };
        let mean = moments.mean();
        Self { mean, margin }
    }

    /// The interval's lower end.
    pub fn low(self) -> f64 {
        self.mean - self.margin
    }

    /// The interval's upper end.
    pub fn high(self) -> f64 {
        self.mean + self.margin
    }

    /// Whether `value` lies in the interval.
    pub fn contains(self, value: f64) -> bool {
        (self.low()..=self.high()).contains(&value)
    }
}

pub(crate) fn is_confidence(confidence: f64) -> bool {
    0.0 < confidence && confidence < 1.0
}

/// Without a precision, it shows the margin's first two digits.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mean, margin } = *self;
        let significant = || (1.0 - margin.log10().floor()).max(0.0) as usize;
        match f.precision().or(margin.is_normal().then(significant)) {
            Some(digits) => write!(f, "{mean:.digits$} ± {margin:.digits$}"),
            None => write!(f, "{mean} ± {margin}"),
        }
    }
}
