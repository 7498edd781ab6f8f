//! The last step of building: which keys stay kept.

use super::cancellation::spill_cancelled;
use crate::sketch::config::OwnedConfig;
use crate::sketch::counters::Counters;
use crate::sketch::host::collect;
use crate::sketch::kept::KeptBuffers;
use crate::sketch::{Buffer, Config, Entry, Host, Scale, Sketch};

/// A sketch that may hold too many keys to store, and keys whose value is zero.
pub struct Draft<'a, H: Host> {
    pub config: Config<'a>,
    pub skimmed: bool,
    pub scale: Scale,
    /// The whole keys, in any order.
    pub entries: Buffer<Entry, H>,
    /// The partly kept keys, likewise. There are none without counters.
    pub partial: Buffer<Entry, H>,
    pub counters: Option<Counters<H>>,
}

impl<H: Host> Draft<'_, H> {
    /// Spills what a stored sketch has no room for.
    #[inline]
    pub fn trim(mut self) -> Sketch<H> {
        let room = self.config.shape().kept_limit();
        // Zeros count here, or the result would depend on which rows had cancelled by when.
        let spills_all = !self.skimmed && (self.entries.len() > room || self.counters.is_some());
        self.entries.retain(|entry| entry.value != 0.0);
        if spills_all || self.entries.len() > room || !self.partial.is_empty() {
            self.keep_heaviest(if spills_all { 0 } else { room });
        }
        self.untrimmed()
    }

    fn keep_heaviest(&mut self, room: usize) {
        let (config, host) = (self.config, *self.entries.allocator());
        let counters = self.counters.get_or_insert_with(|| Counters::zeroed(config, host));
        let spill_all_but = |count, entries: &mut Buffer<Entry, H>, counters: &mut Counters<H>| {
            counters.add_entries(heaviest_first(entries, count).1);
            entries.truncate(count);
        };
        spill_all_but(room, &mut self.entries, counters);
        if self.partial.is_empty() {
            return;
        }
        self.partial.retain(|entry| entry.value != 0.0);
        spill_all_but(if config.shape().keeps_partial_keys() { room } else { 0 }, &mut self.partial, counters);
        spill_cancelled(&mut self.partial, counters, config);

        if self.entries.len() + self.partial.len() > room {
            // A tie goes to the whole key.
            let ranks =
                [(&self.entries, false), (&self.partial, true)].into_iter().flat_map(|(entries, is_partial)| {
                    entries.iter().map(move |entry| (!entry.value.abs().to_bits(), is_partial))
                });
            let mut ranks = collect(ranks, host);
            let partial = ranks.select_nth_unstable(room).0.iter().filter(|&&(_, is_partial)| is_partial).count();
            spill_all_but(room - partial, &mut self.entries, counters);
            spill_all_but(partial, &mut self.partial, counters);
        }
    }

    #[inline]
    pub fn untrimmed(mut self) -> Sketch<H> {
        let host = *self.entries.allocator();
        self.entries.extend_from_slice(&self.partial);
        sort_by_key(&mut self.entries, host);
        let mut kept = KeptBuffers::from_sorted(self.entries.iter().copied(), host);
        kept.mark_partial(self.partial.iter().copied());
        Sketch::new(OwnedConfig::new(self.config, host), self.skimmed, self.scale, kept, self.counters)
    }
}

/// Sorts in pieces, so that it can be interrupted.
fn sort_by_key<H: Host>(entries: &mut [Entry], host: H) {
    const LONGEST_PIECE: usize = 1 << 20;
    host.check_interrupts();
    if entries.len() <= LONGEST_PIECE {
        return entries.sort_unstable_by_key(|entry| entry.key);
    }
    let (below, _, above) = entries.select_nth_unstable_by_key(entries.len() / 2, |entry| entry.key);
    sort_by_key(below, host);
    sort_by_key(above, host);
}

/// Splits off the `count` entries of largest magnitude. Ties go to the smaller key.
pub fn heaviest_first(entries: &mut [Entry], count: usize) -> (&[Entry], &[Entry]) {
    if (1..entries.len()).contains(&count) {
        // Magnitudes order as their bits do, and one integer comparison needs no branch.
        let rank = |entry: &Entry| u128::from(!entry.value.abs().to_bits()) << 64 | u128::from(entry.key);
        entries.select_nth_unstable_by_key(count, rank);
    }
    entries.split_at(count.min(entries.len()))
}
