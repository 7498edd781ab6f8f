//! Every CPU path against the definition, and the independence that the variance rests on.

use ams::sketch::hash::{Hasher, Kernel, Placed};
use ams::sketch::{Entry, Heap};
use harness::data::Random;
use harness::sketches::shape;

/// In GF(2^64), a bit at a time.
fn times(mut a: u64, b: u64) -> u64 {
    let mut product = 0;
    for bit in 0..64 {
        product ^= a * (b >> bit & 1);
        a = (a << 1) ^ (0x1b * (a >> 63));
    }
    product
}

const MIX: [(u32, u64); 2] = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)];

fn mix(key: u64) -> u64 {
    let x = MIX.iter().fold(key, |x, (shift, factor)| (x ^ (x >> shift)).wrapping_mul(*factor));
    x ^ (x >> 31)
}

/// The key that mixes to `x`.
fn unmix(x: u64) -> u64 {
    let unshift = |x: u64, shift: u32| x ^ (x >> shift) ^ (x >> (2 * shift));
    let inverse =
        |odd: u64| (0..6).fold(odd, |guess, _| guess.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(guess))));
    MIX.iter().rev().fold(unshift(x, 31), |x, &(shift, factor)| unshift(x.wrapping_mul(inverse(factor)), shift))
}

#[test]
fn every_kernel_computes_the_definition() {
    assert_ne!(Kernel::available().count(), 0);
    let mut keys = Random::new(3);
    for (len, width) in (0..140).zip([1, 3, 4096, 1_000_003, 1 << 22].into_iter().cycle()) {
        let edges = [0, 1, u64::MAX, 1 << 63].into_iter().chain(std::iter::repeat_with(|| keys.bits()));
        let entries = Vec::from_iter(edges.take(len).map(|key| Entry { key, value: key as f64 + 1.0 }));
        let seed = keys.bits();
        for kernel in Kernel::available() {
            let mut hasher = Hasher::new(shape(width, 5), seed as i64, Heap).with_kernel(kernel);
            let (placement, mut coefficients) = (hasher.place(&entries), Random::new(seed));
            for row in 0..5 {
                let [c0, c1, c2, c3] = [(); 4].map(|()| coefficients.bits());
                let expected = entries.iter().map(|&Entry { key, value }| {
                    let (x, square) = (mix(key), times(mix(key), mix(key)));
                    let hash = c0 ^ times(x ^ c1, square ^ c2) ^ times(c3, times(square, x));
                    Placed {
                        bucket: ((hash >> 32) as usize * width) >> 32,
                        value: if hash & 1 == 0 { value } else { -value },
                    }
                });
                assert_eq!(placement.row(row), Vec::from_iter(expected), "{}", kernel.name());
            }
        }
    }
}

#[test]
fn four_keys_land_independently() {
    const SEEDS: i64 = 25_600;
    // The last two are what a hash of lower degree, or one that lacks a term, cannot tell from random.
    let cube_roots_of_one = [1, 0x19c9_369f_278a_dc02, 0x19c9_369f_278a_dc03];
    assert_eq!(times(cube_roots_of_one[1], cube_roots_of_one[1]), cube_roots_of_one[2]);
    let [one, root, other_root] = cube_roots_of_one;
    let key_sets = [
        [0, 1, 2, 3],
        [1, 1 << 32, 1 << 61, 1 << 63],
        [8, 9, 10, 11].map(unmix),
        [0, one, root, other_root].map(unmix),
    ];
    assert_eq!(mix(unmix(9)), 9);

    for keys in key_sets {
        let mut counts = [0.0; 256];
        for seed in 0..SEEDS {
            let mut hasher = Hasher::new(shape(2, 1), seed, Heap);
            let placement = hasher.place(&keys.map(|key| Entry { key, value: 1.0 }));
            counts[placement
                .row(0)
                .iter()
                .fold(0, |outcome, placed| 4 * outcome + 2 * placed.bucket + usize::from(placed.value < 0.0))] += 1.0;
        }
        // With 255 degrees of freedom, chance passes 380 once in a million tries.
        let expected = SEEDS as f64 / 256.0;
        let chi_squared: f64 = counts.iter().map(|count| (count - expected) * (count - expected) / expected).sum();
        assert!(chi_squared < 380.0, "{keys:?}: {chi_squared}");
    }
}
