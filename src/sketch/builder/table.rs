//! Running sums by key.

use allocator_api2::boxed::Box;
use hashbrown::HashTable;

use super::batch::HashedBatch;
use super::bloom::BloomFilter;
use crate::sketch::hash::mix;
use crate::sketch::host::{collect, prefetch};
use crate::sketch::lanes::set_bits;
use crate::sketch::{Buffer, Entry, Host};

/// How a table hashes its keys.
#[derive(Clone, Copy, PartialEq)]
pub enum TableHash {
    /// One multiplication. It sets the order in which a plain sketch adds up fractions, and so their last bits.
    Folded,
    /// For large tables, where keys at a Fibonacci stride would pile up under one multiplication.
    Mixed,
}

impl TableHash {
    #[inline(always)]
    fn of(self, key: u64) -> u64 {
        match self {
            Self::Folded => {
                let product = u128::from(key) * 0x9e37_79b9_7f4a_7c15;
                product as u64 ^ (product >> 64) as u64
            }
            Self::Mixed => mix(key),
        }
    }
}

pub struct SumTable<H: Host> {
    sums: HashTable<Entry, H>,
    /// Covers the keys in `sums`. Made when first needed, and dropped when the table grows or is emptied.
    filter: Option<Box<BloomFilter<H>, H>>,
    hash: TableHash,
}

impl<H: Host> SumTable<H> {
    pub fn new(hash: TableHash, host: H) -> Self {
        Self { sums: HashTable::new_in(host), filter: None, hash }
    }

    pub fn len(&self) -> usize {
        self.sums.len()
    }

    pub fn is_empty(&self) -> bool {
        self.sums.is_empty()
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.sums.iter().copied()
    }

    pub fn multiply(&mut self, factor: f64) {
        self.sums.iter_mut().for_each(|held| held.value *= factor);
    }

    pub fn reserve(&mut self, more: usize) {
        self.sums.reserve(more, self.rehasher());
    }

    /// Adds to the key's sum, if it has one here.
    #[inline]
    pub fn add_if_present(&mut self, entry: Entry) -> bool {
        self.add_if_found(self.hash.of(entry.key), entry)
    }

    #[inline(always)]
    fn add_if_found(&mut self, hash: u64, entry: Entry) -> bool {
        let found = self.sums.find_mut(hash, |held| held.key == entry.key);
        found.map(|held| held.value += entry.value).is_some()
    }

    /// Marks those of the batch's rows that are left whose keys may be here.
    ///
    /// In skewed data a lookup hits or misses unpredictably. This picks the likely rows with no branch to mispredict.
    pub fn may_contain_mask(&mut self, batch: &HashedBatch) -> u64 {
        if self.is_empty() {
            return 0;
        }
        let host = *self.sums.allocator();
        let filter = self.filter.get_or_insert_with(|| {
            let mut filter = BloomFilter::with_capacity(2 * self.sums.capacity(), host);
            self.sums.iter().for_each(|held| filter.insert(held.key));
            Box::new_in(filter, host)
        });
        filter.may_contain_mask(batch)
    }

    /// Takes those of a batch's rows whose keys are here.
    pub fn take_present(&mut self, batch: &mut HashedBatch) {
        let (likely, hash) = (self.may_contain_mask(batch), self.hash);
        let hash_of = |row: Entry, mixed| if hash == TableHash::Mixed { mixed } else { hash.of(row.key) };
        // A scan pushes the table out of the cache, so the slots where the searches start are all asked for first.
        for index in set_bits(likely) {
            let first_slot = hash_of(batch.rows[index], batch.hashes[index]) as usize & (self.sums.num_buckets() - 1);
            self.sums.get_bucket(first_slot).inspect(|&held| prefetch(held));
        }
        batch.offer(likely, |row, mixed| self.add_if_found(hash_of(row, mixed), row));
    }

    /// Takes a key that is not here yet.
    #[inline]
    pub fn insert(&mut self, entry: Entry) {
        if self.sums.len() == self.sums.capacity() {
            self.filter = None;
        }
        self.filter.iter_mut().for_each(|filter| filter.insert(entry.key));
        self.sums.insert_unique(self.hash.of(entry.key), entry, self.rehasher());
    }

    /// Growing the largest table takes seconds.
    fn rehasher(&self) -> impl Fn(&Entry) -> u64 + use<H> {
        let (host, hash) = (*self.sums.allocator(), self.hash);
        move |held| {
            host.check_interrupts();
            hash.of(held.key)
        }
    }

    pub fn remove_if(&mut self, mut goes: impl FnMut(u64) -> bool) -> Buffer<Entry, H> {
        let host = *self.sums.allocator();
        let removed = self.sums.extract_if(|held| {
            host.check_interrupts();
            goes(held.key)
        });
        let removed = collect(removed, host);
        self.filter.take_if(|_| !removed.is_empty());
        if self.sums.len() < self.sums.capacity() / 4 {
            // A long sum goes through what is left once for each part.
            self.sums.shrink_to_fit(self.rehasher());
        }
        removed
    }

    /// Empties the table but keeps its memory.
    pub fn remove_all(&mut self) -> Buffer<Entry, H> {
        let host = *self.sums.allocator();
        self.filter = None;
        collect(self.sums.drain(), host)
    }
}
