//! Sums over two rows. The order of additions is fixed, so every CPU gives the same bits.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use fearless_simd_macros::simd;

pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    let [xy] = dispatch!(Level::new(), simd => sum::<_, Product, 1>(simd, x, y));
    xy
}

pub fn squared_distance(x: &[f64], y: &[f64]) -> f64 {
    let [squares] = dispatch!(Level::new(), simd => sum::<_, SquaredDifference, 1>(simd, x, y));
    squares
}

/// The inner product and the two squared norms.
pub fn moments(x: &[f64], y: &[f64]) -> [f64; 3] {
    dispatch!(Level::new(), simd => sum::<_, Moments, 3>(simd, x, y))
}

/// A float or a vector of them.
trait Number: Copy + std::ops::Mul<Output = Self> + std::ops::Sub<Output = Self> {}
impl<T: Copy + std::ops::Mul<Output = T> + std::ops::Sub<Output = T>> Number for T {}

/// What a pair of cells adds to each of `N` sums.
trait Terms<const N: usize> {
    fn of<T: Number>(x: T, y: T) -> [T; N];
}

struct Product;
struct SquaredDifference;
struct Moments;

impl Terms<1> for Product {
    #[inline(always)]
    fn of<T: Number>(x: T, y: T) -> [T; 1] {
        [x * y]
    }
}

impl Terms<1> for SquaredDifference {
    #[inline(always)]
    fn of<T: Number>(x: T, y: T) -> [T; 1] {
        [(x - y) * (x - y)]
    }
}

impl Terms<3> for Moments {
    #[inline(always)]
    fn of<T: Number>(x: T, y: T) -> [T; 3] {
        [x * y, x * x, y * y]
    }
}

#[simd]
fn sum<S: Simd, T: Terms<N>, const N: usize>(simd: S, x: &[f64], y: &[f64]) -> [f64; N] {
    let ((x_blocks, x_rest), (y_blocks, y_rest)) = (x.as_chunks::<16>(), y.as_chunks::<16>());
    // Two sets of lanes, so that one adds while the other waits.
    let mut lanes = [[f64x8::splat(simd, 0.0); N]; 2];
    for (x, y) in x_blocks.iter().zip(y_blocks) {
        for (half, lanes) in lanes.iter_mut().enumerate() {
            let terms =
                T::of(f64x8::from_slice(simd, &x[8 * half..][..8]), f64x8::from_slice(simd, &y[8 * half..][..8]));
            for i in 0..N {
                lanes[i] += terms[i];
            }
        }
    }
    let mut sums = [0.0; N];
    for i in 0..N {
        sums[i] = (lanes[0][i] + lanes[1][i]).reduce_sum();
    }
    for (&x, &y) in x_rest.iter().zip(y_rest) {
        let terms = T::of(x, y);
        for i in 0..N {
            sums[i] += terms[i];
        }
    }
    sums
}
