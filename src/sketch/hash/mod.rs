//! Hashing keys to counters: the bucket and the sign that each key gets in each hash row.
//!
//! A hash row's function is a random cubic over GF(2^64), so it is 4-wise independent
//! over all 64-bit keys. Its lowest bit is the sign, and its top half picks the bucket.

mod kernel;
mod polynomial;

pub use kernel::Kernel;
pub use polynomial::mix;
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use self::polynomial::{Cubic, HashBatch, MAX_LANES};
use super::host::{collect, scratch};
use super::{Buffer, Entry, Host, Shape};

/// Keys hashed at a time: enough to fill the SIMD pipeline and to overlap cache misses.
pub(super) const BATCH: usize = 64;

/// The hash functions of one shape and seed.
pub struct Hasher<H: Host> {
    shape: Shape,
    seed: i64,
    kernel: Kernel,
    rows: Buffer<Cubic, H>,
    placed: Buffer<CacheLine, H>,
}

/// A value with its key's sign, and the bucket that it goes to.
#[derive(Debug, Clone, Copy, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Placed {
    /// The counter's index in its hash row.
    pub bucket: usize,
    /// The value, times the key's sign in that hash row.
    pub value: f64,
}

/// A vector is stored twice as fast within one of these.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([Placed; PLACED_IN_A_LINE]);

const PLACED_IN_A_LINE: usize = 4;

impl<H: Host> Hasher<H> {
    /// Derives the functions from the seed.
    pub fn new(shape: Shape, seed: i64, host: H) -> Self {
        // Hash rows draw in turn, so dropping the last ones leaves the others as they were.
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed as u64);
        let rows = collect((0..shape.depth()).map(|_| std::array::from_fn(|_| random.next_u64())), host);
        Self { shape, seed, kernel: Kernel::fastest(), rows, placed: Buffer::new_in(host) }
    }

    /// Picks a CPU path by hand, for tests and benchmarks.
    #[must_use]
    pub fn with_kernel(self, kernel: Kernel) -> Self {
        Self { kernel, ..self }
    }

    /// The shape that it hashes to.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The seed that it came from.
    pub fn seed(&self) -> i64 {
        self.seed
    }

    /// Hashes each entry's key for every hash row.
    #[inline(always)]
    pub fn place(&mut self, entries: &[Entry]) -> Placement<'_> {
        let stride = entries.len().next_multiple_of(MAX_LANES);
        let placed = bytemuck::cast_slice_mut(scratch(&mut self.placed, stride * self.rows.len() / PLACED_IN_A_LINE));
        self.kernel.run(HashBatch { entries, rows: &self.rows, width: self.shape.width() as u32, stride, placed });
        Placement { placed, stride, len: entries.len() }
    }

    /// Adds each value, with its sign, to its key's counter in every hash row.
    pub fn scatter(&mut self, entries: &[Entry], cells: &mut [f64]) {
        let (width, host) = (self.shape.width(), *self.rows.allocator());
        for batch in entries.chunks(BATCH) {
            let placement = self.place(batch);
            cells.chunks_exact_mut(width).enumerate().for_each(|(row, cells)| placement.add_to(row, cells));
            host.check_interrupts();
        }
    }
}

/// Where some entries land in every hash row.
#[derive(Default)]
pub struct Placement<'a> {
    placed: &'a [Placed],
    stride: usize,
    len: usize,
}

impl Placement<'_> {
    /// Whether there were no entries.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where they land in one hash row, in the order of the entries.
    #[inline]
    pub fn row(&self, row: usize) -> &[Placed] {
        &self.placed[row * self.stride..][..self.len]
    }

    /// Adds their values to one hash row's counters.
    #[inline]
    pub fn add_to(&self, row: usize, cells: &mut [f64]) {
        self.row(row).iter().for_each(|placed| cells[placed.bucket] += placed.value);
    }

    /// The inner product with one hash row of counters.
    #[inline]
    pub fn dot(&self, row: usize, cells: &[f64]) -> f64 {
        // Four sums take turns, so that none waits for the last addition.
        let (fours, rest) = self.row(row).as_chunks::<4>();
        let mut sums = [0.0; 4];
        let mut add = |placed: &[Placed]| {
            sums.iter_mut().zip(placed).for_each(|(sum, placed)| *sum += placed.value * cells[placed.bucket])
        };
        fours.iter().for_each(|four| add(four));
        add(rest);
        sums.iter().sum()
    }
}
