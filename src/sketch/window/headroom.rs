//! Proof that no sum over a frame rounds, in whatever order it is taken.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::sketch::View;

/// A decimal such as 0.25 is stored at scale 0. With nine places, it is still a multiple of this.
const FINEST_FRACTION: f64 = 1.0 / 512.0;

/// Floats hold twice as many units exactly, but [`remainder`] needs the margin.
const MOST_UNITS: f64 = (1_u64 << 52) as f64;

/// Bounds on the parts so far. It does not forget those that have left, which errs on the safe side.
#[derive(Clone, Copy, Default)]
pub struct Headroom {
    /// The most that one part adds to any sum.
    largest_part: f64,
    has_fractions: bool,
}

impl Headroom {
    /// After the old parts grow by `growth`, and `factor` times a new one makes `parts` in all. None if a sum may round.
    pub fn with(self, growth: f64, part: &View, factor: f64, parts: u64) -> Option<Self> {
        let mut numbers = Survey::default();
        numbers.add(part.kept.values);
        let mut magnitude: f64 = part.kept.values.iter().map(|value| value.abs()).sum();
        if let Some(counters) = &part.counters {
            numbers.add(&[counters.total]);
            let (cells, mut space) = (part.config.shape().cells(), [0.0; 512]);
            for start in (0..cells).step_by(space.len()) {
                let len = space.len().min(cells - start);
                counters.cells.copy_to(start, &mut space[..len]);
                dispatch!(Level::new(), simd => survey(simd, &mut numbers, &space[..len]));
                if numbers.finer_fractions != 0 {
                    return None;
                }
            }
            magnitude += f64::from_bits(numbers.largest);
        }
        let largest_part = (self.largest_part * growth).max(magnitude * factor);
        let has_fractions = self.has_fractions || numbers.fractions != 0;
        let limit = MOST_UNITS * if has_fractions { FINEST_FRACTION } else { 1.0 };
        let fits = magnitude.is_finite() && numbers.finer_fractions == 0 && largest_part * (parts as f64) < limit;
        fits.then_some(Self { largest_part, has_fractions })
    }
}

/// The bits of floats, which need no branch to combine.
#[derive(Default)]
struct Survey {
    largest: u64,
    fractions: u64,
    finer_fractions: u64,
}

impl Survey {
    #[inline(always)]
    fn add(&mut self, numbers: &[f64]) {
        for number in numbers.iter().map(|number| number.abs()) {
            let fraction = remainder(number, 1.0);
            self.largest = self.largest.max(number.to_bits());
            self.fractions |= fraction.to_bits();
            self.finer_fractions |= remainder(fraction, FINEST_FRACTION).to_bits();
        }
    }
}

#[simd]
fn survey<S: Simd>(_: S, survey: &mut Survey, numbers: &[f64]) {
    survey.add(numbers);
}

/// How far a magnitude of under [`MOST_UNITS`] is from a multiple of the unit, which is a power of two.
#[inline(always)]
fn remainder(magnitude: f64, unit: f64) -> f64 {
    (magnitude + MOST_UNITS * unit - MOST_UNITS * unit - magnitude).abs()
}
