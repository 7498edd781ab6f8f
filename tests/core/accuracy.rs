//! The targets for error against stored bytes, on real data. `make accuracy` prints the figures.

use ams::sketch::{Mode, Shape};
use harness::data;
use harness::reference::geometric_mean;
use harness::trial::{Route, Trial};

#[test]
fn each_aggregate_halves_the_error_of_its_rival() {
    let (mut plain_gains, mut skimmed_gains) = (Vec::new(), Vec::new());
    for trial in data::real_counts().into_iter().map(Trial::new) {
        let (plain, skimmed) = (trial.plain(Shape::default()), trial.skimmed(Shape::default(), &trial.pair));
        plain_gains.push(trial.fast_agms(plain.bytes, 4).error / plain.error);
        skimmed_gains.push(trial.priority_sampling(skimmed.bytes).error / skimmed.error);
        assert!(skimmed.error <= plain.error, "{}", trial.pair.name);
    }
    assert!(geometric_mean(&plain_gains) >= 2.0, "{plain_gains:?}");
    assert!(geometric_mean(&skimmed_gains) >= 2.0, "{skimmed_gains:?}");
}

#[test]
fn compacting_quarters_the_size_and_hardly_adds_error() {
    let trial = Trial::new(data::speeds());
    for mode in [Mode::Plain, Mode::Skim] {
        let [before, after] = trial.compacted(mode, Shape::default());
        assert!(after.bytes * 4.0 <= before.bytes && after.error <= 1.05 * before.error, "{before:?} {after:?}");
    }
}

#[test]
fn a_roll_up_of_skimmed_parts_halves_the_error_of_a_plain_sketch() {
    // The last two pairs are nearly flat.
    let trials = Vec::from_iter(data::real_counts().into_iter().take(5).map(Trial::new));
    let plain = Vec::from_iter(trials.iter().map(|trial| trial.plain(Shape::default()).error));
    for route in [Route::ByTime(10), Route::ByKey(4)] {
        let gains = Vec::from_iter(
            trials.iter().zip(&plain).map(|(trial, plain)| plain / trial.by_route(route, Shape::default()).error),
        );
        assert!(geometric_mean(&gains) >= 2.0, "{route:?}: {gains:?}");
    }
}

#[test]
fn the_top_keys_of_a_sum_and_of_a_difference_are_listed() {
    for trial in data::real_counts().into_iter().take(5).map(Trial::new) {
        let found = trial.top_keys_found(Shape::default(), 50);
        assert!(found.iter().all(|&found| found >= 45), "{}: {found:?}", trial.pair.name);
    }
}
