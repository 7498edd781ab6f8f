//! Walking a sketch one row at a time, and taking the median of what the rows say.

use crate::sketch::hash::{Hasher, Slots};
use crate::sketch::host::scratch;
use crate::sketch::{Buffer, Frame, Host, Kept, Shape, View};

/// The memory for walking one side of a pair.
pub struct RowSpace<H: Host> {
    hasher: Option<Hasher<H>>,
    pub cells: Buffer<f64, H>,
}

impl<H: Host> RowSpace<H> {
    pub fn new(host: H) -> Self {
        Self { hasher: None, cells: Buffer::new_in(host) }
    }

    /// Walks the sketch's counters, with `loose` keys placed beside them.
    #[inline]
    pub fn walk<'a>(&'a mut self, sketch: &'a View, frame: Frame, loose: Kept<'a>) -> Rows<'a, H> {
        let (shape, seed, host) = (frame.shape(), frame.seed(), *self.cells.allocator());
        self.hasher.take_if(|hasher| (hasher.shape(), hasher.seed()) != (shape, seed));
        let slots = match loose.is_empty() {
            true => Slots::default(),
            false => self.hasher.get_or_insert_with(|| Hasher::new(shape, seed, host)).slots(loose.keys),
        };
        Rows {
            counted: Counted { sketch, shape, space: &mut self.cells },
            loose: Loose { slots, values: loose.values },
        }
    }
}

pub struct Rows<'a, H: Host> {
    pub counted: Counted<'a, H>,
    pub loose: Loose<'a>,
}

impl<H: Host> Rows<'_, H> {
    /// The row as it would be with the loose keys spilled into it.
    pub fn spilled(&mut self, row: usize) -> &[f64] {
        let Counted { sketch, shape, .. } = self.counted;
        if self.loose.values.is_empty() && !sketch.is_exact() {
            return self.counted.row(row);
        }
        let cells = scratch(self.counted.space, shape.width());
        match &sketch.counters {
            Some(counters) => counters.cells.copy_to(shape.row(row).start, cells),
            None => cells.fill(0.0),
        }
        for (slot, &value) in self.loose.slots.row(row).zip(self.loose.values) {
            cells[slot.bucket()] += slot.signed(value);
        }
        cells
    }
}

pub struct Counted<'a, H: Host> {
    sketch: &'a View<'a>,
    shape: Shape,
    space: &'a mut Buffer<f64, H>,
}

impl<H: Host> Counted<'_, H> {
    /// Empty if the sketch has no counters.
    #[inline]
    pub fn row(&mut self, row: usize) -> &[f64] {
        self.space.allocator().check_interrupts();
        self.cells(self.shape.row(row))
    }

    #[inline]
    pub fn cell(&mut self, row: usize, bucket: usize) -> f64 {
        let index = self.shape.row(row).start + bucket;
        self.cells(index..index + 1).first().copied().unwrap_or(0.0)
    }

    #[inline]
    fn cells(&mut self, range: std::ops::Range<usize>) -> &[f64] {
        self.sketch.counters.as_ref().map_or(&[], |counters| counters.cells.slice(range, self.space))
    }
}

/// Kept keys that must meet the other side through the hashes.
pub struct Loose<'a> {
    pub slots: Slots<'a>,
    values: &'a [f64],
}

impl Loose<'_> {
    /// Their inner product with a row of counters.
    #[inline]
    pub fn dot(&self, row: usize, cells: &[f64]) -> f64 {
        self.slots.row(row).zip(self.values).map(|(slot, &value)| slot.signed(value) * cells[slot.bucket()]).sum()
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
            (*held, value) = (value.min(*held), value.max(*held));
        }
        sorted[len] = value;
        len += 1;
    }
    (len > 0).then(|| sorted[(len - 1) / 2].midpoint(sorted[len / 2]))
}
