//! Choosing a shape for a stated accuracy. A hash row *fails* when its estimate is outside the bound.

use super::{Error, Result, Shape};

/// The probability that a hash row of [`width`] counters errs by more than epsilon |x| |y|.
const ROW_FAILURE: f64 = 1.0 / 8.0;

/// The width at which the error is within `epsilon` |x| |y|.
///
/// By Chebyshev's inequality, from a variance of at most 2 |x|^2 |y|^2 / width.
pub fn width(epsilon: f64) -> Result<usize> {
    let width = (2.0 / ROW_FAILURE / (epsilon * epsilon)).ceil().max(1.0);
    if epsilon > 0.0 && epsilon.is_finite() && width <= Shape::MAX_WIDTH as f64 {
        Ok(width as usize)
    } else {
        Err(Error::EpsilonOutOfRange(epsilon))
    }
}

/// The least odd depth at which the median fails with a probability of at most `delta`.
pub fn depth(delta: f64) -> Result<usize> {
    check_probability("delta", delta)?;
    let mut odd_depths = (1..=Shape::MAX_DEPTH).step_by(2);
    odd_depths.find(|&depth| median_failure(depth, ROW_FAILURE) <= delta).ok_or(Error::DeltaOutOfRange(delta))
}

/// How often each hash row may fail if the median is to hold with `confidence`.
pub(super) fn row_failure(depth: usize, confidence: f64) -> Result<f64> {
    check_probability("confidence", confidence)?;
    let (mut low, mut high) = (0.0_f64, 1.0);
    for _ in 0..64 {
        let middle = low.midpoint(high);
        if median_failure(depth, middle) <= 1.0 - confidence { low = middle } else { high = middle }
    }
    Ok(low)
}

/// The probability that at least half of the hash rows fail.
fn median_failure(depth: usize, row_failure: f64) -> f64 {
    // Sums down from "all fail". Plain products give the same bits everywhere, which `powi` need not.
    let power = |base: f64, exponent| std::iter::repeat_n(base, exponent).product::<f64>();
    let mut ways = 1.0;
    let mut probability = 0.0;
    for hits in 0..=depth / 2 {
        probability += ways * power(row_failure, depth - hits) * power(1.0 - row_failure, hits);
        ways = ways * (depth - hits) as f64 / (hits + 1) as f64;
    }
    probability
}

/// Refuses a value that is not strictly between 0 and 1.
pub fn check_probability(name: &'static str, value: f64) -> Result<()> {
    if 0.0 < value && value < 1.0 { Ok(()) } else { Err(Error::NotAProbability { name, value }) }
}
