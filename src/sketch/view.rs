//! A finished sketch, owned or borrowed.

use super::counters::{CounterView, Counters};
use super::error::finite_result;
use super::frame::OwnedFrame;
use super::kept::KeptBuffers;
use super::{Frame, Host, Kept, Result};

/// A sketch to read, over stored bytes or over a [`Sketch`].
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub frame: Frame<'a>,
    /// Whether a merge that leaves too many keys keeps the heaviest, rather than none.
    pub skimmed: bool,
    pub kept: Kept<'a>,
    pub(super) counters: Option<CounterView<'a>>,
}

impl View<'_> {
    /// Whether every key is kept. Counters that are all zero may hide keys that cancel.
    pub fn is_exact(&self) -> bool {
        self.counters.is_none()
    }

    /// The sum of all values.
    pub fn total(&self) -> Result<f64> {
        let counted = self.counters.map_or(0.0, |counters| counters.total);
        finite_result("total", counted + self.kept.values.iter().sum::<f64>())
    }
}

/// A sketch in the host's memory, with its counters unpacked.
pub struct Sketch<H: Host> {
    pub(super) frame: OwnedFrame<H>,
    pub(super) skimmed: bool,
    pub(super) kept: KeptBuffers<H>,
    pub(super) counters: Option<Counters<H>>,
}

impl<H: Host> Sketch<H> {
    pub fn empty(frame: Frame, host: H) -> Self {
        Self { frame: OwnedFrame::new(frame, host), skimmed: false, kept: KeptBuffers::new(host), counters: None }
    }

    pub fn copy_of(view: &View, host: H) -> Self {
        Self {
            frame: OwnedFrame::new(view.frame, host),
            skimmed: view.skimmed,
            kept: KeptBuffers::from_sorted(view.kept.entries(), host),
            counters: view.counters.map(|counters| Counters::copy_of(&counters, view.frame, host)),
        }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View {
            frame: self.frame.get(),
            skimmed: self.skimmed,
            kept: self.kept.all(),
            counters: self.counters.as_ref().map(Counters::view),
        }
    }
}
