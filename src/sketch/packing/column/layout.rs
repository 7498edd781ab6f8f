//! Choosing a column's field length, by a fixed rule that makes the stored form canonical.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::{Layout, MAX_NESTING, MAX_PARTIAL_BITS};

/// A shorter column has no outliers.
pub const MIN_LEN_FOR_OUTLIERS: usize = 32;

/// What a nested column is charged, in bits, for its header and for the time it takes to read.
const COLUMN_OVERHEAD: usize = 64;

/// The bits that an integer needs, with its sign if the column has one. Zero needs none.
#[inline(always)]
pub fn length(value: u64, signed: bool) -> u8 {
    let folded = if signed { (value << 1) ^ (value as i64 >> 63) as u64 } else { value };
    64 - folded.leading_zeros() as u8
}

/// Marks which of 64 lengths pass `bits`.
#[inline(always)]
pub fn longer_than<S: Simd>(simd: S, lengths: &[u8; 64], bits: u8) -> u64 {
    u8x64::load_array_ref(simd, lengths).simd_gt(bits).to_bitmask()
}

impl Layout {
    pub(super) fn without_outliers(longest: u8, signed: bool) -> Self {
        Self { bits: if longest > MAX_PARTIAL_BITS { 64 } else { longest.max(1) }, signed, has_outliers: false }
    }

    /// The first step of the cheapest way to cut `len` integers of these lengths into nested columns.
    #[inline(always)]
    pub(super) fn cheapest<S: Simd>(simd: S, lengths: &[[u8; 64]], len: usize, signed: bool, nesting: u8) -> Self {
        let longest = lengths.as_flattened().iter().fold(0, |longest, &length| length.max(longest));
        let mut best = Self::without_outliers(longest, signed);
        if nesting == MAX_NESTING {
            return best;
        }

        // `rest[cut]` is the least cost of the bits above `cut`, for the integers that have any.
        let (longest, mut rest) = (usize::from(longest), [0; 64]);
        for cut in (0..longest).rev() {
            let mut count = 0;
            for lengths in lengths {
                count += longer_than(simd, lengths, cut as u8).count_ones() as usize;
            }
            let with_outliers = (cut + 1..longest).map(|next| count * (next - cut + 1) + rest[next]);
            rest[cut] = COLUMN_OVERHEAD + count + with_outliers.fold(count * (longest - cut), usize::min);
        }

        let mut least_cost = len * usize::from(best.bits);
        for bits in (0..longest.min(usize::from(MAX_PARTIAL_BITS) + 1)).rev() {
            let cost = len * (bits + 1) + rest[bits];
            if cost < least_cost {
                (least_cost, best) = (cost, Self { bits: bits as u8, signed, has_outliers: true });
            }
        }
        best
    }
}
