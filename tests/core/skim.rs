//! Which keys skimming keeps.

use ams::sketch::{Entry, Mode};
use harness::sketches::{Stored, builder, combined, shape};

use crate::strategies::{SEED, assert_stands_for};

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
fn late_keys_are_kept_until_the_filter_fills() {
    for (light_keys, expected) in [(10 * WIDTH, KEPT - 2..=KEPT), (50 * WIDTH, 0..=0)] {
        let rows = [light(0..light_keys as u64), heavy(1 << 40), light(1 << 20..(1 << 20) + 50_000)].concat();
        let sketch = Stored::build(Mode::Skim, shape(WIDTH, 3), SEED, &rows);
        assert_stands_for(&sketch, &rows);
        assert!(expected.contains(&heavy_keys_kept(&sketch)), "{light_keys}: {}", heavy_keys_kept(&sketch));
    }
}

#[test]
fn a_key_that_only_one_worker_saw_stays_kept() {
    let parts = [[heavy(1 << 40), light(0..2000)].concat(), light(2000..4000)];
    let sketch = combined(parts.iter().map(|part| builder(Mode::Skim, shape(WIDTH, 3), SEED, part)));
    assert_stands_for(&sketch, &parts.concat());
    assert!(heavy_keys_kept(&sketch) >= KEPT - 2);
}
