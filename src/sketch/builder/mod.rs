//! Building a sketch from rows and from other sketches.
//!
//! Rows are summed by key in a hash table while there is room. The keys that do not fit are spilled to the counters.

mod bloom;
mod draft;
mod late;
mod memory;
mod merge;
mod recovery;
mod spill;
mod table;
mod worker;

use allocator_api2::boxed::Box;
pub(super) use draft::Draft;
use serde::{Deserialize, Serialize};

use self::late::LateKeys;
use self::recovery::RecoveryTable;
use self::spill::Spill;
use self::table::{SumTable, TableHash};
use super::config::OwnedConfig;
use super::counters::Counters;
use super::error::finite_input;
use super::hash::BATCH;
use super::host::collect;
use super::{Buffer, Config, Entry, Host, Result, Scale, Shape, Sketch};

/// Which keys a builder keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Exact while the keys are few, and then the plain linear sketch.
    Plain,
    /// Keeps the heaviest keys beside the counters.
    Skim,
    /// Exact if its parts are and few keys are left. Skims if any of its parts did: until the last part is in, it must be ready to.
    Merge,
}

impl Mode {
    /// How many keys are summed exactly before the counters start.
    fn exact_capacity(self, shape: Shape) -> usize {
        match self {
            Self::Plain => shape.kept_limit(),
            Self::Skim | Self::Merge => 4 * shape.width(),
        }
    }
}

/// The state of an aggregate. Its memory grows with the keys seen, up to a bound set by the shape.
pub struct Builder<H: Host> {
    /// Rows wait here to be hashed, at most [`BATCH`] of them. A tiny group never gets further.
    pending: Buffer<Entry, H>,
    kept: SumTable<H>,
    overflow: Option<Box<Overflow<H>, H>>,
    config: OwnedConfig<H>,
    mode: Mode,
    skimmed: bool,
    /// The finest scale seen so far, which all the numbers above are at.
    scale: Scale,
}

/// Where keys go once the table is full.
struct Overflow<H: Host> {
    spill: Spill<H>,
    late: Option<LateKeys<H>>,
}

impl<H: Host> Overflow<H> {
    fn new(config: Config, admits_late_keys: bool, is_recoverable: bool, host: H) -> Box<Self, H> {
        let late = admits_late_keys.then(|| LateKeys::new(config.shape(), host));
        Box::new_in(Self { spill: Spill::new(config, is_recoverable, host), late }, host)
    }

    /// Moves the late keys to the main table, where they are safe from eviction.
    fn promote_late_keys(&mut self, kept: &mut SumTable<H>) {
        if let Some(late) = &mut self.late {
            late.waiting.remove_all().into_iter().for_each(|entry| kept.insert(entry));
        }
    }
}

impl<H: Host> Builder<H> {
    /// An empty builder. Rows may be added only if the config is complete.
    pub fn new(mode: Mode, config: Config, host: H) -> Self {
        let config = OwnedConfig::new(config, host);
        let hash = if mode == Mode::Plain { TableHash::Folded } else { TableHash::Mixed };
        let (pending, kept) = (Buffer::new_in(host), SumTable::new(hash, host));
        Self { pending, kept, overflow: None, config, mode, skimmed: mode == Mode::Skim, scale: Scale::ZERO }
    }

