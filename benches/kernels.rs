//! Updates a second in the core alone, for each CPU path, beside the classic dense AMS sketch.

use std::hint::black_box;
use std::time::Instant;

use ams::sketch::hash::{Hasher, Kernel};
use ams::sketch::{Entry, Heap, Mode, Shape};
use harness::data::Random;
use harness::reference::DenseAms;
use harness::sketches::builder;

/// Prints the best of a few runs.
fn report<T>(name: &str, rows: &[Entry], mut run: impl FnMut(&[Entry]) -> T) {
    let seconds = (0..5).map(|_| {
        let start = Instant::now();
        black_box(run(black_box(rows)));
        start.elapsed().as_secs_f64()
    });
    let each = seconds.fold(f64::INFINITY, f64::min) / rows.len() as f64;
    println!("| {name} | {:.2} | {:.1} |", 1e-6 / each, each * 1e9);
}

fn main() {
    let (shape, mut random) = (Shape::default(), Random::new(0));
    let rows = Vec::from_iter((0..2_000_000).map(|_| Entry { key: random.bits(), value: 1.0 }));
    println!("\n### The core, at {shape}\n\n| Path | Million updates a second | ns each |\n|---|--:|--:|");

    for kernel in Kernel::available() {
        let mut hasher = Hasher::new(shape, 0, Heap).with_kernel(kernel);
        report(&format!("counters, {}", kernel.name()), &rows, |rows| {
            let mut cells = vec![0.0; shape.cells()];
            rows.as_chunks::<64>().0.iter().for_each(|batch| hasher.scatter(batch, &mut cells));
            cells
        });
    }
    for (name, mode) in [("all of `ams_agg`", Mode::Plain), ("all of `ams_skim_agg`", Mode::Skim)] {
        report(name, &rows, |rows| builder(mode, shape, 0, rows).finish(Heap));
    }
    report("classic dense AMS", &rows[..10_000], |rows| DenseAms::new(shape, 0, rows));
}
