//! How far an estimate may be from the truth.

use super::pair::Pair;
use super::rows::HashRowSpace;
use super::{Estimator, norm};
use crate::sketch::error::finite_result;
use crate::sketch::kept::KeptBuffers;
use crate::sketch::{Host, Result, View, sizing};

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

impl<H: Host> Estimator<H> {
    /// The inner product, with bounds.
    ///
    /// By Chebyshev's inequality for each hash row. Gaussian intervals are narrower, but fail on heavy keys.
    pub fn dot_bounds(&mut self, a: &View, b: &View, confidence: f64) -> Result<Bounds> {
        let pair = Pair::new(a, b, &mut self.splitter)?;
        let shape = pair.config.shape();
        let asked = (shape.depth(), confidence);
        let row_failure = match self.row_failure {
            Some((last, row_failure)) if last == asked => row_failure,
            _ => self.row_failure.insert((asked, sizing::row_failure(shape.depth(), confidence)?)).1,
        };

        let remaining = pair.remaining_dot(&mut self.spaces);
        let estimate = finite_result("inner product", pair.shared_dot() + remaining.unwrap_or(0.0))?;
        let width = shape.width() as f64;
        let half_width = match remaining {
            None => 0.0,
            // The norms are estimates too, and in so few buckets they cannot be trusted.
            Some(_) if width * row_failure < 4.0 => f64::INFINITY,
            Some(remaining) => {
                let [x, y] = [0, 1].map(|index| {
                    let side = pair.sides[index];
                    let own = KeptBuffers::from_sorted(pair.splits[index].unshared.iter().copied(), self.host);
                    let rounded = norm(&View { kept: own.all(), ..*side }, &mut self.spaces[index]);
                    rounded.map(|rounded| rounded + side.rounding() * width.sqrt())
                });
                let rounding = rounding_of_dot(&pair, &mut self.spaces);
                (x? * y?).hypot(remaining.abs() + rounding) / (width * row_failure).sqrt() + rounding
            }
        };
        let [estimate, half_width] = [estimate, half_width].map(|units| units / pair.units_in_one());
        Ok(Bounds { estimate, lower: estimate - half_width, upper: estimate + half_width })
    }
}

/// The most that rounded counters can have moved any hash row's inner product. Rounding errors can all
/// lean one way, as when they swallow a small difference, so this takes the worst case.
fn rounding_of_dot<H: Host>(pair: &Pair, spaces: &mut [HashRowSpace<H>; 2]) -> f64 {
    let (shape, roundings) = (pair.config.shape(), pair.sides.map(View::rounding));
    let mut error = shape.width() as f64 * roundings[0] * roundings[1];
    for (mut rows, other_rounding) in pair.hash_rows(spaces).into_iter().zip([roundings[1], roundings[0]]) {
        if other_rounding > 0.0 {
            let sums = (0..shape.depth()).map(|row| rows.spilled(row).iter().map(|cell| cell.abs()).sum());
            error += other_rounding * sums.fold(0.0, f64::max);
        }
    }
    error
}
