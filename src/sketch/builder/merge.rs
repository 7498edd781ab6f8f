//! The one merge rule, behind `+`, `-`, `sum` and parallel plans: a key stays
//! kept only if its whole value is known on both sides.

use super::bloom::BloomFilter;
use super::recovery::RecoveryTable;
use super::{Builder, Mode, Overflow};
use crate::sketch::config::OwnedConfig;
use crate::sketch::hash::BATCH;
use crate::sketch::{Entry, Host, Result, Sketch, View};

impl<H: Host> Builder<H> {
    /// Adds the rows of a sketch.
    pub fn add_sketch(&mut self, other: &View) -> Result<()> {
        self.merge::<H>(other, 1.0, None, None)
    }

    /// Subtracts the rows of a sketch.
    pub fn subtract_sketch(&mut self, other: &View) -> Result<()> {
        self.merge::<H>(other, -1.0, None, None)
    }

    /// Takes in another worker's rows.
    pub fn add_builder(&mut self, other: &mut Builder<impl Host>) -> Result<()> {
        let sketch = other.untrimmed(other.host());
        self.merge(&sketch.view(), 1.0, other.late().map(|late| &late.spilled), other.recovery())
    }

    /// The mode that it was made with.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// A copy of the state, with every key that it holds.
    pub(super) fn untrimmed<O: Host>(&mut self, host: O) -> Sketch<O> {
        let entries = self.entries(host);
        self.draft(entries, self.copy_of_counters(host)).untrimmed()
    }

    /// `spilled` and `recovery`, if given, cover every key in the other side's counters.
    pub(super) fn merge<O: Host>(
        &mut self,
        other: &View,
        sign: f64,
        spilled: Option<&BloomFilter<O>>,
        recovery: Option<&RecoveryTable<O>>,
    ) -> Result<()> {
        let host = self.host();
        let config = self.config().combine(other.config)?;
        if config != self.config() {
            self.config = OwnedConfig::new(config, host);
        }
        self.skimmed |= other.skimmed;
        let factor = sign * self.adopt_scale(other.scale);

        if self.overflow.is_none() && other.kept.len() > BATCH {
            self.kept.reserve(other.kept.len());
        }

        // Their kept keys are rows like any other: those unknown here go to the counters.
        for Entry { key, value } in other.kept.entries() {
            self.push(Entry { key, value: factor * value });
        }
        let Some(counters) = &other.counters else { return Ok(()) };
        self.flush();

        let overflow = self
            .overflow
            .get_or_insert_with(|| Overflow::new(other.config, spilled.is_some(), recovery.is_some(), host));
        overflow.promote_late_keys(&mut self.kept);
        match (&mut overflow.late, spilled) {
            // The keys that spill below are ones that their filter may contain, so it covers them too.
            (Some(late), Some(spilled)) => late.spilled.union_with(spilled),
            (late, _) => *late = None,
        }
        let known_there = |key| spilled.is_some_and(|filter| filter.excludes(key)) || other.kept.get(key).is_some();
        overflow.spill.add_entries(&self.kept.remove_if(|key| !known_there(key)));
        overflow.spill.add_counters(counters, recovery, factor);
        Ok(())
    }
}
