//! Sums over two runs of numbers. The order of operations is fixed, so the result has
//! the same bits on every CPU, and whether or not a run was read packed.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use fearless_simd_macros::simd;

use crate::sketch::counters::Cells;

/// What a pair of numbers adds to each of `N` sums.
pub trait Terms<const N: usize> {
    fn of<S: Simd>(x: f64x8<S>, y: f64x8<S>) -> [f64x8<S>; N];
}

pub struct Dot;
pub struct SquaredDistance;
/// The inner product and the two squared norms.
pub struct Moments;

impl Terms<1> for Dot {
    #[inline(always)]
    fn of<S: Simd>(x: f64x8<S>, y: f64x8<S>) -> [f64x8<S>; 1] {
        [x * y]
    }
}

impl Terms<1> for SquaredDistance {
    #[inline(always)]
    fn of<S: Simd>(x: f64x8<S>, y: f64x8<S>) -> [f64x8<S>; 1] {
        [(x - y) * (x - y)]
    }
}

impl Terms<3> for Moments {
    #[inline(always)]
    fn of<S: Simd>(x: f64x8<S>, y: f64x8<S>) -> [f64x8<S>; 3] {
        [x * y, x * x, y * y]
    }
}

/// Cells from an index on.
#[derive(Clone, Copy)]
pub struct CellsFrom<'a>(pub Cells<'a>, pub usize);

impl<'a> From<&'a [f64]> for CellsFrom<'a> {
    fn from(cells: &'a [f64]) -> Self {
        Self(Cells::Plain(cells), 0)
    }
}

pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    of::<Dot, 1>(x, y)[0]
}

#[inline]
pub fn of<'a, T: Terms<N>, const N: usize>(x: impl Into<CellsFrom<'a>>, y: &[f64]) -> [f64; N] {
    if y.is_empty() { [0.0; N] } else { dispatch!(Level::new(), simd => sum::<_, T, N>(simd, &x.into(), y)) }
}

#[simd]
fn sum<S: Simd, T: Terms<N>, const N: usize>(simd: S, x: &CellsFrom, y: &[f64]) -> [f64; N] {
    let (CellsFrom(x, start), (groups, rest)) = (x, y.as_chunks());
    let last = [x.padded(start + 8 * groups.len(), rest.len()), Cells::Plain(rest).padded(0, rest.len())];
    // Two sets of lanes take turns, so that neither waits for its last addition.
    let (mut lanes, mut waiting) =
        (T::of(last[0].simd_into(simd), last[1].simd_into(simd)), [f64x8::splat(simd, 0.0); N]);
    x.zip(
        simd,
        *start,
        groups.iter(),
        #[inline(always)]
        |y, x| {
            for (lanes, term) in lanes.iter_mut().zip(T::of(x, f64x8::load_array_ref(simd, y))) {
                *lanes += term;
            }
            (lanes, waiting) = (waiting, lanes);
        },
    );
    let mut sums = [0.0; N];
    for i in 0..N {
        sums[i] = (lanes[i] + waiting[i]).reduce_sum();
    }
    sums
}
