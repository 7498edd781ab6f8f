//! The hash itself, written once for vectors of any length.

use fearless_simd::prelude::*;

pub const MAX_LANES: usize = 8;

/// The coefficients of 1, x, x^2 and x^3.
pub type Cubic = [u64; 4];

pub struct Job<'a> {
    pub keys: &'a [u64],
    pub rows: &'a [Cubic],
    pub width: u64,
    /// From one row of `slots` to the next: the keys, rounded up to [`MAX_LANES`].
    pub stride: usize,
    pub slots: &'a mut [u64],
}

const MIX_ROUNDS: [(u32, u64); 2] = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)];
const MIX_LAST_SHIFT: u32 = 31;

/// SplitMix64's finalizer: a bijection that breaks up the patterns in real keys.
#[inline]
pub fn mix(mut x: u64) -> u64 {
    for (shift, factor) in MIX_ROUNDS {
        x = (x ^ (x >> shift)).wrapping_mul(factor);
    }
    x ^ (x >> MIX_LAST_SHIFT)
}

/// Fills the job's slots. `multiply` gives the low and high halves of each lane's carry-less product.
#[inline(always)]
pub fn evaluate<S: Simd, V: SimdInt<S, Element = u64>>(simd: S, job: Job, multiply: impl Fn(V, V) -> [V; 2]) {
    for (index, keys) in job.keys.chunks(V::LEN).enumerate() {
        let mut x = if keys.len() == V::LEN {
            V::from_slice(simd, keys)
        } else {
            V::from_fn(simd, |lane| keys[lane.min(keys.len() - 1)])
        };
        for (shift, factor) in MIX_ROUNDS {
            x = (x ^ (x >> shift)) * factor;
        }
        x ^= x >> MIX_LAST_SHIFT;
        let square = reduce(multiply(x, x));
        let cube = reduce(multiply(square, x));

        for (row, &[a0, a1, a2, a3]) in job.rows.iter().enumerate() {
            let [low1, high1] = multiply(x, V::splat(simd, a1));
            let [low2, high2] = multiply(square, V::splat(simd, a2));
            let [low3, high3] = multiply(cube, V::splat(simd, a3));
            let hash = reduce([low1 ^ low2 ^ low3, high1 ^ high2 ^ high3]) ^ a0;
            let slot = (((hash >> 32) * job.width) >> 32) | (hash << 63);
            slot.store_slice(&mut job.slots[row * job.stride + index * V::LEN..][..V::LEN]);
        }
    }
}

/// The remainder modulo t^64 + t^4 + t^3 + t + 1.
#[inline(always)]
fn reduce<S: Simd, V: SimdInt<S, Element = u64>>([low, high]: [V; 2]) -> V {
    let high = high ^ (high >> 60) ^ (high >> 61) ^ (high >> 63);
    low ^ high ^ (high << 1) ^ (high << 3) ^ (high << 4)
}
