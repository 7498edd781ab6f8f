//! From the hash rows' estimates of a join's size to bounds.
//!
//! Each hash row has its own hash functions on every edge, and its estimate carries the noise that those add. So the
//! estimates are unbiased and all but independent, and their spread gives a Student's t interval for their mean.

use super::key_sums::{DEPTH, Weight};
use crate::sketch::Bounds;

/// Products of noise have heavier tails than Student's t allows for.
const SAFETY_FACTOR: f64 = 1.5;

pub fn of_total(total: Weight, confidence: f64) -> Bounds {
    let (mean, certain) = (total.mean(), total.certain());
    let deviation = total.estimates().iter().fold(0.0, |norm: f64, estimate| norm.hypot(estimate - mean));
    let half_width = SAFETY_FACTOR * student_t(confidence) * deviation / ((DEPTH * (DEPTH - 1)) as f64).sqrt();
    // If the mean is below what is certain then it has erred, and the interval is no narrower for that.
    let estimate = mean.max(certain);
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
