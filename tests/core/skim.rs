//! Which keys skimming keeps.

use ams::sketch::{Entry, Estimator, Heap, Mode, Shape};
use harness::sketches::{Stored, builder, combined, shape};
use harness::trial::Route;

use crate::strategies::{SEED, assert_stands_for, minus};

const WIDTH: usize = 256;
const KEPT: u64 = WIDTH as u64 / 4;

fn light(keys: std::ops::Range<u64>) -> Vec<Entry> {
    keys.map(|key| Entry { key, value: 1.0 }).collect()
}

fn heavy(first: u64) -> Vec<Entry> {
    (first..first + KEPT).map(|key| Entry { key, value: -500.0 }).collect()
}

fn heavy_keys_kept(sketch: &Stored) -> u64 {
    sketch.with(|sketch| sketch.kept.values.iter().filter(|value| value.abs() > 100.0).count() as u64)
}

#[test]
fn the_first_keys_are_kept_however_late_they_grow_heavy() {
    let rows = [light(0..100_000), heavy(4 * WIDTH as u64 - KEPT)].concat();
    let sketch = Stored::build(Mode::Skim, shape(WIDTH, 3), SEED, &rows);
    assert_stands_for(&sketch, &rows);
    assert_eq!(heavy_keys_kept(&sketch), KEPT);
}

#[test]
fn late_keys_are_whole_until_the_filter_fills_and_partly_kept_after() {
    for (light_keys, expected) in [(10 * WIDTH, KEPT - 2..=KEPT), (50 * WIDTH, 0..=0)] {
        let rows = [light(0..light_keys as u64), heavy(1 << 40), light(1 << 20..(1 << 20) + 50_000)].concat();
        let sketch = Stored::build(Mode::Skim, shape(WIDTH, 3), SEED, &rows);
        assert_stands_for(&sketch, &rows);
        assert_eq!(heavy_keys_kept(&sketch), KEPT);
        let whole = sketch.with(|sketch| sketch.kept.whole_entries().count() as u64);
        assert!(expected.contains(&whole), "{light_keys}: {whole}");
    }
}

#[test]
fn a_key_of_many_light_rows_is_found_after_millions_of_others() {
    // Each of ten keys has one row in a thousand, at a fixed stride.
    let key = |row: u64| if row >= 3_000_000 && row.is_multiple_of(100) { u64::MAX - row / 100 % 10 } else { row };
    let rows = Vec::from_iter((0..4_000_000).map(|row| Entry { key: key(row), value: 1.0 }));
    let sketch = Stored::build(Mode::Skim, Shape::default(), SEED, &rows);
    for (key, bounds) in &sketch.with(|sketch| Estimator::new(Heap).keys(sketch, 0.95)).unwrap()[..10] {
        assert!(*key > u64::MAX - 10 && bounds.lower <= 1000.0 && 1000.0 <= bounds.upper, "{key}: {bounds:?}");
    }
}

#[test]
fn shards_that_are_split_by_key_keep_their_heaviest() {
    let rows = [light(0..5000), heavy(1 << 40)].concat();
    let sum = Route::ByKey(7).build(shape(WIDTH, 3), SEED, &rows);
    assert_stands_for(&sum, &rows);
    assert_eq!(heavy_keys_kept(&sum), KEPT);
}

#[test]
fn what_cancels_is_not_kept() {
    let rows = Vec::from_iter((1..5000).map(|key| Entry { key, value: (100_000 / key) as f64 }));
    let changed = [rows.clone(), vec![Entry { key: 4000, value: 9000.0 }]].concat();
    let skimmed = Stored::build(Mode::Skim, shape(WIDTH, 3), SEED, &changed);
    for mode in [Mode::Plain, Mode::Skim] {
        let difference = minus(&skimmed, &Stored::build(mode, shape(WIDTH, 3), SEED, &rows));
        assert_eq!(difference.dot(&difference), 9000.0 * 9000.0);
        let listed = difference.with(|sketch| Estimator::new(Heap).keys(sketch, 0.95)).unwrap();
        assert_eq!((listed[0].0, listed[0].1.estimate), (4000, 9000.0));
        assert!(listed.len() <= 3 && listed[1..].iter().all(|(_, bounds)| bounds.estimate == 0.0), "{listed:?}");
    }
    assert!(minus(&skimmed, &skimmed).with(|nothing| Estimator::new(Heap).keys(nothing, 0.95)).unwrap().is_empty());
}

#[test]
fn a_key_that_only_one_worker_saw_stays_kept() {
    let parts = [[heavy(1 << 40), light(0..2000)].concat(), light(2000..4000)];
    let sketch = combined(parts.iter().map(|part| builder(Mode::Skim, shape(WIDTH, 3), SEED, part)));
    assert_stands_for(&sketch, &parts.concat());
    assert!(heavy_keys_kept(&sketch) >= KEPT - 2);
}
