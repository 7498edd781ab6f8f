//! A sketch that is read many times, held in the forms that read fastest.

use std::cell::OnceCell;

use super::counters::Cells;
use super::packing::small::{Extent, Integers, SmallNumbers, Vector, vectors_for};
use super::{Buffer, Entry, Host, Sketch, View};

/// An unpacked sketch's own fields, its hash functions and the allocator's headers.
const OVERHEAD_BYTES: usize = 2048;

/// A copy of a sketch that never changes, so that what is derived from it can be kept beside it.
pub struct Unpacked<H: Host> {
    sketch: Sketch<H>,
    /// The counters once more, if they are small.
    small_counters: Option<(Buffer<Vector, H>, Extent)>,
    counter_norm: OnceCell<f64>,
}

impl<H: Host> Unpacked<H> {
    /// Copies a sketch into the host's memory.
    pub fn copy_of(view: &View, host: H) -> Self {
        let small_counters = view.small_counters().map(|small| {
            let mut integers = Buffer::new_in(host);
            small.unpack(0, view.config.shape().cells(), &mut integers);
            (integers, small.extent)
        });
        Self { sketch: Sketch::copy_of(view, host), small_counters, counter_norm: OnceCell::new() }
    }

    /// About how much memory a copy of this sketch takes.
    pub fn bytes_for(view: &View) -> usize {
        let cells = if view.is_exact() { 0 } else { view.config.shape().cells() };
        let small_counters = view.small_counters().map_or(0, |_| vectors_for(cells) * size_of::<Vector>());
        OVERHEAD_BYTES + cells * size_of::<f64>() + small_counters + view.kept.len() * size_of::<Entry>()
    }

    /// Borrows it for reading.
    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        let mut view = View { counter_norm: Some(&self.counter_norm), ..self.sketch.view() };
        if let (Some(counters), Some((integers, extent))) = (&mut view.counters, &self.small_counters)
            && let Cells::Plain(cells) = counters.cells
        {
            counters.cells =
                Cells::PlainAndSmall(cells, SmallNumbers { integers: Integers::Plain(integers), extent: *extent });
        }
        view
    }
}
