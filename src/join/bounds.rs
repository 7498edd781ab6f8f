//! From the hash rows' estimates of a join's size to bounds.
//!
//! Each hash row is carried through the whole tree by itself, with its own hash functions on every edge. So the results
//! are independent and unbiased, and their spread gives a Student's t interval for their mean.

use super::key_sums::{DEPTH, Weight};
use crate::sketch::Bounds;

/// Products of noise have heavier tails than Student's t allows for.
const SAFETY_FACTOR: f64 = 1.5;

pub fn of_total(total: Weight, confidence: f64) -> Bounds {
    let (estimates, certain) = (total.estimates(), total.certain());
    // Measured from one of them, so that estimates that agree give exactly that.
    let offsets = estimates.map(|estimate| estimate - estimates[0]);
    let mean_offset = offsets.iter().sum::<f64>() / DEPTH as f64;
    let deviation = offsets.iter().fold(0.0, |norm: f64, offset| norm.hypot(offset - mean_offset));
    let half_width = SAFETY_FACTOR * student_t(confidence) * deviation / ((DEPTH * (DEPTH - 1)) as f64).sqrt();
    // If the mean is below what is certain then it has erred, and the interval is no narrower for that.
    let estimate = (estimates[0] + mean_offset).max(certain);
    Bounds { estimate, lower: (estimate - half_width).max(certain), upper: estimate + half_width }
}

/// The value that |T| stays below with this probability, for six degrees of freedom.
fn student_t(confidence: f64) -> f64 {
    const _: () = assert!(DEPTH == 7);
    // With x = t / sqrt(6 + t^2), that probability is a polynomial.
    let probability = |x: f64| x * (1.0 + (1.0 - x * x) / 2.0 + 3.0 * (1.0 - x * x).powi(2) / 8.0);
    let (mut low, mut high) = (0.0_f64, 1.0);
    for _ in 0..50 {
        let middle = low.midpoint(high);
        if probability(middle) < confidence { low = middle } else { high = middle }
    }
    low * (6.0 / (1.0 - low * low)).sqrt()
}
