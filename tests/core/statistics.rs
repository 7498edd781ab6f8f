//! Over many seeds: bias, variance and the (epsilon, delta) contract, beside the classic dense sketch.

use ams::sketch::{Entry, Mode, sizing};
use harness::data::{Pair, Random};
use harness::reference::DenseAms;
use harness::sketches::shape;
use harness::trial::Route;

use crate::strategies::minus;

/// Vectors of `len` rows, on keys and values that have broken other hashes and bounds.
pub fn hard_pairs(len: u64) -> Vec<Pair> {
    let mut random = Random::new(4);
    let uniform = Vec::from_iter((0..2 * len).map(|_| random.bits()));
    let pair = |name: &str, key: &dyn Fn(u64) -> u64, value: &dyn Fn(u64) -> f64, offset: u64| {
        let side = |first| (first..first + len).map(|i| Entry { key: key(i), value: value(i) });
        Pair::new(name, side(0), side(offset))
    };
    let heavy = (len as f64).sqrt().floor() * 3.0;
    vec![
        pair("sequential", &|i| i, &|_| 1.0, 0),
        pair("strided", &|i| i << 32, &|_| 1.0, len / 2),
        pair("uniform and disjoint", &|i| uniform[i as usize], &|_| 1.0, len),
        pair("Zipf", &|i| i, &|i| (len / (i + 1)) as f64, 1),
        pair("one heavy key", &|i| i, &|i| if i == len / 2 { heavy } else { 1.0 }, len / 4),
        pair("two heavy keys", &|i| 7 * i, &|i| if i == 0 || i == len { heavy } else { 1.0 }, 1),
        pair("signed", &|i| i, &|i| (uniform[i as usize] % 21) as f64 - 10.0, len / 3),
    ]
}

/// Whether the samples' mean is within five standard errors of `expected`.
fn mean_is(samples: &[f64], expected: f64) -> bool {
    let count = samples.len() as f64;
    let mean = samples.iter().sum::<f64>() / count;
    let variance = samples.iter().map(|sample| (sample - mean) * (sample - mean)).sum::<f64>() / (count - 1.0);
    (mean - expected).abs() <= 5.0 * (variance / count).sqrt()
}

fn squared_errors(estimates: &[f64], truth: f64) -> Vec<f64> {
    estimates.iter().map(|estimate| (estimate - truth) * (estimate - truth)).collect()
}

fn estimates(pair: &Pair, mode: Mode, width: usize, depth: usize, seeds: i64) -> Vec<f64> {
    estimates_by(pair, Route::Direct(mode), width, depth, seeds)
}

fn estimates_by(pair: &Pair, route: Route, width: usize, depth: usize, seeds: i64) -> Vec<f64> {
    let estimate = |seed| {
        let [a, b] = pair.sides.each_ref().map(|rows| route.build(shape(width, depth), seed, rows));
        a.dot(&b)
    };
    (0..seeds).map(estimate).collect()
}

#[test]
fn one_row_is_unbiased_with_the_variance_of_the_formula() {
    const SEEDS: i64 = 6000;
    for (len, width) in [(3, 1), (4, 2), (6, 3), (40, 1), (40, 5), (40, 64)] {
        for pair in hard_pairs(len) {
            let [x, y] = pair.vectors();
            let diagonal: f64 = x.products(&y).map(|product| product * product).sum();
            let variance = (x.dot(&x) * y.dot(&y) + x.dot(&y).powi(2) - 2.0 * diagonal) / width as f64;
            let dense = (0..SEEDS).map(|seed| {
                let [a, b] = pair.sides.each_ref().map(|rows| DenseAms::new(shape(width, 1), seed, rows));
                a.dot(&b)
            });
            for (sketch, estimates) in
                [("ours", estimates(&pair, Mode::Plain, width, 1, SEEDS)), ("dense", dense.collect())]
            {
                let case = format!("{sketch}, {}, {len} keys, width {width}", pair.name);
                assert!(mean_is(&estimates, x.dot(&y)), "biased: {case}");
                assert!(mean_is(&squared_errors(&estimates, x.dot(&y)), variance), "wrong variance: {case}");
            }
        }
    }
}

#[test]
fn the_variance_bound_needs_its_factor_of_two() {
    let errors = squared_errors(&estimates(&hard_pairs(3)[0], Mode::Plain, 1, 1, 20_000), 3.0);
    assert!(mean_is(&errors, 12.0) && !mean_is(&errors, 9.0));
}

