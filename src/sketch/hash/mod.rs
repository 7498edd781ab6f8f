//! Where each key lands in each row, and with which sign.
//!
//! A row's hash is a random cubic over GF(2^64), so it is 4-wise independent
//! over all 64-bit keys. Its lowest bit is the sign, and its top half picks the bucket.

mod kernel;
mod polynomial;

pub use kernel::Kernel;
pub(super) use polynomial::mix;
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use self::polynomial::{Cubic, Job, MAX_LANES};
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
    slots: Buffer<u64, H>,
}

impl<H: Host> Hasher<H> {
    pub fn new(shape: Shape, seed: i64, host: H) -> Self {
        // Rows draw in turn, so dropping the last rows leaves the others as they were.
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed as u64);
        let rows = collect((0..shape.depth()).map(|_| std::array::from_fn(|_| random.next_u64())), host);
        Self { shape, seed, kernel: Kernel::fastest(), rows, slots: Buffer::new_in(host) }
    }

    /// Picks a CPU path by hand, for tests and benchmarks.
    #[must_use]
    pub fn with_kernel(self, kernel: Kernel) -> Self {
        Self { kernel, ..self }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn seed(&self) -> i64 {
        self.seed
    }

    #[inline]
    pub fn slots(&mut self, keys: &[u64]) -> Slots<'_> {
        let stride = keys.len().next_multiple_of(MAX_LANES);
        let slots = scratch(&mut self.slots, stride * self.rows.len());
        self.kernel.run(Job { keys, rows: &self.rows, width: self.shape.width() as u64, stride, slots });
        Slots { slots, stride, len: keys.len() }
    }

    /// Adds each value, with its sign, to its key's cell in every row.
    pub fn scatter(&mut self, entries: &[Entry], cells: &mut [f64]) {
        let (width, host) = (self.shape.width(), *self.rows.allocator());
        let mut keys = [0; BATCH];
        for batch in entries.chunks(BATCH) {
            keys.iter_mut().zip(batch).for_each(|(key, entry)| *key = entry.key);
            let slots = self.slots(&keys[..batch.len()]);
            for (row, cells) in cells.chunks_exact_mut(width).enumerate() {
                for (slot, entry) in slots.row(row).zip(batch) {
                    cells[slot.bucket()] += slot.signed(entry.value);
                }
            }
            host.check_interrupts();
        }
    }
}

/// The slots of some keys in every row.
#[derive(Default)]
pub struct Slots<'a> {
    slots: &'a [u64],
    stride: usize,
    len: usize,
}

impl Slots<'_> {
    /// One slot for each key, in the order of the keys.
    #[inline]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = Slot> {
        self.slots[row * self.stride..][..self.len].iter().copied().map(Slot)
    }
}

/// A bucket in the low half, and a sign where an `f64` has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slot(u64);

impl Slot {
    #[inline]
    pub fn bucket(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline]
    pub fn signed(self, value: f64) -> f64 {
        f64::from_bits(value.to_bits() ^ (self.0 & 1 << 63))
    }
}
