//! A batch of rows on its way past a builder's tables, each of which may take some.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::bloom::bits_of;
use crate::sketch::Entry;
use crate::sketch::hash::{BATCH, mix};
use crate::sketch::lanes::{first_bits, set_bits};

const _: () = assert!(BATCH <= u64::BITS as usize, "a batch's marks fit in a word");

/// The keys are hashed once, for all the tables and their filters.
pub struct HashedBatch<'a> {
    pub rows: &'a mut [Entry],
    pub hashes: [u64; BATCH],
    /// What each key sets in a word of a Bloom filter.
    pub filter_bits: [u64; BATCH],
    /// A bit for each row that has been neither taken nor passed over, lowest first.
    pub left: u64,
    /// How many rows have moved to the front, on their way to the counters. Their hashes have not moved with them.
    passed_over: usize,
}

impl<'a> HashedBatch<'a> {
    #[inline(always)]
    pub fn new(rows: &'a mut [Entry]) -> Self {
        #[simd]
        fn hash<S: Simd>(_: S, batch: &mut HashedBatch) {
            for ((hash, bits), row) in batch.hashes.iter_mut().zip(&mut batch.filter_bits).zip(&*batch.rows) {
                *hash = mix(row.key);
                *bits = bits_of(*hash);
            }
        }
        assert!(rows.len() <= BATCH);
        let mut batch =
            Self { left: first_bits(rows.len()), passed_over: 0, rows, hashes: [0; BATCH], filter_bits: [0; BATCH] };
        dispatch!(Level::new(), simd => hash(simd, &mut batch));
        batch
    }

    /// Offers each of the marked rows, with its key's hash, and notes which were taken.
    #[inline(always)]
    pub fn offer(&mut self, marks: u64, mut takes: impl FnMut(Entry, u64) -> bool) {
        let mut taken = 0;
        for index in set_bits(marks & self.left) {
            taken |= u64::from(takes(self.rows[index], self.hashes[index])) << index;
        }
        self.left &= !taken;
    }

    /// Takes the first row left that `is_wanted`. Those before it are passed over for good.
    #[inline(always)]
    pub fn take_first(&mut self, mut is_wanted: impl FnMut(Entry) -> bool) -> Option<Entry> {
        let (mut left, mut passed_over, mut wanted) = (self.left, self.passed_over, None);
        while left != 0 {
            let row = self.rows[left.trailing_zeros() as usize];
            left &= left - 1;
            if is_wanted(row) {
                wanted = Some(row);
                break;
            }
            self.rows[passed_over] = row;
            passed_over += 1;
        }
        (self.left, self.passed_over) = (left, passed_over);
        wanted
    }

    /// The rows that no table took, in order. That ends the batch.
    #[inline]
    pub fn take_rest(&mut self) -> &[Entry] {
        self.take_first(|_| false);
        &self.rows[..self.passed_over]
    }
}
