//! Measures of two sketches: the part that is known exactly, and each hash row's estimate of the rest.

use super::range::SAFE_NORMS;
use super::rows::{HashRowSpace, HashRows};
use super::split::{Measure, Split, Splitter};
use super::sums::{self, Dot, Moments, SquaredDistance};
use crate::sketch::counters::Cells;
use crate::sketch::packing::small::SmallNumbers;
use crate::sketch::shape::median;
use crate::sketch::{Config, Entry, Host, Result, View};

/// Two sketches that can be combined.
pub struct Pair<'a> {
    pub config: Config<'a>,
    pub sides: [&'a View<'a>; 2],
    pub splits: [Split<'a>; 2],
}

impl<'a> Pair<'a> {
    #[inline]
    pub fn new<H: Host>(a: &'a View, b: &'a View, measure: Measure, splitter: &'a mut Splitter<H>) -> Result<Self> {
        let config = a.config.combine(b.config)?;
        // Every measure is symmetric to the last bit, and sums can read their first side packed.
        let is_packed =
            |side: &View| side.counters.as_ref().is_some_and(|counters| matches!(counters.cells, Cells::Packed(_)));
        let (a, b) = if is_packed(a) { (a, b) } else { (b, a) };
        Ok(Self { config, sides: [a, b], splits: splitter.split([a, b], measure) })
    }

