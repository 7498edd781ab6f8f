//! Keys that a sketch holds exactly.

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

/// Keys in ascending order, each with its whole value.
#[derive(Debug, Clone, Copy, Default)]
pub struct Kept<'a> {
    /// The keys, ascending as unsigned integers.
    pub keys: &'a [u64],
    /// Their values, at the sketch's scale.
    pub values: &'a [f64],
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

    /// A key's value, if it is kept.
    pub fn get(self, key: u64) -> Option<f64> {
        self.keys.binary_search(&key).ok().map(|index| self.values[index])
    }

    /// The keys with their values, in order.
    pub fn entries(self) -> impl Iterator<Item = Entry> {
        self.keys.iter().zip(self.values).map(|(&key, &value)| Entry { key, value })
    }
}

/// The memory behind a [`Kept`].
pub(super) struct KeptBuffers<H: Host> {
    pub keys: Buffer<u64, H>,
    pub values: Buffer<f64, H>,
}

impl<H: Host> KeptBuffers<H> {
    pub fn new(host: H) -> Self {
        Self { keys: Buffer::new_in(host), values: Buffer::new_in(host) }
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

    pub fn all(&self) -> Kept<'_> {
        self.first(self.keys.len())
    }

    pub fn first(&self, len: usize) -> Kept<'_> {
        Kept { keys: &self.keys[..len], values: &self.values[..len] }
    }
}
