//! The keys that a sketch stores by name, beside its counters.

use super::{Buffer, Host};

/// A row of input, or a key with the sum of its rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Entry {
    /// The key, as [`super::key`] makes it.
    pub key: u64,
    /// Its value.
    pub value: f64,
}

/// Keys in ascending order, with their values. A key is *whole* unless the counters may hold more of it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Kept<'a> {
    /// The keys, ascending as unsigned integers.
    pub keys: &'a [u64],
    /// Their values, at the sketch's scale.
    pub values: &'a [f64],
    /// A bit for each key, lowest first, set if it is only partly kept. It may be empty if all are whole.
    pub partial: &'a [u8],
}

impl Kept<'_> {
    /// How many keys there are.
    pub fn len(self) -> usize {
        self.keys.len()
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.keys.is_empty()
    }

    /// What is kept of a key's value, if anything is.
    pub fn get(self, key: u64) -> Option<f64> {
        self.keys.binary_search(&key).ok().map(|index| self.values[index])
    }

    /// The keys with their values, in order.
    pub fn entries(self) -> impl ExactSizeIterator<Item = Entry> {
        self.keys.iter().zip(self.values).map(|(&key, &value)| Entry { key, value })
    }

    /// Whether the key at this index is only partly kept.
    #[inline]
    pub fn is_partial(self, index: usize) -> bool {
        self.partial.get(index / 8).is_some_and(|marks| marks >> (index % 8) & 1 == 1)
    }

    /// Whether the key is kept, and whole.
    #[inline]
    pub fn is_whole(self, key: u64) -> bool {
        self.keys.binary_search(&key).is_ok_and(|index| !self.is_partial(index))
    }

    /// The whole keys with their values, in order.
    #[inline]
    pub fn whole_entries(self) -> impl Iterator<Item = Entry> {
        self.entries().enumerate().filter(move |&(index, _)| !self.is_partial(index)).map(|(_, entry)| entry)
    }

    /// The partly kept keys with what is kept of them, in order.
    #[inline]
    pub fn partial_entries(self) -> impl Iterator<Item = Entry> {
        let marked = self.entries().take(8 * self.partial.len()).enumerate();
        marked.filter(move |&(index, _)| self.is_partial(index)).map(|(_, entry)| entry)
    }
}

/// The memory behind a [`Kept`].
pub(super) struct KeptBuffers<H: Host> {
    pub keys: Buffer<u64, H>,
    pub values: Buffer<f64, H>,
    /// Empty if all keys are whole.
    pub partial: Buffer<u8, H>,
}

impl<H: Host> KeptBuffers<H> {
    pub fn new(host: H) -> Self {
        Self { keys: Buffer::new_in(host), values: Buffer::new_in(host), partial: Buffer::new_in(host) }
    }

    /// Takes entries that are already in key order.
    pub fn from_sorted(entries: impl Iterator<Item = Entry>, host: H) -> Self {
        let mut kept = Self::new(host);
        let most = entries.size_hint().1.unwrap_or(0);
        kept.keys.reserve_exact(most);
        kept.values.reserve_exact(most);
        for entry in entries {
            kept.keys.push(entry.key);
            kept.values.push(entry.value);
        }
        kept
    }

    /// Marks these keys as partly kept, if they are here.
    #[inline]
    pub fn mark_partial(&mut self, entries: impl Iterator<Item = Entry>) {
        for index in entries.filter_map(|entry| self.keys.binary_search(&entry.key).ok()) {
            self.partial.resize(self.keys.len().div_ceil(8), 0);
            self.partial[index / 8] |= 1 << (index % 8);
            self.partial.allocator().check_interrupts();
        }
    }

    pub fn all(&self) -> Kept<'_> {
        Kept { keys: &self.keys, values: &self.values, partial: &self.partial }
    }
}
