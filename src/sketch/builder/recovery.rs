//! Getting the last few keys back out of a sum in which all the others have cancelled.
//!
//! Counters cannot say which keys they hold. So while a sum has seen only exact parts, what it
//! spills also goes into an invertible Bloom lookup table (Goodrich and Mitzenmacher). That is
//! linear too, and of fixed size, and it can list its keys whenever few of them are nonzero.

use crate::sketch::hash::mix;
use crate::sketch::host::{collect, zeroed};
use crate::sketch::{Buffer, Entry, Host, Shape};

/// A key has a cell in each section. With four, a table at its fullest fails about once in 100,000 times.
const SECTIONS: usize = 4;

/// Values are held as integers in this many parts of a unit, since a decimal such as 0.25 is stored at scale 0.
const PARTS: f64 = 512.0;

/// Wrapping sums over the keys of a cell.
#[derive(Clone, Copy, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Cell {
    value_times_key: i128,
    value_times_hash: i64,
    value: i64,
}

impl Cell {
    #[inline]
    fn of(key: u64, value: i64) -> Self {
        let value_times_hash = value.wrapping_mul(hashes(key)[1] as i64);
        Self { value_times_key: i128::from(value) * i128::from(key), value_times_hash, value }
    }

    #[inline]
    fn add(&mut self, other: Self, factor: i64) {
        self.value_times_key = self.value_times_key.wrapping_add(other.value_times_key.wrapping_mul(factor.into()));
        self.value_times_hash = self.value_times_hash.wrapping_add(other.value_times_hash.wrapping_mul(factor));
        self.value = self.value.wrapping_add(other.value.wrapping_mul(factor));
    }

    /// The key, if the cell holds just one.
    fn only_key(self) -> Option<u64> {
        let key = u64::try_from(self.value_times_key.checked_div(self.value.into())?).ok()?;
        (self == Self::of(key, self.value)).then_some(key)
    }
}

#[inline]
fn hashes(key: u64) -> [u64; 2] {
    // The mixing function takes zero to zero, which would make a hash that checks nothing.
    let first = mix(key ^ 0x9e37_79b9_7f4a_7c15);
    [first, mix(first)]
}

fn cell_count(shape: Shape) -> usize {
    SECTIONS * (shape.kept_limit() / 2 + 64)
}

/// The memory that a table for this shape takes.
pub fn bytes(shape: Shape) -> usize {
    cell_count(shape) * size_of::<Cell>()
}

pub struct RecoveryTable<H: Host> {
    cells: Buffer<Cell, H>,
}

impl<H: Host> RecoveryTable<H> {
    /// A table that can list as many keys as a sketch of this shape keeps.
    pub fn new(shape: Shape, host: H) -> Self {
        Self { cells: zeroed(cell_count(shape), host) }
    }

    pub fn from_bytes(bytes: &[u8], host: H) -> Self {
        Self { cells: collect(bytes.chunks_exact(size_of::<Cell>()).map(bytemuck::pod_read_unaligned), host) }
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.cells)
    }

    /// None if a value is neither whole nor decimal, which leaves the table useless.
    #[must_use]
    pub fn add_entries(&mut self, entries: &[Entry]) -> Option<()> {
        for &Entry { key, value } in entries {
            let parts = (value * PARTS) as i64;
            if parts as f64 != value * PARTS || parts == i64::MAX {
                return None;
            }
            self.add(key, parts);
        }
        Some(())
    }

    /// Adds a whole multiple of a table of the same shape.
    pub fn add_table(&mut self, other: &RecoveryTable<impl Host>, factor: f64) {
        self.cells.iter_mut().zip(&other.cells).for_each(|(cell, theirs)| cell.add(*theirs, factor as i64));
    }

    /// Multiplies every value by a whole number.
    pub fn multiply(&mut self, factor: f64) {
        self.cells.iter_mut().for_each(|cell| cell.add(*cell, factor as i64 - 1));
    }

    /// The nonzero sums of this table and the `others` together, if there are at most `limit` of them.
    pub fn recover<O: Host>(&self, others: [&[Entry]; 2], limit: usize, host: O) -> Option<Buffer<Entry, O>> {
        let mut table = RecoveryTable { cells: collect(self.cells.iter().copied(), host) };
        others.into_iter().try_for_each(|entries| table.add_entries(entries))?;
        let mut entries = Buffer::new_in(host);
        // Taking a key out of its other cells may leave one key alone in them.
        loop {
            let found_before = entries.len();
            for index in 0..table.cells.len() {
                let cell = table.cells[index];
                if let Some(key) = cell.only_key() {
                    table.add(key, cell.value.wrapping_neg());
                    entries.push(Entry { key, value: cell.value as f64 / PARTS });
                }
            }
            host.check_interrupts();
            if entries.len() > limit {
                return None;
            }
            if entries.len() == found_before {
                return table.cells.iter().all(|cell| *cell == Cell::default()).then_some(entries);
            }
        }
    }

    #[inline]
    fn add(&mut self, key: u64, value: i64) {
        let (addend, section_len) = (Cell::of(key, value), self.cells.len() / SECTIONS);
        let picks: [u32; SECTIONS] = bytemuck::cast(hashes(key));
        for (section, pick) in picks.into_iter().enumerate() {
            self.cells[section * section_len + ((pick as usize * section_len) >> 32)].add(addend, 1);
        }
    }
}
