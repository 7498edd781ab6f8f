//! Adding up a run of sketches' small counters as integers, which is much faster than adding each to the floats.
//!
//! It is done only where no addition would round, so the counters come out with the same bits.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::sketch::host::scratch;
use crate::sketch::packing::small::{SmallNumbers, Vector, vectors_for};
use crate::sketch::{Buffer, Host, Shape};

/// Checking the counters, or moving the sums to them, costs as much as adding a part. So many parts repay that.
const SHORTEST_RUN: i16 = 4;

/// Counters of up to so many units have room for the parts of any run that could end.
const MOST_UNITS: f64 = (1_u64 << 50) as f64;

/// The most memory that the sums take.
pub fn bytes(shape: Shape) -> usize {
    vectors_for(shape.cells()) * size_of::<Vector>()
}

/// What is still to be added to each counter.
pub struct SmallSums<H: Host> {
    sums: Buffer<Vector, H>,
    /// No sum has a larger magnitude than this.
    bound: i16,
    run: Option<Run>,
}

/// The parts since the counters were last read, or changed in any other way.
struct Run {
    unit: f64,
    len: i16,
    /// Whether the run is long enough to have been checked, and adding its parts rounds nothing.
    is_exact: bool,
}

impl<H: Host> SmallSums<H> {
    pub fn new(host: H) -> Self {
        Self { sums: Buffer::new_in(host), bound: 0, run: None }
    }

    /// Takes a part's counters in place of these cells. If it returns false, they are up to date for the caller to add to.
    pub fn try_add(&mut self, part: Option<SmallNumbers>, cells: &mut [f64]) -> bool {
        let part = part.filter(|part| part.extent.bound <= i16::MAX / SHORTEST_RUN);
        if part.map(|part| part.extent.unit) != self.run.as_ref().map(|run| run.unit) {
            self.flush(cells);
        }
        let Some(part) = part else { return false };
        let run = self.run.get_or_insert(Run { unit: part.extent.unit, len: 0, is_exact: false });
        if run.len == SHORTEST_RUN {
            run.is_exact = dispatch!(Level::new(), simd => are_whole_units(simd, cells, run.unit));
        }
        run.len = run.len.saturating_add(1);
        if !run.is_exact {
            return false;
        }
        if self.bound.checked_add(part.extent.bound).is_none() {
            self.move_to(cells);
        }
        part.add_integers_to(scratch(&mut self.sums, vectors_for(cells.len())));
        self.bound += part.extent.bound;
        true
    }

    /// Brings the cells up to date, and ends the run.
    #[inline]
    pub fn flush(&mut self, cells: &mut [f64]) {
        if self.run.is_some() {
            self.move_to(cells);
            self.run = None;
        }
    }

    fn move_to(&mut self, cells: &mut [f64]) {
        #[simd]
        fn add<S: Simd>(_: S, cells: &mut [f64], sums: &[i16], unit: f64) {
            cells.iter_mut().zip(sums).for_each(|(cell, &sum)| *cell += f64::from(sum) * unit);
        }
        if let (Some(run), 1..) = (&self.run, std::mem::take(&mut self.bound)) {
            dispatch!(Level::new(), simd => add(simd, cells, self.sums.as_flattened(), run.unit));
            self.sums.fill(Vector::default());
        }
    }
}

#[simd]
fn are_whole_units<S: Simd>(_: S, cells: &[f64], unit: f64) -> bool {
    // The unit is a power of two, so it inverts exactly.
    let per_unit = unit.recip();
    let is_whole = |cell: f64| ((cell * per_unit).trunc() * unit == cell) & (cell.abs() <= MOST_UNITS * unit);
    cells.iter().fold(true, |all, &cell| all & is_whole(cell))
}
