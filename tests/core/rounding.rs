//! Bounds include what compacting has rounded away, after any operation.

use ams::sketch::{Entry, Estimator, Heap, Mode, Shape, algebra};
use harness::sketches::{Stored, combined, shape, summing};
use proptest::prelude::*;

use crate::strategies::*;

fn compact(sketch: &Stored) -> Stored {
    Stored::of(sketch.with(|sketch| algebra::compact(sketch, Heap)))
}

#[test]
fn a_difference_that_rounding_swallows_stays_within_the_bounds() {
    let large = Vec::from_iter((1..=20_000).map(|key| Entry { key, value: (1000 + key % 977) as f64 }));
    let small = Vec::from_iter((1..=50).map(|key| Entry { key, value: 1.0 }));
    for (seed, mode) in (0..40).zip([Mode::Plain, Mode::Skim].into_iter().cycle()) {
        let [a, d] = [&large, &small].map(|rows| Stored::build(mode, Shape::default(), seed, rows));
        let difference = minus(&compact(&plus(&a, &d)), &compact(&a));
        let bounds = difference.with_both(&d, |a, b| Estimator::new(Heap).dot_bounds(a, b, 0.95)).unwrap();
        assert!(bounds.lower <= 50.0 && 50.0 <= bounds.upper, "{bounds:?}");
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_counter_is_further_off_than_the_sketch_says(narrow in shapes(), x in rows(), y in rows(), factor in -9..9_i32) {
        let wide = shape(3 * narrow.width(), narrow.depth());
        let [a, b] = [&x, &y].map(|rows| Stored::build(Mode::Plain, wide, SEED, &scaled(rows, 1001.0)));
        let compute = |round: fn(&Stored) -> Stored| {
            let scaled = Stored::of(round(&a).with(|a| algebra::multiply(a, factor.into(), Heap)).unwrap());
            let sum = combined([summing([&round(&minus(&scaled, &round(&b)))]), summing([&round(&a)])]);
            Stored::of(sum.with(|sum| algebra::resize(sum, narrow, Heap)).unwrap())
        };
        compute(compact).with_both(&compute(Stored::clone), |rounded, unrounded| {
            assert_eq!(unrounded.rounding(), 0.0);
            let [found, expected] = [rounded, unrounded].map(|sketch| algebra::all_counters(sketch, Heap));
            assert_eq!(found.len(), expected.len());
            assert!(found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() <= rounded.rounding()));
        });
    }
}
