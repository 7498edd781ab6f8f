//! The bounds cover the truth as often as they say, and are not much wider than they need be.

use ams::sketch::{Mode, Shape};
use harness::data::{self, Pair};
use harness::reference::geometric_mean;
use harness::sketches::shape;
use harness::trial::{Coverage, MEASURES, Route, Trial};

use crate::statistics::{hard_pairs, in_awkward_orders};

#[track_caller]
fn assert_covers(trial: &Trial, route: Route, shape: Shape, confidence: f64) {
    for (Coverage { covered, .. }, measure) in trial.bounds(route, shape, confidence, 200).into_iter().zip(MEASURES) {
        assert!(covered >= confidence, "{measure}, {}, {route:?}, {shape}: {covered} at {confidence}", trial.pair.name);
    }
}

#[test]
fn they_cover_at_every_depth_and_at_tiny_widths() {
    for trial in hard_pairs(150).into_iter().map(Trial::new) {
        for (depth, width) in (1..=7).flat_map(|depth| [1, 8, 20, 32, 100, 200].map(|width| (depth, width))) {
            [0.5, 0.8, 0.95].into_iter().for_each(|confidence| {
                assert_covers(&trial, Route::Direct(Mode::Plain), shape(width, depth), confidence)
            });
        }
    }
}

#[test]
fn they_cover_skimmed_sketches_in_awkward_orders() {
    for trial in hard_pairs(600).iter().flat_map(in_awkward_orders).map(Trial::new) {
        [(16, 7), (32, 3), (100, 1), (200, 2)]
            .into_iter()
            .for_each(|(width, depth)| assert_covers(&trial, Route::Direct(Mode::Skim), shape(width, depth), 0.95));
    }
}

#[test]
fn they_cover_real_data() {
    for trial in [data::bible(1), data::delays()].map(|pair| Trial::new(pair.summed())) {
        for (depth, width) in (1..=7).zip([100, 200, 32, 64, 20, 1024, 16]) {
            [Mode::Plain, Mode::Skim]
                .into_iter()
                .for_each(|mode| assert_covers(&trial, Route::Direct(mode), shape(width, depth), 0.95));
        }
    }
}

#[test]
fn they_are_tight() {
    let looseness = |pair: &Pair| {
        Trial::new(pair.summed()).bounds(Route::Direct(Mode::Plain), Shape::default(), 0.95, 400)[0].looseness
    };
    for (pair, limit) in [(&hard_pairs(20_000)[1], 3.0), (&data::bible(1), 10.0), (&data::delays(), 10.0)] {
        assert!(looseness(pair) <= limit, "{}: {}", pair.name, looseness(pair));
    }
}

#[test]
fn they_cover_after_every_operation() {
    let routes = [
        Route::ByTime(5),
        Route::ByKey(3),
        Route::Difference,
        Route::Compacted(Mode::Plain),
        Route::Compacted(Mode::Skim),
    ];
    for trial in hard_pairs(700).into_iter().map(Trial::new) {
        for route in routes {
            for (width, depth, confidence) in [(32, 3, 0.95), (64, 1, 0.8), (128, 3, 0.95), (100, 5, 0.5)] {
                assert_covers(&trial, route, shape(width, depth), confidence);
            }
        }
    }
}

#[test]
fn those_of_skimmed_sketches_are_within_three_times_the_error() {
    let trials = Vec::from_iter(data::real_counts().iter().map(|pair| Trial::new(pair.summed())));
    for route in [Route::Direct(Mode::Skim), Route::ByKey(4)] {
        let ratios =
            Vec::from_iter(trials.iter().map(|trial| trial.bounds(route, Shape::default(), 0.95, 100)[0].looseness));
        assert!(geometric_mean(&ratios) <= 3.0, "{route:?}: {ratios:?}");
    }
}
