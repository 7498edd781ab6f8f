//! The promises of the algebra, for plain, exact and skimmed sketches in any mix.

use ams::sketch::{Entry, Error, Estimator, Heap, Mode, Scale, algebra};
use harness::sketches::{Stored, builder, combined, shape, summing};
use proptest::prelude::*;

use crate::strategies::*;

/// The two stand for one vector, though they may keep different keys.
#[track_caller]
fn assert_same_vector(a: &Stored, b: &Stored) {
    a.with_both(b, |a, b| {
        assert_eq!(Estimator::new(Heap).distance(a, b).unwrap(), 0.0);
        assert_eq!(algebra::all_counters(a, Heap), algebra::all_counters(b, Heap));
    });
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn building_holds_the_invariant(mode in modes(), shape in shapes(), rows in rows()) {
        assert_stands_for(&Stored::build(mode, shape, SEED, &rows), &rows);
    }

    #[test]
    fn row_order_leaves_the_bytes_alone(
        shape in shapes(),
        (rows, shuffled) in rows().prop_flat_map(|rows| (Just(rows.clone()), Just(rows).prop_shuffle())),
    ) {
        assert_eq!(Stored::build(Mode::Plain, shape, SEED, &rows), Stored::build(Mode::Plain, shape, SEED, &shuffled));
    }

    #[test]
    fn workers_give_the_serial_result(
        mode in modes(),
        shape in shapes(),
        parts in prop::collection::vec(rows(), 1..5),
    ) {
        let combined = combined(parts.iter().map(|part| builder(mode, shape, SEED, part)));
        assert_stands_for(&combined, &parts.concat());
        if mode == Mode::Plain {
            assert_eq!(combined, Stored::build(mode, shape, SEED, &parts.concat()));
        }
    }

    #[test]
    fn every_way_of_adding_rows_gives_the_same_bytes(mode in modes(), shape in shapes(), rows in rows(), step in 1..300_usize) {
        let (mut tried, mut batched, mut refusals) = (builder(mode, shape, SEED, &[]), builder(mode, shape, SEED, &[]), 0);
        for &row in &rows {
            assert!(!tried.try_add(Entry { value: f64::NAN, ..row }, Scale::ZERO) && !tried.try_add(row, Scale::new(1).unwrap()));
            if !tried.try_add(row, Scale::ZERO) {
                refusals += 1;
                tried.add(row).unwrap();
            }
        }
        assert!(refusals <= 3 + rows.len() / 16, "nearly every row takes the quick way");
        for batch in rows.chunks(step) {
            batched.add_batch([batch, &[Entry { key: 1, value: f64::INFINITY }]].concat().into_iter(), || ()).unwrap_err();
            batched.add_batch(batch.iter().copied(), || ()).unwrap();
        }
        for builder in [tried, batched] {
            assert_eq!(Stored::of(builder.into_sketch()), Stored::build(mode, shape, SEED, &rows));
        }
    }

    #[test]
    fn finishing_leaves_the_state_alone(mode in modes(), shape in shapes(), rows in rows(), step in 1..200_usize) {
        let mut window = builder(mode, shape, SEED, &[]);
        for chunk in rows.chunks(step) {
            chunk.iter().for_each(|&row| window.add(row).unwrap());
            window.finish(Heap);
        }
        assert_eq!(Stored::of(window.finish(Heap)), Stored::build(mode, shape, SEED, &rows));
    }

    #[test]
    fn adding_and_subtracting_hold_the_invariant(
        modes in [modes(), modes()],
        shape in shapes(),
        x in rows(),
        y in rows(),
    ) {
        let (a, b) = (Stored::build(modes[0], shape, SEED, &x), Stored::build(modes[1], shape, SEED, &y));
        assert_stands_for(&plus(&a, &b), &[&x[..], &y].concat());
        assert_stands_for(&minus(&a, &b), &[x, scaled(&y, -1.0)].concat());
        assert_eq!(plus(&a, &b), plus(&b, &a));
        assert_same_vector(&minus(&plus(&a, &b), &b), &a);
    }

    #[test]
    fn rolling_up_holds_the_invariant(shape in shapes(), parts in prop::collection::vec((modes(), rows()), 1..6)) {
        let sum = summing(&Vec::from_iter(parts.iter().map(|(mode, rows)| Stored::build(*mode, shape, SEED, rows))));
        assert_stands_for(&Stored::of(sum.into_sketch()), &Vec::from_iter(parts.into_iter().flat_map(|(_, rows)| rows)));
    }

    #[test]
    fn adding_a_row_and_scaling_hold_the_invariant(
        mode in modes(),
        shape in shapes(),
        rows in rows(),
        key in 0..600_u64,
        factor in -4..5,
    ) {
        let (a, row, factor) = (Stored::build(mode, shape, SEED, &rows), Entry { key, value: 3.0 }, f64::from(factor));
        assert_stands_for(&Stored::of(a.with(|a| algebra::add_row(a, "number", row, Scale::ZERO, Heap)).unwrap()), &[&rows[..], &[row]].concat());
        assert_stands_for(&Stored::of(a.with(|a| algebra::multiply(a, factor, Heap)).unwrap()), &scaled(&rows, factor));
        assert_stands_for(&Stored::of(a.with(|a| algebra::divide(a, 8.0, Heap)).unwrap()), &scaled(&rows, 0.125));
    }

    #[test]
    fn resizing_is_building_at_the_new_shape(
        mode in modes(),
        to in shapes(),
        factor in 1..9_usize,
        more_rows in 0..3_usize,
        rows in rows(),
    ) {
        // Stored sketches forget keys that cancelled, which building would count as seen.
        let rows = Vec::from_iter(rows.iter().map(|row| Entry { value: row.value.abs() + 1.0, ..*row }));
        let large = Stored::build(mode, shape(to.width() * factor, to.depth() + more_rows), SEED, &rows);
        let resized = Stored::of(large.with(|large| algebra::resize(large, to, Heap)).unwrap());
        assert_stands_for(&resized, &rows);
        if mode == Mode::Plain {
            assert_eq!(resized, Stored::build(mode, to, SEED, &rows));
        }
    }

    #[test]
    fn compacting_rounds_only_counters(mode in modes(), shape in shapes(), rows in rows()) {
        let a = Stored::build(mode, shape, SEED, &scaled(&rows, 0.37));
        let compact = Stored::of(a.with(|a| algebra::compact(a, Heap)));
        a.with_both(&compact, |a, compact| {
            assert_eq!((a.kept.keys, a.kept.values, a.total()), (compact.kept.keys, compact.kept.values, compact.total()));
            let [before, after] = [a, compact].map(|sketch| algebra::all_counters(sketch, Heap));
            let largest = rows.iter().map(|row| row.value.abs()).sum::<f64>();
            assert_eq!(before.len(), after.len());
            assert!(before.iter().zip(&after).all(|(before, after)| (before - after).abs() <= largest / 16.0));
        });
    }

    #[test]
    fn a_skimmed_sketch_is_at_distance_zero_from_its_plain_twin(shape in shapes(), rows in rows()) {
        let [plain, skimmed] = [Mode::Plain, Mode::Skim].map(|mode| Stored::build(mode, shape, SEED, &rows));
        assert_same_vector(&plain, &skimmed);
    }
}

#[test]
fn overflow_is_an_error_in_kept_keys_and_in_counters() {
    for width in [1, 64] {
        let sketch = builder(Mode::Plain, shape(width, 1), SEED, &[Entry { key: 1, value: f64::MAX }; 2]).into_sketch();
        assert!(matches!(Stored::encode(sketch), Err(Error::Overflow(_))));
    }
}
