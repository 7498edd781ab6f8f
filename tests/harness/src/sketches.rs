//! The core as SQL uses it: rows in, stored bytes out, and every use through those bytes.

use std::collections::BTreeMap;

use ams::sketch::format::Decoder;
use ams::sketch::{Buffer, Builder, Config, Entry, Estimator, Heap, Mode, Result, Shape, Sketch, View};

pub fn shape(width: usize, depth: usize) -> Shape {
    Shape::new(width as i64, depth as i64).unwrap()
}

pub fn builder(mode: Mode, shape: Shape, seed: i64, rows: &[Entry]) -> Builder<Heap> {
    let mut builder = Builder::new(mode, Config::new(shape, seed, "number"), Heap);
    rows.iter().for_each(|&row| builder.add(row).unwrap());
    builder
}

/// What the leader of a parallel plan makes of its workers' states.
pub fn combined(workers: impl IntoIterator<Item = Builder<Heap>>) -> Stored {
    let mut leader = None;
    for mut worker in workers {
        let mut state = Buffer::new_in(Heap);
        worker.serialize(&mut state).unwrap();
        match &mut leader {
            None => leader = Some(Builder::deserialize(&state, Heap, Heap).unwrap()),
            Some(leader) => leader.add_serialized(&state, Heap).unwrap(),
        }
    }
    Stored::of(leader.expect("there is a worker").into_sketch())
}

/// The state of `sum` over these sketches.
pub fn summing<'a>(parts: impl IntoIterator<Item = &'a Stored>) -> Builder<Heap> {
    let mut sum = Builder::new(Mode::Merge, Config::default(), Heap);
    parts.into_iter().for_each(|part| part.with(|part| sum.add_sketch(part)).unwrap());
    sum
}

/// A sketch in its stored form.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stored(pub Vec<u8>);

impl Stored {
    pub fn build(mode: Mode, shape: Shape, seed: i64, rows: &[Entry]) -> Self {
        Self::of(builder(mode, shape, seed, rows).into_sketch())
    }

    pub fn of(sketch: Sketch<Heap>) -> Self {
        Self::encode(sketch).unwrap()
    }

    pub fn encode(sketch: Sketch<Heap>) -> Result<Self> {
        Ok(Self(sketch.into_bytes()?.to_vec()))
    }

    pub fn with<T>(&self, read: impl FnOnce(&View) -> T) -> T {
        read(&Decoder::new(Heap).open(&self.0).unwrap())
    }

    pub fn with_both<T>(&self, other: &Self, read: impl FnOnce(&View, &View) -> T) -> T {
        self.with(|a| other.with(|b| read(a, b)))
    }

    pub fn dot(&self, other: &Self) -> f64 {
        self.with_both(other, |a, b| Estimator::new(Heap).dot(a, b).unwrap())
    }
}

/// The exact vector that some rows stand for.
#[derive(Debug, Clone, Default)]
pub struct Vector(pub BTreeMap<u64, f64>);

impl Vector {
    pub fn of(rows: &[Entry]) -> Self {
        let mut sums = BTreeMap::new();
        rows.iter().for_each(|row| *sums.entry(row.key).or_default() += row.value);
        Self(sums)
    }

    pub fn get(&self, key: u64) -> f64 {
        self.0.get(&key).copied().unwrap_or(0.0)
    }

    /// One row for each key, in key order.
    pub fn rows(&self) -> Vec<Entry> {
        self.0.iter().map(|(&key, &value)| Entry { key, value }).collect()
    }

    pub fn products(&self, other: &Self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|(&key, value)| value * other.get(key))
    }

    pub fn dot(&self, other: &Self) -> f64 {
        self.products(other).sum()
    }

    pub fn norm(&self) -> f64 {
        self.dot(self).sqrt()
    }
}

/// How many of the `count` keys of largest magnitude are among the first so many that the sketch lists. Ties count.
pub fn top_keys_found(sketch: &Stored, vector: &Vector, count: usize) -> usize {
    let mut magnitudes = Vec::from_iter(vector.0.values().map(|value| value.abs()));
    magnitudes.sort_by(|a, b| b.total_cmp(a));
    let listed = sketch.with(|sketch| Estimator::new(Heap).keys(sketch, 0.95)).unwrap();
    listed.iter().take(count).filter(|(key, _)| vector.get(*key).abs() >= magnitudes[count - 1]).count()
}
