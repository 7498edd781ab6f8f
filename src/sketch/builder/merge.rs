//! The one merge rule, behind `+`, `-`, `sum` and parallel plans. Kept parts add up, and so do counters.
//! A key stays whole only if neither side can have any of it in its counters.

use super::bloom::BloomFilter;
use super::overflow::Overflow;
use super::recovery::RecoveryTable;
use super::{Builder, Mode};
use crate::sketch::config::OwnedConfig;
use crate::sketch::hash::BATCH;
use crate::sketch::{Entry, Host, Result, View};

impl<H: Host> Builder<H> {
    /// Adds the rows of a sketch.
    pub fn add_sketch(&mut self, other: &View) -> Result<()> {
        self.merge::<H>(other, 1.0, None, None)
    }

    /// Subtracts the rows of a sketch.
    pub fn subtract_sketch(&mut self, other: &View) -> Result<()> {
        self.merge::<H>(other, -1.0, None, None)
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

        // Their whole keys are rows like any other.
        let scaled = |entry: Entry| Entry { value: factor * entry.value, ..entry };
        match other.kept.partial {
            [] => self.push_all(other.kept.entries().map(scaled), || ()),
            _ => other.kept.whole_entries().for_each(|entry| self.push(scaled(entry))),
        }
        let Some(counters) = &other.counters else { return Ok(()) };
        self.flush();

        let overflow = self
            .overflow
            .get_or_insert_with(|| Overflow::new(other.config, spilled.is_some(), recovery.is_some(), host));
        overflow.promote_late_keys(&mut self.kept);
        match (&mut overflow.late, spilled) {
            // The keys that stop being whole below are ones that their filter may contain, so it covers them too.
            (Some(late), Some(spilled)) => late.spilled.union_with(spilled),
            (late, _) => *late = None,
        }
        let is_whole_there = |key| spilled.is_some_and(|filter| filter.excludes(key)) || other.kept.is_whole(key);
        let mut partial = self.kept.remove_if(|key| !is_whole_there(key));
        partial.extend(other.kept.partial_entries().map(scaled));
        overflow.add_partial_entries(&mut partial, self.skimmed);
        overflow.spill.add_counters(counters, recovery, factor, self.mode == Mode::Merge);
        Ok(())
    }
}
