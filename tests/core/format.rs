//! The stored form loses nothing, and its validator lets nothing harmful through.

use ams::sketch::{Entry, Heap, Mode, Sketch, algebra, format};
use harness::data::Random;
use harness::hostile::{damage, exercise, specimens};
use harness::sketches::{Stored, builder, shape};
use proptest::prelude::*;

use crate::strategies::*;

/// Mostly of one length, with outliers of any length, times a power of two.
fn values() -> impl Strategy<Value = Vec<f64>> {
    let integers = (0..53_u32, any::<bool>(), prop_oneof![Just(0), -1074..900]).prop_flat_map(
        |(bits, signed, exponent): (u32, _, i32)| {
            let length = prop_oneof![6 => Just(bits), 2 => Just(0), 1 => 0..53_u32];
            let value = (any::<i64>(), length).prop_map(move |(random, length)| {
                let integer = (random >> (63 - length)) as f64;
                (if signed { integer } else { integer.abs() })
                    * 2_f64.powi(exponent / 2)
                    * 2_f64.powi(exponent - exponent / 2)
            });
            prop::collection::vec(value, 0..400)
        },
    );
    prop_oneof![5 => integers, 1 => prop::collection::vec(-1e300..1e300, 0..50)]
}

/// Dense, sparse, or in clusters far apart.
fn key_gaps() -> impl Strategy<Value = Vec<u64>> {
    let gaps = |usual: u32| prop::collection::vec((any::<u64>(), prop_oneof![30 => Just(usual), 1 => 0..65_u32]), 400);
    prop_oneof![Just(0), 0..65_u32]
        .prop_flat_map(gaps)
        .prop_map(|gaps| gaps.into_iter().map(|(random, bits)| random.unbounded_shr(64 - bits)).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..config() })]

    #[test]
    fn every_bit_comes_back(
        values in values(),
        gaps in key_gaps(),
        width in prop_oneof![1..200_usize, Just(2000)],
        depth in 1..4_usize,
    ) {
        let mut key = 0_u64;
        let rows = Vec::from_iter(values.iter().zip(gaps).map(|(&value, gap)| {
            key = key.wrapping_add(gap).wrapping_add(1);
            Entry { key, value }
        }));
        let mut builder = builder(Mode::Skim, shape(width, depth), SEED, &rows);
        let (sketch, stored) = (builder.finish(Heap), Stored::of(builder.finish(Heap)));
        format::validate(&stored.0, Heap).unwrap();
        stored.with(|opened| {
            let original = sketch.view();
            assert_eq!((opened.config, opened.kept.keys, opened.kept.values), (original.config, original.kept.keys, original.kept.values));
            assert_eq!(algebra::all_counters(opened, Heap), algebra::all_counters(&original, Heap));
            assert_eq!(Stored::of(Sketch::copy_of(opened, Heap)), stored);
        });
    }
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    for Stored(bytes) in specimens() {
        assert!(exercise(&bytes));
        assert!((0..bytes.len()).all(|len| !exercise(&bytes[..len])));
        for bit in 0..8 * bytes.len() {
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(!exercise(&flipped));
        }
    }
}

#[test]
fn hand_made_bytes_are_refused_or_harmless() {
    let (specimens, mut random) = (specimens(), Random::new(2));
    let accepted =
        (0..60_000).filter(|round| exercise(&damage(&specimens[round % specimens.len()], &mut random))).count();
    assert!((1000..50_000).contains(&accepted), "both outcomes should be common, but {accepted} were accepted");
}
