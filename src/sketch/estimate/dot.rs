//! The inner product and its bounds.

use super::pair::Pair;
use super::range::{SAFE_NORMS, rescaled, rescaling_unit};
use super::rows::HashRowSpace;
use super::split::Measure;
use super::{Bounds, Estimator, sums};
use crate::sketch::error::finite_result;
use crate::sketch::shape::medians;
use crate::sketch::{Entry, Host, Result, View};

impl<H: Host> Estimator<H> {
    /// The inner product.
    pub fn dot(&mut self, a: &View, b: &View) -> Result<f64> {
        let pair = Pair::new(a, b, Measure::Product, &mut self.splitter)?;
        let units = pair.shared_dot() + pair.remaining_dot(&mut self.spaces).unwrap_or(0.0);
        finite_result("inner product", units / pair.units_in_one())
    }

    /// The inner product, with bounds.
    pub fn dot_bounds(&mut self, a: &View, b: &View, confidence: f64) -> Result<Bounds> {
        let estimate = self.dot(a, b)?;
        let relative_error = self.relative_error(a.config.combine(b.config)?, confidence)?;
        Ok(Bounds::around(estimate, self.dot_error(a, b, relative_error)?))
    }

    fn dot_error(&mut self, a: &View, b: &View, relative_error: f64) -> Result<f64> {
        let pair = Pair::new(a, b, Measure::Product, &mut self.splitter)?;
        if pair.product_is_known() {
            return Ok(0.0);
        }
        if relative_error.is_infinite() {
            return Ok(relative_error);
        }
        let (deviation, in_range) = deviation(&pair, &mut self.spaces);
        let (rounding, units_in_one) = (rounding_error(&pair, &mut self.spaces), pair.units_in_one());
        if !in_range && let Some(units) = self.rescaling_units(a, b) {
            let [a, b] = [(a, units[0]), (b, units[1])].map(|(sketch, unit)| rescaled(sketch, unit, self.host));
            return Ok(self.dot_error(&a.view(), &b.view(), relative_error)? * units[0] * units[1]);
        }
        Ok((deviation * relative_error + rounding) / units_in_one)
    }

    /// What to divide each sketch by, if either has values so large or small that their squares are lost.
    pub(super) fn rescaling_units(&mut self, a: &View, b: &View) -> Option<[f64; 2]> {
        let units = [a, b].map(|sketch| rescaling_unit(&[sketch], &mut self.spaces[0].cells));
        units[0].or(units[1]).map(|_| units.map(|unit| unit.unwrap_or(1.0)))
    }
}

/// The standard deviation of a hash row's estimate times sqrt(width), and whether all norms were in the safe range.
///
/// With `o` for a side's hashed keys and `r` for what its counters hold, a collision of keys i and j adds
/// M[i][j] = (ox + rx)[i] ry[j] + rx[i] oy[j], with a random sign. The variance is at most (|M|^2 + trace(M^2)) / width.
fn deviation<H: Host>(pair: &Pair, spaces: &mut [HashRowSpace<H>; 2]) -> (f64, bool) {
    let (shape, [mut a, mut b]) = (pair.config.shape(), pair.hash_rows(spaces));
    let [rx_rx, ry_ry, rx_ry, ox_rx, oy_ry, ox_ry, oy_rx] = medians(shape, |row| {
        let (rx, ry, ox, oy) = (a.counted.row(row), b.counted.row(row), &a.keys_to_hash, &b.keys_to_hash);
        let counters = |x: &[f64], y: &[f64]| if x.is_empty() { 0.0 } else { sums::dot(x, y) };
        let [ox_rx, oy_ry, ox_ry, oy_rx] =
            [(ox, rx), (oy, ry), (ox, ry), (oy, rx)].map(|(o, r)| if r.is_empty() { 0.0 } else { o.dot(row, r) });
        [counters(rx, rx), counters(ry, ry), counters(rx, ry), ox_rx, oy_ry, ox_ry, oy_rx]
    });
    let [ox, oy] = [0, 1].map(|side| pair.keys_to_hash(side));
    let [ox_ox, oy_oy, ox_oy] = [(ox, ox), (oy, oy), (ox, oy)].map(|(x, y)| sparse_dot(x, y));
    let in_range = [rx_rx + ox_ox, ry_ry + oy_oy].iter().all(|squares| SAFE_NORMS.contains(&squares.sqrt()));

    // Whole keys are not in their own side's counters, so those two products would be only noise.
    let [ox_rx, oy_ry] = [(0, ox_rx), (1, oy_ry)]
        .map(|(side, product)| if pair.sides[side].kept.partial.is_empty() { 0.0 } else { product });
    // Rounding may have hidden some of the counters' norms.
    let [rx_rx, ry_ry] = [(0, rx_rx), (1, ry_ry)]
        .map(|(side, squares)| (squares.sqrt() + pair.sides[side].rounding() * (shape.width() as f64).sqrt()).powi(2));
    // These are |M|^2 and trace(M^2) multiplied out, with the terms in pairs so that the order of the sides is no matter.
    let squares = rx_rx * ry_ry
        + (ox_ox * ry_ry + oy_oy * rx_rx)
        + 2.0 * (ox_rx * ry_ry + oy_ry * rx_rx + ox_rx * oy_ry).max(0.0);
    let crossed = (ox_ry * ox_ry + oy_rx * oy_rx) + 2.0 * rx_ry * (ox_ry + oy_rx + ox_oy);
    ((squares + (rx_ry * rx_ry + crossed).max(0.0)).sqrt(), in_range)
}

/// The inner product of two lists of entries in key order.
fn sparse_dot(x: &[Entry], y: &[Entry]) -> f64 {
    let (mut i, mut j, mut sum) = (0, 0, 0.0);
    while let (Some(x), Some(y)) = (x.get(i), y.get(j)) {
        sum += if x.key == y.key { x.value * y.value } else { 0.0 };
        (i, j) = (i + usize::from(x.key <= y.key), j + usize::from(y.key <= x.key));
    }
    sum
}

/// The most that rounded counters can have moved any hash row's inner product. Rounding errors can all
/// lean one way, as when they swallow a small difference, so this takes the worst case.
fn rounding_error<H: Host>(pair: &Pair, spaces: &mut [HashRowSpace<H>; 2]) -> f64 {
    let (shape, [a, b]) = (pair.config.shape(), pair.sides.map(View::rounding));
    if a == 0.0 && b == 0.0 {
        return 0.0;
    }
    let [x, y] = pair.hash_rows(spaces).map(|mut rows| {
        (0..shape.depth()).map(|row| rows.spilled(row).iter().map(|cell| cell.abs()).sum()).fold(0.0, f64::max)
    });
    shape.width() as f64 * (a * b) + (b * x + a * y)
}
