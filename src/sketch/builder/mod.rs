//! Building a sketch from rows and from other sketches.
//!
//! Rows are summed by key in a hash table while there is room. The keys that do not fit are spilled to the counters,
//! unless a skimmed sketch can still keep them: wholly (`late`) or in part (`partial`).

mod batch;
mod bloom;
mod cancellation;
mod draft;
mod finish;
mod late;
mod memory;
mod merge;
mod overflow;
mod partial;
mod recovery;
mod small_sums;
mod spill;
mod table;
mod worker;

use allocator_api2::boxed::Box;
pub(crate) use bloom::BloomFilter;
pub(super) use draft::Draft;
use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use self::late::LateKeys;
use self::overflow::Overflow;
use self::recovery::RecoveryTable;
use self::table::{SumTable, TableHash};
use super::config::OwnedConfig;
use super::error::finite_input;
use super::hash::BATCH;
use super::{Buffer, Config, Entry, Host, Result, Scale, Shape};

/// Which keys a builder keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Exact while the keys are few, and then the plain linear sketch.
    Plain,
    /// Keeps the heaviest keys beside the counters.
    Skim,
    /// Exact if its parts are and few keys are left. Skims if any of its parts did.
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
    /// The first keys, which are whole.
    kept: SumTable<H>,
    overflow: Option<Box<Overflow<H>, H>>,
    config: OwnedConfig<H>,
    mode: Mode,
    skimmed: bool,
    /// The finest scale seen so far, which all the numbers above are at.
    scale: Scale,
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
    ///
    /// `before_hashing` is called before each stretch of hashing, which is a good time to prefetch the next rows.
    pub fn add_batch(
        &mut self,
        entries: impl ExactSizeIterator<Item = Entry> + Clone,
        before_hashing: impl Fn(),
    ) -> Result<()> {
        #[simd]
        fn add<S: Simd, H: Host, I: ExactSizeIterator<Item = Entry> + Clone, F: Fn()>(
            _: S,
            builder: &mut Builder<H>,
            entries: I,
            before_hashing: F,
        ) -> Result<()> {
            // Testing them all with no branch runs in vectors.
            if !entries.clone().fold(true, |all, entry| all & entry.value.is_finite()) {
                entries.clone().try_for_each(|entry| finite_input("value", entry.value).map(drop))?;
            }
            let factor = builder.scale.units_in_one();
            builder.push_all(entries.map(|Entry { key, value }| Entry { key, value: value * factor }), before_hashing);
            Ok(())
        }
        dispatch!(Level::new(), simd => add(simd, self, entries, before_hashing))
    }

    /// As [`Self::push`] for each, but checks for room once for a batch.
    #[inline(always)]
    fn push_all(&mut self, mut entries: impl ExactSizeIterator<Item = Entry>, before_hashing: impl Fn()) {
        while entries.len() > 0 {
            if self.pending.len() >= BATCH {
                before_hashing();
                self.flush();
            }
            let (start, mut count) = (self.pending.len(), 0);
            let room = entries.len().min(BATCH - start);
            self.pending.reserve(room);
            for (place, entry) in self.pending.spare_capacity_mut()[..room].iter_mut().zip(&mut entries) {
                place.write(entry);
                count += 1;
            }
            // SAFETY: so many more were just written.
            unsafe { self.pending.set_len(start + count) };
        }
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
        self.overflow.iter_mut().for_each(|overflow| overflow.multiply(factor));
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
            overflow.add_rows(&mut self.pending, &mut self.kept, self.skimmed);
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

    fn recovery(&self) -> Option<&RecoveryTable<H>> {
        self.overflow.as_ref()?.spill.recovery.as_ref()
    }

    fn late(&self) -> Option<&LateKeys<H>> {
        self.overflow.as_ref()?.late.as_ref()
    }
}
