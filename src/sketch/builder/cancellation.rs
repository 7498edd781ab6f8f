//! Spilling the partly kept keys that the counters cancel.
//!
//! After `a - b`, a key that only `a` kept is partly kept, and nearly all of it may be taken away again by what `b` had
//! in its counters. An estimate's error would then follow the size of the two parts, not that of the vector.
//!
//! The counters are consulted only when they plainly cancel the kept parts as a whole. Otherwise the choice of keys
//! would depend on the hash functions, and estimates would be biased.

use crate::sketch::counters::Counters;
use crate::sketch::hash::Hasher;
use crate::sketch::host::collect;
use crate::sketch::shape::median;
use crate::sketch::{Buffer, Config, Entry, Host};

/// By how many standard deviations the kept parts and the counters must be seen to oppose each other.
const SIGNIFICANCE: f64 = 4.0;

/// Up to this share of a kept value may be cancelled, and the variance is still within that of a plain sketch.
const HARMLESS_SHARE: f64 = 0.25;

/// Spilling the heavy keys takes their noise out of the counters, which shows up lighter ones. So it goes in rounds.
const ROUNDS: usize = 8;

pub fn spill_cancelled<H: Host>(partial: &mut Buffer<Entry, H>, counters: &mut Counters<H>, config: Config) {
    let (shape, host) = (config.shape(), *partial.allocator());
    let mut hasher = Hasher::new(shape, config.seed(), host);
    for _ in 0..ROUNDS {
        // In units of the largest kept value, so that no square overflows.
        let unit = partial.iter().map(|entry| entry.value.abs()).fold(0.0, f64::max);
        let scaled = collect(partial.iter().map(|entry| Entry { value: entry.value / unit, ..*entry }), host);
        let (placement, cells) = (hasher.place(&scaled), |row| &counters.cells[shape.row(row)]);
        let across_rows = |of_row: &dyn Fn(usize) -> f64| median(shape, |row| Some(of_row(row))).unwrap_or(0.0);

        let product = across_rows(&|row| placement.dot(row, cells(row)) / unit);
        if product >= 0.0 {
            return;
        }
        let counted_squares = across_rows(&|row| cells(row).iter().map(|cell| (cell / unit).powi(2)).sum());
        let kept_squares: f64 = scaled.iter().map(|entry| entry.value * entry.value).sum();
        if -product <= SIGNIFICANCE * (kept_squares * counted_squares / shape.width() as f64).sqrt() {
            return;
        }

        let (mut cancelled, mut indices) = (Buffer::new_in(host), 0..);
        partial.retain(|&entry| {
            let index = indices.next().expect("the range has no end");
            let share = across_rows(&|row| {
                let placed = placement.row(row)[index];
                -cells(row)[placed.bucket] / unit / placed.value
            });
            cancelled.extend((share > HARMLESS_SHARE).then_some(entry));
            share <= HARMLESS_SHARE
        });
        counters.add_entries(&cancelled);
        if cancelled.is_empty() || partial.is_empty() {
            return;
        }
    }
}
