//! Vectors of 512 bits: four blocks, in lanes of 16, 32 or 64 bits.

mod mover;

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64, u16x32, u32x16, u64x8};

pub use self::mover::LaneMover;
use self::mover::{Shuffles, expanding_shuffles};

pub const BLOCK_BYTES: usize = 16;
pub const VECTOR_BYTES: usize = 4 * BLOCK_BYTES;

pub trait Lanes<S: Simd>: SimdInt<S, Element: bytemuck::Pod, ByteVector = u8x64<S>> {
    const BITS: u32 = 512 / Self::LEN as u32;
    const EXPANDING_SHUFFLES: &Shuffles;

    /// Each lane gets as much of the word as it holds.
    fn repeat(simd: S, word: u64) -> Self;

    /// The `group`th eight lanes, each in the low end of a word whose upper half is that of `base`.
    fn widen_group(self, simd: S, group: usize, base: u64) -> u64x8<S>;

    /// 0, 1, 2 and so on.
    #[inline(always)]
    fn indices(simd: S) -> Self {
        let lane_bytes = Self::BITS as usize / 8;
        let bytes = std::array::from_fn(|byte| if byte % lane_bytes == 0 { (byte / lane_bytes) as u8 } else { 0 });
        Self::from_bytes(u8x64::load_array(simd, bytes))
    }
}

impl<S: Simd> Lanes<S> for u64x8<S> {
    const EXPANDING_SHUFFLES: &Shuffles = &expanding_shuffles::<{ 1 << 2 }>();

    #[inline(always)]
    fn repeat(simd: S, word: u64) -> Self {
        Self::splat(simd, word)
    }

    #[inline(always)]
    fn widen_group(self, _: S, _: usize, _: u64) -> Self {
        self
    }
}

impl<S: Simd> Lanes<S> for u32x16<S> {
    const EXPANDING_SHUFFLES: &Shuffles = &expanding_shuffles::<{ 1 << 4 }>();

    #[inline(always)]
    fn repeat(simd: S, word: u64) -> Self {
        Self::splat(simd, word as u32)
    }

    #[inline(always)]
    fn widen_group(self, simd: S, group: usize, base: u64) -> u64x8<S> {
        let (first, second) = self.interleave(Self::repeat(simd, base >> 32));
        if group == 0 { first } else { second }.bitcast()
    }
}

impl<S: Simd> Lanes<S> for u16x32<S> {
    const EXPANDING_SHUFFLES: &Shuffles = &expanding_shuffles::<{ 1 << 8 }>();

    #[inline(always)]
    fn repeat(simd: S, word: u64) -> Self {
        Self::splat(simd, word as u16)
    }

    #[inline(always)]
    fn widen_group(self, simd: S, group: usize, base: u64) -> u64x8<S> {
        let (first, second) = self.widen();
        if group < 2 { first } else { second }.widen_group(simd, group % 2, base)
    }
}

/// Without AVX-512, the CPU does each step in parts, and moves bytes cheaply only within a block.
#[inline(always)]
pub fn has_avx512<S: Simd>() -> bool {
    S::u8s::LEN == VECTOR_BYTES
}

#[inline(always)]
pub fn join_blocks<S: Simd>([a, b, c, d]: [u8x16<S>; 4]) -> u8x64<S> {
    a.combine(b).combine(c.combine(d))
}

/// A word with its lowest so many bits set.
#[inline(always)]
pub fn first_bits(count: usize) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

/// The numbers of the bits that are set, lowest first.
#[inline]
pub fn set_bits(mut marks: u64) -> impl Iterator<Item = usize> {
    (0..marks.count_ones()).map(move |_| {
        let index = marks.trailing_zeros();
        marks &= marks - 1;
        index as usize
    })
}
