//! The nonzero keys of a frame of exact sketches, in bounded memory.
//!
//! Any part may cancel any other, so no key can be forgotten. When there are too many for a table they go to a
//! merging builder, which is linear too, and can list them again once they are few.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry::{Occupied, Vacant};

use crate::sketch::counters::Counters;
use crate::sketch::hash::mix;
use crate::sketch::{Buffer, Builder, Config, Entry, Host, Mode, Result, Scale, collect};

/// The table's room, for each unit of width.
const KEYS_PER_BUCKET: usize = 4;

pub struct NetSums<H: Host> {
    /// Empty while there is an overflow.
    table: HashTable<Entry, H>,
    overflow: Option<Builder<H>>,
    is_stale: bool,
}

impl<H: Host> NetSums<H> {
    pub fn new(host: H) -> Self {
        Self { table: HashTable::new_in(host), overflow: None, is_stale: false }
    }

    /// None if the table has overflowed.
    pub fn count(&self) -> Option<usize> {
        self.overflow.is_none().then_some(self.table.len())
    }

    /// Whether the keys would fit in the table again, but are too many to be listed.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub fn entries<O: Host>(&self, host: O) -> Buffer<Entry, O> {
        collect(self.table.iter().copied(), host)
    }

    pub fn take_overflow(&mut self) -> Option<Builder<H>> {
        self.overflow.take()
    }

    /// A builder changes its own scale when a finer number comes.
    pub fn multiply(&mut self, factor: f64) {
        self.table.iter_mut().for_each(|sum| sum.value *= factor);
    }

    pub fn add(&mut self, mut entries: impl Iterator<Item = Entry>, config: Config, scale: Scale) -> Result<()> {
        if self.table.len() > KEYS_PER_BUCKET * config.shape().width() {
            let host = *self.table.allocator();
            let builder = self.overflow.insert(Builder::new(Mode::Merge, config, host));
            let sums = std::mem::replace(&mut self.table, HashTable::new_in(host));
            sums.into_iter().try_for_each(|sum| builder.add_decimal(sum, scale))?;
        }
        match &mut self.overflow {
            Some(builder) => entries.try_for_each(|entry| builder.add_decimal(entry, scale))?,
            None => entries.for_each(|entry| self.add_to_table(entry)),
        }
        Ok(())
    }

    /// Goes back to the table if an exact sketch could keep the keys. `counters` must hold just these keys.
    pub fn recover(&mut self, counters: &Counters<H>, scale: Scale) {
        let Some(builder) = &mut self.overflow else { return };
        let shape = builder.config().shape();
        // A hash row has no more nonzero counters than there are keys, and nearly always that settles it.
        if counters.cells[shape.row(0)].iter().filter(|&&cell| cell != 0.0).count() > shape.kept_limit() {
            return;
        }
        let sketch = builder.finish(*self.table.allocator());
        let sketch = sketch.view();
        self.is_stale = !sketch.is_exact();
        if sketch.is_exact() {
            self.overflow = None;
            let factor = sketch.scale.factor_to(scale).expect("a window's scale only gets finer");
            super::scaled(&sketch, factor).for_each(|entry| self.add_to_table(entry));
        }
    }

    fn add_to_table(&mut self, entry: Entry) {
        let rehasher = super::rehasher(|sum: &Entry| sum.key, *self.table.allocator());
        match self.table.entry(mix(entry.key), |sum| sum.key == entry.key, rehasher) {
            Occupied(sum) if sum.get().value == -entry.value => drop(sum.remove()),
            Occupied(mut sum) => sum.get_mut().value += entry.value,
            Vacant(place) => drop(place.insert(entry)),
        }
    }
}