    pub fn keys_to_hash(&self, side: usize) -> &'a [Entry] {
        self.splits[side].keys_to_hash
    }

    fn unmatched_squares(&self, side: usize) -> f64 {
        self.splits[side].unmatched.iter().fold(0.0, |squares, value| squares + value * value)
    }

    pub fn is_exact(&self) -> bool {
        self.sides.iter().all(|side| side.is_exact())
    }

    #[inline]
    pub fn hash_rows<'s, H: Host>(&'s self, [a, b]: &'s mut [HashRowSpace<H>; 2]) -> [HashRows<'s, H>; 2] {
        [
            a.hash_rows(self.sides[0], self.config, self.keys_to_hash(0)),
            b.hash_rows(self.sides[1], self.config, self.keys_to_hash(1)),
        ]
    }

    /// Both sides' counters as small integers, if they are all that the hash rows hold and give the floats' results.
    #[inline]
    fn small_counters(&self) -> Option<[SmallNumbers<'a>; 2]> {
        let hashes_no_key = self.splits.iter().all(|split| split.keys_to_hash.is_empty());
        let [x, y] = [self.sides[0].small_counters()?, self.sides[1].small_counters()?];
        (hashes_no_key && x.sums_are_exact(y, self.config.shape().width())).then_some([x, y])
    }

    /// One hash row's [`Moments`] of those counters.
    fn small_moments<H: Host>(
        &self,
        [x, y]: [SmallNumbers; 2],
        row: usize,
        spaces: &mut [HashRowSpace<H>; 2],
    ) -> [f64; 3] {
        let (shape, spaces) = (self.config.shape(), spaces.each_mut().map(|space| &mut space.small_cells));
        spaces[0].allocator().check_interrupts();
        x.moments(y, shape.row(row).start, shape.width(), spaces)
    }

    /// How many units of a product of the two sides' numbers make one.
    pub fn units_in_one(&self) -> f64 {
        self.sides[0].scale.units_in_one() * self.sides[1].scale.units_in_one()
    }

    pub fn shared_dot(&self) -> f64 {
        sums::dot(self.splits[0].shared, self.splits[1].shared)
    }

    /// Whether the shared keys make up all of the inner product.
    pub fn product_is_known(&self) -> bool {
        self.sides.iter().any(|side| side.is_exact())
            && self.keys_to_hash(0).is_empty()
            && self.keys_to_hash(1).is_empty()
    }

    /// The estimated part of the inner product, or none if nothing is left to estimate.
    pub fn remaining_dot<H: Host>(&self, spaces: &mut [HashRowSpace<H>; 2]) -> Option<f64> {
        let both_counted = self.sides.iter().all(|side| !side.is_exact());
        if self.product_is_known() {
            return None;
        }
        let shape = self.config.shape();
        if let Some([x, y]) = self.small_counters() {
            let space = &mut spaces[1].small_cells;
            return median(shape, |row| {
                space.allocator().check_interrupts();
                Some(x.dot(y, shape.row(row).start, shape.width(), space))
            });
        }
        let [mut a, mut b] = self.hash_rows(spaces);
        median(shape, |row| {
            // Kept keys are multiplied only by counters. Their collisions with each other would add noise and nothing else.
            let y = b.counted.row(row);
            let (x, crossed) = if b.keys_to_hash.is_empty() {
                (a.counted.as_stored(row), 0.0)
            } else {
                let x = a.counted.row(row);
                (x.into(), b.keys_to_hash.dot(row, x))
            };
            let [counted] = if both_counted { sums::of::<Dot, 1>(x, y) } else { [0.0] };
            Some(counted + (crossed + a.keys_to_hash.dot(row, y)))
        })
    }

    /// The squared distance: the part that is known, and the estimate of the rest.
    pub fn squared_distance<H: Host>(&self, spaces: &mut [HashRowSpace<H>; 2]) -> [f64; 2] {
        let [shared] = sums::of::<SquaredDistance, 1>(self.splits[0].shared, self.splits[1].shared);
        let known = shared + (self.unmatched_squares(0) + self.unmatched_squares(1));
        if self.is_exact() {
            return [known, 0.0];
        }
        let shape = self.config.shape();
        // In different units, the terms that cancel here might round.
        if let Some(counters) = self.small_counters().filter(|[x, y]| x.extent.unit == y.extent.unit) {
            let row_squares = |row| {
                let [xy, xx, yy] = self.small_moments(counters, row, spaces);
                Some(xx + yy - 2.0 * xy)
            };
            return [known, median(shape, row_squares).unwrap_or(0.0)];
        }
        let [mut a, mut b] = self.hash_rows(spaces);
        let row_squares = |row| Some(sums::of::<SquaredDistance, 1>(a.spilled_or_stored(row), b.spilled(row))[0]);
        [known, median(shape, row_squares).unwrap_or(0.0)]
    }

    /// The median of the hash rows' cosines, in which numerator and denominator err together, and whether all norms
    /// were in the safe range. `inspect` sees each such hash row's [`Moments`]: in all, and of the part that is estimated.
    pub fn cosine<H: Host>(
        &self,
        spaces: &mut [HashRowSpace<H>; 2],
        mut inspect: impl FnMut([f64; 3], [f64; 3]),
    ) -> (Option<f64>, bool) {
        let [xy, xx, yy] = sums::of::<Moments, 3>(self.splits[0].shared, self.splits[1].shared);
        let (xx, yy) = (xx + self.unmatched_squares(0), yy + self.unmatched_squares(1));
        let mut in_range = true;
        let mut cosine = |estimated @ [row_xy, row_xx, row_yy]: [f64; 3]| {
            let (xy, xx, yy) = (xy + row_xy, xx + row_xx, yy + row_yy);
            if SAFE_NORMS.contains(&xx.sqrt()) && SAFE_NORMS.contains(&yy.sqrt()) {
                inspect([xy, xx, yy], estimated);
            } else {
                in_range = false;
            }
            (xx * yy > 0.0).then(|| (xy / (xx * yy).sqrt()).clamp(-1.0, 1.0))
        };
        let cosine = if self.is_exact() {
            cosine([0.0; 3])
        } else if let Some(counters) = self.small_counters() {
            median(self.config.shape(), |row| cosine(self.small_moments(counters, row, spaces)))
        } else {
            let (shape, [mut a, mut b]) = (self.config.shape(), self.hash_rows(spaces));
            median(shape, |row| cosine(sums::of::<Moments, 3>(a.spilled_or_stored(row), b.spilled(row))))
        };
        (cosine, in_range)
    }
}