    /// The shape, seed and key type so far.
    pub fn config(&self) -> Config<'_> {
        self.config.get()
    }

    /// Adds a row whose value is at this scale, if that takes no more than a store. It neither fails nor allocates.
    #[inline(always)]
    #[must_use]
    pub fn try_add(&mut self, Entry { key, value }: Entry, scale: Scale) -> bool {
        let Some(factor) = scale.factor_to(self.scale) else { return false };
        let fits = self.pending.len() < self.pending.capacity().min(BATCH) && value.is_finite();
        if fits {
            self.pending.push(Entry { key, value: value * factor });
        }
        fits
    }

    /// Adds a row. Its value must be finite.
    #[inline]
    pub fn add(&mut self, entry: Entry) -> Result<()> {
        self.add_decimal(entry, Scale::ZERO)
    }

    /// Adds a row whose value is a number of the scale's units.
    #[inline]
    pub fn add_decimal(&mut self, Entry { key, value }: Entry, scale: Scale) -> Result<()> {
        let value = finite_input("value", value)? * self.adopt_scale(scale);
        self.push(Entry { key, value });
        Ok(())
    }

    /// Adds rows just as [`Self::add`] would one by one, but faster. If a value is not finite, none is added.
    pub fn add_batch(&mut self, mut entries: &[Entry]) -> Result<()> {
        // Testing them all with no branch runs in vectors.
        if !entries.iter().fold(true, |all, entry| all & entry.value.is_finite()) {
            entries.iter().try_for_each(|entry| finite_input("value", entry.value).map(drop))?;
        }
        let factor = self.scale.units_in_one();
        while !entries.is_empty() {
            if self.pending.len() >= BATCH {
                self.flush();
            }
            let start = self.pending.len();
            let (next, rest) = entries.split_at(entries.len().min(BATCH - start));
            self.pending.reserve(next.len());
            self.pending.spare_capacity_mut().iter_mut().zip(next).for_each(|(place, &Entry { key, value })| {
                place.write(Entry { key, value: value * factor });
            });
            // SAFETY: so many more were just written. `extend` would check the capacity for each.
            unsafe { self.pending.set_len(start + next.len()) };
            entries = rest;
        }
        Ok(())
    }

    /// The sketch of all that was added so far. More may be added afterwards, as windows do.
    pub fn finish<O: Host>(&mut self, host: O) -> Sketch<O> {
        let (entries, needs_counters) = self.final_entries(host);
        let counters = if needs_counters { self.copy_of_counters(host) } else { None };
        self.draft(entries, counters).trim()
    }

    /// The same, without copying the counters.
    pub fn into_sketch(mut self) -> Sketch<H> {
        let (entries, needs_counters) = self.final_entries(self.host());
        let overflow = self.overflow.take().filter(|_| needs_counters);
        self.draft(entries, overflow.map(|overflow| Box::into_inner(overflow).spill.counters)).trim()
    }

    /// Moves to this scale if it is finer, and returns the factor that brings its numbers to the builder's.
    #[inline]
    fn adopt_scale(&mut self, scale: Scale) -> f64 {
        if let Some(factor) = self.scale.factor_to(scale).filter(|&factor| factor > 1.0) {
            self.multiply(factor);
            self.scale = scale;
        }
        scale.factor_to(self.scale).expect("the builder's scale is now as fine")
    }

    #[cold]
    fn multiply(&mut self, factor: f64) {
        self.pending.iter_mut().for_each(|entry| entry.value *= factor);
        self.kept.multiply(factor);
        if let Some(overflow) = &mut self.overflow {
            overflow.spill.multiply(factor);
            overflow.late.iter_mut().for_each(|late| late.waiting.multiply(factor));
        }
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
            self.pending.reserve_exact((4 * len).clamp(4, BATCH) - len);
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
            let Overflow { spill, late } = &mut **overflow;
            if let Some(late) = late {
                self.pending.retain(|&entry| !late.admit(entry, spill));
            }
            spill.add_entries(&self.pending);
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
        let (config, host) = (self.config.get(), self.host());
        let room = self.mode.exact_capacity(config.shape());
        for (index, &entry) in self.pending.iter().enumerate() {
            if self.kept.add_if_present(entry) {
                continue;
            }
            if self.kept.len() < room {
                self.kept.insert(entry);
                continue;
            }
            let overflow = Overflow::new(config, self.mode != Mode::Plain, self.mode == Mode::Merge, host);
            let overflow = self.overflow.insert(overflow);
            if self.mode == Mode::Plain {
                overflow.spill.add_entries(&self.kept.remove_all());
                self.kept = SumTable::new(TableHash::Folded, host);
            }
            self.pending.drain(..index);
            return;
        }
    }

    /// The sums of all keys that are not in the counters.
    fn entries<O: Host>(&mut self, host: O) -> Buffer<Entry, O> {
        if self.kept.is_empty() && self.overflow.is_none() {
            return sum_by_key(&self.pending, host);
        }
        self.flush();
        let late = self.late().into_iter().flat_map(|late| late.waiting.entries());
        collect(self.kept.entries().chain(late), host)
    }

    /// The entries to finish with, and whether the counters hold anything more.
    fn final_entries<O: Host>(&mut self, host: O) -> (Buffer<Entry, O>, bool) {
        let mut entries = self.entries(host);
        if self.mode == Mode::Merge {
            // Stored parts forget the keys that cancelled within them, so those that cancel here do not count either.
            entries.retain(|entry| entry.value != 0.0);
        }
        let limit = self.config().shape().kept_limit();
        let recovered = self.recovery().and_then(|recovery| recovery.recover(&entries, limit, host));
        recovered.map_or((entries, true), |recovered| (recovered, false))
    }

    fn copy_of_counters<O: Host>(&self, host: O) -> Option<Counters<O>> {
        Some(Counters::copy_of(&self.overflow.as_ref()?.spill.counters.view(), self.config(), host))
    }

    fn draft<O: Host>(&self, entries: Buffer<Entry, O>, counters: Option<Counters<O>>) -> Draft<'_, O> {
        Draft { config: self.config(), skimmed: self.skimmed, scale: self.scale, entries, counters }
    }

    fn recovery(&self) -> Option<&RecoveryTable<H>> {
        self.overflow.as_ref()?.spill.recovery.as_ref()
    }

    fn late(&self) -> Option<&LateKeys<H>> {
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
