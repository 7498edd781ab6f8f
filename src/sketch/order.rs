//! Equality, order and hashing, of the plain linear sketches that values stand for.
//!
//! None of this can fail, since `ANALYZE` runs it on columns of mixed shapes.

use std::cmp::Ordering;

use super::counters::spill_into_row;
use super::hash::{Hasher, Placed, mix};
use super::host::{collect, zeroed};
use super::key::{self, Chain};
use super::{Buffer, Host, View};

/// Zero sketches first, then by shape, seed, key type and cells.
pub fn compare<H: Host>(a: &View, b: &View, host: H) -> Ordering {
    let [mut hasher_a, mut hasher_b] = [a, b].map(|side| Hasher::new(side.frame.shape(), side.frame.seed(), host));
    let mut cells_a = nonzero_cells(a, &mut hasher_a, host).peekable();
    let mut cells_b = nonzero_cells(b, &mut hasher_b, host).peekable();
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
    let mut hasher = Hasher::new(a.frame.shape(), a.frame.seed(), host);
    let cell_hashes =
        nonzero_cells(a, &mut hasher, host).map(|cell| mix(mix(cell.index as u64) ^ cell.value.to_bits()));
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

/// The cells of the plain sketch that are not zero, in order. Rows are made as they are needed.
fn nonzero_cells<H: Host>(a: &View, hasher: &mut Hasher<H>, host: H) -> impl Iterator<Item = Cell> {
    let (shape, kept) = (a.frame.shape(), hasher.place(&collect(a.kept.entries(), host)));
    // An exact sketch does not pay for all its cells, unless sorting its keys would cost more.
    let is_sparse = a.is_exact() && a.kept.len() <= shape.width() / 32;
    let row_cells = move |row| {
        let sparse = sum_by_bucket(if is_sparse { kept.row(row) } else { &[] }, host);
        let mut dense = zeroed(if is_sparse { 0 } else { shape.width() }, host);
        if !is_sparse {
            spill_into_row(a.counters.as_ref().map(|counters| &counters.cells), &kept, row, &mut dense);
        }
        let cells = dense.into_iter().enumerate().chain(sparse);
        cells.map(move |(bucket, value)| Cell { index: shape.row(row).start + bucket, value })
    };
    (0..shape.depth()).flat_map(row_cells).filter(|cell| cell.value != 0.0)
}

/// Keys that collide add up in key order, so that they round as they do in a dense row.
fn sum_by_bucket<H: Host>(placed: &[Placed], host: H) -> Buffer<(usize, f64), H> {
    let mut placed = collect(placed.iter().enumerate(), host);
    placed.sort_unstable_by_key(|&(order, placed)| (placed.bucket, order));
    let buckets = placed.chunk_by(|(_, x), (_, y)| x.bucket == y.bucket);
    collect(buckets.map(|bucket| (bucket[0].1.bucket, bucket.iter().map(|(_, placed)| placed.value).sum())), host)
}
