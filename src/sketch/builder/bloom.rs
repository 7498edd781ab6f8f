//! A Bloom filter: it can prove that a key is not in a set.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u64x8};
use fearless_simd_macros::simd;

use super::batch::HashedBatch;
use crate::sketch::hash::mix;
use crate::sketch::host::{collect, zeroed};
use crate::sketch::{Buffer, Host};

/// At its fullest the filter has a byte for each key, and about 3% false positives.
const KEYS_PER_WORD: usize = 8;

pub struct BloomFilter<H: Host> {
    words: Buffer<u64, H>,
    keys: usize,
}

impl<H: Host> BloomFilter<H> {
    pub fn with_capacity(keys: usize, host: H) -> Self {
        Self { words: zeroed(keys.div_ceil(KEYS_PER_WORD).max(1), host), keys: 0 }
    }

    pub fn from_parts(words: &[u8], keys: usize, host: H) -> Self {
        Self { words: collect(words.as_chunks().0.iter().copied().map(u64::from_le_bytes), host), keys }
    }

    pub fn parts(&self) -> (&[u8], usize) {
        (bytemuck::cast_slice(&self.words), self.keys)
    }

    /// Whether it holds too many keys to be worth asking.
    pub fn is_full(&self) -> bool {
        self.keys >= KEYS_PER_WORD * self.words.len()
    }

    /// Whether the key was surely never inserted. A full filter says so of no key.
    #[inline]
    pub fn excludes(&self, key: u64) -> bool {
        let (word, bits) = self.place(key);
        self.words[word] & bits != bits && !self.is_full()
    }

    /// Marks those of the batch's rows that are left whose keys may have been inserted.
    #[inline]
    pub fn may_contain_mask(&self, batch: &HashedBatch) -> u64 {
        #[simd]
        fn probe<S: Simd, H: Host>(simd: S, filter: &BloomFilter<H>, batch: &HashedBatch) -> u64 {
            assert!(!filter.words.is_empty());
            // Probing the rows that are gone too is faster than skipping them.
            let eights = batch.hashes.as_chunks::<8>().0.iter().zip(batch.filter_bits.as_chunks().0);
            let mut marks = 0;
            for (hashes, bits) in eights.take(batch.rows.len().div_ceil(8)).rev() {
                let mut words = [0; 8];
                for (word, &hash) in words.iter_mut().zip(hashes) {
                    // SAFETY: any hash gives a word of the filter.
                    *word = unsafe { *filter.words.get_unchecked(filter.word_of(hash)) };
                }
                let bits = u64x8::load_array_ref(simd, bits);
                marks = marks << 8 | (u64x8::load_array(simd, words) & bits).simd_eq(bits).to_bitmask();
            }
            marks
        }
        batch.left & dispatch!(Level::new(), simd => probe(simd, self, batch))
    }

    pub fn insert(&mut self, key: u64) {
        let (word, bits) = self.place(key);
        self.words[word] |= bits;
        self.keys += 1;
    }

    /// Takes in the keys of a filter of the same shape.
    pub fn union_with(&mut self, other: &BloomFilter<impl Host>) {
        self.words.iter_mut().zip(&other.words).for_each(|(word, theirs)| *word |= theirs);
        self.keys += other.keys;
    }

    #[inline(always)]
    fn place(&self, key: u64) -> (usize, u64) {
        let hash = mix(key);
        (self.word_of(hash), bits_of(hash))
    }

    #[inline(always)]
    fn word_of(&self, hash: u64) -> usize {
        (((hash >> 32) * u64::from(self.words.len() as u32)) >> 32) as usize
    }
}

/// Four bits of one word, so that a key costs one cache line.
#[inline(always)]
pub fn bits_of(hash: u64) -> u64 {
    (0..4).fold(0, |bits, i| bits | 1 << (hash >> (6 * i) & 63))
}
