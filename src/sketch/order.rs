//! Equality, order and hashing, of the plain linear sketches that values stand for.
//!
//! None of this can fail, since `ANALYZE` runs it on columns of mixed shapes.

use std::cmp::Ordering;

use super::algebra::plain_cells;
use super::hash::{Hasher, mix};
use super::host::collect;
use super::key::{self, Chain};
use super::{Buffer, Host, View};

/// Zero sketches first, then by shape, seed, key type and cells.
pub fn compare<H: Host>(a: &View, b: &View, host: H) -> Ordering {
    let (plain_a, plain_b) = (Plain::of(a, host), Plain::of(b, host));
    let (mut cells_a, mut cells_b) = (plain_a.nonzero_cells().peekable(), plain_b.nonzero_cells().peekable());
    match (cells_a.peek().is_some(), cells_b.peek().is_some()) {
        (true, true) => a.frame.cmp(&b.frame).then_with(|| first_difference(cells_a, cells_b)),
        (a_has_cells, b_has_cells) => a_has_cells.cmp(&b_has_cells),
    }
}

fn first_difference(mut a: impl Iterator<Item = Cell>, mut b: impl Iterator<Item = Cell>) -> Ordering {
    const END: Cell = Cell { index: usize::MAX, value: 0.0 };
    loop {
        let (x, y) = (a.next().unwrap_or(END), b.next().unwrap_or(END));
        if x != y || x == END {
            let index = x.index.min(y.index);
            let value = |cell: Cell| if cell.index == index { cell.value } else { 0.0 };
            return value(x).total_cmp(&value(y));
        }
    }
}

/// Hash indexes and partitions store this, so it must never change.
pub fn hash<H: Host>(a: &View, salt: u64, host: H) -> u64 {
    let plain = Plain::of(a, host);
    let cell_hashes = plain.nonzero_cells().map(|cell| mix(mix(cell.index as u64) ^ cell.value.to_bits()));
    let chain = Chain::new().then(salt);
    match cell_hashes.reduce(u64::wrapping_add) {
        Some(cells) => chain.then(cells).then(key::bytes(a.frame.key_type.unwrap_or_default().as_bytes())).key(),
        None => chain.key(),
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    index: usize,
    value: f64,
}

/// One of the two is empty: an exact sketch does not pay for all its cells.
struct Plain<H: Host> {
    dense: Buffer<f64, H>,
    sparse: Buffer<Cell, H>,
}

impl<H: Host> Plain<H> {
    fn of(a: &View, host: H) -> Self {
        // Past this, sorting the touched cells costs more than having them all.
        let few_keys = a.kept.len() <= a.frame.shape().width() / 32;
        if a.is_exact() && few_keys {
            Self { dense: Buffer::new_in(host), sparse: sparse_cells(a, host) }
        } else {
            Self { dense: plain_cells(a, host), sparse: Buffer::new_in(host) }
        }
    }

    fn nonzero_cells(&self) -> impl Iterator<Item = Cell> {
        let dense = self.dense.iter().enumerate().map(|(index, &value)| Cell { index, value });
        dense.chain(self.sparse.iter().copied()).filter(|cell| cell.value != 0.0)
    }
}

fn sparse_cells<H: Host>(a: &View, host: H) -> Buffer<Cell, H> {
    let shape = a.frame.shape();
    let mut hasher = Hasher::new(shape, a.frame.seed(), host);
    let placement = hasher.place(&collect(a.kept.entries(), host));
    let mut cells = Buffer::with_capacity_in(a.kept.len() * shape.depth(), host);
    for row in 0..shape.depth() {
        // Keys that collide add up in key order, so that they round as in `plain_cells`.
        let mut placed = collect(placement.row(row).iter().enumerate(), host);
        placed.sort_unstable_by_key(|&(order, placed)| (placed.bucket, order));
        cells.extend(placed.chunk_by(|(_, x), (_, y)| x.bucket == y.bucket).map(|colliding| Cell {
            index: shape.row(row).start + colliding[0].1.bucket,
            value: colliding.iter().map(|(_, placed)| placed.value).sum(),
        }));
    }
    cells
}
