//! How far an estimate may be from the truth.
//!
//! All bounds come from Chebyshev's inequality for one hash row, at the probability of failure that gives the median its
//! confidence. Gaussian intervals are narrower, but fail on heavy keys.

use super::Estimator;
use crate::sketch::{Config, Host, Result, sizing};

/// An estimate, and an interval that holds the truth with a stated confidence.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds {
    /// The best guess.
    pub estimate: f64,
    /// The lower end of the interval.
    pub lower: f64,
    /// The upper end of the interval.
    pub upper: f64,
}

impl Bounds {
    /// The bounds of a value that is known.
    pub fn exactly(value: f64) -> Self {
        Self::around(value, 0.0)
    }

    /// The bounds that reach so far to either side.
    pub fn around(estimate: f64, half_width: f64) -> Self {
        // An error that overflowed on the way is not known.
        let half_width = if half_width.is_nan() { f64::INFINITY } else { half_width };
        Self { estimate, lower: estimate - half_width, upper: estimate + half_width }
    }

    /// Applies an increasing function to all three.
    #[must_use]
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self { estimate: function(self.estimate), lower: function(self.lower), upper: function(self.upper) }
    }
}

impl<H: Host> Estimator<H> {
    /// How far the median may be from the truth, if one hash row has a variance of 1 / width.
    pub(super) fn relative_error(&mut self, config: Config, confidence: f64) -> Result<f64> {
        let asked = (config.shape().depth(), confidence);
        let row_failure = match self.row_failure {
            Some((last, row_failure)) if last == asked => row_failure,
            _ => self.row_failure.insert((asked, sizing::row_failure(asked.0, confidence)?)).1,
        };
        let allowance = config.shape().width() as f64 * row_failure;
        // The norms in a variance are estimates too, and in so few counters they cannot be trusted.
        Ok(if allowance < 4.0 { f64::INFINITY } else { allowance.sqrt().recip() })
    }
}
