//! The error of each kind of sketch on a pair of vectors.

use ams::sketch::{Entry, Estimator, Heap, Mode, Shape, algebra};

use crate::data::Pair;
use crate::reference::{FastAgms, PrioritySample, median};
use crate::sketches::{Stored, summing};

const SEEDS: i64 = 100;

/// Mean stored bytes of one sketch, and mean relative error.
#[derive(Debug, Clone, Copy)]
pub struct Point {
    pub bytes: f64,
    pub error: f64,
}

pub struct Coverage {
    /// The share of seeds whose bounds hold the truth.
    pub covered: f64,
    /// The median half-width, over the error that bounds of this confidence would just cover.
    pub looseness: f64,
}

pub struct Trial {
    pub pair: Pair,
    pub summed: Pair,
    truth: f64,
}

impl Trial {
    pub fn new(pair: Pair) -> Self {
        let [x, y] = pair.vectors();
        Self { summed: pair.summed(), truth: x.dot(&y), pair }
    }

    /// `run` gives a size and an estimate for a seed.
    fn mean(&self, run: impl Fn(i64) -> (f64, f64)) -> Point {
        let (bytes, error) = (0..SEEDS).map(run).fold((0.0, 0.0), |(bytes, error), (size, estimate)| {
            (bytes + size, error + (estimate / self.truth - 1.0).abs())
        });
        Point { bytes: bytes / SEEDS as f64, error: error / SEEDS as f64 }
    }

    fn stored(&self, pair: &Pair, build: impl Fn(i64, &[Entry]) -> Stored) -> Point {
        self.mean(|seed| {
            let [a, b] = pair.sides.each_ref().map(|rows| build(seed, rows));
            ((a.0.len() + b.0.len()) as f64 / 2.0, a.dot(&b))
        })
    }

    /// Row order does not matter to it, so the shorter input will do.
    pub fn plain(&self, shape: Shape) -> Point {
        self.stored(&self.summed, |seed, rows| Stored::build(Mode::Plain, shape, seed, rows))
    }

    pub fn skimmed(&self, shape: Shape, pair: &Pair) -> Point {
        self.stored(pair, |seed, rows| Stored::build(Mode::Skim, shape, seed, rows))
    }

    /// The sum of stored skimmed sketches, each of a run of the rows.
    pub fn rolled_up(&self, shape: Shape, parts: usize) -> Point {
        self.stored(&self.pair, |seed, rows| {
            let parts =
                rows.chunks(rows.len().div_ceil(parts)).map(|part| Stored::build(Mode::Skim, shape, seed, part));
            Stored::of(summing(&Vec::from_iter(parts)).into_sketch())
        })
    }

    /// Before and after.
    pub fn compacted(&self, mode: Mode, shape: Shape) -> [Point; 2] {
        let build = |seed, rows: &[_]| Stored::build(mode, shape, seed, rows);
        let compact = |seed, rows: &[_]| Stored::of(build(seed, rows).with(|sketch| algebra::compact(sketch, Heap)));
        [self.stored(&self.summed, build), self.stored(&self.summed, compact)]
    }

    pub fn bounds(&self, mode: Mode, shape: Shape, confidence: f64, seeds: usize) -> Coverage {
        let (mut errors, mut half_widths, mut estimator) = (Vec::new(), Vec::new(), Estimator::new(Heap));
        for seed in 0..seeds as i64 {
            let [a, b] = self.pair.sides.each_ref().map(|rows| Stored::build(mode, shape, seed, rows));
            let bounds = a.with_both(&b, |a, b| estimator.dot_bounds(a, b, confidence)).unwrap();
            errors.push((bounds.estimate - self.truth).abs());
            half_widths.push(bounds.upper - bounds.estimate);
        }
        let covered = errors.iter().zip(&half_widths).filter(|(error, half_width)| error <= half_width).count();
        errors.sort_by(f64::total_cmp);
        let looseness = median(half_widths) / errors[(confidence * seeds as f64) as usize];
        Coverage { covered: covered as f64 / seeds as f64, looseness }
    }

    pub fn fast_agms(&self, bytes: f64, counter_bytes: usize) -> Point {
        self.mean(|seed| {
            let [a, b] =
                self.summed.sides.each_ref().map(|rows| FastAgms::of_size(bytes as usize, counter_bytes, seed, rows));
            (bytes, a.dot(&b))
        })
    }

    pub fn priority_sampling(&self, bytes: f64) -> Point {
        self.mean(|seed| {
            let [a, b] = self.summed.sides.each_ref().map(|rows| PrioritySample::of_size(bytes as usize, seed, rows));
            (bytes, a.dot(&b))
        })
    }
}
