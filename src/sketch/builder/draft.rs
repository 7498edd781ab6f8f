//! The last step of building: which keys stay kept.

use crate::sketch::config::OwnedConfig;
use crate::sketch::counters::Counters;
use crate::sketch::kept::KeptBuffers;
use crate::sketch::{Buffer, Config, Entry, Host, Scale, Sketch};

/// A sketch that may hold too many keys to store, and keys whose value is zero.
pub struct Draft<'a, H: Host> {
    pub config: Config<'a>,
    pub skimmed: bool,
    pub scale: Scale,
    /// Distinct keys, in any order.
    pub entries: Buffer<Entry, H>,
    pub counters: Option<Counters<H>>,
}

impl<H: Host> Draft<'_, H> {
    /// Spills what a stored sketch has no room for.
    pub fn trim(mut self) -> Sketch<H> {
        let room = self.config.shape().kept_limit();
        // Zeros count here, or the result would depend on which rows had cancelled by when.
        let spills_all = !self.skimmed && (self.entries.len() > room || self.counters.is_some());
        self.entries.retain(|entry| entry.value != 0.0);

        if spills_all || self.entries.len() > room {
            let (config, host) = (self.config, *self.entries.allocator());
            let keep = if spills_all { 0 } else { room };
            let (_, light) = heaviest_first(&mut self.entries, keep);
            self.counters.get_or_insert_with(|| Counters::zeroed(config, host)).add_entries(light);
            self.entries.truncate(keep);
        }
        self.untrimmed()
    }

    pub fn untrimmed(mut self) -> Sketch<H> {
        let host = *self.entries.allocator();
        sort_by_key(&mut self.entries, host);
        Sketch {
            config: OwnedConfig::new(self.config, host),
            skimmed: self.skimmed,
            scale: self.scale,
            kept: KeptBuffers::from_sorted(self.entries.iter().copied(), host),
            counters: self.counters,
        }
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
