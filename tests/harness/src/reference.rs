//! Other sketches, written plainly, to compare against.

use ams::sketch::hash::Hasher;
use ams::sketch::key::Chain;
use ams::sketch::{Entry, Heap, Shape};

use crate::sketches::{Vector, shape};

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

/// 64 bits that depend on all three, as an ideal hash would.
fn random_bits(seed: i64, stream: usize, key: u64) -> u64 {
    Chain::new().then(seed as u64).then(stream as u64).then(key).key()
}

/// The sketch of Alon, Matias and Szegedy: every counter sums all keys, under its own signs.
pub struct DenseAms {
    shape: Shape,
    counters: Vec<f64>,
}

impl DenseAms {
    pub fn new(shape: Shape, seed: i64, rows: &[Entry]) -> Self {
        let mut counters = vec![0.0; shape.cells()];
        for row in rows {
            for (stream, counters) in counters.chunks_mut(64).enumerate() {
                let signs = random_bits(seed, stream, row.key);
                for (bit, counter) in counters.iter_mut().enumerate() {
                    *counter += if signs >> bit & 1 == 0 { row.value } else { -row.value };
                }
            }
        }
        Self { shape, counters }
    }

    /// The median of the rows' means.
    pub fn dot(&self, other: &Self) -> f64 {
        let width = self.shape.width();
        median(
            self.counters
                .chunks(width)
                .zip(other.counters.chunks(width))
                .map(|(x, y)| dot(x, y) / width as f64)
                .collect(),
        )
    }
}

/// Fast-AGMS (Cormode and Garofalakis): the counters alone, unpacked.
pub struct FastAgms(pub Vec<Vec<f64>>);

impl FastAgms {
    pub fn new(shape: Shape, seed: i64, rows: &[Entry]) -> Self {
        let mut counters = vec![0.0; shape.cells()];
        Hasher::new(shape, seed, Heap).scatter(rows, &mut counters);
        Self(counters.chunks(shape.width()).map(Vec::from).collect())
    }

    /// Three rows, as wide as the bytes allow.
    pub fn of_size(bytes: usize, counter_bytes: usize, seed: i64, rows: &[Entry]) -> Self {
        Self::new(shape(bytes / counter_bytes / 3, 3), seed, rows)
    }

    pub fn dot(&self, other: &Self) -> f64 {
        median(self.0.iter().zip(&other.0).map(|(x, y)| dot(x, y)).collect())
    }
}

/// Priority sampling (Daliri, Freire, Musco, Santos and Zhang, arXiv 2309.16157).
pub struct PrioritySample {
    sample: Vector,
    /// The best rank that was left out.
    threshold: f64,
}

impl PrioritySample {
    /// A 4-byte key and an 8-byte value, as its authors count.
    const SAMPLE_BYTES: usize = 12;

    /// It needs the rows summed by key beforehand.
    pub fn of_size(bytes: usize, seed: i64, summed: &[Entry]) -> Self {
        let rank = |row: &Entry| random_bits(seed, 0, row.key) as f64 / u64::MAX as f64 / (row.value * row.value);
        let mut ranked = Vec::from_iter(summed.iter().filter(|row| row.value != 0.0).map(|row| (rank(row), *row)));
        let (size, mut threshold) = (bytes / Self::SAMPLE_BYTES, f64::INFINITY);
        if ranked.len() > size {
            threshold = ranked.select_nth_unstable_by(size, |a, b| a.0.total_cmp(&b.0)).1.0;
            ranked.truncate(size);
        }
        Self { sample: Vector(ranked.iter().map(|(_, row)| (row.key, row.value)).collect()), threshold }
    }

    pub fn dot(&self, other: &Self) -> f64 {
        let shared = self.sample.0.iter().filter_map(|(key, x)| Some((x, other.sample.0.get(key)?)));
        shared.map(|(x, y)| x * y / (x * x * self.threshold).min(y * y * other.threshold).min(1.0)).sum()
    }
}
