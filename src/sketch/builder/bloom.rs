//! A Bloom filter: it can prove that a key is not in a set.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::sketch::hash::{BATCH, mix};
use crate::sketch::host::{collect, zeroed};
use crate::sketch::{Buffer, Entry, Host};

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

    /// Sets a bit for each of a batch of rows, lowest first, if its key may have been inserted.
    pub fn may_contain_mask(&self, rows: &[Entry]) -> u64 {
        #[simd]
        fn may_contain_mask<S: Simd, H: Host>(_: S, filter: &BloomFilter<H>, rows: &[Entry]) -> u64 {
            // Hashing apart from probing lets it run in vectors.
            let (mut words, mut bits) = ([0; BATCH], [0; BATCH]);
            for ((word, bits), row) in words.iter_mut().zip(&mut bits).zip(rows) {
                (*word, *bits) = filter.place(row.key);
            }
            let places = words.iter().zip(&bits).take(rows.len()).rev();
            places.fold(0, |marks, (&word, &bits)| 2 * marks + u64::from(filter.words[word] & bits == bits))
        }
        assert!(rows.len() <= BATCH);
        const _: () = assert!(BATCH <= u64::BITS as usize, "a batch's marks fit in a word");
        dispatch!(Level::new(), simd => may_contain_mask(simd, self, rows))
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

    /// Four bits of one word, so that a key costs one cache line.
    #[inline(always)]
    fn place(&self, key: u64) -> (usize, u64) {
        let hash = mix(key);
        let word = ((hash >> 32) * self.words.len() as u64) >> 32;
        (word as usize, (0..4).fold(0, |bits, i| bits | 1 << (hash >> (6 * i) & 63)))
    }
}
