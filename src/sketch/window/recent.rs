//! The keys of a frame of rows, in bounded memory.
//!
//! Only the most recently seen keys are held, but always more than an exact sketch keeps. Those outlast the rows of
//! every key that was forgotten. So by the time that few enough are left, the table has the whole frame again.

use hashbrown::HashTable;

use crate::sketch::hash::mix;
use crate::sketch::{Buffer, Entry, Host, Shape, collect};

/// The sum of a key's rows from number `first` to number `last`, less those that have left.
struct Run {
    sum: Entry,
    first: u64,
    last: u64,
}

pub struct RecentKeys<H: Host>(HashTable<Run, H>);

impl<H: Host> RecentKeys<H> {
    pub fn new(host: H) -> Self {
        Self(HashTable::new_in(host))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn entries<O: Host>(&self, host: O) -> Buffer<Entry, O> {
        collect(self.0.iter().map(|run| run.sum), host)
    }

    pub fn multiply(&mut self, factor: f64) {
        self.0.iter_mut().for_each(|run| run.sum.value *= factor);
    }

    pub fn add(&mut self, entry: Entry, row: u64, shape: Shape) {
        if let Some(run) = self.0.find_mut(mix(entry.key), |run| run.sum.key == entry.key) {
            (run.sum.value, run.last) = (run.sum.value + entry.value, row);
            return;
        }
        let too_many = shape.kept_limit() + 1;
        if self.0.len() >= 2 * too_many {
            self.forget_all_but(too_many);
        }
        let rehasher = super::rehasher(|run: &Run| run.sum.key, *self.0.allocator());
        self.0.insert_unique(mix(entry.key), Run { sum: entry, first: row, last: row }, rehasher);
    }

    /// Takes the oldest row out, given its negative.
    pub fn cancel(&mut self, negative: Entry, row: u64) {
        let Ok(mut found) = self.0.find_entry(mix(negative.key), |run| run.sum.key == negative.key) else { return };
        let run = found.get_mut();
        if row == run.last {
            found.remove();
        } else if row >= run.first {
            run.sum.value += negative.value;
        }
    }

    fn forget_all_but(&mut self, count: usize) {
        let mut lasts = collect(self.0.iter().map(|run| run.last), *self.0.allocator());
        let (_, &mut oldest, _) = lasts.select_nth_unstable(self.0.len() - count);
        self.0.retain(|run| run.last >= oldest);
    }
}
