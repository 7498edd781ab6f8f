//! A second chance for heavy keys that arrive after the main table has filled.
//!
//! A new key can be kept whole only if none of it is in the counters, which
//! a filter of the spilled keys can prove. Such keys wait in a small table, and
//! whenever it fills, its lighter keys spill. In sorted input, or with one row
//! for each key, their sums are complete by then, so the right ones stay.

use super::batch::HashedBatch;
use super::bloom::BloomFilter;
use super::draft::heaviest_first;
use super::spill::Spill;
use super::table::{SumTable, TableHash};
use crate::sketch::{Entry, Host, Shape};

/// After so many spilled keys for each unit of width, no more keys are admitted. It bounds both memory and time.
pub const SPILLED_KEYS_PER_BUCKET: usize = 32;

pub struct LateKeys<H: Host> {
    pub waiting: SumTable<H>,
    pub spilled: BloomFilter<H>,
    shape: Shape,
}

impl<H: Host> LateKeys<H> {
    pub fn new(shape: Shape, host: H) -> Self {
        Self {
            waiting: SumTable::new(TableHash::Mixed, host),
            spilled: BloomFilter::with_capacity(SPILLED_KEYS_PER_BUCKET * shape.width(), host),
            shape,
        }
    }

    /// Takes those of a batch of rows whose keys can still be kept whole, and leaves the others.
    pub fn take_unspilled(&mut self, batch: &mut HashedBatch, spill: &mut Spill<H>) {
        let candidates = self.waiting.may_contain_mask(batch) | !self.spilled.may_contain_mask(batch);
        batch.offer(candidates, |row, _| self.admit(row, spill));
    }

    #[inline]
    fn admit(&mut self, entry: Entry, spill: &mut Spill<H>) -> bool {
        if self.waiting.add_if_present(entry) {
            return true;
        }
        if !self.spilled.excludes(entry.key) {
            return false;
        }
        if self.waiting.len() >= self.shape.width() {
            self.spill_lighter(spill);
        }
        self.waiting.insert(entry);
        true
    }

    #[cold]
    fn spill_lighter(&mut self, spill: &mut Spill<H>) {
        let mut entries = self.waiting.remove_all();
        let (heavy, light) = heaviest_first(&mut entries, self.shape.kept_limit());
        heavy.iter().for_each(|&entry| self.waiting.insert(entry));
        light.iter().for_each(|entry| self.spilled.insert(entry.key));
        spill.add_entries(light);
    }
}
