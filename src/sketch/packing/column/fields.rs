//! Moving a vector's worth of fields into lanes.
//!
//! Those fields take whole bytes, so each lane finds its field at the same place in every window of a column.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};

use super::Layout;
use crate::sketch::lanes::{BLOCK_BYTES, Lanes, has_avx512, join_blocks};

/// `WINDOW` is how many bytes a vector's fields may lie in: none, a block or a vector.
pub struct FieldReader<S: Simd, V, const WINDOW: usize> {
    simd: S,
    /// Where in the window each block is loaded from, if they are loaded apart.
    block_starts: [usize; 4],
    /// Which bytes each lane takes.
    lane_bytes: u8x64<S>,
    /// Where in its lane each field then starts.
    shifts: V,
    /// What moves each field to the top of its lane.
    factors: V,
    layout: Layout,
}

impl<S: Simd, V: Lanes<S>, const WINDOW: usize> FieldReader<S, V, WINDOW> {
    /// For windows that start at the byte where field number `start` does.
    #[inline(always)]
    pub fn new(simd: S, layout: Layout, start: usize) -> Self {
        let (bits, first_bit) = (usize::from(layout.bits), start * usize::from(layout.bits) % 8);
        let offsets = V::indices(simd) * V::repeat(simd, bits as u64) + V::repeat(simd, first_bit as u64);
        let (first_bytes, shifts) = (offsets >> 3, offsets & V::repeat(simd, 7));
        let mut lane_bytes =
            (first_bytes * V::repeat(simd, 0x0101_0101_0101_0101) + V::repeat(simd, 0x0706_0504_0302_0100)).to_bytes();
        let mut block_starts = [0; 4];
        if Self::loads_blocks_apart() {
            // A field is no longer than its lane, so no block starts past its own place in the window.
            block_starts = std::array::from_fn(|block| (first_bit + block * V::LEN / 4 * bits) / 8);
            lane_bytes -= lane_bytes.swizzle_dyn_within_blocks(u8x64::splat(simd, 0));
        }
        let mut factors = V::repeat(simd, 0);
        if Self::shifts_by_multiplying() && WINDOW > 0 {
            // Each lane looks up 2^(7 - its shift), at bytes 2 x shift and the next. That moves its field to bit 7.
            let powers_of_two = u8x16::load_array(simd, bytemuck::cast([128_u16, 64, 32, 16, 8, 4, 2, 1]));
            let indices = shifts * V::repeat(simd, 0x0202) + V::repeat(simd, 0x0100);
            let to_bit_7 =
                V::from_bytes(u8x64::block_splat(powers_of_two).swizzle_dyn_within_blocks(indices.to_bytes()));
            // Lanes are chosen to have room for a field that starts there.
            factors = to_bit_7 << (V::BITS - 7 - bits as u32);
        }
        Self { simd, block_starts, lane_bytes, shifts, factors, layout }
    }

    #[inline(always)]
    pub fn read(&self, window: &[u8; WINDOW]) -> V {
        let simd = self.simd;
        let words = V::from_bytes(match WINDOW {
            0 => return V::repeat(simd, 0),
            BLOCK_BYTES => {
                u8x64::block_splat(u8x16::from_slice(simd, window)).swizzle_dyn_within_blocks(self.lane_bytes)
            }
            _ if Self::loads_blocks_apart() => {
                let mut blocks = [u8x16::splat(simd, 0); 4];
                for (block, start) in blocks.iter_mut().zip(self.block_starts) {
                    *block = u8x16::from_slice(simd, &window[start.min(WINDOW - BLOCK_BYTES)..][..BLOCK_BYTES]);
                }
                join_blocks(blocks).swizzle_dyn_within_blocks(self.lane_bytes)
            }
            _ => u8x64::from_slice(simd, window).swizzle_dyn(self.lane_bytes),
        });
        if Self::shifts_by_multiplying() {
            (words * self.factors) >> (V::BITS - u32::from(self.layout.bits))
        } else {
            (words >> self.shifts) & V::repeat(simd, self.layout.mask())
        }
    }

    #[inline(always)]
    fn loads_blocks_apart() -> bool {
        WINDOW > BLOCK_BYTES && !has_avx512::<S>()
    }

    /// AVX2 cannot shift each 16-bit lane by its own count.
    #[inline(always)]
    fn shifts_by_multiplying() -> bool {
        V::BITS == 16 && !has_avx512::<S>()
    }
}
