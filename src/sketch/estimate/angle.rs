//! The cosine and its bounds.

use std::f64::consts::PI;

use super::pair::Pair;
use super::range::rescaled;
use super::split::Measure;
use super::{Bounds, Estimator};
use crate::sketch::{Host, Result, View};

impl<H: Host> Estimator<H> {
    /// The cosine of the angle between the vectors, or none if either is zero.
    pub fn cosine(&mut self, a: &View, b: &View) -> Result<Option<f64>> {
        self.inspected_cosine(a, b, &mut |_, _, _| {})
    }

    /// The cosine, with bounds from -1 to 1.
    ///
    /// For unit vectors, tan^2(angle / 2) is |x - y|^2 / |x + y|^2. A hash row has both of those to within a share of
    /// their estimated parts, so the bounds are a factor on that tangent, and are narrowest for nearly equal vectors.
    pub fn cosine_bounds(&mut self, a: &View, b: &View, confidence: f64) -> Result<Option<Bounds>> {
        let config = a.config.combine(b.config)?;
        let relative_error = self.relative_error(config, confidence)?;
        let (mut deviation, mut rounding) = (0.0_f64, 0.0_f64);
        let mut inspect =
            |sides: [&View; 2], [xy, xx, yy]: [f64; 3], [estimated_xy, estimated_xx, estimated_yy]: [f64; 3]| {
                let shares = [-2.0, 2.0].map(|sign| {
                    let all = 2.0 + sign * xy / (xx * yy).sqrt();
                    let estimated = estimated_xx / xx + estimated_yy / yy + sign * estimated_xy / (xx * yy).sqrt();
                    // Below that, the quotient is lost to floating point.
                    if all > 1e-9 { (estimated / all).clamp(0.0, 1.0) } else { 1.0 }
                });
                deviation = deviation.max((2.0 * (shares[0].powi(2) + shares[1].powi(2))).sqrt());
                // The most by which rounding can have turned each vector.
                let turns = [(sides[0], xx), (sides[1], yy)].map(|(side, squares)| {
                    let sine = side.rounding() * (config.shape().width() as f64 / squares).sqrt();
                    if sine >= 1.0 { PI } else { sine.asin() }
                });
                rounding = rounding.max(turns[0] + turns[1]);
            };
        let Some(estimate) = self.inspected_cosine(a, b, &mut inspect)? else { return Ok(None) };
        if a.is_exact() && b.is_exact() {
            return Ok(Some(Bounds::exactly(estimate)));
        }
        let (error, tangent) = (deviation * relative_error, (estimate.acos() / 2.0).tan());
        if error >= 1.0 || relative_error.is_infinite() {
            return Ok(Some(Bounds { estimate, lower: -1.0, upper: 1.0 }));
        }
        let factor = (1.0 - error).sqrt();
        let lower = (2.0 * (tangent / factor).atan() + rounding).min(PI).cos();
        let upper = (2.0 * (tangent * factor).atan() - rounding).max(0.0).cos();
        Ok(Some(Bounds { estimate, lower: lower.min(estimate), upper: upper.max(estimate) }))
    }

    /// `inspect` is as for [`Pair::cosine`], and is also given the two sides.
    #[inline]
    fn inspected_cosine(
        &mut self,
        a: &View,
        b: &View,
        inspect: &mut impl FnMut([&View; 2], [f64; 3], [f64; 3]),
    ) -> Result<Option<f64>> {
        let pair = Pair::new(a, b, Measure::Difference, &mut self.splitter)?;
        let (cosine, in_range) = pair.cosine(&mut self.spaces, |all, estimated| inspect(pair.sides, all, estimated));
        if !in_range && let Some(units) = self.rescaling_units(a, b) {
            let [a, b] = [(a, units[0]), (b, units[1])].map(|(sketch, unit)| rescaled(sketch, unit, self.host));
            return self.inspected_cosine(&a.view(), &b.view(), inspect);
        }
        Ok(cosine)
    }
}
