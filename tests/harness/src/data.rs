//! Pairs of vectors, as rows in the order in which a table would hold them.

use std::fs;

use ams::sketch::Entry;
use ams::sketch::key::{self, Chain};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use crate::project_path;
use crate::sketches::Vector;

#[derive(Clone)]
pub struct Pair {
    pub name: String,
    pub sides: [Vec<Entry>; 2],
}

impl Pair {
    pub fn new(name: &str, x: impl IntoIterator<Item = Entry>, y: impl IntoIterator<Item = Entry>) -> Self {
        Self { name: name.into(), sides: [Vec::from_iter(x), Vec::from_iter(y)] }
    }

    /// Deals out rows that each name their side.
    fn deal(name: &str, rows: impl Iterator<Item = (usize, u64, f64)>) -> Self {
        let mut pair = Self::new(name, [], []);
        rows.for_each(|(side, key, value)| pair.sides[side].push(Entry { key, value }));
        pair
    }

    pub fn vectors(&self) -> [Vector; 2] {
        self.sides.each_ref().map(|rows| Vector::of(rows))
    }

    /// The same vectors with one row for each key, in key order.
    #[must_use]
    pub fn summed(&self) -> Self {
        Self { name: self.name.clone(), sides: self.vectors().map(|vector| vector.rows()) }
    }
}

fn read(file: &str) -> String {
    fs::read_to_string(project_path("target/data").join(file)).expect("the sample data is missing: run make setup")
}

fn text_key(parts: &[&str]) -> u64 {
    match parts {
        [only] => key::bytes(only.as_bytes()),
        _ => parts.iter().fold(Chain::new(), |chain, part| chain.then(key::bytes(part.as_bytes()))).key(),
    }
}

/// The King James Bible: runs of so many words, Old against New Testament.
pub fn bible(run: usize) -> Pair {
    let text = read("bible.tsv");
    let words = Vec::from_iter(text.lines().map(|line| line.rsplit_once('\t').unwrap().1));
    let sides = text.lines().map(|line| usize::from(line.starts_with("new")));
    let name = ["Bible words", "Bible word pairs", "Bible word triples"][run - 1];
    Pair::deal(name, sides.zip(words.windows(run)).map(|(side, words)| (side, text_key(words), 1.0)))
}

/// A row of nycflights13.
struct Flight<'a>(Vec<&'a str>);

impl Flight<'_> {
    const MONTH: usize = 1;
    const DAY: usize = 2;
    const ARRIVAL_DELAY: usize = 8;
    const NUMBER: usize = 10;
    const TAIL: usize = 11;
    const ORIGIN: usize = 12;
    const DESTINATION: usize = 13;
    const AIR_TIME: usize = 14;
    const DISTANCE: usize = 15;

    fn number(&self, column: usize) -> Option<f64> {
        self.0[column].parse().ok()
    }

    fn key(&self, columns: &[usize]) -> Option<u64> {
        let parts = Vec::from_iter(columns.iter().map(|&column| self.0[column]));
        (!parts.contains(&"NA")).then(|| text_key(&parts))
    }
}

/// Flights from JFK against those from LGA.
fn flights(name: &str, row: impl Fn(&Flight) -> Option<(u64, f64)>) -> Pair {
    let text = read("flights.csv");
    let rows = text.lines().skip(1).map(|line| Flight(line.split(',').collect())).filter_map(|flight| {
        let side = ["JFK", "LGA"].iter().position(|&origin| origin == flight.0[Flight::ORIGIN])?;
        row(&flight).map(|(key, value)| (side, key, value))
    });
    Pair::deal(name, rows)
}

/// Counts, from heavily skewed to flat.
pub fn real_counts() -> Vec<Pair> {
    let count = |name, columns: &[usize]| flights(name, |flight| Some((flight.key(columns)?, 1.0)));
    vec![
        bible(1),
        bible(2),
        bible(3),
        count("flights by tail number", &[Flight::TAIL]),
        flights("flights by number", |flight| Some((key::float(flight.number(Flight::NUMBER)?), 1.0))),
        count("flights by tail number and month", &[Flight::TAIL, Flight::MONTH]),
        count("flights by destination and day", &[Flight::DESTINATION, Flight::MONTH, Flight::DAY]),
    ]
}

/// Signed whole numbers.
pub fn delays() -> Pair {
    flights("arrival delay by tail number", |flight| {
        flight.key(&[Flight::TAIL]).zip(flight.number(Flight::ARRIVAL_DELAY))
    })
}

/// Fractions.
pub fn speeds() -> Pair {
    flights("miles a minute by tail number and month", |flight| {
        let speed = flight.number(Flight::DISTANCE)? / flight.number(Flight::AIR_TIME)?;
        Some((flight.key(&[Flight::TAIL, Flight::MONTH])?, speed))
    })
}

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    pub fn fraction(&mut self) -> f64 {
        self.bits() as f64 / u64::MAX as f64
    }
}

/// Each side draws `rows` rows from `keys` ranks by Zipf's law. The sides share the key of a rank with odds `overlap`.
pub fn zipf(skew: f64, overlap: f64, keys: usize, rows: usize) -> Pair {
    let mut random = Random::new(keys as u64);
    let mut total = 0.0;
    let cumulative = Vec::from_iter((1..=keys).map(|rank| {
        total += (rank as f64).powf(-skew);
        total
    }));
    let shared = Vec::from_iter((0..keys).map(|_| random.fraction() < overlap));
    let draws = (0..2 * rows).map(|row| {
        let point = random.fraction() * total;
        let (side, rank) = (row % 2, cumulative.partition_point(|&sum| sum < point));
        // Scattered, so that heavy keys are not also the smallest.
        let key = (2 * rank + if shared[rank] { 0 } else { side }) as u64 * 2_654_435_761 % (1 << 32);
        (side, key, 1.0)
    });
    Pair::deal(&format!("Zipf {skew}, overlap {}%", overlap * 100.0), draws)
}
