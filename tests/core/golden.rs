//! Format 1 is frozen: what `tests/golden` holds must open, and be written the same way, in every release.

use std::fs;

use ams::sketch::{Entry, Frame, Heap, Mode, Sketch, format, order};
use harness::project_path;
use harness::sketches::{Stored, shape};

fn cases() -> Vec<(&'static str, Stored)> {
    let build = |mode, width, keys: u64, value: fn(u64) -> f64| {
        let rows = (1..=keys).map(|i| Entry { key: (i * i).wrapping_sub(5), value: value(i) });
        Stored::build(mode, shape(width, 3), -7, &Vec::from_iter(rows))
    };
    vec![
        ("empty", Stored::of(Sketch::empty(Frame::default(), Heap))),
        ("exact", build(Mode::Plain, 4096, 5, |i| i as f64)),
        ("exact-with-outliers", build(Mode::Plain, 4096, 100, |i| (1000 / i) as f64)),
        ("flat", build(Mode::Plain, 20, 2000, |_| 1.0)),
        ("sparse", build(Mode::Plain, 100, 26, |_| 1000.0)),
        ("heavy-tailed", build(Mode::Plain, 200, 300, |i| (1_000_000 / (i * i)) as f64)),
        ("quarters", build(Mode::Plain, 8, 30, |i| i as f64 / 4.0)),
        ("fractions", build(Mode::Plain, 2, 1, |_| 0.1)),
        ("skimmed", build(Mode::Skim, 64, 200, |i| (1000 / i) as f64)),
    ]
}

#[test]
fn bytes_and_hashes_are_as_frozen() {
    let lines = cases().into_iter().map(|(name, sketch)| {
        format::validate(&sketch.0, Heap).unwrap();
        format!("{name} {:016x} {}\n", sketch.with(|sketch| order::hash(sketch, 0, Heap)), const_hex::encode(&sketch.0))
    });
    let written = String::from_iter(lines);
    let frozen = fs::read_to_string(project_path("tests/golden/format-1.txt")).unwrap();
    assert!(written == frozen, "the format has changed. It now writes:\n{written}");
}
