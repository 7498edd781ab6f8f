//! Running sums by key.

use allocator_api2::boxed::Box;
use hashbrown::HashTable;

use super::bloom::BloomFilter;
use crate::sketch::hash::{BATCH, mix};
use crate::sketch::host::{collect, prefetch};
use crate::sketch::lanes::{first_bits, set_bits};
use crate::sketch::{Buffer, Entry, Host};

/// How a table hashes its keys.
#[derive(Clone, Copy)]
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

    /// Sets a bit for each of a batch of rows, lowest first, if its key may be here.
    ///
    /// In skewed data a lookup hits or misses unpredictably. This picks the likely rows with no branch to mispredict.
    pub fn may_contain_mask(&mut self, rows: &[Entry]) -> u64 {
        if self.is_empty() {
            return 0;
        }
        let host = *self.sums.allocator();
        let filter = self.filter.get_or_insert_with(|| {
            let mut filter = BloomFilter::with_capacity(2 * self.sums.capacity(), host);
            self.sums.iter().for_each(|held| filter.insert(held.key));
            Box::new_in(filter, host)
        });
        filter.may_contain_mask(rows)
    }

    /// Adds those of a batch of rows whose keys are here, and leaves the others.
    #[inline]
    pub fn add_present(&mut self, rows: &mut Buffer<Entry, H>) {
        let likely = self.may_contain_mask(rows);
        if likely == 0 {
            return;
        }
        // A scan pushes the table out of the cache, so the slots where the searches start are all asked for first.
        let (mut hashes, mut added) = ([0; BATCH], 0);
        for index in set_bits(likely) {
            hashes[index] = self.hash.of(rows[index].key);
            let first_slot = hashes[index] as usize & (self.sums.num_buckets() - 1);
            self.sums.get_bucket(first_slot).inspect(|&held| prefetch(held));
        }
        for index in set_bits(likely) {
            added |= u64::from(self.add_if_found(hashes[index], rows[index])) << index;
        }
        remove_marked(rows, added);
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

/// Takes out of a batch the rows whose bits are set, and keeps the others in order.
#[inline]
pub fn remove_marked<H: Host>(rows: &mut Buffer<Entry, H>, marks: u64) {
    // The rows before the first that goes are in place already.
    let (first, places) = (marks.trailing_zeros(), &mut rows[..]);
    let to_move = !marks & u64::MAX.unbounded_shl(first) & first_bits(places.len());
    for (place, index) in (first as usize..).zip(set_bits(to_move)) {
        places[place] = places[index];
    }
    rows.truncate(rows.len() - marks.count_ones() as usize);
}
