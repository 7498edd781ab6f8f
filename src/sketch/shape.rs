//! How many counters a sketch has.

use std::fmt;
use std::ops::Range;

use super::{Error, Result};

/// `depth` hash rows of `width` counters, within the limits below.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    width: u32,
    depth: u8,
}

impl Shape {
    /// The most counters in a hash row.
    pub const MAX_WIDTH: usize = 1 << 24;
    /// The most hash rows.
    pub const MAX_DEPTH: usize = 31;
    /// The most counters in all.
    pub const MAX_CELLS: usize = 1 << 25;

    /// Checks a width and a depth against the limits.
    pub fn new(width: i64, depth: i64) -> Result<Self> {
        let fits = |value, limit: usize| (1..=limit as i64).contains(&value);
        if fits(width, Self::MAX_WIDTH) && fits(depth, Self::MAX_DEPTH) && fits(width * depth, Self::MAX_CELLS) {
            Ok(Self { width: width as u32, depth: depth as u8 })
        } else {
            Err(Error::ShapeOutOfRange { width, depth })
        }
    }

    /// The counters in each hash row. More make the error smaller.
    pub fn width(self) -> usize {
        self.width as usize
    }

    /// The number of hash rows. More make a large error rarer.
    pub fn depth(self) -> usize {
        self.depth as usize
    }

    /// The number of counters in all.
    pub fn cells(self) -> usize {
        self.width() * self.depth()
    }

    /// The most keys that a stored sketch keeps.
    pub fn kept_limit(self) -> usize {
        self.width() / 4
    }

    /// Whether a skimmed sketch may keep keys in part. With fewer counters it could not tell when they cancel one.
    pub fn keeps_partial_keys(self) -> bool {
        self.width >= 64
    }

    /// Where a hash row lies among all the cells.
    pub(super) fn row(self, row: usize) -> Range<usize> {
        row * self.width()..(row + 1) * self.width()
    }
}

impl Default for Shape {
    fn default() -> Self {
        Self { width: 4096, depth: 3 }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {}", self.width, self.depth)
    }
}

/// The median of the hash rows that give an estimate, and for an even count the mean of the middle two.
#[inline]
pub fn median(shape: Shape, mut estimate: impl FnMut(usize) -> Option<f64>) -> Option<f64> {
    let mut sorted = [0.0; Shape::MAX_DEPTH];
    let mut len = 0;
    for row in 0..shape.depth() {
        let Some(mut value) = estimate(row) else { continue };
        if value.is_nan() {
            return Some(value);
        }
        // An insertion sort without branches, as they are few and their order is random.
        for held in &mut sorted[..len] {
            (*held, value) = (if value < *held { value } else { *held }, if *held < value { value } else { *held });
        }
        sorted[len] = value;
        len += 1;
    }
    let (lower, upper) = (sorted[len.checked_sub(1)? / 2], sorted[len / 2]);
    Some(if len % 2 == 1 { upper } else { lower.midpoint(upper) })
}

/// The median of each of several estimates that the hash rows make together.
pub fn medians<const N: usize>(shape: Shape, mut estimates: impl FnMut(usize) -> [f64; N]) -> [f64; N] {
    let mut rows = [[0.0; N]; Shape::MAX_DEPTH];
    (0..shape.depth()).for_each(|row| rows[row] = estimates(row));
    std::array::from_fn(|index| median(shape, |row| Some(rows[row][index])).unwrap_or(0.0))
}
