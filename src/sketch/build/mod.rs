//! Building a sketch from rows and from other sketches.

mod filter;
mod late;
mod merge;
mod settle;
mod table;

use allocator_api2::boxed::Box;
use serde::{Deserialize, Serialize};
pub(super) use settle::Draft;

use self::late::Late;
use self::table::Table;
use super::counters::Counters;
use super::error::finite_input;
use super::frame::OwnedFrame;
use super::hash::BATCH;
use super::host::collect;
use super::{Buffer, Entry, Frame, Host, Result, Shape, Sketch};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Exact while the keys are few, and then the plain linear sketch.
    Plain,
    /// Keeps the heaviest keys beside the counters.
    Skim,
    /// Skims if any of its parts did. Until the last part is in, it must be ready to.
    Merge,
}

impl Mode {
    /// How many keys are summed exactly before the counters start.
    fn room(self, shape: Shape) -> usize {
        match self {
            Self::Plain => shape.kept_limit(),
            Self::Skim | Self::Merge => 4 * shape.width(),
        }
    }
}

/// The state of an aggregate. Its memory grows with the keys seen, up to a bound set by the shape.
pub struct Builder<H: Host> {
    /// Rows wait here to be hashed in a batch. A tiny group never gets further.
    pending: Buffer<Entry, H>,
    kept: Table<H>,
    overflow: Option<Box<Overflow<H>, H>>,
    frame: OwnedFrame<H>,
    mode: Mode,
}

/// Where keys go once the table is full.
struct Overflow<H: Host> {
    counters: Counters<H>,
    late: Option<Late<H>>,
}

impl<H: Host> Overflow<H> {
    fn new(frame: Frame, admits_late_keys: bool, host: H) -> Box<Self, H> {
        let late = admits_late_keys.then(|| Late::new(frame.shape(), host));
        Box::new_in(Self { counters: Counters::zeroed(frame, host), late }, host)
    }

    /// Moves the late keys to the main table, where they are safe from eviction.
    fn promote_late_keys(&mut self, kept: &mut Table<H>) {
        if let Some(late) = &mut self.late {
            late.waiting.remove_all().into_iter().for_each(|entry| kept.insert(entry));
        }
    }
}

impl<H: Host> Builder<H> {
    /// Rows may be added only once the frame is complete.
    pub fn new(mode: Mode, frame: Frame, host: H) -> Self {
        let frame = OwnedFrame::new(frame, host);
        Self { pending: Buffer::new_in(host), kept: Table::new(host), overflow: None, frame, mode }
    }

    pub fn frame(&self) -> Frame<'_> {
        self.frame.get()
    }

    /// Adds a row if that takes no more than a store. It neither fails nor allocates.
    #[inline(always)]
    #[must_use]
    pub fn try_add(&mut self, entry: Entry) -> bool {
        let fits = self.pending.len() < self.pending.capacity() && entry.value.is_finite();
        if fits {
            self.pending.push(entry);
        }
        fits
    }

    #[inline]
    pub fn add(&mut self, entry: Entry) -> Result<()> {
        finite_input("value", entry.value)?;
        self.push(entry);
        Ok(())
    }

    /// The sketch of all that was added so far. More may be added afterwards, as windows do.
    pub fn finish(&mut self, host: H) -> Sketch<H> {
        self.draft(host).settle()
    }

    /// The same, without copying the counters.
    pub fn into_sketch(mut self) -> Sketch<H> {
        let (entries, overflow) = (self.entries(self.host()), self.overflow.take());
        let counters = overflow.map(|overflow| Box::into_inner(overflow).counters);
        Draft { frame: self.frame.get(), skimmed: self.mode == Mode::Skim, entries, counters }.settle()
    }

    fn host(&self) -> H {
        *self.pending.allocator()
    }

    #[inline(always)]
    fn push(&mut self, entry: Entry) {
        let len = self.pending.len();
        if len >= BATCH {
            self.flush();
        } else if len == self.pending.capacity() {
            self.pending.reserve_exact((3 * len).max(4));
        }
        self.pending.push(entry);
    }

    fn flush(&mut self) {
        if self.overflow.is_none() {
            self.fill_table();
        }
        if let Some(overflow) = &mut self.overflow {
            if !self.kept.is_empty() {
                self.kept.add_present(&mut self.pending);
            }
            let Overflow { counters, late } = &mut **overflow;
            if let Some(late) = late {
                self.pending.retain(|&entry| !late.admit(entry, counters));
            }
            counters.add_entries(&self.pending);
            if late.as_ref().is_some_and(|late| late.spilled.is_full()) {
                overflow.promote_late_keys(&mut self.kept);
                overflow.late = None;
            }
        }
        self.pending.clear();
        self.host().check_interrupts();
    }

    /// Sums pending rows exactly. At the first that finds no room, starts the counters and leaves the rest pending.
    fn fill_table(&mut self) {
        let (frame, host) = (self.frame.get(), self.host());
        let room = self.mode.room(frame.shape());
        for (index, &entry) in self.pending.iter().enumerate() {
            if self.kept.add_if_present(entry) {
                continue;
            }
            if self.kept.len() < room {
                self.kept.insert(entry);
                continue;
            }
            let overflow = self.overflow.insert(Overflow::new(frame, self.mode != Mode::Plain, host));
            if self.mode == Mode::Plain {
                overflow.counters.add_entries(&self.kept.remove_all());
                self.kept = Table::new(host);
            }
            self.pending.drain(..index);
            return;
        }
    }

    /// The sums of all keys that are not in the counters.
    fn entries(&mut self, host: H) -> Buffer<Entry, H> {
        if self.kept.is_empty() && self.overflow.is_none() {
            return sum_by_key(&self.pending, host);
        }
        self.flush();
        let late = self.late().into_iter().flat_map(|late| late.waiting.entries());
        collect(self.kept.entries().chain(late), host)
    }

    /// A copy of the state, with nothing trimmed.
    fn draft(&mut self, host: H) -> Draft<'_, H> {
        let entries = self.entries(host);
        let frame = self.frame.get();
        let counters = self.overflow.as_ref().map(|overflow| Counters::copy_of(&overflow.counters.view(), frame, host));
        Draft { frame, skimmed: self.mode == Mode::Skim, entries, counters }
    }

    fn late(&self) -> Option<&Late<H>> {
        self.overflow.as_ref()?.late.as_ref()
    }
}

fn sum_by_key<H: Host>(rows: &[Entry], host: H) -> Buffer<Entry, H> {
    let mut entries = collect(rows.iter().copied(), host);
    entries.sort_unstable_by_key(|entry| entry.key);
    entries.dedup_by(|next, first| {
        let same = next.key == first.key;
        if same {
            first.value += next.value;
        }
        same
    });
    entries
}
