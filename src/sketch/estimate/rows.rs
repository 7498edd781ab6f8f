//! Reading a sketch one hash row at a time.

use super::sums::CellsFrom;
use crate::sketch::counters::{Cells, spill_into_row};
use crate::sketch::hash::{Hasher, Placement};
use crate::sketch::host::scratch;
use crate::sketch::packing::small::Vector;
use crate::sketch::{Buffer, Config, Entry, Host, Shape, View};

/// The memory for reading one side of a pair.
pub struct HashRowSpace<H: Host> {
    hasher: Option<Hasher<H>>,
    pub cells: Buffer<f64, H>,
    pub small_cells: Buffer<Vector, H>,
}

impl<H: Host> HashRowSpace<H> {
    pub fn new(host: H) -> Self {
        Self { hasher: None, cells: Buffer::new_in(host), small_cells: Buffer::new_in(host) }
    }

    /// The sketch's counters, and the buckets that some of its kept keys hash to.
    #[inline(always)]
    pub fn hash_rows<'a>(&'a mut self, sketch: &'a View, config: Config, keys_to_hash: &[Entry]) -> HashRows<'a, H> {
        let (shape, seed, host) = (config.shape(), config.seed(), *self.cells.allocator());
        self.hasher.take_if(|hasher| (hasher.shape(), hasher.seed()) != (shape, seed));
        let keys_to_hash = match keys_to_hash {
            [] => Placement::default(),
            _ => self.hasher.get_or_insert_with(|| Hasher::new(shape, seed, host)).place(keys_to_hash),
        };
        let cells = sketch.counters.as_ref().map(|counters| &counters.cells);
        HashRows { counted: CounterRows { cells, shape, space: &mut self.cells }, keys_to_hash }
    }
}

pub struct HashRows<'a, H: Host> {
    pub counted: CounterRows<'a, H>,
    /// Kept keys that the other side may have in its counters.
    pub keys_to_hash: Placement<'a>,
}

impl<H: Host> HashRows<'_, H> {
    /// The hash row as it would be with the hashed keys spilled into it, left packed if there are none.
    #[inline]
    pub fn spilled_or_stored(&mut self, row: usize) -> CellsFrom<'_> {
        if self.keys_to_hash.is_empty() && self.counted.cells.is_some() {
            self.counted.as_stored(row)
        } else {
            self.spilled(row).into()
        }
    }

    #[inline]
    pub fn spilled(&mut self, row: usize) -> &[f64] {
        let CounterRows { cells, shape, .. } = self.counted;
        if self.keys_to_hash.is_empty() && cells.is_some() {
            return self.counted.row(row);
        }
        let spilled = scratch(self.counted.space, shape.width());
        spill_into_row(cells, &self.keys_to_hash, row, spilled);
        spilled
    }
}

pub struct CounterRows<'a, H: Host> {
    cells: Option<&'a Cells<'a>>,
    shape: Shape,
    space: &'a mut Buffer<f64, H>,
}

impl<H: Host> CounterRows<'_, H> {
    /// A hash row as it is stored.
    #[inline]
    pub fn as_stored(&self, row: usize) -> CellsFrom<'_> {
        CellsFrom(self.cells.copied().unwrap_or(Cells::Plain(&[])), self.shape.row(row).start)
    }

    /// A hash row unpacked, which is empty if the sketch has no counters.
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
