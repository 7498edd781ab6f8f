//! A sum of exact parts is exact when few keys are left, in any order and under any plan.

use ams::sketch::{Entry, Heap, Mode, Scale, algebra};
use harness::data::Random;
use harness::sketches::{Stored, builder, combined, shape, summing};

use crate::strategies::{SEED, assert_stands_for, minus, scaled};

#[test]
fn the_keys_that_are_left_come_back() {
    let mut random = Random::new(6);
    for (width, opened, left) in
        [(8, 900, 2), (64, 40, 16), (64, 9000, 0), (64, 9000, 16), (64, 9000, 17), (4096, 60_000, 1024)]
    {
        let (shape, limit) = (shape(width, 2), width / 4);
        // Key 0 is among those left, and the values have both signs and a binary fraction.
        let row = |i: u64| Entry { key: random.bits() * i.min(1), value: (1 + random.below(999)) as f64 - 500.25 };
        let opened = Vec::from_iter((0..opened).map(row));
        let rows = [opened.clone(), scaled(&opened[left..], -1.0)].concat();
        for mode in [Mode::Plain, Mode::Skim] {
            let parts = Vec::from_iter(rows.chunks(limit).map(|rows| Stored::build(mode, shape, SEED, rows)));
            for sum in [Stored::of(summing(&parts).finish(Heap)), combined(parts.chunks(parts.len() / 3).map(summing))]
            {
                assert_stands_for(&sum, &rows);
                assert_eq!(sum.with(|sum| sum.is_exact()), left <= limit, "width {width}, {left} left");
                if left <= limit {
                    assert_eq!(sum, Stored::build(mode, shape, SEED, &opened[..left]));
                }
            }
        }
    }
}

#[test]
fn also_when_the_scale_changes_on_the_way() {
    let one = |key, units, places| {
        let mut builder = builder(Mode::Plain, shape(16, 1), SEED, &[]);
        builder.add_decimal(Entry { key, value: units }, Scale::new(places).unwrap()).unwrap();
        Stored::of(builder.into_sketch())
    };
    let steps = [(3.0, 0), (-1.0, 1), (-283.0, 2), (-7.0, 2)];
    let parts = steps.into_iter().flat_map(|(units, places)| (0..500).map(move |key| one(key, units, places)));
    let parts = Vec::from_iter(parts.take(1999));
    assert_eq!(Stored::of(summing(&parts).into_sketch()), one(499, 7.0, 2));
    assert_eq!(combined(parts.chunks(450).map(summing)), one(499, 7.0, 2));
}

#[test]
fn a_difference_counts_only_the_keys_that_are_left() {
    let rows = Vec::from_iter((0..17).map(|key| Entry { key, value: 1.0 }));
    let [a, b] = [&rows[1..], &rows[..16]].map(|rows| Stored::build(Mode::Plain, shape(64, 1), SEED, rows));
    assert!(minus(&a, &b).with(|difference| difference.is_exact() && difference.kept.keys == [0, 16]));
    let absent = a.with(|a| algebra::add_row(a, "number", Entry { key: 99, value: 0.0 }, Scale::ZERO, Heap));
    assert_eq!(Stored::of(absent.unwrap()), a);
}
