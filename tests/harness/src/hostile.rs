//! Damaged and hand-made sketches, and what must hold for them. The fuzzer and the seeded tests share this.

use ams::sketch::format::{self, Decoder};
use ams::sketch::{Bounds, Config, Entry, Error, Estimator, Heap, Mode, Result, Scale, Sketch, algebra, key};

use crate::data::Random;
use crate::sketches::{Stored, builder, shape, summing};

/// Small sketches that between them use every part of the format.
pub fn specimens() -> Vec<Stored> {
    let mut random = Random::new(1);
    let mut specimens = vec![Stored::of(Sketch::empty(Config::default(), Heap))];
    for (mode, keys) in [(Mode::Plain, 3), (Mode::Skim, 30), (Mode::Plain, 400), (Mode::Skim, 400)] {
        for unit in [1.0, -0.25, 0.1, 1e-300] {
            let heavy_tailed =
                |key: u64| Entry { key: key * key, value: unit * (1.0 / random.fraction()).powi(2).floor() };
            specimens.push(Stored::build(mode, shape(128, 2), 7, &Vec::from_iter((0..keys).map(heavy_tailed))));
        }
        let mut cents = builder(mode, shape(128, 2), 7, &[]);
        for key in 0..keys {
            cents.add_decimal(Entry { key, value: random.below(9999) as f64 }, Scale::new(2).unwrap()).unwrap();
        }
        specimens.push(Stored::of(algebra::compact(&cents.into_sketch().view(), Heap)));
    }
    let halves = [0, 150].map(|first| {
        Vec::from_iter((first..first + 300).map(|key| Entry { key, value: (999 / (1 + key % 150)) as f64 }))
    });
    specimens
        .push(Stored::of(summing(&halves.map(|rows| Stored::build(Mode::Skim, shape(70, 2), 7, &rows))).into_sketch()));
    specimens
}

/// Appends a correct checksum, so that damage reaches the checks behind it.
pub fn with_checksum(content: &[u8]) -> Vec<u8> {
    [content, &key::bytes(content).to_le_bytes()].concat()
}

/// Flips, overwrites, inserts, removes or cuts, most often near the header.
pub fn damage(specimen: &Stored, random: &mut Random) -> Vec<u8> {
    let mut content = specimen.0[..specimen.0.len() - 8].to_vec();
    let reach = if random.below(2) == 0 { content.len().min(40) } else { content.len() };
    let at = random.below(reach);
    match random.below(6) {
        0 | 1 => content[at] ^= 1 << random.below(8),
        2 => content[at] = [0, 1, 0x7f, 0xfb, 0xfc, 0xfd, 0xff][random.below(7)],
        3 => content.insert(at, random.bits() as u8),
        4 => drop(content.remove(at)),
        _ => content.truncate(at),
    }
    with_checksum(&content)
}

/// Panics unless the bytes are refused, or are a sketch on which every operation behaves. Returns which.
pub fn exercise(bytes: &[u8]) -> bool {
    let mut decoder = Decoder::new(Heap);
    let opened = decoder.open(bytes);
    if format::validate(bytes, Heap).is_err() {
        return false;
    }
    let a = &opened.expect("a valid sketch opens");
    let half = algebra::divide(a, 2.0, Heap).unwrap();
    let b = &half.view();

    let mut estimator = Estimator::new(Heap);
    let key_type = a.config.key_type.unwrap_or("number");
    let cosine = estimator.cosine(a, b).map(|cosine| cosine.unwrap_or(0.0));
    let listed = if a.skimmed || a.is_exact() {
        estimator.keys(a, 0.9).map(|keys| keys.first().map(|key| key.1))
    } else {
        Ok(None)
    };
    for bounds in [
        estimator.dot_bounds(a, b, 0.9).map(Some),
        estimator.distance_bounds(a, b, 0.9).map(Some),
        estimator.cosine_bounds(a, b, 0.9),
        estimator.get_bounds(a, key_type, 1, 0.9).map(Some),
        listed,
    ] {
        let is_ordered = |b: Bounds| b.estimate.is_finite() && b.lower <= b.estimate && b.estimate <= b.upper;
        assert!(unless_overflow(bounds.clone()).flatten().is_none_or(is_ordered), "{bounds:?}");
    }
    for number in [
        estimator.dot(a, a),
        estimator.norm(a),
        estimator.distance(a, b),
        estimator.get(a, key_type, 1),
        a.total(),
        cosine,
    ] {
        assert!(unless_overflow(number).is_none_or(f64::is_finite));
    }
    assert_eq!(Stored::of(Sketch::copy_of(a, Heap)).0, bytes);

    let row = Entry { key: 1, value: 1e308 };
    let results = [
        algebra::add(a, b, Heap),
        algebra::subtract(a, a, Heap),
        algebra::add_row(a, key_type, row, Scale::new(2).unwrap(), Heap),
        algebra::multiply(a, 1e300, Heap),
        algebra::resize(a, shape(1, 1), Heap),
        Ok(algebra::compact(a, Heap)),
    ];
    for result in results {
        if let Some(stored) = unless_overflow(result.and_then(Stored::encode)) {
            format::validate(&stored.0, Heap).expect("what an operation writes is valid");
        }
    }
    if a.config.shape().cells() <= 1 << 16 {
        unless_overflow(algebra::embedding(a, Heap));
    }
    true
}

fn unless_overflow<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| assert!(matches!(error, Error::Overflow(_)), "{error}")).ok()
}
