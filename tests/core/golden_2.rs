//! Format 2 is frozen too: what `tests/golden/format-2.txt` holds must open, and mean the same, in every release.

use std::fs;

use ams::sketch::{Config, Entry, Estimator, Heap, Mode, Sketch, View, algebra, format};
use harness::project_path;
use harness::sketches::{Stored, builder, shape};

const SEED: i64 = -7;

/// Row `i` has the key i^2 - 5, and 1000 / i rounded down.
fn row(i: u64) -> Entry {
    Entry { key: (i * i).wrapping_sub(5), value: (1000 / i) as f64 }
}

fn rows(numbers: impl Iterator<Item = u64>) -> Vec<Entry> {
    numbers.map(row).collect()
}

fn in_key_order(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_by_key(|entry| entry.key);
    entries
}

/// Opens a frozen sketch, which must be valid, and be written again as it was.
fn with_frozen(name: &str, width: usize, check: impl FnOnce(&View)) {
    let file = fs::read_to_string(project_path("tests/golden/format-2.txt")).unwrap();
    assert_eq!(file.lines().count(), 5, "each line has a test");
    let (_, hex) = file.lines().filter_map(|line| line.split_once(' ')).find(|line| line.0 == name).unwrap();
    let stored = Stored(const_hex::decode(hex).unwrap());
    assert_eq!(stored.0[..2], *b"A\x02");
    format::validate(&stored.0, Heap).unwrap();
    assert_eq!(Stored::of(Sketch::from_bytes(&stored.0, Heap).unwrap()), stored);
    stored.with(|sketch| {
        assert_eq!(sketch.config, Config::new(shape(width, 3), SEED, "number"));
        check(sketch);
    });
}

/// How far any counter is from that of these rows, in the sketch's units and with its kept keys spilled.
fn largest_difference(sketch: &View, rows: &[Entry]) -> f64 {
    let built = builder(Mode::Plain, sketch.config.shape(), SEED, rows).into_sketch();
    let [frozen, built] = [algebra::all_counters(sketch, Heap), algebra::all_counters(&built.view(), Heap)];
    frozen.iter().zip(&built).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

fn total(rows: &[Entry]) -> f64 {
    rows.iter().map(|row| row.value).sum()
}

#[test]
fn kept_values_in_hundredths() {
    with_frozen("exact-decimals", 4096, |sketch| {
        assert!(sketch.is_exact() && !sketch.skimmed && sketch.scale.places() == 2);
        assert_eq!(Vec::from_iter(sketch.kept.entries()), in_key_order(rows(1..=5)));
        assert_eq!(Estimator::new(Heap).get(sketch, "number", row(3).key).unwrap(), 3.33);
    });
}

#[test]
fn counters_in_thousandths() {
    with_frozen("decimals", 20, |sketch| {
        let rows = rows(1..=200);
        assert!(sketch.kept.is_empty() && sketch.scale.places() == 3 && sketch.rounding() == 0.0);
        assert_eq!(largest_difference(sketch, &rows), 0.0);
        assert_eq!(sketch.total().unwrap(), total(&rows) / 1000.0);
    });
}

#[test]
fn compacted_sevenths() {
    with_frozen("compacted", 16, |sketch| {
        let rows = Vec::from_iter((1..=200).map(row).map(|row| Entry { value: row.value / 7.0, ..row }));
        assert_eq!((sketch.kept.len(), sketch.scale.places(), sketch.rounding()), (0, 0, 1.0));
        assert!((0.5..=1.0).contains(&largest_difference(sketch, &rows)));
        assert!((sketch.total().unwrap() - total(&rows)).abs() < 1e-9);
    });
}

/// The sum of a sketch of the odd rows and one of the even rows. Both also had all of the first four.
#[test]
fn partly_kept_keys_beside_whole_ones() {
    with_frozen("partly-kept", 64, |sketch| {
        let doubled = (1..=4).map(row).map(|row| Entry { value: 2.0 * row.value, ..row });
        assert!(sketch.skimmed);
        assert_eq!(Vec::from_iter(sketch.kept.whole_entries()), in_key_order(doubled.collect()));
        assert_eq!(Vec::from_iter(sketch.kept.partial_entries()), rows(5..=16));
        let rows = rows((1..=200).chain(1..=4));
        assert_eq!((largest_difference(sketch, &rows), sketch.total().unwrap()), (0.0, total(&rows)));
    });
}

/// A sketch of 200 rows, less one of the 16 that it kept.
#[test]
fn a_skimmed_sketch_whose_keys_all_cancelled() {
    with_frozen("all-cancelled", 64, |sketch| {
        let rows = rows(17..=200);
        assert!(sketch.skimmed && !sketch.is_exact());
        assert!(Estimator::new(Heap).keys(sketch, 0.95).unwrap().is_empty());
        assert_eq!((largest_difference(sketch, &rows), sketch.total().unwrap()), (0.0, total(&rows)));
    });
}
