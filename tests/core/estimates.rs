//! What the estimators must give on every seed.

use ams::sketch::{Entry, Estimator, Heap, Mode, Shape, Sketch, View, algebra, sizing};
use harness::reference::{FastAgms, median};
use harness::sketches::{Stored, Vector, shape};
use proptest::prelude::*;

use crate::strategies::*;

/// Dot product, both bounds, distance and cosine.
fn measures(a: &View, b: &View) -> [Option<f64>; 5] {
    let mut estimator = Estimator::new(Heap);
    let bounds = estimator.dot_bounds(a, b, 0.9).unwrap();
    let (dot, distance) = (estimator.dot(a, b).unwrap(), estimator.distance(a, b).unwrap());
    assert_eq!(dot, bounds.estimate);
    [Some(dot), Some(bounds.lower), Some(bounds.upper), Some(distance), estimator.cosine(a, b).unwrap()]
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn dot_is_the_estimator_as_defined(modes in [modes(), modes()], shape in shapes(), x in rows(), y in rows()) {
        let (a, b) = (Stored::build(modes[0], shape, SEED, &x), Stored::build(modes[1], shape, SEED, &y));
        let parts = |sketch: &Stored, rows: &[Entry]| sketch.with(|sketch| {
            let kept = Vec::from_iter(sketch.kept.entries());
            ([rows, &scaled(&kept, -1.0)].concat(), kept)
        });
        let ((counted_x, kept_x), (counted_y, kept_y)) = (parts(&a, &x), parts(&b, &y));
        let only = |kept: &[Entry], other: &Stored| other.with(|other| Vec::from_iter(kept.iter().filter(|row| !other.kept.is_whole(row.key)).copied()));
        let [counted_x, counted_y, only_x, only_y] = [counted_x, counted_y, only(&kept_x, &b), only(&kept_y, &a)].map(|rows| FastAgms::new(shape, SEED, &rows));
        let rows = (0..shape.depth()).map(|row| {
            let dot = |x: &FastAgms, y: &FastAgms| x.0[row].iter().zip(&y.0[row]).map(|(x, y)| x * y).sum::<f64>();
            dot(&counted_x, &counted_y) + dot(&only_x, &counted_y) + dot(&counted_x, &only_y)
        });
        assert_eq!(a.dot(&b), Vector::of(&kept_x).dot(&Vector::of(&kept_y)) + median(rows.collect()));
    }

    #[test]
    fn neither_side_nor_packing_changes_a_bit(
        modes in [modes(), modes()],
        shape in shapes(),
        x in rows(),
        y in rows(),
        unit in prop_oneof![Just(1.0), Just(0.1), Just(1e9 + 7.0)],
    ) {
        let (a, b) = (Stored::build(modes[0], shape, SEED, &scaled(&x, unit)), Stored::build(modes[1], shape, SEED, &y));
        a.with_both(&b, |a, b| {
            let (plain_a, plain_b) = (Sketch::copy_of(a, Heap), Sketch::copy_of(b, Heap));
            for (left, right) in [(b, a), (&plain_a.view(), b), (a, &plain_b.view()), (&plain_b.view(), &plain_a.view())] {
                assert_eq!(measures(left, right), measures(a, b));
            }
        });
    }

    #[test]
    fn exact_sketches_give_exact_answers(x in rows(), y in rows()) {
        let [a, b] = [&x, &y].map(|rows| Stored::build(Mode::Plain, shape(8192, 1), SEED, rows));
        let (difference, x, y) = (Vector::of(&[x.clone(), scaled(&y, -1.0)].concat()), Vector::of(&x), Vector::of(&y));
        let cosine = (x.norm() * y.norm() > 0.0).then(|| x.dot(&y) / (x.dot(&x) * y.dot(&y)).sqrt());
        let dot = Some(x.dot(&y));
        assert_eq!(a.with_both(&b, measures), [dot, dot, dot, Some(difference.norm()), cosine]);
        a.with(|a| (0..20).for_each(|key| assert_eq!(Estimator::new(Heap).get(a, "number", key), Ok(x.get(key)))));
    }

    #[test]
    fn distance_is_the_norm_of_the_difference(mode in modes(), shape in shapes(), x in rows(), y in rows()) {
        let [a, b] = [&x, &y].map(|rows| Stored::build(mode, shape, SEED, rows));
        a.with_both(&b, |a, b| {
            let (mut estimator, difference) = (Estimator::new(Heap), algebra::subtract(a, b, Heap).unwrap());
            // Two exact sketches may together keep too many keys to store, which `distance` need not do.
            // Partly kept keys may also take the places of whole ones.
            let kept = difference.view().kept;
            if !(a.is_exact() && b.is_exact()) && (kept.len() < shape.kept_limit() || kept.partial.is_empty()) {
                assert_eq!(estimator.distance(a, b), estimator.norm(&difference.view()));
            }
            assert_eq!(estimator.distance(a, a), Ok(0.0));
            assert!(estimator.cosine(a, a).unwrap().is_none_or(|cosine| cosine == 1.0));
        });
    }

    #[test]
    fn huge_and_tiny_values_scale_as_they_should(
        mode in modes(),
        shape in shapes(),
        x in rows(),
        y in rows(),
        exponent in prop_oneof![Just(-1000), Just(-300), Just(700)],
    ) {
        let unit = 2_f64.powi(exponent);
        let measure = |unit| {
            let [a, b] = [&x, &y].map(|rows| Stored::build(mode, shape, SEED, &scaled(rows, unit)));
            let mut estimator = Estimator::new(Heap);
            a.with_both(&b, |a, b| (estimator.norm(a).unwrap() / unit, estimator.distance(a, b).unwrap() / unit, estimator.cosine(a, b).unwrap()))
        };
        assert_eq!(measure(unit), measure(1.0));
    }

    #[test]
    fn get_reads_the_median_counter(shape in shapes(), rows in rows(), key in 0..8_u64) {
        let a = Stored::build(Mode::Plain, shape, SEED, &rows);
        let expected = match a.with(|a| a.is_exact()) {
            true => Vector::of(&rows).get(key),
            false => FastAgms::new(shape, SEED, &rows).dot(&FastAgms::new(shape, SEED, &[Entry { key, value: 1.0 }])),
        };
        assert_eq!(a.with(|a| Estimator::new(Heap).get(a, "number", key)), Ok(expected));
    }
}

