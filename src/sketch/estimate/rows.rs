//! Walking a sketch one row at a time, and taking the median of what the rows say.

use super::sums::Run;
use crate::sketch::counters::{Cells, spill_into_row};
use crate::sketch::hash::{Hasher, Placement};
use crate::sketch::host::scratch;
use crate::sketch::{Buffer, Entry, Frame, Host, Shape, View};

/// The memory for walking one side of a pair.
pub struct RowSpace<H: Host> {
    hasher: Option<Hasher<H>>,
    pub cells: Buffer<f64, H>,
}

impl<H: Host> RowSpace<H> {
    pub fn new(host: H) -> Self {
        Self { hasher: None, cells: Buffer::new_in(host) }
    }

    /// Walks the sketch's counters, with some `loose` keys placed beside them.
    #[inline(always)]
    pub fn walk<'a>(&'a mut self, sketch: &'a View, frame: Frame, loose: &[Entry]) -> Rows<'a, H> {
        let (shape, seed, host) = (frame.shape(), frame.seed(), *self.cells.allocator());
        self.hasher.take_if(|hasher| (hasher.shape(), hasher.seed()) != (shape, seed));
        let loose = match loose {
            [] => Placement::default(),
            _ => self.hasher.get_or_insert_with(|| Hasher::new(shape, seed, host)).place(loose),
        };
        let cells = sketch.counters.as_ref().map(|counters| &counters.cells);
        Rows { counted: Counted { cells, shape, space: &mut self.cells }, loose }
    }
}

pub struct Rows<'a, H: Host> {
    pub counted: Counted<'a, H>,
    /// Kept keys that must meet the other side through the hashes.
    pub loose: Placement<'a>,
}

impl<H: Host> Rows<'_, H> {
    /// The row as it would be with the loose keys spilled into it, left packed if there are none.
    #[inline]
    pub fn spilled_run(&mut self, row: usize) -> Run<'_> {
        if self.loose.is_empty() && self.counted.cells.is_some() {
            self.counted.run(row)
        } else {
            self.spilled(row).into()
        }
    }

    #[inline]
    pub fn spilled(&mut self, row: usize) -> &[f64] {
        let Counted { cells, shape, .. } = self.counted;
        if self.loose.is_empty() && cells.is_some() {
            return self.counted.row(row);
        }
        let spilled = scratch(self.counted.space, shape.width());
        spill_into_row(cells, &self.loose, row, spilled);
        spilled
    }
}

pub struct Counted<'a, H: Host> {
    cells: Option<&'a Cells<'a>>,
    shape: Shape,
    space: &'a mut Buffer<f64, H>,
}

impl<H: Host> Counted<'_, H> {
    /// A row as it is stored.
    #[inline]
    pub fn run(&self, row: usize) -> Run<'_> {
        Run(self.cells.copied().unwrap_or(Cells::Plain(&[])), self.shape.row(row).start)
    }

    /// A row unpacked, which is empty if the sketch has no counters.
    #[inline]
    pub fn row(&mut self, row: usize) -> &[f64] {
        self.space.allocator().check_interrupts();
        self.cells.map_or(&[], |cells| cells.slice(self.shape.row(row), self.space))
    }

    #[inline]
    pub fn cell(&mut self, row: usize, bucket: usize) -> f64 {
        let index = self.shape.row(row).start + bucket;
        self.cells.map_or(0.0, |cells| cells.slice(index..index + 1, self.space)[0])
    }
}

/// The median of the rows that give an estimate, and for an even count the mean of the middle two.
#[inline]
pub fn median(shape: Shape, mut estimate: impl FnMut(usize) -> Option<f64>) -> Option<f64> {
    let mut sorted = [0.0; Shape::MAX_DEPTH];
    let mut len = 0;
    for row in 0..shape.depth() {
        let Some(mut value) = estimate(row) else { continue };
        if value.is_nan() {
            return Some(value);
        }
        // An insertion sort without branches, as there are few rows and their order is random.
        for held in &mut sorted[..len] {
            (*held, value) = (if value < *held { value } else { *held }, if *held < value { value } else { *held });
        }
        sorted[len] = value;
        len += 1;
    }
    let (lower, upper) = (sorted[len.checked_sub(1)? / 2], sorted[len / 2]);
    Some(if len % 2 == 1 { upper } else { lower.midpoint(upper) })
}
