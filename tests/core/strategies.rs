//! Random inputs for the property tests, and the invariant that they hold.

use ams::sketch::{Entry, Heap, Mode, Shape, algebra, format};
use harness::reference::FastAgms;
use harness::sketches::{Stored, Vector, shape};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub const SEED: i64 = 11;

pub fn config() -> ProptestConfig {
    ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Small, so that a few hundred rows pass every limit.
pub fn shapes() -> impl Strategy<Value = Shape> {
    (prop_oneof![1..20_usize, 20..300_usize], 1..6_usize).prop_map(|(width, depth)| shape(width, depth))
}

pub fn modes() -> impl Strategy<Value = Mode> {
    prop_oneof![Just(Mode::Plain), Just(Mode::Skim)]
}

/// Whole values that often cancel, on keys that often repeat, in random, sorted or reversed order.
pub fn rows() -> impl Strategy<Value = Vec<Entry>> {
    let row = || {
        let key =
            prop_oneof![2 => 0..8_u64, 4 => 0..500_u64, 1 => (-9..0_i64).prop_map(|key| key as u64), 2 => any::<u64>()];
        let value = prop_oneof![8 => -2..3, 1 => -100_000..100_000];
        (key, value).prop_map(|(key, value): (u64, i32)| Entry { key, value: value.into() })
    };
    let rows = prop_oneof![prop::collection::vec(row(), 0..12), prop::collection::vec(row(), 0..1500)];
    (rows, 0..4).prop_map(|(mut rows, order)| {
        match order {
            0 => rows.sort_by_key(|row| row.key),
            1 => rows.sort_by_key(|row| !row.key),
            _ => {}
        }
        rows
    })
}

pub fn scaled(rows: &[Entry], factor: f64) -> Vec<Entry> {
    rows.iter().map(|row| Entry { value: row.value * factor, ..*row }).collect()
}

pub fn plus(a: &Stored, b: &Stored) -> Stored {
    Stored::of(a.with_both(b, |a, b| algebra::add(a, b, Heap)).unwrap())
}

pub fn minus(a: &Stored, b: &Stored) -> Stored {
    Stored::of(a.with_both(b, |a, b| algebra::subtract(a, b, Heap)).unwrap())
}

/// Whole keys have all of their values, and the counters hold just what is not kept.
#[track_caller]
pub fn assert_stands_for(sketch: &Stored, rows: &[Entry]) {
    format::validate(&sketch.0, Heap).unwrap();
    let vector = Vector::of(rows);
    sketch.with(|sketch| {
        sketch.kept.whole_entries().for_each(|kept| assert_eq!(kept.value, vector.get(kept.key)));
        let plain = FastAgms::new(sketch.config.shape(), sketch.config.seed(), rows);
        assert_eq!(algebra::all_counters(sketch, Heap)[..], plain.0.concat());
        assert_eq!(sketch.total().unwrap(), vector.0.values().sum::<f64>());
        if sketch.is_exact() {
            assert_eq!(sketch.kept.len(), vector.0.values().filter(|&&value| value != 0.0).count());
        }
    });
}
