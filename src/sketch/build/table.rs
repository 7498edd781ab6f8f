//! Running sums by key.

use hashbrown::HashTable;

use crate::sketch::hash::mix;
use crate::sketch::host::collect;
use crate::sketch::{Buffer, Entry, Host};

pub struct Table<H: Host>(HashTable<Entry, H>);

impl<H: Host> Table<H> {
    pub fn new(host: H) -> Self {
        Self(HashTable::new_in(host))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.0.iter().copied()
    }

    /// Adds to the key's sum, if it has one here.
    #[inline]
    pub fn add_if_present(&mut self, entry: Entry) -> bool {
        let found = self.0.find_mut(mix(entry.key), |held| held.key == entry.key);
        found.map(|held| held.value += entry.value).is_some()
    }

    /// Takes a key that is not here yet.
    #[inline]
    pub fn insert(&mut self, entry: Entry) {
        self.0.insert_unique(mix(entry.key), entry, |held| mix(held.key));
    }

    pub fn remove_if(&mut self, mut goes: impl FnMut(u64) -> bool) -> Buffer<Entry, H> {
        let host = *self.0.allocator();
        collect(self.0.extract_if(|held| goes(held.key)), host)
    }

    /// Empties the table but keeps its memory.
    pub fn remove_all(&mut self) -> Buffer<Entry, H> {
        let host = *self.0.allocator();
        collect(self.0.drain(), host)
    }
}
