//! The linear part of a sketch: Fast-AGMS, also known as CountSketch.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::format::Numbers;
use super::hash::Hasher;
use super::host::{scratch, zeroed};
use super::{Buffer, Entry, Frame, Host};

/// Cells unpacked at a time, so that they stay in the first-level cache.
const CHUNK: usize = 1024;

/// Counters to change.
pub(super) struct Counters<H: Host> {
    pub cells: Buffer<f64, H>,
    /// The sum of the values that went in, which signs and collisions hide.
    pub total: f64,
    hasher: Hasher<H>,
}

impl<H: Host> Counters<H> {
    pub fn zeroed(frame: Frame, host: H) -> Self {
        let hasher = Hasher::new(frame.shape(), frame.seed(), host);
        Self { cells: zeroed(frame.shape().cells(), host), total: 0.0, hasher }
    }

    pub fn copy_of(view: &CounterView, frame: Frame, host: H) -> Self {
        let mut copy = Self::zeroed(frame, host);
        view.cells.copy_to(0, &mut copy.cells);
        copy.total = view.total;
        host.check_interrupts();
        copy
    }

    pub fn view(&self) -> CounterView<'_> {
        CounterView { cells: Cells::Plain(&self.cells), total: self.total }
    }

    pub fn add_entries(&mut self, entries: &[Entry]) {
        self.total = entries.iter().fold(self.total, |total, entry| total + entry.value);
        self.hasher.scatter(entries, &mut self.cells);
    }

    /// Adds `sign` times the counters of a sketch in the same frame.
    pub fn add_counters(&mut self, other: &CounterView, sign: f64) {
        let host = *self.cells.allocator();
        let mut unpacked = [0.0; CHUNK];
        for (index, cells) in self.cells.chunks_mut(CHUNK).enumerate() {
            let addends = &mut unpacked[..cells.len()];
            other.cells.copy_to(index * CHUNK, addends);
            dispatch!(Level::new(), simd => add_scaled(simd, cells, addends, sign));
            host.check_interrupts();
        }
        self.total += sign * other.total;
    }
}

#[simd]
fn add_scaled<S: Simd>(_: S, cells: &mut [f64], addends: &[f64], factor: f64) {
    for (cell, addend) in cells.iter_mut().zip(addends) {
        *cell += factor * addend;
    }
}

/// Counters to read.
#[derive(Clone, Copy)]
pub(super) struct CounterView<'a> {
    pub cells: Cells<'a>,
    pub total: f64,
}

/// Row after row of counters.
#[derive(Clone, Copy)]
pub(super) enum Cells<'a> {
    Plain(&'a [f64]),
    Packed(Numbers<'a>),
}

impl Cells<'_> {
    pub fn copy_to(&self, start: usize, out: &mut [f64]) {
        match self {
            Self::Plain(cells) => out.copy_from_slice(&cells[start..][..out.len()]),
            Self::Packed(numbers) => numbers.read(start, out),
        }
    }

    /// A run of cells, unpacked into `space` if need be.
    #[inline]
    pub fn slice<'s, H: Host>(&'s self, range: Range<usize>, space: &'s mut Buffer<f64, H>) -> &'s [f64] {
        match self {
            Self::Plain(cells) => &cells[range],
            Self::Packed(numbers) => {
                let out = scratch(space, range.len());
                numbers.read(range.start, out);
                out
            }
        }
    }
}
