//! Where a builder's rows go once its main table takes no new keys.

use allocator_api2::boxed::Box;

use super::batch::HashedBatch;
use super::late::LateKeys;
use super::partial::PartialKeys;
use super::spill::Spill;
use super::table::SumTable;
use crate::sketch::hash::BATCH;
use crate::sketch::{Config, Entry, Host};

/// A row goes to the first of these that takes it. No key is in more than one table, the main one included.
pub struct Overflow<H: Host> {
    /// Present as long as it can be proved that a key has not been spilled.
    pub late: Option<LateKeys<H>>,
    /// Present once a skimmed sketch has a row that cannot be kept whole.
    pub partial: Option<PartialKeys<H>>,
    pub spill: Spill<H>,
}

impl<H: Host> Overflow<H> {
    pub fn new(config: Config, admits_late_keys: bool, is_recoverable: bool, host: H) -> Box<Self, H> {
        let late = admits_late_keys.then(|| LateKeys::new(config.shape(), host));
        Box::new_in(Self { late, partial: None, spill: Spill::new(config, is_recoverable, host) }, host)
    }

    /// Adds a batch of rows here or to the main table, using it as working space.
    pub fn add_rows(&mut self, rows: &mut [Entry], kept: &mut SumTable<H>, skimmed: bool) {
        if kept.is_empty() && self.late.is_none() && !skimmed {
            return self.spill.add_entries(rows);
        }
        let mut batch = HashedBatch::new(rows);
        kept.take_present(&mut batch);
        if let Some(late) = &mut self.late {
            late.take_unspilled(&mut batch, &mut self.spill);
        }
        self.add_partial_rows(&mut batch, skimmed);
        if self.late.as_ref().is_some_and(|late| late.spilled.is_full()) {
            self.promote_late_keys(kept);
            self.late = None;
        }
    }

    /// Adds entries whose keys can never be whole again, using them as working space.
    pub fn add_partial_entries(&mut self, entries: &mut [Entry], skimmed: bool) {
        for rows in entries.chunks_mut(BATCH) {
            self.add_partial_rows(&mut HashedBatch::new(rows), skimmed);
        }
    }

    fn add_partial_rows(&mut self, batch: &mut HashedBatch, skimmed: bool) {
        let shape = self.spill.shape();
        if skimmed && batch.left != 0 && shape.keeps_partial_keys() {
            let partial = self.partial.get_or_insert_with(|| PartialKeys::new(shape, self.spill.host()));
            partial.take_heavy(batch, &mut self.spill);
        }
        self.spill.add_entries(batch.take_rest());
    }

    /// Moves the late keys to the main table, where they are safe from eviction.
    pub fn promote_late_keys(&mut self, kept: &mut SumTable<H>) {
        if let Some(late) = &mut self.late {
            late.waiting.remove_all().into_iter().for_each(|entry| kept.insert(entry));
        }
    }

    pub fn multiply(&mut self, factor: f64) {
        self.late.iter_mut().for_each(|late| late.waiting.multiply(factor));
        self.partial.iter_mut().for_each(|partial| partial.multiply(factor));
        self.spill.multiply(factor);
    }
}
