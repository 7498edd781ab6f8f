//! Where a builder's rows go once its main table takes no new keys.

use allocator_api2::boxed::Box;

use super::late::LateKeys;
use super::partial::PartialKeys;
use super::spill::Spill;
use super::table::SumTable;
use crate::sketch::hash::BATCH;
use crate::sketch::{Buffer, Config, Entry, Host};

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

    /// Adds a batch of rows whose keys are not in the main table, using it as working space.
    pub fn add_rows(&mut self, rows: &mut Buffer<Entry, H>, kept: &mut SumTable<H>, skimmed: bool) {
        if let Some(late) = &mut self.late {
            late.take_unspilled(rows, &mut self.spill);
        }
        self.add_partial_rows(rows, skimmed);
        if self.late.as_ref().is_some_and(|late| late.spilled.is_full()) {
            self.promote_late_keys(kept);
            self.late = None;
        }
    }

    /// Adds entries whose keys can never be whole again.
    pub fn add_partial_entries(&mut self, entries: &[Entry], space: &mut Buffer<Entry, H>, skimmed: bool) {
        for batch in entries.chunks(BATCH) {
            space.extend_from_slice(batch);
            self.add_partial_rows(space, skimmed);
            space.clear();
        }
    }

    fn add_partial_rows(&mut self, rows: &mut Buffer<Entry, H>, skimmed: bool) {
        let shape = self.spill.shape();
        if skimmed && !rows.is_empty() && shape.keeps_partial_keys() {
            let partial = self.partial.get_or_insert_with(|| PartialKeys::new(shape, *rows.allocator()));
            partial.take_heavy(rows, &mut self.spill);
        }
        self.spill.add_entries(rows);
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
