//! Decimal values are as exact as whole ones, at any mix of scales.

use ams::sketch::{Builder, Entry, Estimator, Heap, Mode, Scale, Shape, algebra, format};
use harness::sketches::{Stored, builder, combined};
use proptest::prelude::*;

use crate::strategies::*;

const PLACES: u32 = 4;

/// Rows whose values are whole numbers of units, and the decimal places of the unit.
type Run = (Vec<Entry>, u32);

fn runs() -> impl Strategy<Value = Vec<Run>> {
    prop::collection::vec((rows(), 0..=PLACES), 1..4)
}

fn decimal_builder(mode: Mode, shape: Shape, runs: &[Run]) -> Builder<Heap> {
    let mut builder = builder(mode, shape, SEED, &[]);
    for (rows, places) in runs {
        rows.iter().for_each(|&row| builder.add_decimal(row, Scale::new(*places).unwrap()).unwrap());
    }
    builder
}

fn build(mode: Mode, shape: Shape, runs: &[Run]) -> Stored {
    Stored::of(decimal_builder(mode, shape, runs).into_sketch())
}

/// The same amounts as whole numbers of the smallest unit.
fn in_units(runs: &[Run]) -> Vec<Entry> {
    runs.iter().flat_map(|(rows, places)| scaled(rows, 10_u32.pow(PLACES - places).into())).collect()
}

fn times_ten_thousand(sketch: &Stored) -> Stored {
    format::validate(&sketch.0, Heap).unwrap();
    Stored::of(sketch.with(|sketch| algebra::multiply(sketch, 1e4, Heap)).unwrap())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn they_are_the_same_amounts_in_whole_units(mode in modes(), shape in shapes(), runs in runs()) {
        let (decimal, whole) = (build(mode, shape, &runs), Stored::build(mode, shape, SEED, &in_units(&runs)));
        assert_eq!(times_ten_thousand(&decimal), whole);
    }

    #[test]
    fn neither_order_nor_workers_change_the_bytes(shape in shapes(), runs in runs()) {
        let expected = build(Mode::Plain, shape, &runs);
        assert_eq!(build(Mode::Plain, shape, &Vec::from_iter(runs.iter().rev().cloned())), expected);
        assert_eq!(combined(runs.chunks(1).map(|run| decimal_builder(Mode::Plain, shape, run))), expected);
    }

    #[test]
    fn scales_merge_and_compare_exactly(modes in [modes(), modes()], shape in shapes(), x in runs(), y in runs()) {
        let (a, b) = (build(modes[0], shape, &x), build(modes[1], shape, &y));
        assert_stands_for(&times_ten_thousand(&plus(&a, &b)), &[in_units(&x), in_units(&y)].concat());
        let undone = minus(&plus(&a, &b), &b);
        assert_eq!(undone.with_both(&a, |undone, a| Estimator::new(Heap).distance(undone, a)), Ok(0.0));
    }

    #[test]
    fn estimates_are_in_the_values_own_terms(mode in modes(), shape in shapes(), x in runs(), y in runs()) {
        let measures = |a: &Stored, b: &Stored, one: f64| a.with_both(b, |a, b| {
            let mut estimator = Estimator::new(Heap);
            let products = [estimator.dot(a, b).unwrap(), estimator.dot_bounds(a, b, 0.5).unwrap().upper.min(1e300)];
            let linear = [estimator.norm(a), estimator.distance(a, b), estimator.get(a, "number", 1), a.total()];
            let cosine = estimator.cosine(a, b).unwrap().unwrap_or(2.0);
            let products = products.map(|product| if product < 1e300 { product / one / one } else { 0.0 });
            [&products[..], &linear.map(|value| value.unwrap() / one), &[cosine]].concat()
        });
        let [a, b] = [&x, &y].map(|runs| build(mode, shape, runs));
        let expected = measures(&times_ten_thousand(&a), &times_ten_thousand(&b), 1e4);
        for (found, expected) in measures(&a, &b, 1.0).into_iter().zip(expected) {
            assert!((found - expected).abs() <= 1e-9 * expected.abs().max(1.0), "{found} {expected}");
        }
    }

    #[test]
    fn halves_and_quarters_keep_the_bytes_of_format_1(mode in modes(), shape in shapes(), rows in rows()) {
        let quarters = build(mode, shape, &[(scaled(&rows, 25.0), 2)]);
        assert_eq!(quarters, Stored::build(mode, shape, SEED, &scaled(&rows, 0.25)));
        assert_eq!(quarters.0[1], 1);
    }
}
