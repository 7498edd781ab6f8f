//! The one estimator, for exact, plain and skimmed sketches in any mix.
//!
//! Keys kept on both sides are multiplied exactly. Each hash row estimates the rest, and the median is taken.

mod bounds;
mod pair;
mod range;
mod rows;
mod split;
mod sums;

pub use self::bounds::Bounds;
use self::pair::Pair;
use self::range::{SAFE_NORMS, rescaled, rescaling_unit};
use self::rows::{HashRowSpace, median};
use self::split::Splitter;
use super::algebra::map;
use super::error::finite_result;
use super::{Entry, Host, Result, Scale, View};

/// Holds hash functions and working memory from one estimate to the next.
pub struct Estimator<H: Host> {
    splitter: Splitter<H>,
    spaces: [HashRowSpace<H>; 2],
    /// The last depth and confidence asked for, and how often they allow one hash row to be outside the bounds.
    row_failure: Option<((usize, f64), f64)>,
    host: H,
}

impl<H: Host> Estimator<H> {
    /// An estimator with no memory yet.
    pub fn new(host: H) -> Self {
        Self {
            splitter: Splitter::new(host),
            spaces: [(); 2].map(|()| HashRowSpace::new(host)),
            row_failure: None,
            host,
        }
    }

    /// The inner product.
    pub fn dot(&mut self, a: &View, b: &View) -> Result<f64> {
        let pair = Pair::new(a, b, &mut self.splitter)?;
        let units = pair.shared_dot() + pair.remaining_dot(&mut self.spaces).unwrap_or(0.0);
        finite_result("inner product", units / pair.units_in_one())
    }

    /// The L2 norm.
    pub fn norm(&mut self, a: &View) -> Result<f64> {
        Ok(norm(a, &mut self.spaces[0])? / a.scale.units_in_one())
    }

    /// The norm of `a - b`. Subtracting first is what keeps it accurate for nearly equal vectors.
    pub fn distance(&mut self, a: &View, b: &View) -> Result<f64> {
        self.at_one_scale(a, b, |estimator, a, b, scale| Ok(estimator.distance_in_units(a, b)? / scale.units_in_one()))
    }

    /// Measures two sketches at the finer of their scales, where equal values cancel exactly.
    #[inline]
    fn at_one_scale<T>(&mut self, a: &View, b: &View, measure: impl FnOnce(&mut Self, &View, &View, Scale) -> T) -> T {
        let (scale, host) = (a.scale.max(b.scale), self.host);
        let [finer_a, finer_b] = [a, b].map(|side| {
            let factor = side.scale.factor_to(scale).filter(|&factor| factor > 1.0)?;
            Some(map(&View { scale, ..*side }, |value| value * factor, host))
        });
        let [finer_a, finer_b] = [&finer_a, &finer_b].map(|finer| finer.as_ref().map(|finer| finer.view()));
        measure(self, finer_a.as_ref().unwrap_or(a), finer_b.as_ref().unwrap_or(b), scale)
    }

    fn distance_in_units(&mut self, a: &View, b: &View) -> Result<f64> {
        let distance = Pair::new(a, b, &mut self.splitter)?.squared_distance(&mut self.spaces).sqrt();
        if !SAFE_NORMS.contains(&distance)
            && let Some(unit) = rescaling_unit(&[a, b], &mut self.spaces[0].cells)
        {
            let [a, b] = [a, b].map(|sketch| rescaled(sketch, unit, self.host));
            return finite_result("distance", self.distance_in_units(&a.view(), &b.view())? * unit);
        }
        finite_result("distance", distance)
    }

    /// The cosine of the angle between the vectors, or none if either is zero.
    pub fn cosine(&mut self, a: &View, b: &View) -> Result<Option<f64>> {
        let (cosine, in_range) = Pair::new(a, b, &mut self.splitter)?.cosine(&mut self.spaces);
        if !in_range {
            let [unit_a, unit_b] = [a, b].map(|sketch| rescaling_unit(&[sketch], &mut self.spaces[0].cells));
            if unit_a.or(unit_b).is_some() {
                let [a, b] =
                    [(a, unit_a), (b, unit_b)].map(|(sketch, unit)| rescaled(sketch, unit.unwrap_or(1.0), self.host));
                return self.cosine(&a.view(), &b.view());
            }
        }
        Ok(cosine)
    }

    /// One key's value.
    pub fn get(&mut self, a: &View, key_type: &str, key: u64) -> Result<f64> {
        a.config.for_key(key_type)?;
        let kept = a.kept.get(key);
        if kept.is_some() || a.is_exact() {
            return Ok(kept.unwrap_or(0.0) / a.scale.units_in_one());
        }
        let mut rows = self.spaces[0].hash_rows(a, a.config, &[Entry { key, value: 1.0 }]);
        let value = median(a.config.shape(), |row| {
            rows.keys_to_hash.row(row).first().map(|placed| placed.value * rows.counted.cell(row, placed.bucket))
        });
        finite_result("value", value.unwrap_or(0.0) / a.scale.units_in_one())
    }
}

fn norm<H: Host>(a: &View, space: &mut HashRowSpace<H>) -> Result<f64> {
    let mut squares = sums::dot(a.kept.values, a.kept.values);
    if !a.is_exact() {
        let (shape, mut counted) = (a.config.shape(), space.hash_rows(a, a.config, &[]).counted);
        let row_squares = |row| Some(counted.row(row)).map(|cells| sums::dot(cells, cells));
        squares += median(shape, row_squares).unwrap_or(0.0);
    }
    if !SAFE_NORMS.contains(&squares.sqrt())
        && let Some(unit) = rescaling_unit(&[a], &mut space.cells)
    {
        let small = rescaled(a, unit, *space.cells.allocator());
        return finite_result("norm", norm(&small.view(), space)? * unit);
    }
    finite_result("norm", squares.sqrt())
}
