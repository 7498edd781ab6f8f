//! Partly kept keys: heavy keys of which some may be in the counters already.
//!
//! They are found by sample and hold (Estan and Varghese). Rows on their way to the counters are sampled in proportion
//! to their values, and from then on a sampled key's rows are summed in a table. Whenever that fills, its lighter keys
//! spill. None of this looks at the counters, so which keys are kept does not depend on the seed.

use super::batch::HashedBatch;
use super::draft::heaviest_first;
use super::spill::Spill;
use super::table::{SumTable, TableHash};
use crate::sketch::hash::mix;
use crate::sketch::{Entry, Host, Shape};

/// A key is sampled about once for each 1 / (this x width) that it has of all that was spilled so far.
const SAMPLES_PER_BUCKET: f64 = 16.0;

/// Samples are at least so many times the threshold apart. A key that is lighter than that would gain little.
const LEAST_GAP: f64 = 8.0;

/// How many keys the table holds before its lighter ones spill.
pub fn capacity(shape: Shape) -> usize {
    2 * shape.width()
}

pub struct PartialKeys<H: Host> {
    pub held: SumTable<H>,
    shape: Shape,
    /// The lightest sum that stayed when the table last filled. A row that is heavier needs no luck to get in.
    threshold: f64,
    /// The magnitudes of all the rows that were not held.
    passed: f64,
    /// What that must come to for the next row to be sampled.
    next_sample: f64,
    samples: u64,
}

impl<H: Host> PartialKeys<H> {
    pub fn new(shape: Shape, host: H) -> Self {
        let held = SumTable::new(TableHash::Mixed, host);
        Self { held, shape, threshold: 0.0, passed: 0.0, next_sample: 0.0, samples: 0 }
    }

    pub fn multiply(&mut self, factor: f64) {
        self.held.multiply(factor);
        [&mut self.threshold, &mut self.passed, &mut self.next_sample].into_iter().for_each(|value| *value *= factor);
    }

    /// Takes those of a batch of rows that it holds or samples, and leaves the others.
    pub fn take_heavy(&mut self, batch: &mut HashedBatch, spill: &mut Spill<H>) {
        self.held.take_present(batch);
        while let Some(row) = self.take_heavy_or_sampled(batch) {
            let magnitude = row.value.abs();
            if magnitude <= self.threshold {
                // The gaps are random, so that no pattern in the rows can hide a key.
                self.samples += 1;
                let mean_gap =
                    (self.passed / (SAMPLES_PER_BUCKET * self.shape.width() as f64)).max(LEAST_GAP * self.threshold);
                self.passed += magnitude;
                self.next_sample = self.passed + 2.0 * mean_gap * (mix(self.samples) as f64 / u64::MAX as f64);
            }
            self.hold(row, spill);
        }
    }

    /// Nearly all rows only go through this loop. It makes no call, so its numbers stay in registers.
    #[inline(always)]
    fn take_heavy_or_sampled(&mut self, batch: &mut HashedBatch) -> Option<Entry> {
        let Self { threshold, mut passed, next_sample, .. } = *self;
        let taken = batch.take_first(|row| {
            let magnitude = row.value.abs();
            let passes = magnitude <= threshold && passed + magnitude <= next_sample;
            if passes {
                passed += magnitude;
            }
            !passes
        });
        self.passed = passed;
        taken
    }

    #[inline(never)]
    fn hold(&mut self, row: Entry, spill: &mut Spill<H>) {
        if self.held.add_if_present(row) {
            return;
        }
        if self.held.len() >= capacity(self.shape) {
            let mut entries = self.held.remove_all();
            let (heavy, light) = heaviest_first(&mut entries, capacity(self.shape) / 4);
            self.threshold = heavy.iter().map(|entry| entry.value.abs()).fold(f64::INFINITY, f64::min);
            heavy.iter().for_each(|&entry| self.held.insert(entry));
            spill.add_entries(light);
        }
        self.held.insert(row);
    }
}
