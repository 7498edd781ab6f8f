//! The hash itself, written once for vectors of any length.

use fearless_simd::prelude::*;

use super::Placed;
use crate::sketch::Entry;

pub const MAX_LANES: usize = 8;

/// `[c0, c1, c2, c3]` stands for c0 + (x + c1)(x^2 + c2) + c3 x^3.
///
/// Each cubic has just one such form, and it takes two multiplications where the usual one takes three.
pub type Cubic = [u64; 4];

pub struct HashBatch<'a> {
    pub entries: &'a [Entry],
    pub rows: &'a [Cubic],
    pub width: u32,
    /// From one hash row of `placed` to the next: the entries, rounded up to [`MAX_LANES`].
    pub stride: usize,
    pub placed: &'a mut [Placed],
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

/// Places the batch's entries, with two operations on pairs of lanes.
///
/// - `multiply` gives the carry-less products of the even lanes and of the odd ones. Each product fills a pair.
/// - `transpose` gives the first lanes of two vectors' pairs, side by side, and then the second lanes. It undoes itself.
#[inline(always)]
pub fn evaluate<S: Simd, V: SimdInt<S, Element = u64>>(
    simd: S,
    batch: HashBatch,
    multiply: impl Fn(V, V) -> [V; 2],
    transpose: impl Fn([V; 2]) -> [V; 2],
) {
    if batch.entries.len() <= V::LEN {
        in_blocks::<S, V, 1>(simd, batch, multiply, transpose)
    } else {
        in_blocks::<S, V, 8>(simd, batch, multiply, transpose)
    }
}

/// One long chain of steps would leave the CPU waiting, so each step is done for several vectors in turn.
#[inline(always)]
fn in_blocks<S: Simd, V: SimdInt<S, Element = u64>, const VECTORS: usize>(
    simd: S,
    batch: HashBatch,
    multiply: impl Fn(V, V) -> [V; 2],
    transpose: impl Fn([V; 2]) -> [V; 2],
) {
    let zeros = [V::splat(simd, 0); VECTORS];
    let (mut xs, mut squares, mut cubes, mut values) = (zeros, zeros, zeros, zeros);
    for (block, entries) in batch.entries.chunks(VECTORS * V::LEN).enumerate() {
        let count = entries.len().div_ceil(V::LEN);
        for (i, entries) in entries.chunks(V::LEN).enumerate() {
            (xs[i], values[i]) = load_mixed(simd, entries, &transpose);
        }
        for i in 0..count {
            squares[i] = reduce(transpose(multiply(xs[i], xs[i])));
        }
        for i in 0..count {
            cubes[i] = reduce(transpose(multiply(squares[i], xs[i])));
        }
        for (row, &[c0, c1, c2, c3]) in batch.rows.iter().enumerate() {
            let placed = &mut batch.placed[row * batch.stride + block * VECTORS * V::LEN..][..count * V::LEN];
            for (i, placed) in bytemuck::cast_slice_mut(placed).chunks_exact_mut(2 * V::LEN).enumerate() {
                let [even, odd] = multiply(xs[i] ^ c1, squares[i] ^ c2);
                let [cubic_even, cubic_odd] = multiply(cubes[i], V::splat(simd, c3));
                let hash = reduce(transpose([even ^ cubic_even, odd ^ cubic_odd])) ^ c0;
                let buckets = ((hash >> 32) * u64::from(batch.width)) >> 32;
                let [first, second] = transpose([buckets, values[i] ^ (hash << 63)]);
                first.store_slice(&mut placed[..V::LEN]);
                second.store_slice(&mut placed[V::LEN..]);
            }
        }
    }
}

/// The mixed keys and the values' bits, in the order that `transpose` leaves. Spare lanes repeat the first entry.
#[inline(always)]
fn load_mixed<S: Simd, V: SimdInt<S, Element = u64>>(
    simd: S,
    entries: &[Entry],
    transpose: impl Fn([V; 2]) -> [V; 2],
) -> (V, V) {
    if entries.len() == V::LEN {
        let (first, second) = bytemuck::cast_slice(entries).split_at(V::LEN);
        let [mut x, values] = transpose([V::from_slice(simd, first), V::from_slice(simd, second)]);
        for (shift, factor) in MIX_ROUNDS {
            x = (x ^ (x >> shift)) * factor;
        }
        return (x ^ (x >> MIX_LAST_SHIFT), values);
    }
    let (mut x, mut values) = (V::splat(simd, mix(entries[0].key)), V::splat(simd, entries[0].value.to_bits()));
    for (index, entry) in entries.iter().enumerate().skip(1) {
        // The first half go to the even lanes, and the second half to the odd ones.
        let lane = 2 * index % V::LEN + 2 * index / V::LEN;
        (x[lane], values[lane]) = (mix(entry.key), entry.value.to_bits());
    }
    (x, values)
}

/// The remainder modulo t^64 + t^4 + t^3 + t + 1, of a product or a sum of them.
#[inline(always)]
fn reduce<S: Simd, V: SimdInt<S, Element = u64>>([low, high]: [V; 2]) -> V {
    // A product's top bit is clear, and t^64 is (t + 1)(t^3 + 1). Both save shifts, which are what limits the hash.
    let high = high ^ (high >> 60) ^ (high >> 61);
    let times_t_plus_1 = high ^ (high << 1);
    low ^ times_t_plus_1 ^ (times_t_plus_1 << 3)
}
