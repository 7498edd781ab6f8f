//! What an input passes to its parent: the sum of its rows' weights for each key.

use hashbrown::HashTable;

use crate::sketch::hash::{Hasher, mix};
use crate::sketch::{Buffer, Entry, Host, Shape, zeroed};

/// The hash rows of every sketch here. With one more number, a weight fills a vector of eight.
pub const DEPTH: usize = 7;

/// A row's weight as each hash row estimates it, and then the part of it that is certain.
#[derive(Debug, Clone, Copy, Default)]
pub struct Weight([f64; DEPTH + 1]);

impl Weight {
    pub fn exactly(value: f64) -> Self {
        Self([value; DEPTH + 1])
    }

    pub fn estimates(self) -> [f64; DEPTH] {
        std::array::from_fn(|row| self.0[row])
    }

    pub fn certain(self) -> f64 {
        self.0[DEPTH]
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, value)| *sum += value);
    }

    /// Measured from one of the estimates, so that those that agree give exactly that.
    #[inline(always)]
    pub fn mean(self) -> f64 {
        self.0[0] + self.0[1..DEPTH].iter().map(|estimate| estimate - self.0[0]).sum::<f64>() * (1.0 / DEPTH as f64)
    }

    #[inline(always)]
    fn scale(&mut self, factor: f64) {
        self.0.iter_mut().for_each(|value| *value *= factor);
    }

    /// The mean of the result is the product of the means, and each estimate is off by what its two factors add to that.
    ///
    /// Multiplying estimate by estimate would multiply their noise too, which over several edges swamps the answer.
    #[inline(always)]
    fn multiply(&mut self, other: Self) {
        let (ours, theirs, certain) = (self.mean(), other.mean(), self.certain() * other.certain());
        self.0.iter_mut().zip(other.0).for_each(|(value, other)| *value = *value * theirs + ours * (other - theirs));
        self.0[DEPTH] = certain;
    }
}

/// Sums that are all known. A key that is absent has the sum 0.
pub struct ExactSums<H: Host>(HashTable<Entry, H>);

impl<H: Host> ExactSums<H> {
    pub fn new(entries: &[Entry], host: H) -> Self {
        let nonzero = || entries.iter().filter(|entry| entry.value != 0.0);
        let mut table = HashTable::with_capacity_in(nonzero().count(), host);
        nonzero().for_each(|&entry| _ = table.insert_unique(mix(entry.key), entry, |held| mix(held.key)));
        Self(table)
    }

    #[inline]
    pub fn get(&self, key: u64) -> f64 {
        self.0.find(mix(key), |held| held.key == key).map_or(0.0, |held| held.value)
    }

    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|entry| entry.key)
    }
}

/// Sums in the counters of a sketch, but for some keys that are chosen beforehand and kept whole.
///
/// A key that is heavy in the parent is kept even if its sum here is zero, or its noise would be multiplied.
pub struct SketchedSums<H: Host> {
    /// Each kept key, and the place of its sum.
    kept: HashTable<(u64, usize), H>,
    sums: Buffer<Weight, H>,
    hasher: Hasher<H>,
    counters: Buffer<f64, H>,
    /// Working space for a batch: the keys that are not kept, which rows they are of, and their sums.
    others: Vec<Entry>,
    other_rows: Vec<usize>,
    factors: Vec<Weight>,
}

impl<H: Host> SketchedSums<H> {
    pub fn new(keys_to_keep: impl Iterator<Item = u64>, shape: Shape, seed: i64, host: H) -> Self {
        let mut kept = HashTable::new_in(host);
        for key in keys_to_keep {
            let place = kept.len();
            kept.entry(mix(key), |&(held, _)| held == key, |&(held, _)| mix(held)).or_insert((key, place));
            host.check_interrupts();
        }
        let (sums, counters) = (zeroed(kept.len(), host), zeroed(shape.cells(), host));
        Self {
            kept,
            sums,
            hasher: Hasher::new(shape, seed, host),
            counters,
            others: Vec::new(),
            other_rows: Vec::new(),
            factors: Vec::new(),
        }
    }

    pub fn add(&mut self, keys: &[Option<u64>], weights: &[Weight]) {
        self.sort_rows(keys, |sum, row| sum.add(weights[row]));
        let (width, placement) = (self.hasher.shape().width(), self.hasher.place(&self.others));
        for (hash_row, counters) in self.counters.chunks_exact_mut(width).enumerate() {
            for (sign, &row) in placement.row(hash_row).iter().zip(&self.other_rows) {
                counters[sign.bucket] += sign.value * weights[row].0[hash_row];
            }
        }
    }

    /// Multiplies each row's weight by `base` plus the sum for its key. Rows with no key are left alone.
    fn multiply(&mut self, keys: &[Option<u64>], base: f64, weights: &mut [Weight]) {
        self.sort_rows(keys, |sum, row| weights[row].multiply(Weight(sum.0.map(|sum| base + sum))));
        let (width, placement) = (self.hasher.shape().width(), self.hasher.place(&self.others));
        self.factors.clear();
        self.factors.resize(self.others.len(), Weight::default());
        for (hash_row, counters) in self.counters.chunks_exact(width).enumerate() {
            for (sign, factor) in placement.row(hash_row).iter().zip(&mut self.factors) {
                factor.0[hash_row] = base + sign.value * counters[sign.bucket];
            }
        }
        self.other_rows.iter().zip(&self.factors).for_each(|(&row, &factor)| weights[row].multiply(factor));
    }

    /// Visits the rows whose keys are kept, and lists the others.
    #[inline(always)]
    fn sort_rows(&mut self, keys: &[Option<u64>], mut visit_kept: impl FnMut(&mut Weight, usize)) {
        self.others.clear();
        self.other_rows.clear();
        for (row, key) in keys.iter().enumerate().filter_map(|(row, &key)| Some((row, key?))) {
            match self.kept.find(mix(key), |&(held, _)| held == key) {
                Some(&(_, place)) => visit_kept(&mut self.sums[place], row),
                None => {
                    self.others.push(Entry { key, value: 1.0 });
                    self.other_rows.push(row);
                }
            }
        }
    }
}

pub enum KeySums<H: Host> {
    Exact(ExactSums<H>),
    Sketched(SketchedSums<H>),
}

impl<H: Host> KeySums<H> {
    /// Multiplies each row's weight by `base` plus the sum for its key. A NULL key has the sum 0.
    pub fn multiply(&mut self, keys: &[Option<u64>], base: f64, weights: &mut [Weight]) {
        for (key, weight) in keys.iter().zip(&mut *weights) {
            match (key, &*self) {
                (None, _) => weight.scale(base),
                (Some(key), Self::Exact(sums)) => weight.scale(base + sums.get(*key)),
                (Some(_), Self::Sketched(_)) => {}
            }
        }
        if let Self::Sketched(sums) = self {
            sums.multiply(keys, base, weights);
        }
    }
}
