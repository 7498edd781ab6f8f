//! A Bloom filter: it can prove that a key is not in a set.

use crate::sketch::host::{collect, zeroed};
use crate::sketch::{Buffer, Host};

/// At its fullest the filter has a byte for each key, and wrongly doubts about 4% of other keys.
const KEYS_PER_WORD: usize = 8;

/// One multiplication, folded so that every bit of the key reaches both ends of the hash.
#[inline]
pub fn spread(key: u64) -> u64 {
    let product = u128::from(key) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

pub struct Filter<H: Host> {
    words: Buffer<u64, H>,
    keys: usize,
}

impl<H: Host> Filter<H> {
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

    /// Whether the key was surely never inserted. A full filter vouches for none.
    #[inline]
    pub fn excludes(&self, key: u64) -> bool {
        let (word, bits) = self.place(key);
        (self.words[word] & bits != bits) & !self.is_full()
    }

    pub fn insert(&mut self, key: u64) {
        let (word, bits) = self.place(key);
        self.words[word] |= bits;
        self.keys += 1;
    }

    /// Takes in the keys of a filter of the same shape.
    pub fn unite(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(word, theirs)| *word |= theirs);
        self.keys += other.keys;
    }

    /// Three bits of one word, so that a key costs one cache line.
    #[inline]
    fn place(&self, key: u64) -> (usize, u64) {
        let hash = spread(key);
        let word = ((hash >> 32) * self.words.len() as u64) >> 32;
        (word as usize, (0..3).fold(0, |bits, i| bits | 1 << (hash >> (6 * i) & 63)))
    }
}
