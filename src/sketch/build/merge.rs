//! The one merge rule, behind `+`, `-`, `sum` and parallel plans: a key stays
//! kept only if its whole value is known on both sides.

use super::filter::Filter;
use super::{Builder, Mode, Overflow};
use crate::sketch::format::{self, Decoder, Wire, WorkerState};
use crate::sketch::frame::OwnedFrame;
use crate::sketch::hash::BATCH;
use crate::sketch::{Buffer, Entry, Frame, Host, Result, View};

impl<H: Host> Builder<H> {
    pub fn add_sketch(&mut self, other: &View) -> Result<()> {
        self.merge(other, 1.0, None)
    }

    pub fn subtract_sketch(&mut self, other: &View) -> Result<()> {
        self.merge(other, -1.0, None)
    }

    /// Takes in another worker's rows.
    pub fn add_builder(&mut self, other: &mut Self) -> Result<()> {
        let sketch = other.draft(other.host()).untrimmed();
        self.merge(&sketch.view(), 1.0, other.late().map(|late| &late.spilled))
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Appends the state to `out`, to be sent to another process.
    pub fn serialize(&mut self, out: &mut Buffer<u8, H>) -> Result<()> {
        let sketch = self.draft(*out.allocator()).untrimmed();
        WorkerState { mode: self.mode, spilled: self.late().map(|late| late.spilled.parts()) }.put(out);
        format::encode(sketch, out)
    }

    pub fn deserialize(mut bytes: &[u8], host: H) -> Result<Self> {
        let state = WorkerState::take(&mut bytes)?;
        let spilled = state.spilled.map(|(words, keys)| Filter::from_parts(words, keys, host));
        let mut builder = Self::new(state.mode, Frame::default(), host);
        builder.merge(&Decoder::new(host).open(bytes)?, 1.0, spilled.as_ref())?;
        Ok(builder)
    }

    /// `spilled`, if given, covers every key in the other side's counters.
    fn merge(&mut self, other: &View, sign: f64, spilled: Option<&Filter<H>>) -> Result<()> {
        let host = self.host();
        let frame = self.frame().meet(other.frame)?;
        if frame != self.frame() {
            self.frame = OwnedFrame::new(frame, host);
        }
        if other.skimmed {
            self.mode = Mode::Skim;
        }

        if self.overflow.is_none() && other.kept.len() > BATCH {
            self.kept.reserve(other.kept.len());
        }

        // Their kept keys are rows like any other: those unknown here go to the counters.
        for Entry { key, value } in other.kept.entries() {
            self.push(Entry { key, value: sign * value });
        }
        let Some(counters) = &other.counters else { return Ok(()) };
        self.flush();

        let overflow = self.overflow.get_or_insert_with(|| Overflow::new(other.frame, spilled.is_some(), host));
        overflow.promote_late_keys(&mut self.kept);
        match (&mut overflow.late, spilled) {
            // The keys that spill below are ones that their filter doubts, so it covers them too.
            (Some(late), Some(spilled)) => late.spilled.unite(spilled),
            (late, _) => *late = None,
        }
        let known_there = |key| spilled.is_some_and(|filter| filter.excludes(key)) || other.kept.get(key).is_some();
        overflow.counters.add_entries(&self.kept.remove_if(|key| !known_there(key)));
        overflow.counters.add_counters(counters, sign);
        Ok(())
    }
}
