//! Counters that fit 16 bits are multiplied and added as integers, with the results that floats give.

use ams::sketch::{Builder, Config, Entry, Estimator, Heap, Mode, Scale, Shape, Sketch, Unpacked, View};
use harness::data::Random;
use harness::sketches::{Stored, builder, shape};
use proptest::prelude::*;

use crate::strategies::{SEED, config};

/// Values of one length with outliers of another, in bits. They reach to either side of what 16 bits hold.
#[derive(Debug, Clone, Copy)]
struct Values {
    usual_bits: u32,
    outlier_bits: u32,
    one_outlier_in: usize,
    unit: f64,
}

impl Values {
    /// Enough keys that the sketch has counters.
    fn rows(self, shape: Shape, random: &mut Random) -> Vec<Entry> {
        Vec::from_iter((0..shape.width() as u64 / 2 + 1).map(|key| {
            let bits = if random.below(self.one_outlier_in) == 0 { self.outlier_bits } else { self.usual_bits };
            Entry { key, value: (1 + random.below(1 << bits)) as f64 * self.unit }
        }))
    }
}

fn values() -> impl Strategy<Value = Values> {
    let units = prop_oneof![6 => Just(1.0), 1 => Just(0.25), 1 => Just(1024.0), 1 => Just(0.1), 1 => Just(1e13)];
    (0..9_u32, 0..16_u32, 2..40_usize, units).prop_map(|(usual_bits, outlier_bits, one_outlier_in, unit)| Values {
        usual_bits,
        outlier_bits,
        one_outlier_in,
        unit,
    })
}

/// Hash rows that start and end anywhere in a vector.
fn shapes() -> impl Strategy<Value = Shape> {
    (prop_oneof![1..100_usize, 4090..4100_usize], 1..4_usize).prop_map(|(width, depth)| shape(width, depth))
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn estimates_have_the_bits_of_floats(shape in shapes(), values in [values(), values()], seed: u64) {
        let mut random = Random::new(seed);
        let [a, b] = values.map(|values| builder(Mode::Plain, shape, SEED, &values.rows(shape, &mut random)).into_sketch());
        let mut estimator = Estimator::new(Heap);
        let mut estimates = |x: &View, y: &View| {
            let (dot, distance) = (estimator.dot(x, y).unwrap(), estimator.distance(x, y).unwrap());
            (dot.to_bits(), distance.to_bits(), estimator.cosine(x, y).unwrap().map(f64::to_bits))
        };
        for pair in [[&a, &b], [&a, &a]] {
            let expected = estimates(&pair[0].view(), &pair[1].view());
            let [x, y] = pair.map(|floats| Stored::of(Sketch::copy_of(&floats.view(), Heap)));
            x.with_both(&y, |x, y| {
                let [held_x, held_y] = [x, y].map(|packed| Unpacked::copy_of(packed, Heap));
                for (x, y) in [(*x, *y), (*x, held_y.view()), (held_x.view(), *y), (held_x.view(), held_y.view())] {
                    assert_eq!(estimates(&x, &y), expected);
                }
            });
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, ..config() })]

    /// Parts repeat, so that the sums outgrow 16 bits. Some are in cents, which moves the sum to another scale.
    /// Some round, and then the order of the additions shows.
    #[test]
    fn long_sums_have_the_bytes_of_floats(shape in shapes(), values in [values(), values(), values()], seed: u64) {
        let mut random = Random::new(seed);
        let parts = values.map(|values| {
            let scale = Scale::new(if random.below(4) == 0 { 2 } else { 0 }).unwrap();
            let mut part = builder(Mode::Plain, shape, SEED, &[]);
            values.rows(shape, &mut random).into_iter().for_each(|row| part.add_decimal(row, scale).unwrap());
            let stored = Stored::of(part.into_sketch());
            (Sketch::from_bytes(&stored.0, Heap).unwrap(), stored)
        });
        let [mut of_floats, mut of_packed] = [(); 2].map(|()| Builder::new(Mode::Merge, Config::default(), Heap));
        for _ in 0..8 {
            let (floats, stored) = &parts[random.below(3)];
            let merge = if random.below(4) == 0 { Builder::subtract_sketch } else { Builder::add_sketch };
            for _ in 0..=random.below(60) {
                merge(&mut of_floats, &floats.view()).unwrap();
                stored.with(|packed| merge(&mut of_packed, packed)).unwrap();
            }
            if random.below(4) == 0 {
                assert_eq!(Stored::of(of_packed.finish(Heap)), Stored::of(of_floats.finish(Heap)));
            }
        }
        assert_eq!(Stored::of(of_packed.into_sketch()), Stored::of(of_floats.into_sketch()));
    }
}

#[test]
fn an_inner_product_can_outgrow_32_bits_in_every_lane() {
    let (shape, values) =
        (shape(400_000, 1), Values { usual_bits: 6, outlier_bits: 12, one_outlier_in: 10, unit: 1.0 });
    let mut built = builder(Mode::Plain, shape, SEED, &values.rows(shape, &mut Random::new(1)));
    let (floats, stored) = (built.finish(Heap), Stored::of(built.into_sketch()));
    let expected = Estimator::new(Heap).dot(&floats.view(), &floats.view()).unwrap();
    assert!(expected > 16.0 * f64::from(u32::MAX));
    assert_eq!(stored.dot(&stored), expected);
}
