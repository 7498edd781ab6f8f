//! The error of each kind of sketch on a pair of vectors.

use ams::sketch::hash::mix;
use ams::sketch::{Bounds, Entry, Estimator, Heap, Mode, Shape, algebra};

use crate::data::Pair;
use crate::reference::{FastAgms, PrioritySample, median};
use crate::sketches::{Stored, Vector, summing, top_keys_found};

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

/// A way to get from rows to a stored sketch.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Route {
    Direct(Mode),
    /// The sum of so many skimmed sketches, each of a run of the rows.
    ByTime(usize),
    /// The same, each of a share of the keys.
    ByKey(usize),
    /// Skimmed with as many other rows, whose own skimmed sketch is then subtracted.
    Difference,
    /// Built twice as wide, scaled, compacted and resized.
    Compacted(Mode),
}

impl Route {
    pub fn build(self, shape: Shape, seed: i64, rows: &[Entry]) -> Stored {
        let skim = |rows: &[Entry]| Stored::build(Mode::Skim, shape, seed, rows);
        let sum = |parts: Vec<Stored>| Stored::of(summing(&parts).into_sketch());
        match self {
            Self::Direct(mode) => Stored::build(mode, shape, seed, rows),
            Self::ByTime(parts) => sum(rows.chunks(rows.len().div_ceil(parts)).map(skim).collect()),
            Self::ByKey(parts) => {
                let mut shards = vec![Vec::new(); parts];
                rows.iter().for_each(|&row| shards[(mix(!row.key) % parts as u64) as usize].push(row));
                sum(shards.iter().map(|rows| skim(rows)).collect())
            }
            Self::Difference => {
                let others = Vec::from_iter(
                    rows.iter().zip(rows.iter().rev()).map(|(row, other)| Entry { key: row.key, value: other.value }),
                );
                skim(&[rows, &others].concat())
                    .with_both(&skim(&others), |a, b| Stored::of(algebra::subtract(a, b, Heap).unwrap()))
            }
            Self::Compacted(mode) => {
                let wide = Stored::build(mode, crate::sketches::shape(2 * shape.width(), shape.depth()), seed, rows);
                let compact =
                    wide.with(|wide| algebra::compact(&algebra::divide(wide, 7.0, Heap).unwrap().view(), Heap));
                let narrow = algebra::resize(&compact.view(), shape, Heap).unwrap();
                Stored::of(algebra::multiply(&narrow.view(), 7.0, Heap).unwrap())
            }
        }
    }
}

/// What a sketch gives bounds for, in the order of [`Trial::bounds`]. The value is that of the first side's middle key.
pub const MEASURES: [&str; 4] = ["inner product", "distance", "cosine", "value"];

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

    pub fn by_route(&self, route: Route, shape: Shape) -> Point {
        self.stored(&self.pair, |seed, rows| route.build(shape, seed, rows))
    }

    /// For the first side's rows as a sum of 30 parts, and for their second half less their first. The least of ten seeds.
    pub fn top_keys_found(&self, shape: Shape, count: usize) -> [usize; 2] {
        let rows = &self.pair.sides[0];
        let (before, after) = rows.split_at(rows.len() / 2);
        let change =
            Vec::from_iter(before.iter().map(|row| Entry { value: -row.value, ..*row }).chain(after.iter().copied()));
        let difference = |seed| {
            let [a, b] = [after, before].map(|rows| Stored::build(Mode::Skim, shape, seed, rows));
            a.with_both(&b, |a, b| Stored::of(algebra::subtract(a, b, Heap).unwrap()))
        };
        let least = |rows, build: &dyn Fn(i64) -> Stored| {
            let vector = Vector::of(rows);
            (0..10).map(|seed| top_keys_found(&build(seed), &vector, count)).min().unwrap()
        };
        [least(rows, &|seed| Route::ByTime(30).build(shape, seed, rows)), least(&change, &difference)]
    }

    /// Before and after.
    pub fn compacted(&self, mode: Mode, shape: Shape) -> [Point; 2] {
        let build = |seed, rows: &[_]| Stored::build(mode, shape, seed, rows);
        let compact = |seed, rows: &[_]| Stored::of(build(seed, rows).with(|sketch| algebra::compact(sketch, Heap)));
        [self.stored(&self.summed, build), self.stored(&self.summed, compact)]
    }

    pub fn bounds(&self, route: Route, shape: Shape, confidence: f64, seeds: usize) -> [Coverage; 4] {
        let ([x, y], Entry { key, value }) =
            (self.pair.vectors(), self.summed.sides[0][self.summed.sides[0].len() / 2]);
        let squared_distance = x.dot(&x) + y.dot(&y) - 2.0 * self.truth;
        let truths = [self.truth, squared_distance.sqrt(), self.truth / (x.dot(&x) * y.dot(&y)).sqrt(), value];
        let mut estimator = Estimator::new(Heap);
        let runs = Vec::from_iter((0..seeds as i64).map(|seed| {
            let [a, b] = self.pair.sides.each_ref().map(|rows| route.build(shape, seed, rows));
            a.with_both(&b, |a, b| {
                let unknown = Bounds { estimate: 0.0, lower: -1.0, upper: 1.0 };
                let cosine = estimator.cosine_bounds(a, b, confidence).map(|bounds| bounds.unwrap_or(unknown));
                let value = estimator.get_bounds(a, "number", key, confidence);
                [estimator.dot_bounds(a, b, confidence), estimator.distance_bounds(a, b, confidence), cosine, value]
                    .map(Result::unwrap)
            })
        }));
        std::array::from_fn(|measure| {
            let (truth, runs) = (truths[measure], runs.iter().map(|run| run[measure]));
            // The truth is computed in floating point too.
            let slack = 1e-12 * truth.abs();
            let covered = runs.clone().filter(|run| run.lower - slack <= truth && truth <= run.upper + slack).count();
            let mut errors = Vec::from_iter(runs.clone().map(|run| (run.estimate - truth).abs()));
            errors.sort_by(f64::total_cmp);
            let half_width = median(runs.map(|run| (run.upper - run.lower) / 2.0).collect());
            let looseness = half_width / errors[(confidence * seeds as f64) as usize];
            Coverage { covered: covered as f64 / seeds as f64, looseness }
        })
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
