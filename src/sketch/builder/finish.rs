//! From a builder's tables and counters to a sketch.

use allocator_api2::boxed::Box;

use super::draft::{Draft, heaviest_first};
use super::{Builder, Mode};
use crate::sketch::counters::Counters;
use crate::sketch::host::collect;
use crate::sketch::{Buffer, Entry, Host, Sketch};

impl<H: Host> Builder<H> {
    /// The sketch of all that was added so far. More may be added afterwards, as windows do.
    pub fn finish<O: Host>(&mut self, host: O) -> Sketch<O> {
        self.finish_with(host, |builder| builder.copy_of_counters(host))
    }

    /// The same, without copying the counters.
    pub fn into_sketch(mut self) -> Sketch<H> {
        self.finish_with(self.host(), |builder| Some(Box::into_inner(builder.overflow.take()?).spill.into_counters()))
    }

    #[inline]
    fn finish_with<O: Host>(&mut self, host: O, counters: impl FnOnce(&mut Self) -> Option<Counters<O>>) -> Sketch<O> {
        let [mut entries, mut partial] = self.entries(host);
        if self.mode == Mode::Merge {
            // Stored parts forget the keys that cancelled within them, so those that cancel here do not count either.
            entries.retain(|entry| entry.value != 0.0);
        }
        let limit = self.config().shape().kept_limit();
        let counters = match self.recovery().and_then(|table| table.recover([&entries, &partial], limit, host)) {
            Some(recovered) => {
                (entries, partial) = (recovered, Buffer::new_in(host));
                None
            }
            None => counters(self),
        };
        Draft { config: self.config(), skimmed: self.skimmed, scale: self.scale, entries, partial, counters }.trim()
    }

    /// Whether every key that was added still has its whole sum in the builder.
    pub fn holds_all_keys(&mut self) -> bool {
        self.flush();
        self.overflow.is_none()
    }

    /// Up to so many of the keys that it holds, with what it holds of each. That can be far more than a sketch keeps.
    pub fn heaviest_keys(&mut self, count: usize) -> Buffer<Entry, H> {
        let [mut entries, partial] = self.entries(self.host());
        entries.extend_from_slice(&partial);
        collect(heaviest_first(&mut entries, count).0.iter().copied(), self.host())
    }

    /// A copy of the state, with every key that it holds.
    pub(super) fn untrimmed<O: Host>(&mut self, host: O) -> Sketch<O> {
        let ([entries, partial], counters) = (self.entries(host), self.copy_of_counters(host));
        Draft { config: self.config(), skimmed: self.skimmed, scale: self.scale, entries, partial, counters }
            .untrimmed()
    }

    /// The sums of the keys that are whole, and of those that are partly kept.
    #[inline]
    fn entries<O: Host>(&mut self, host: O) -> [Buffer<Entry, O>; 2] {
        if self.kept.is_empty() && self.overflow.is_none() {
            return [sum_by_key(&self.pending, host), Buffer::new_in(host)];
        }
        self.flush();
        let late = self.late().into_iter().flat_map(|late| late.waiting.entries());
        let partial = self.overflow.iter().flat_map(|overflow| &overflow.partial);
        [collect(self.kept.entries().chain(late), host), collect(partial.flat_map(|keys| keys.held.entries()), host)]
    }

    fn copy_of_counters<O: Host>(&mut self, host: O) -> Option<Counters<O>> {
        Some(Counters::copy_of(&self.overflow.as_mut()?.spill.counters().view(), self.config.get(), host))
    }
}

#[inline]
fn sum_by_key<H: Host>(rows: &[Entry], host: H) -> Buffer<Entry, H> {
    let mut entries = Buffer::with_capacity_in(rows.len(), host);
    entries.extend_from_slice(rows);
    entries.sort_unstable_by_key(|entry| entry.key);
    entries.dedup_by(|next, first| {
        let same = next.key == first.key;
        if same {
            first.value += next.value;
        }
        same
    });
    entries
}
