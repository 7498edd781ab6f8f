//! Moving the lanes that a byte of marks picks.

use fearless_simd::prelude::*;
use fearless_simd::{mask64x8, u64x8};

#[derive(Clone, Copy)]
pub struct Mover<S: Simd> {
    /// Zeros that the compiler cannot see. Given plain zeros it picks instructions that,
    /// on AMD's Zen 5, wait for their register's last value and take three times as long.
    zeros: u64x8<S>,
}

impl<S: Simd> Mover<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { zeros: u64x8::splat(simd, std::hint::black_box(0)) }
    }

    /// The marked lanes, moved to the front.
    #[inline(always)]
    pub fn compress(self, lanes: u64x8<S>, marks: u8) -> u64x8<S> {
        lanes.compress_merge(mask64x8::from_bitmask(lanes.simd, marks.into()), self.zeros)
    }

    /// The first lanes, moved to the marked places, with zeros between.
    #[inline(always)]
    pub fn expand(self, lanes: u64x8<S>, marks: u8) -> u64x8<S> {
        lanes.expand_merge(mask64x8::from_bitmask(lanes.simd, marks.into()), self.zeros)
    }
}
