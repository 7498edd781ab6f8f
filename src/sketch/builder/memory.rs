//! How much memory a builder can come to hold, for a planner that must decide how many fit at once.

use super::late::SPILLED_KEYS_PER_BUCKET;
use super::{Mode, partial, recovery, small_sums};
use crate::sketch::hash::{BATCH, Placed};
use crate::sketch::{Entry, Shape};

/// The builder's own fields, its hash functions and the allocator's headers.
const OVERHEAD_BYTES: usize = 2048;

impl Mode {
    /// The bytes that a builder of this shape holds once it has seen very many keys.
    pub fn full_state_bytes(self, shape: Shape) -> usize {
        let counters = shape.cells() * size_of::<f64>();
        let batches = BATCH * (size_of::<Entry>() + shape.depth() * size_of::<Placed>());
        let keys = match self {
            Self::Plain => table_bytes(self.exact_capacity(shape)),
            Self::Skim | Self::Merge => {
                // Late keys wait in a table of their own, and end in the main one.
                let (late, all) = (shape.width(), self.exact_capacity(shape) + shape.width());
                // A filter has a byte for each key that it has room for.
                let spilled = SPILLED_KEYS_PER_BUCKET * shape.width();
                table_bytes(all) + table_bytes(late) + table_bytes(partial::capacity(shape)) + spilled
            }
        };
        let merging = if self == Self::Merge { recovery::bytes(shape) + small_sums::bytes(shape) } else { 0 };
        OVERHEAD_BYTES + counters + batches + keys + merging
    }

    /// The most that each row can add, on average, to a builder that is not yet full.
    pub fn state_bytes_per_row(self, shape: Shape) -> usize {
        // Buffers grow to as much as four times what they hold.
        self.full_state_bytes(shape) / self.exact_capacity(shape).max(1) + 4 * size_of::<Entry>()
    }
}

/// A hash table has a power of two of slots, at most 7/8 of them full, and for each a control byte and two of filter.
fn table_bytes(keys: usize) -> usize {
    (keys * 8).div_ceil(7).next_power_of_two() * (size_of::<Entry>() + 3)
}
