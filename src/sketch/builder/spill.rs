//! Where a builder puts the keys that it cannot keep.

use super::recovery::RecoveryTable;
use super::small_sums::SmallSums;
use crate::sketch::counters::{CounterView, Counters};
use crate::sketch::{Config, Entry, Host, Shape};

pub struct Spill<H: Host> {
    /// Their cells lack what is still in `small_sums`.
    counters: Counters<H>,
    small_sums: SmallSums<H>,
    /// If present, it holds just what the counters do.
    pub recovery: Option<RecoveryTable<H>>,
}

impl<H: Host> Spill<H> {
    pub fn new(config: Config, is_recoverable: bool, host: H) -> Self {
        let recovery = is_recoverable.then(|| RecoveryTable::new(config.shape(), host));
        Self { counters: Counters::zeroed(config, host), small_sums: SmallSums::new(host), recovery }
    }

    pub fn shape(&self) -> Shape {
        self.counters.shape()
    }

    pub fn host(&self) -> H {
        *self.counters.cells.allocator()
    }

    /// The counters, with all that was added.
    pub fn counters(&mut self) -> &mut Counters<H> {
        self.small_sums.flush(&mut self.counters.cells);
        &mut self.counters
    }

    pub fn into_counters(mut self) -> Counters<H> {
        self.counters();
        self.counters
    }

    #[inline]
    pub fn add_entries(&mut self, entries: &[Entry]) {
        if entries.is_empty() {
            return;
        }
        self.counters().add_entries(entries);
        self.recovery.take_if(|recovery| recovery.add_entries(entries).is_none());
    }

    /// Adds a whole multiple of another sketch's counters, and of the recovery table that goes with them.
    ///
    /// Only a sum is worth the memory that adding small counters faster takes.
    pub fn add_counters(
        &mut self,
        counters: &CounterView,
        recovery: Option<&RecoveryTable<impl Host>>,
        factor: f64,
        is_sum: bool,
    ) {
        let small = counters.cells.small().filter(|_| is_sum && factor == 1.0);
        match self.small_sums.try_add(small, &mut self.counters.cells) {
            true => self.counters.add_totals(counters, factor),
            false => self.counters.add_counters(counters, factor),
        }
        match (&mut self.recovery, recovery) {
            (Some(ours), Some(theirs)) => ours.add_table(theirs, factor),
            (ours, _) => *ours = None,
        }
    }

    pub fn multiply(&mut self, factor: f64) {
        self.counters().map(|value| value * factor);
        self.recovery.iter_mut().for_each(|recovery| recovery.multiply(factor));
    }
}
