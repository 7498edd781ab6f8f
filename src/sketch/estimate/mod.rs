//! The one estimator, for exact, plain and skimmed sketches in any mix.
//!
//! Keys kept on both sides are multiplied exactly. Each hash row estimates the rest, and the median is taken.

mod angle;
mod bounds;
mod dot;
mod keys;
mod pair;
mod range;
mod rows;
mod split;
mod sums;

pub use self::bounds::Bounds;
use self::pair::Pair;
use self::range::{SAFE_NORMS, rescaled, rescaling_unit};
use self::rows::HashRowSpace;
use self::split::{Measure, Splitter};
use super::algebra::map;
use super::error::finite_result;
use super::host::collect;
use super::shape::median;
use super::{Host, Result, View};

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
        let spaces = [(); 2].map(|()| HashRowSpace::new(host));
        Self { splitter: Splitter::new(host), spaces, row_failure: None, host }
    }

    /// The L2 norm.
    pub fn norm(&mut self, a: &View) -> Result<f64> {
        Ok(self.norm_in_units(a)? / a.scale.units_in_one())
    }

    fn norm_in_units(&mut self, a: &View) -> Result<f64> {
        let partial = collect(a.kept.partial_entries(), self.host);
        let mut squares = match partial.is_empty() {
            true => sums::dot(a.kept.values, a.kept.values),
            false => a.kept.whole_entries().map(|entry| entry.value * entry.value).sum(),
        };
        if !a.is_exact() {
            let mut rows = self.spaces[0].hash_rows(a, a.config, &partial);
            let row_squares = |row| Some(rows.spilled(row)).map(|cells| sums::dot(cells, cells));
            squares += median(a.config.shape(), row_squares).unwrap_or(0.0);
        }
        if !SAFE_NORMS.contains(&squares.sqrt())
            && let Some(unit) = rescaling_unit(&[a], &mut self.spaces[0].cells)
        {
            return finite_result("norm", self.norm_in_units(&rescaled(a, unit, self.host).view())? * unit);
        }
        finite_result("norm", squares.sqrt())
    }

    /// The norm of `a - b`. Subtracting first is what keeps it accurate for nearly equal vectors.
    pub fn distance(&mut self, a: &View, b: &View) -> Result<f64> {
        Ok(self.distance_within(a, b, 0.0)?.estimate)
    }

    /// The distance, with bounds.
    pub fn distance_bounds(&mut self, a: &View, b: &View, confidence: f64) -> Result<Bounds> {
        // A hash row's estimate of a squared norm has a standard deviation of sqrt(2 / width) times it, at most.
        let relative_error = self.relative_error(a.config.combine(b.config)?, confidence)?;
        self.distance_within(a, b, std::f64::consts::SQRT_2 * relative_error)
    }

    /// Measures at the finer of the two scales, where equal values cancel exactly.
    #[inline]
    fn distance_within(&mut self, a: &View, b: &View, relative_error: f64) -> Result<Bounds> {
        let (scale, host) = (a.scale.max(b.scale), self.host);
        let finer = [a, b].map(|side| {
            let factor = side.scale.factor_to(scale).filter(|&factor| factor > 1.0)?;
            Some(map(&View { scale, ..*side }, |value| value * factor, host))
        });
        let [finer_a, finer_b] = finer.each_ref().map(|finer| finer.as_ref().map(|finer| finer.view()));
        let units =
            self.distance_in_units(finer_a.as_ref().unwrap_or(a), finer_b.as_ref().unwrap_or(b), relative_error)?;
        finite_result("distance", units.estimate)?;
        Ok(units.map(|units| units / scale.units_in_one()))
    }

    /// `relative_error` is that of the estimated part of the squared distance.
    fn distance_in_units(&mut self, a: &View, b: &View, relative_error: f64) -> Result<Bounds> {
        let pair = Pair::new(a, b, Measure::Difference, &mut self.splitter)?;
        let [known, estimated] = pair.squared_distance(&mut self.spaces);
        let (estimate, is_exact, width) = ((known + estimated).sqrt(), pair.is_exact(), pair.config.shape().width());
        if !SAFE_NORMS.contains(&estimate)
            && let Some(unit) = rescaling_unit(&[a, b], &mut self.spaces[0].cells)
        {
            let [a, b] = [a, b].map(|sketch| rescaled(sketch, unit, self.host));
            return Ok(self.distance_in_units(&a.view(), &b.view(), relative_error)?.map(|small| small * unit));
        }
        if is_exact || relative_error == 0.0 {
            return Ok(Bounds::exactly(estimate));
        }
        let rounding = (a.rounding() + b.rounding()) * (width as f64).sqrt();
        let least = (estimated.sqrt() - rounding).max(0.0).powi(2) / (1.0 + relative_error);
        let most = (estimated.sqrt() + rounding).powi(2) / (1.0 - relative_error);
        let upper = if relative_error < 1.0 { (known + most).sqrt() } else { f64::INFINITY };
        Ok(Bounds { estimate, lower: (known + least).sqrt().min(estimate), upper: upper.max(estimate) })
    }
}
