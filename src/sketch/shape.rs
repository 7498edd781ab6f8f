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
