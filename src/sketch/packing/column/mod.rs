//! A column of integers: a few low bits of each, and the rest of the outliers apart.
//!
//! A bitmap marks the outliers, and their high parts are another column, which
//! may have outliers of its own. That comes close to the entropy of sparse and
//! heavy-tailed counts, and still decodes in vectors with no branch.
//!
//! Integers are held as `u64`, in two's complement if the column is signed.

mod bound;
mod fields;
mod layout;
mod read;
mod unpack;
mod write;

pub use read::{Column, OutlierSpace, accumulate_gaps};
use serde::{Deserialize, Serialize};
pub use write::{put_ascending, put_integers, put_words};

/// A longer field might straddle nine bytes, so it takes all 64 bits instead.
const MAX_PARTIAL_BITS: u8 = 56;

/// A column nested this deep has no outliers.
const MAX_NESTING: u8 = 6;

/// A column's header. Its fields follow end to end, lowest bit first.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Layout {
    bits: u8,
    signed: bool,
    has_outliers: bool,
}

impl Layout {
    /// A field holds its integer plus this, so that it needs no sign.
    fn bias(self) -> u64 {
        if self.signed && self.bits > 0 { 1 << (self.bits - 1) } else { 0 }
    }

    fn mask(self) -> u64 {
        u64::MAX.unbounded_shr(64 - u32::from(self.bits))
    }

    fn field_bytes(self, len: usize) -> usize {
        (len * usize::from(self.bits)).div_ceil(8)
    }

    /// Every integer takes at least a bit, so a small value cannot stand for a huge column.
    fn is_valid(self, nesting: u8) -> bool {
        match self.has_outliers {
            true => self.bits <= MAX_PARTIAL_BITS && nesting < MAX_NESTING,
            false => matches!(self.bits, 1..=MAX_PARTIAL_BITS | 64),
        }
    }
}
