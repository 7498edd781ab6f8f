//! Moving the lanes that some marks pick. AVX-512 has instructions for that, and other CPUs shuffle a block at a time.

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use super::{BLOCK_BYTES, Lanes, first_bits, has_avx512, join_blocks};

/// For each set of marks that a block can have, where each of its bytes comes from.
pub type Shuffles = [[u8; BLOCK_BYTES]];

/// An index that makes a shuffle give zero.
const NO_BYTE: u8 = 0x80;

/// The shuffles that move a block's first lanes to its marked places.
pub const fn expanding_shuffles<const MARK_SETS: usize>() -> [[u8; BLOCK_BYTES]; MARK_SETS] {
    let lane_bytes = BLOCK_BYTES / MARK_SETS.ilog2() as usize;
    let (mut shuffles, mut index) = ([[NO_BYTE; BLOCK_BYTES]; MARK_SETS], 0);
    while index < MARK_SETS * BLOCK_BYTES {
        let (marks, byte) = (index / BLOCK_BYTES, index % BLOCK_BYTES);
        let mark = 1 << (byte / lane_bytes);
        if marks & mark != 0 {
            let source_lane = (marks & (mark - 1)).count_ones() as usize;
            shuffles[marks][byte] = (source_lane * lane_bytes + byte % lane_bytes) as u8;
        }
        index += 1;
    }
    shuffles
}

#[derive(Clone, Copy)]
pub struct LaneMover<S, V> {
    simd: S,
    /// Zeros that the compiler cannot see. Given plain zeros it picks instructions that,
    /// on AMD's Zen 5, wait for their register's last value and take three times as long.
    zeros: V,
}

impl<S: Simd, V: Lanes<S>> LaneMover<S, V> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { simd, zeros: V::repeat(simd, std::hint::black_box(0)) }
    }

    /// The marked lanes, moved to the front.
    #[inline(always)]
    pub fn compress(self, lanes: V, marks: impl Into<u64>) -> V {
        lanes.compress_merge(V::Mask::from_bitmask(self.simd, marks.into()), self.zeros)
    }

    /// Takes an integer off `source` for each mark, and puts them in the marked lanes, with zeros between.
    ///
    /// # Safety
    /// There must be a whole vector to read at `source`.
    #[inline(always)]
    pub unsafe fn expand(self, source: &mut *const V::Element, marks: u64) -> V {
        let simd = self.simd;
        if has_avx512::<S>() {
            // SAFETY: as the caller promises.
            let lanes = V::from_slice(simd, unsafe { std::slice::from_raw_parts(*source, V::LEN) });
            let marks = marks & first_bits(V::LEN);
            *source = source.wrapping_add(marks.count_ones() as usize);
            return lanes.expand_merge(V::Mask::from_bitmask(simd, marks), self.zeros);
        }
        let [mut blocks, mut shuffles] = [[u8x16::splat(simd, 0); 4]; 2];
        for block in 0..4 {
            let marks = marks >> (block * V::LEN / 4) & first_bits(V::LEN / 4);
            // SAFETY: the blocks before this one have taken no more than their own length.
            blocks[block] = u8x16::load_array_ref(simd, unsafe { &*source.cast() });
            shuffles[block] = u8x16::load_array_ref(simd, &V::EXPANDING_SHUFFLES[marks as usize]);
            *source = source.wrapping_add(marks.count_ones() as usize);
        }
        // AVX2 shuffles two blocks at once, and gives zero for `NO_BYTE` without being asked.
        if S::u8s::LEN == 2 * BLOCK_BYTES {
            return V::from_bytes(join_blocks(blocks).swizzle_dyn_within_blocks(join_blocks(shuffles)));
        }
        for block in 0..4 {
            blocks[block] = blocks[block].swizzle_dyn_precise(shuffles[block]);
        }
        V::from_bytes(join_blocks(blocks))
    }
}