/// The same vectors, sorted, reversed, and with heavy rows that come first and cancel last.
pub fn in_awkward_orders(pair: &Pair) -> [Pair; 3] {
    let decoys = |value| (0..30).map(move |i| Entry { key: u64::MAX - i, value });
    let [x, y] = &pair.summed().sides;
    let cancelling = |rows: &[Entry]| Vec::from_iter(decoys(1e6).chain(rows.iter().copied()).chain(decoys(-1e6)));
    [
        Pair::new(&format!("{}, sorted", pair.name), x.clone(), y.clone()),
        Pair::new(&format!("{}, one side reversed", pair.name), x.clone(), y.iter().rev().copied()),
        Pair::new(&format!("{}, cancelling", pair.name), cancelling(x), cancelling(y)),
    ]
}

#[test]
fn a_skimmed_row_is_unbiased_within_the_variance_bound() {
    for pair in hard_pairs(400).iter().flat_map(in_awkward_orders) {
        let ([x, y], estimates) = (pair.vectors(), estimates(&pair, Mode::Skim, 8, 1, 1500));
        assert!(mean_is(&estimates, x.dot(&y)), "biased: {}", pair.name);
        let (errors, bound) = (squared_errors(&estimates, x.dot(&y)), 2.0 * x.dot(&x) * y.dot(&y) / 8.0);
        assert!(errors.iter().sum::<f64>() <= bound * 1500.0 || mean_is(&errors, bound), "too noisy: {}", pair.name);
    }
}

#[test]
fn the_contract_holds() {
    const SEEDS: i64 = 300;
    for (epsilon, delta) in [(2.0, 0.125), (0.8, 0.05), (0.3, 0.01)] {
        let (width, depth) = (sizing::width(epsilon).unwrap(), sizing::depth(delta).unwrap());
        let pairs = hard_pairs(1000);
        let skimmed = pairs.iter().flat_map(in_awkward_orders).map(|pair| (Mode::Skim, pair));
        for (mode, pair) in pairs.iter().map(|pair| (Mode::Plain, pair.clone())).chain(skimmed) {
            let [x, y] = pair.vectors();
            let (truth, allowed) = (x.dot(&y), epsilon * x.norm() * y.norm());
            let misses =
                estimates(&pair, mode, width, depth, SEEDS).into_iter().filter(|e| (e - truth).abs() > allowed).count();
            assert!(
                misses as f64 <= delta * SEEDS as f64,
                "{}, {mode:?}, epsilon {epsilon}: {misses} misses",
                pair.name
            );
        }
    }
}

#[test]
fn partly_kept_keys_leave_a_hash_row_unbiased_within_the_variance_bound() {
    const SEEDS: i64 = 1000;
    for pair in hard_pairs(500) {
        for route in [Route::ByTime(4), Route::ByKey(3), Route::Difference] {
            let ([x, y], estimates) = (pair.vectors(), estimates_by(&pair, route, 64, 1, SEEDS));
            assert!(mean_is(&estimates, x.dot(&y)), "biased: {}, {route:?}", pair.name);
            let (errors, bound) = (squared_errors(&estimates, x.dot(&y)), 2.0 * x.dot(&x) * y.dot(&y) / 64.0);
            let is_within = errors.iter().sum::<f64>() <= bound * SEEDS as f64 || mean_is(&errors, bound);
            assert!(is_within, "too noisy: {}, {route:?}", pair.name);
        }
    }
}

#[test]
fn the_contract_holds_for_a_small_difference_of_large_sketches() {
    const SEEDS: i64 = 300;
    let (epsilon, delta) = (0.25, 0.05);
    let shape = shape(sizing::width(epsilon).unwrap(), sizing::depth(delta).unwrap());
    let large = Vec::from_iter((0..3000).map(|key| Entry { key, value: (10_000 + key % 40) as f64 }));
    for pair in hard_pairs(300) {
        let [x, y] = pair.vectors();
        let errors = (0..SEEDS).map(|seed| {
            let skim = |rows: &[Entry]| Route::Direct(Mode::Skim).build(shape, seed, rows);
            let [a, b] = pair.sides.each_ref().map(|rows| minus(&skim(&[&large[..], rows].concat()), &skim(&large)));
            (a.dot(&b) - x.dot(&y)).abs()
        });
        let misses = errors.filter(|&error| error > epsilon * x.norm() * y.norm()).count();
        assert!(misses as f64 <= delta * SEEDS as f64, "{}: {misses} misses", pair.name);
    }
}
