//! Where a builder puts the keys that it cannot keep.

use super::recovery::RecoveryTable;
use crate::sketch::counters::{CounterView, Counters};
use crate::sketch::{Config, Entry, Host};

pub struct Spill<H: Host> {
    pub counters: Counters<H>,
    /// If present, it holds just what the counters do.
    pub recovery: Option<RecoveryTable<H>>,
}

impl<H: Host> Spill<H> {
    pub fn new(config: Config, is_recoverable: bool, host: H) -> Self {
        let recovery = is_recoverable.then(|| RecoveryTable::new(config.shape(), host));
        Self { counters: Counters::zeroed(config, host), recovery }
    }

    #[inline]
    pub fn add_entries(&mut self, entries: &[Entry]) {
        self.counters.add_entries(entries);
        self.recovery.take_if(|recovery| recovery.add_entries(entries).is_none());
    }

    /// Adds a whole multiple of another sketch's counters, and of the recovery table that goes with them.
    pub fn add_counters(&mut self, counters: &CounterView, recovery: Option<&RecoveryTable<impl Host>>, factor: f64) {
        self.counters.add_counters(counters, factor);
        match (&mut self.recovery, recovery) {
            (Some(ours), Some(theirs)) => ours.add_table(theirs, factor),
            (ours, _) => *ours = None,
        }
    }

    pub fn multiply(&mut self, factor: f64) {
        self.counters.map(|value| value * factor);
        self.recovery.iter_mut().for_each(|recovery| recovery.multiply(factor));
    }
}
