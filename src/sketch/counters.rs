//! The linear part of a sketch: Fast-AGMS, also known as CountSketch.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use fearless_simd_macros::simd;

use super::hash::{Hasher, Placement};
use super::host::{scratch, zeroed};
use super::packing::Numbers;
use super::packing::small::SmallNumbers;
use super::{Buffer, Config, Entry, Host, Shape};

/// Counters to change.
pub(super) struct Counters<H: Host> {
    pub cells: Buffer<f64, H>,
    /// The sum of the values that went in, which signs and collisions hide.
    pub total: f64,
    /// The most by which compacting has moved any cell.
    pub rounding: f64,
    hasher: Hasher<H>,
}

impl<H: Host> Counters<H> {
    pub fn zeroed(config: Config, host: H) -> Self {
        let hasher = Hasher::new(config.shape(), config.seed(), host);
        Self { cells: zeroed(config.shape().cells(), host), total: 0.0, rounding: 0.0, hasher }
    }

    pub fn copy_of(view: &CounterView, config: Config, host: H) -> Self {
        let mut copy = Self::zeroed(config, host);
        view.cells.copy_to(0, &mut copy.cells);
        (copy.total, copy.rounding) = (view.total, view.rounding);
        host.check_interrupts();
        copy
    }

    pub fn shape(&self) -> Shape {
        self.hasher.shape()
    }

    pub fn view(&self) -> CounterView<'_> {
        CounterView { cells: Cells::Plain(&self.cells), total: self.total, rounding: self.rounding }
    }

    pub fn add_entries(&mut self, entries: &[Entry]) {
        // Four sums take turns: one would wait on itself for as long as the hash takes.
        let (fours, rest) = entries.as_chunks::<4>();
        let sums = fours.iter().fold([0.0; 4], |sums, four| std::array::from_fn(|i| sums[i] + four[i].value));
        self.total += rest.iter().map(|entry| entry.value).chain(sums).sum::<f64>();
        self.hasher.scatter(entries, &mut self.cells);
    }

    /// Adds `factor` times the counters of a sketch in the same config.
    pub fn add_counters(&mut self, other: &CounterView, factor: f64) {
        dispatch!(Level::new(), simd => add_scaled(simd, &mut self.cells, &other.cells, factor));
        self.add_totals(other, factor);
    }

    /// The same, but leaves the cells to the caller.
    pub fn add_totals(&mut self, other: &CounterView, factor: f64) {
        self.total += factor * other.total;
        self.rounding += factor.abs() * other.rounding;
        self.cells.allocator().check_interrupts();
    }

    /// Applies a linear function to every value.
    pub fn map(&mut self, function: impl Fn(f64) -> f64) {
        self.cells.iter_mut().for_each(|cell| *cell = function(*cell));
        (self.total, self.rounding) = (function(self.total), function(self.rounding).abs());
    }
}

#[simd]
fn add_scaled<S: Simd>(simd: S, cells: &mut [f64], addends: &Cells, factor: f64) {
    let (groups, rest) = cells.as_chunks_mut();
    let last = addends.padded(8 * groups.len(), rest.len());
    rest.iter_mut().zip(last).for_each(|(cell, addend)| *cell += addend * factor);
    addends.zip(
        simd,
        0,
        groups.iter_mut(),
        #[inline(always)]
        |group, addends| {
            (f64x8::load_array_ref(simd, group) + addends * factor).store_array(group);
        },
    );
}

/// Fills `out` with one hash row of the counters, if there are any, and spills the hashed keys into it.
#[inline]
pub(super) fn spill_into_row(cells: Option<&Cells>, keys_to_hash: &Placement, row: usize, out: &mut [f64]) {
    match cells {
        Some(cells) => cells.copy_to(row * out.len(), out),
        None => out.fill(0.0),
    }
    keys_to_hash.add_to(row, out);
}

/// Counters to read.
#[derive(Clone, Copy)]
pub(super) struct CounterView<'a> {
    pub cells: Cells<'a>,
    pub total: f64,
    pub rounding: f64,
}

/// All the counters, one hash row after another.
#[derive(Clone, Copy)]
pub(super) enum Cells<'a> {
    Plain(&'a [f64]),
    /// The same cells in two forms.
    PlainAndSmall(&'a [f64], SmallNumbers<'a>),
    Packed(Numbers<'a>),
}

impl Cells<'_> {
    /// The cells as small integers, if they are at hand so.
    #[inline]
    pub fn small(&self) -> Option<SmallNumbers<'_>> {
        match self {
            Self::Plain(_) => None,
            Self::PlainAndSmall(_, small) => Some(*small),
            Self::Packed(numbers) => numbers.small(),
        }
    }

    /// Pairs each item with the next eight cells from `start` on. Packed cells never touch memory unpacked.
    #[inline(always)]
    pub fn zip<S: Simd, T>(
        &self,
        simd: S,
        start: usize,
        items: impl ExactSizeIterator<Item = T>,
        mut visit: impl FnMut(T, f64x8<S>),
    ) {
        match self {
            Self::Packed(numbers) => numbers.zip(simd, start, items, visit),
            Self::Plain(cells) | Self::PlainAndSmall(cells, _) => {
                for (item, group) in items.zip(cells[start..].as_chunks().0) {
                    visit(item, f64x8::load_array_ref(simd, group));
                }
            }
        }
    }

    /// The last few cells of a run, with zeros to make eight.
    #[inline]
    pub fn padded(&self, start: usize, len: usize) -> [f64; 8] {
        let mut group = [0.0; 8];
        if len > 0 {
            self.copy_to(start, &mut group[..len]);
        }
        group
    }

    pub fn copy_to(&self, start: usize, out: &mut [f64]) {
        match self {
            Self::Plain(cells) | Self::PlainAndSmall(cells, _) => out.copy_from_slice(&cells[start..][..out.len()]),
            Self::Packed(numbers) => numbers.read(start, out),
        }
    }

    /// A run of cells, unpacked into `space` if need be.
    #[inline]
    pub fn slice<'s, H: Host>(&'s self, range: Range<usize>, space: &'s mut Buffer<f64, H>) -> &'s [f64] {
        match self {
            Self::Plain(cells) | Self::PlainAndSmall(cells, _) => &cells[range],
            Self::Packed(numbers) => {
                let out = scratch(space, range.len());
                numbers.read(range.start, out);
                out
            }
        }
    }
}
