//! What two sketches say about each other: the known part, and each row's estimate of the rest.

use super::range::SAFE;
use super::rows::{RowSpace, Rows, median};
use super::split::{Split, Splitter};
use super::sums;
use crate::sketch::{Frame, Host, Kept, Result, View};

/// Two sketches that can meet.
pub struct Pair<'a> {
    pub frame: Frame<'a>,
    pub sides: [&'a View<'a>; 2],
    pub split: Split<'a>,
}

impl<'a> Pair<'a> {
    #[inline]
    pub fn new<H: Host>(a: &'a View, b: &'a View, splitter: &'a mut Splitter<H>) -> Result<Self> {
        Ok(Self { frame: a.frame.meet(b.frame)?, sides: [a, b], split: splitter.split(a.kept, b.kept) })
    }

    /// This side's own keys, if the other side may hold some of them in its counters.
    fn loose(&self, side: usize) -> Kept<'a> {
        if self.sides[1 - side].is_exact() { Kept::default() } else { self.split.own[side] }
    }

    /// The squared norm of this side's own keys, if the other side surely lacks them.
    fn unmatched_squares(&self, side: usize) -> f64 {
        let values = self.split.own[side].values;
        if self.sides[1 - side].is_exact() { sums::dot(values, values) } else { 0.0 }
    }

    fn is_exact(&self) -> bool {
        self.sides.iter().all(|side| side.is_exact())
    }

    #[inline]
    fn walk<'s, H: Host>(&'s self, [a, b]: &'s mut [RowSpace<H>; 2]) -> [Rows<'s, H>; 2] {
        [a.walk(self.sides[0], self.frame, self.loose(0)), b.walk(self.sides[1], self.frame, self.loose(1))]
    }

    pub fn shared_dot(&self) -> f64 {
        sums::dot(self.split.shared[0], self.split.shared[1])
    }

    /// The estimated part of the inner product, or none if nothing is left to estimate.
    pub fn remaining_dot<H: Host>(&self, spaces: &mut [RowSpace<H>; 2]) -> Option<f64> {
        let both_counted = self.sides.iter().all(|side| !side.is_exact());
        if !both_counted && self.loose(0).is_empty() && self.loose(1).is_empty() {
            return None;
        }
        let [mut a, mut b] = self.walk(spaces);
        median(self.frame.shape(), |row| {
            // Kept keys meet only counters, never each other: that would add noise and nothing else.
            let (x, y) = (a.counted.row(row), b.counted.row(row));
            let counted = if both_counted { sums::dot(x, y) } else { 0.0 };
            Some(counted + (a.loose.dot(row, y) + b.loose.dot(row, x)))
        })
    }

    pub fn squared_distance<H: Host>(&self, spaces: &mut [RowSpace<H>; 2]) -> f64 {
        let [x, y] = self.split.shared;
        let known = sums::squared_distance(x, y) + (self.unmatched_squares(0) + self.unmatched_squares(1));
        if self.is_exact() {
            return known;
        }
        let [mut a, mut b] = self.walk(spaces);
        known
            + median(self.frame.shape(), |row| Some(sums::squared_distance(a.spilled(row), b.spilled(row))))
                .unwrap_or(0.0)
    }

    /// The median of the rows' cosines, in which numerator and denominator err together,
    /// and whether all norms were in the safe range.
    pub fn cosine<H: Host>(&self, spaces: &mut [RowSpace<H>; 2]) -> (Option<f64>, bool) {
        let [xy, xx, yy] = sums::moments(self.split.shared[0], self.split.shared[1]);
        let (xx, yy) = (xx + self.unmatched_squares(0), yy + self.unmatched_squares(1));
        let mut in_range = true;
        let mut cosine = |[row_xy, row_xx, row_yy]: [f64; 3]| {
            let (xx, yy) = (xx + row_xx, yy + row_yy);
            in_range &= SAFE.contains(&xx.sqrt()) && SAFE.contains(&yy.sqrt());
            (xx * yy > 0.0).then(|| ((xy + row_xy) / (xx * yy).sqrt()).clamp(-1.0, 1.0))
        };
        let cosine = if self.is_exact() {
            cosine([0.0; 3])
        } else {
            let [mut a, mut b] = self.walk(spaces);
            median(self.frame.shape(), |row| cosine(sums::moments(a.spilled(row), b.spilled(row))))
        };
        (cosine, in_range)
    }
}
