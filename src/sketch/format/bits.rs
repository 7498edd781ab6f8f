//! Fields of equal length, packed end to end with the lowest bit first.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8, u8x16, u8x64, u64x8};
use fearless_simd_macros::simd;

use crate::sketch::{Buffer, Host};

/// A longer field might straddle nine bytes, so it takes all 64 bits instead.
pub const MAX_PARTIAL_BITS: u8 = 56;

/// Readers may look this far past the last field. The checksum is always there to look at.
pub const OVERREAD: usize = 8;

/// Eight fields this short lie within 16 bytes, and every CPU shuffles those cheaply.
const MAX_NARROW_BITS: usize = 15;

/// How an integer sits in its field: plus `bias`, modulo 2^`bits`.
#[derive(Clone, Copy)]
pub struct Field {
    pub bits: usize,
    pub bias: u64,
}

impl Field {
    pub fn new(bits: u8, signed: bool) -> Self {
        Self { bits: bits.into(), bias: u64::from(signed) << (bits - 1) }
    }

    pub fn bytes_for(self, len: usize) -> usize {
        (len * self.bits).div_ceil(8)
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// Appends the low bits of each value.
    pub fn pack<H: Host>(self, values: &[u64], out: &mut Buffer<u8, H>) {
        let (start, len) = (out.len(), self.bytes_for(values.len()));
        out.resize(start + len + size_of::<u64>(), 0);
        dispatch!(Level::new(), simd => pack(simd, self, values, &mut out[start..]));
        out.truncate(start + len);
    }

    /// Reads from field `start` on. With a `unit`, gives the bits of the `f64` that is so many units.
    #[inline]
    pub fn unpack(self, packed: &[u8], start: usize, unit: Option<f64>, out: &mut [u64]) {
        let done = if out.len() < 8 {
            0
        } else {
            dispatch!(Level::new(), simd => unpack_eights(simd, self, packed, start, unit, out))
        };
        for (index, place) in out.iter_mut().enumerate().skip(done) {
            let bit = (start + index) * self.bits;
            let word = packed[bit / 8..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
            let value = ((word >> (bit % 8)) & self.mask()).wrapping_sub(self.bias);
            *place = unit.map_or(value, |unit| (value as i64 as f64 * unit).to_bits());
        }
    }
}

#[simd]
fn pack<S: Simd>(_: S, field: Field, values: &[u64], out: &mut [u8]) {
    // `word` holds the `filled` bits from byte `at` on. Storing all of it each time saves a branch.
    let (mut word, mut filled, mut at) = (0_u64, 0, 0);
    for value in values {
        word |= (value.wrapping_add(field.bias) & field.mask()) << filled;
        out[at..at + 8].copy_from_slice(&word.to_le_bytes());
        filled += field.bits;
        at += filled / 8;
        word = word.unbounded_shr(filled as u32 & !7);
        filled %= 8;
    }
}

/// Does as many groups of eight as can be loaded whole, and returns how many fields that was.
#[simd]
fn unpack_eights<S: Simd>(
    simd: S,
    field: Field,
    packed: &[u8],
    start: usize,
    unit: Option<f64>,
    out: &mut [u64],
) -> usize {
    // Eight fields take `bits` bytes, so every group has the same layout.
    let first_bit = start * field.bits;
    let packed = &packed[first_bit / 8..];
    let offsets = u64x8::from_fn(simd, |lane| (lane * field.bits + first_bit % 8) as u64);
    let lane_bytes: u8x64<S> = ((offsets >> 3) * 0x0101_0101_0101_0101 + 0x0706_0504_0302_0100).bitcast();
    let (shifts, mask) = (offsets & 7, u64x8::splat(simd, field.mask()));

    // An integer below 2^52, put in the mantissa of 2^52 units, adds that many units to it.
    let carrier = unit.unwrap_or(0.0) * (1_u64 << 52) as f64;
    let zero_point = carrier + unit.unwrap_or(0.0) * field.bias as f64;
    let finish = |words: u8x64<S>| -> u64x8<S> {
        let fields = (words.bitcast::<u64x8<S>>() >> shifts) & mask;
        match unit {
            Some(_) => ((fields | carrier.to_bits()).bitcast::<f64x8<S>>() - zero_point).bitcast(),
            None => fields - field.bias,
        }
    };

    let mut at = 0;
    if field.bits <= MAX_NARROW_BITS {
        for group in out.as_chunks_mut().0 {
            let Some(window) = packed.get(at..at + 16) else { break };
            let bytes = u8x64::block_splat(u8x16::from_slice(simd, window));
            finish(bytes.swizzle_dyn_within_blocks(lane_bytes)).store_array(group);
            at += field.bits;
        }
    } else {
        for group in out.as_chunks_mut().0 {
            let Some(window) = packed.get(at..at + 64) else { break };
            finish(u8x64::from_slice(simd, window).swizzle_dyn(lane_bytes)).store_array(group);
            at += field.bits;
        }
    }
    at / field.bits * 8
}