#[test]
fn a_million_keys_that_differ_in_ten() {
    let x = Vec::from_iter((0..1_000_000).map(|key| Entry { key, value: (1 + key % 5) as f64 }));
    let mut y = x.clone();
    y.iter_mut().step_by(100_000).for_each(|row| row.value += 1.0);
    let (true_x, true_y) = (Vector::of(&x), Vector::of(&y));
    let true_cosine = true_x.dot(&true_y) / (true_x.norm() * true_y.norm());
    for (seed, mode) in (0..10).zip([Mode::Plain, Mode::Skim].into_iter().cycle()) {
        let [a, b] = [&x, &y].map(|rows| Stored::build(mode, Shape::default(), seed, rows));
        let [.., Some(distance), Some(cosine)] = a.with_both(&b, measures) else { panic!("neither vector is zero") };
        assert!((distance / 10_f64.sqrt() - 1.0).abs() < 0.05, "{distance}");
        assert!(((1.0 - cosine) / (1.0 - true_cosine) - 1.0).abs() < 0.1, "{cosine}");
    }
}

#[test]
fn sizing_follows_the_contract() {
    use ams::sketch::Error;
    assert_eq!([0.1, 0.0625, 1.0 / 1024.0, 100.0].map(sizing::width), [1600, 4096, 1 << 24, 1].map(Ok));
    assert_eq!([0.5, 0.125, 0.05, 0.01, 2e-7].map(sizing::depth), [1, 1, 3, 7, 31].map(Ok));
    assert!(
        [0.0009, 0.0, -0.1, f64::NAN, f64::INFINITY]
            .into_iter()
            .all(|epsilon| matches!(sizing::width(epsilon), Err(Error::EpsilonOutOfRange(_))))
    );
    assert_eq!(sizing::depth(1e-7), Err(Error::DeltaOutOfRange(1e-7)));
    assert!(
        [0.0, 1.0, f64::NAN]
            .into_iter()
            .all(|delta| matches!(sizing::depth(delta), Err(Error::NotAProbability { .. })))
    );
}
