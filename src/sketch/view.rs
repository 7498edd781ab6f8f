//! A finished sketch, owned or borrowed.

use std::cell::OnceCell;

use super::config::OwnedConfig;
use super::counters::{CounterView, Counters};
use super::error::finite_result;
use super::kept::KeptBuffers;
use super::packing::small::SmallNumbers;
use super::scale::divides_by_ten;
use super::{Config, Host, Kept, Result, Scale};

/// A sketch to read, over stored bytes or over a [`Sketch`].
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// The shape, seed and key type.
    pub config: Config<'a>,
    /// Whether a merge that leaves too many keys keeps the heaviest, rather than none.
    pub skimmed: bool,
    /// The scale of the kept values and of the counters.
    pub scale: Scale,
    /// The keys that are stored beside the counters.
    pub kept: Kept<'a>,
    pub(super) counters: Option<CounterView<'a>>,
    /// Where to cache the norm of the counters, which the bounds of every key need.
    pub(super) counter_norm: Option<&'a OnceCell<f64>>,
}

impl View<'_> {
    /// Whether every key is kept. Counters that are all zero may hide keys that cancel.
    pub fn is_exact(&self) -> bool {
        self.counters.is_none()
    }

    /// The sum of all values.
    pub fn total(&self) -> Result<f64> {
        let counted = self.counters.map_or(0.0, |counters| counters.total);
        finite_result("total", (counted + self.kept.values.iter().sum::<f64>()) / self.scale.units_in_one())
    }

    /// The most by which compacting has moved any counter, at the sketch's scale.
    pub fn rounding(&self) -> f64 {
        self.counters.map_or(0.0, |counters| counters.rounding)
    }

    #[inline]
    pub(super) fn small_counters(&self) -> Option<SmallNumbers<'_>> {
        self.counters.as_ref()?.cells.small()
    }
}

/// A sketch in the host's memory, with its counters unpacked.
pub struct Sketch<H: Host> {
    pub(super) config: OwnedConfig<H>,
    pub(super) skimmed: bool,
    pub(super) scale: Scale,
    pub(super) kept: KeptBuffers<H>,
    pub(super) counters: Option<Counters<H>>,
}

impl<H: Host> Sketch<H> {
    #[inline]
    pub(super) fn new(
        config: OwnedConfig<H>,
        skimmed: bool,
        scale: Scale,
        kept: KeptBuffers<H>,
        counters: Option<Counters<H>>,
    ) -> Self {
        Self { config, skimmed, scale, kept, counters }
    }

    /// The sketch of no rows.
    pub fn empty(config: Config, host: H) -> Self {
        Self::new(OwnedConfig::new(config, host), false, Scale::ZERO, KeptBuffers::new(host), None)
    }

    /// Copies a sketch into the host's memory.
    pub fn copy_of(view: &View, host: H) -> Self {
        let mut kept = KeptBuffers::from_sorted(view.kept.entries(), host);
        kept.partial.extend_from_slice(view.kept.partial);
        let counters = view.counters.map(|counters| Counters::copy_of(&counters, view.config, host));
        Self::new(OwnedConfig::new(view.config, host), view.skimmed, view.scale, kept, counters)
    }

    /// Drops the decimal places that no number needs, so that the scale does not depend on the sketch's history.
    pub(super) fn reduce_scale(&mut self) {
        while let Some(coarser) = self.scale.coarser() {
            let counted = self.counters.iter().flat_map(|counters| counters.cells.iter().chain([&counters.total]));
            if !self.kept.values.iter().chain(counted).copied().all(divides_by_ten) {
                return;
            }
            self.kept.values.iter_mut().for_each(|value| *value /= 10.0);
            self.counters.iter_mut().for_each(|counters| counters.map(|value| value / 10.0));
            self.scale = coarser;
            self.kept.values.allocator().check_interrupts();
        }
    }

    /// Borrows it for reading.
    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View {
            config: self.config.get(),
            skimmed: self.skimmed,
            scale: self.scale,
            kept: self.kept.all(),
            counters: self.counters.as_ref().map(Counters::view),
            counter_norm: None,
        }
    }
}
