//! Format 1 is frozen: what `tests/golden` holds must open, and be written the same way, in every release.

use std::fs;

use ams::sketch::{Config, Entry, Heap, Mode, Sketch, algebra, format};
use harness::project_path;
use harness::sketches::{Stored, Vector, builder, shape};

const SEED: i64 = -7;

/// What a frozen sketch was built from, and how many keys it keeps.
struct Case {
    name: &'static str,
    mode: Mode,
    width: usize,
    rows: Vec<Entry>,
    kept_keys: usize,
}

fn cases() -> Vec<Case> {
    let case = |name, mode, width, keys: u64, kept_keys, value: fn(u64) -> f64| {
        let rows = (1..=keys).map(|i| Entry { key: (i * i).wrapping_sub(5), value: value(i) }).collect();
        Case { name, mode, width, rows, kept_keys }
    };
    vec![
        case("exact", Mode::Plain, 4096, 5, 5, |i| i as f64),
        case("exact-with-outliers", Mode::Plain, 4096, 100, 100, |i| (1000 / i) as f64),
        case("flat", Mode::Plain, 20, 2000, 0, |_| 1.0),
        case("sparse", Mode::Plain, 100, 26, 0, |_| 1000.0),
        case("heavy-tailed", Mode::Plain, 200, 300, 0, |i| (1_000_000 / (i * i)) as f64),
        case("quarters", Mode::Plain, 8, 30, 0, |i| i as f64 / 4.0),
        case("fractions", Mode::Plain, 2, 1, 0, |_| 0.1),
        case("skimmed", Mode::Skim, 64, 200, 16, |i| (1000 / i) as f64),
    ]
}

/// The bytes on the line that starts with this name. They are its last field.
fn frozen(name: &str) -> Stored {
    let file = fs::read_to_string(project_path("tests/golden/format-1.txt")).unwrap();
    assert_eq!(file.lines().count(), cases().len() + 1, "each line but the empty sketch's has a case");
    let line = file.lines().find(|line| line.split(' ').next() == Some(name)).unwrap();
    Stored(const_hex::decode(line.rsplit(' ').next().unwrap()).unwrap())
}

#[test]
fn frozen_bytes_decode_to_their_rows() {
    for Case { name, mode, width, rows, kept_keys } in cases() {
        let (stored, vector) = (frozen(name), Vector::of(&rows));
        format::validate(&stored.0, Heap).unwrap();
        // This one never goes through the stored form.
        let built = builder(mode, shape(width, 3), SEED, &rows).into_sketch();
        stored.with(|sketch| {
            assert_eq!(sketch.config, Config::new(shape(width, 3), SEED, "number"), "{name}");
            assert_eq!(sketch.skimmed, mode == Mode::Skim, "{name}");
            assert_eq!((sketch.kept.len(), sketch.is_exact()), (kept_keys, kept_keys == rows.len()), "{name}");
            assert!(sketch.kept.entries().all(|kept| kept.value == vector.get(kept.key)), "{name}");
            assert_eq!(sketch.total().unwrap(), rows.iter().map(|row| row.value).sum::<f64>(), "{name}");
            assert_eq!(algebra::all_counters(sketch, Heap), algebra::all_counters(&built.view(), Heap), "{name}");
        });
    }
}

#[test]
fn the_same_rows_give_the_frozen_bytes() {
    for Case { name, mode, width, rows, .. } in cases() {
        assert_eq!(Stored::build(mode, shape(width, 3), SEED, &rows), frozen(name), "{name}");
    }
}

#[test]
fn the_empty_sketch_is_as_frozen() {
    let stored = frozen("empty");
    format::validate(&stored.0, Heap).unwrap();
    stored.with(|sketch| assert!(sketch.config == Config::default() && sketch.is_exact() && sketch.kept.is_empty()));
    assert_eq!(Stored::of(Sketch::empty(Config::default(), Heap)), stored);
}
