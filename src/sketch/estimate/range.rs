//! Squares over- and underflow long before values do, and decay gets there in time.
//! When a norm lands outside the safe range, it is taken again of a rescaled sketch.

use std::ops::RangeInclusive;

use crate::sketch::algebra::{map, power_of_two_at_most};
use crate::sketch::{Buffer, Host, Sketch, View};

/// Norms whose fourth power, which a cosine needs, is an ordinary float.
pub const SAFE_NORMS: RangeInclusive<f64> = 1e-70..=1e70;

/// Largest values for which rescaling would change nothing.
const ORDINARY: RangeInclusive<f64> = 1e-60..=1e60;

/// The power of two that brings the largest value near 1, unless it is ordinary or zero.
#[cold]
pub fn rescaling_unit<H: Host>(sketches: &[&View], space: &mut Buffer<f64, H>) -> Option<f64> {
    // Magnitudes order as their bits do.
    let largest_of = |values: &[f64]| values.iter().fold(0, |largest, value| value.abs().to_bits().max(largest));
    let mut largest = 0;
    for sketch in sketches {
        largest = largest.max(largest_of(sketch.kept.values));
        if let Some(counters) = &sketch.counters {
            let shape = sketch.config.shape();
            for row in 0..shape.depth() {
                largest = largest.max(largest_of(counters.cells.slice(shape.row(row), space)));
            }
        }
    }
    let largest = f64::from_bits(largest);
    (largest != 0.0 && largest.is_finite() && !ORDINARY.contains(&largest)).then(|| power_of_two_at_most(largest))
}

pub fn rescaled<H: Host>(sketch: &View, unit: f64, host: H) -> Sketch<H> {
    map(sketch, |value| value / unit, host)
}
