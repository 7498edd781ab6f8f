//! Numbers that are 16-bit integers times one unit, as the counters of some thousands of rows are.
//!
//! An instruction takes four times as many of them as of floats, and they fit the CPU's fastest cache. Their sums and
//! products are exact either way, so the results have the same bits.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x32, i32x16, i64x8};
use fearless_simd_macros::simd;

use super::column::Column;
use crate::sketch::host::scratch;
use crate::sketch::lanes::has_avx512;
use crate::sketch::{Buffer, Host};

const LANES: usize = 32;

/// As many integers as an instruction takes.
pub type Vector = [i16; LANES];

/// So many vectors hold `len` integers.
pub fn vectors_for(len: usize) -> usize {
    len.div_ceil(LANES)
}

/// What small integers stand for, and how large they may be.
#[derive(Clone, Copy)]
pub struct Extent {
    /// A power of two, so near to 1 that no sum of products over- or underflows.
    pub unit: f64,
    /// No integer has a larger magnitude than this, which is positive.
    pub bound: i16,
}

#[derive(Clone, Copy)]
pub enum Integers<'a> {
    /// The last vector is a spare, so that one can be loaded from any integer on.
    Plain(&'a [Vector]),
    /// A column that is read in 16-bit lanes.
    Packed(&'a Column<'a>),
}

#[derive(Clone, Copy)]
pub struct SmallNumbers<'a> {
    pub integers: Integers<'a>,
    pub extent: Extent,
}

impl SmallNumbers<'_> {
    /// Writes the `len` integers from `start` on to the front of `space`, as [`Integers::Plain`] holds them.
    #[inline]
    pub fn unpack<H: Host>(self, start: usize, len: usize, space: &mut Buffer<Vector, H>) -> &[i16] {
        #[simd]
        fn unpack<S: Simd>(simd: S, integers: Integers, start: usize, out: &mut [Vector]) {
            integers.zip(
                simd,
                start,
                out.iter_mut(),
                #[inline(always)]
                |place, integers| integers.store_array(place),
            );
        }
        let out = scratch(space, vectors_for(len) + 1);
        dispatch!(Level::new(), simd => unpack(simd, self.integers, start, &mut out[..vectors_for(len)]));
        &out.as_flattened()[..len]
    }

    /// Whether floats would add up `len` of the two's products, or of their squared differences, without rounding.
    #[inline]
    pub fn sums_are_exact(self, other: SmallNumbers, len: usize) -> bool {
        let largest_difference = self.extent.bound as u64 + other.extent.bound as u64;
        largest_difference.pow(2) * len as u64 <= 1 << f64::MANTISSA_DIGITS
    }

    /// The inner product of the two's `len` numbers from `start` on. It is fastest if `other` is not packed.
    #[inline]
    pub fn dot<H: Host>(self, other: SmallNumbers, start: usize, len: usize, space: &mut Buffer<Vector, H>) -> f64 {
        // Each vector adds two products to a lane.
        let vectors_that_fit = i32::MAX / (2 * i32::from(self.extent.bound) * i32::from(other.extent.bound));
        let dot = |start, y: &_| dispatch!(Level::new(), simd => dot(simd, self.integers, start, y, vectors_that_fit));
        let (vectors, rest) = match other.integers {
            Integers::Plain(integers) => integers.as_flattened()[start..][..len].as_chunks(),
            Integers::Packed(_) => other.unpack(start, len, space).as_chunks(),
        };
        let mut sum = dot(start, vectors);
        if !rest.is_empty() {
            let mut last = [0; LANES];
            last[..rest.len()].copy_from_slice(rest);
            sum += dot(start + len - rest.len(), &[last]);
        }
        sum as f64 * self.extent.unit * other.extent.unit
    }

    /// The same inner product, and then the two's squared norms.
    #[inline]
    pub fn moments<H: Host>(
        self,
        other: SmallNumbers,
        start: usize,
        len: usize,
        [x_space, y_space]: [&mut Buffer<Vector, H>; 2],
    ) -> [f64; 3] {
        let mut unused = Buffer::new_in(*x_space.allocator());
        let [x, y] = [(self, x_space), (other, y_space)].map(|(numbers, space)| {
            numbers.unpack(start, len, space);
            SmallNumbers { integers: Integers::Plain(space), ..numbers }
        });
        [(x, y), (x, x), (y, y)].map(|(x, y)| x.dot(y, 0, len, &mut unused))
    }

    /// Adds each integer to its sum, which must have room for it. Lanes past the last integer get nothing of meaning.
    #[inline]
    pub fn add_integers_to(self, sums: &mut [Vector]) {
        #[simd]
        fn add<S: Simd>(simd: S, integers: Integers, sums: &mut [Vector]) {
            integers.zip(
                simd,
                0,
                sums.iter_mut(),
                #[inline(always)]
                |sums, integers| (i16x32::load_array_ref(simd, sums) + integers).store_array(sums),
            );
        }
        dispatch!(Level::new(), simd => add(simd, self.integers, sums));
    }
}

impl Integers<'_> {
    /// Pairs each item with the next vector of integers from `start` on.
    #[inline(always)]
    fn zip<S: Simd, T>(
        self,
        simd: S,
        start: usize,
        items: impl ExactSizeIterator<Item = T>,
        mut visit: impl FnMut(T, i16x32<S>),
    ) {
        match self {
            Self::Packed(column) => column.zip_small(simd, start, items, visit),
            Self::Plain(integers) => {
                for (item, vector) in items.zip(integers.as_flattened()[start..].as_chunks().0) {
                    visit(item, i16x32::load_array_ref(simd, vector));
                }
            }
        }
    }
}

/// Sums in 32-bit lanes for as many vectors as fit there, and then moves the sums to wider ones.
#[simd]
fn dot<S: Simd>(simd: S, x: Integers, start: usize, y: &[Vector], vectors_that_fit: i32) -> i64 {
    let zeros = i32x16::splat(simd, 0);
    let (mut sums, mut waiting, mut wide_sums, mut room) = (zeros, zeros, i64x8::splat(simd, 0), vectors_that_fit);
    x.zip(
        simd,
        start,
        y.iter(),
        #[inline(always)]
        |y, x| {
            sums += x.pairwise_dot_product(i16x32::load_array_ref(simd, y));
            if has_avx512::<S>() {
                // AVX-512 multiplies and adds in one instruction, whose result comes late. So two sums take turns.
                (sums, waiting) = (waiting, sums);
            }
            room -= 1;
            if room == 0 {
                std::hint::cold_path();
                wide_sums += (sums + waiting).pairwise_widening_add();
                (sums, waiting, room) = (zeros, zeros, vectors_that_fit);
            }
        },
    );
    (wide_sums + (sums + waiting).pairwise_widening_add()).reduce_sum()
}
