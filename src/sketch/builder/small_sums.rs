//! Adding up many sketches' small counters as integers, which is much faster than adding each to the floats.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::sketch::host::scratch;
use crate::sketch::packing::small::{Extent, SmallNumbers, Vector, vectors_for};
use crate::sketch::{Buffer, Host, Shape};

/// Moving the sums costs as much as adding a part to the floats, so it is done for runs of at least so many parts.
const SHORTEST_RUN: i16 = 4;

/// The most memory that the sums take.
pub fn bytes(shape: Shape) -> usize {
    vectors_for(shape.cells()) * size_of::<Vector>()
}

/// What is still to be added to each counter.
pub struct SmallSums<H: Host> {
    sums: Buffer<Vector, H>,
    /// None while the sums are all zero.
    extent: Option<Extent>,
    /// A sum that is read after every few parts, as in a window or in `a + b`, gains nothing here.
    parts_since_read: i16,
}

impl<H: Host> SmallSums<H> {
    pub fn new(host: H) -> Self {
        Self { sums: Buffer::new_in(host), extent: None, parts_since_read: 0 }
    }

    /// Takes `factor` times a part's counters in place of these cells, or returns false and leaves that to the caller.
    pub fn try_add(&mut self, part: SmallNumbers, factor: f64, cells: &mut [f64]) -> bool {
        let (unit, bound) = (part.extent.unit * factor, part.extent.bound);
        self.parts_since_read = self.parts_since_read.saturating_add(1);
        let is_worth_it = self.parts_since_read > SHORTEST_RUN && bound <= i16::MAX / SHORTEST_RUN;
        if !is_worth_it || self.extent.is_some_and(|extent| extent.unit != unit) {
            return false;
        }
        let bound = self.extent.and_then(|extent| extent.bound.checked_add(bound)).unwrap_or_else(|| {
            self.move_to(cells);
            bound
        });
        part.add_integers_to(scratch(&mut self.sums, vectors_for(cells.len())));
        self.extent = Some(Extent { unit, bound });
        true
    }

    /// Brings the cells up to date, to be read.
    pub fn flush(&mut self, cells: &mut [f64]) {
        self.move_to(cells);
        self.parts_since_read = 0;
    }

    fn move_to(&mut self, cells: &mut [f64]) {
        #[simd]
        fn add<S: Simd>(_: S, cells: &mut [f64], sums: &[i16], unit: f64) {
            cells.iter_mut().zip(sums).for_each(|(cell, &sum)| *cell += f64::from(sum) * unit);
        }
        if let Some(Extent { unit, .. }) = self.extent.take() {
            dispatch!(Level::new(), simd => add(simd, cells, self.sums.as_flattened(), unit));
            self.sums.fill(Vector::default());
        }
    }
}
