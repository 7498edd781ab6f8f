//! What a first pass learns about an input's keys on one edge.

use super::key_sums::ExactSums;
use crate::sketch::{BloomFilter, Builder, Config, Entry, Error, Host, Mode, Result, Shape, key_type};

/// A filter is given up at this many keys for each unit of width. It takes a byte for each.
const FILTERED_KEYS_PER_BUCKET: usize = 64;

/// A survey in progress.
pub struct Surveyor<H: Host> {
    pub builder: Builder<H>,
    filter: Option<BloomFilter<H>>,
    /// About how many keys there are, until the filter is given up.
    keys: usize,
    total: f64,
}

impl<H: Host> Surveyor<H> {
    /// If a second read may give other rows, this one cannot prove that a key is absent.
    pub fn new(width: usize, is_repeatable: bool, host: H) -> Result<Self> {
        // The counters are never read.
        let config = Config::new(Shape::new(width as i64, 1)?, 0, key_type::NUMBER);
        let filter = is_repeatable.then(|| BloomFilter::with_capacity(FILTERED_KEYS_PER_BUCKET * width, host));
        Ok(Self { builder: Builder::new(Mode::Skim, config, host), filter, keys: 0, total: 0.0 })
    }

    pub fn add(&mut self, entries: &[Entry]) -> Result<()> {
        if let Some(filter) = &mut self.filter {
            for entry in entries {
                if filter.excludes(entry.key) {
                    filter.insert(entry.key);
                    self.keys += 1;
                }
            }
        }
        self.filter.take_if(|filter| filter.is_full());
        self.total += entries.iter().map(|entry| entry.value).sum::<f64>();
        self.builder.add_batch(entries.iter().copied(), || ()).map_err(|_| Error::Overflow("the size of the join"))
    }

    /// The survey, and a filter of all the keys unless they were too many.
    pub fn finish(mut self, host: H) -> (Survey<H>, Option<BloomFilter<H>>) {
        // If this end's keys are all kept, the other end's counters are never read.
        let count = if self.builder.holds_all_keys() { usize::MAX } else { self.builder.config().shape().width() };
        let heavy = self.builder.heaviest_keys(count);
        let other_weight = self.total - heavy.iter().map(|entry| entry.value).sum::<f64>();
        let lightest = heavy.iter().map(|entry| entry.value).fold(f64::INFINITY, f64::min);
        let usual_sum = (other_weight / self.keys.saturating_sub(heavy.len()).max(1) as f64).min(lightest);
        (Survey { heavy: ExactSums::new(&heavy, host), other_weight, usual_sum: usual_sum.max(1.0) }, self.filter)
    }
}

pub struct Survey<H: Host> {
    pub heavy: ExactSums<H>,
    /// The sum over the other keys.
    pub other_weight: f64,
    usual_sum: f64,
}

impl<H: Host> Survey<H> {
    /// A rough sum for a key, which is at least 1.
    pub fn guess(&self, key: Option<u64>) -> f64 {
        key.map_or(1.0, |key| self.heavy.get(key).max(self.usual_sum))
    }
}
