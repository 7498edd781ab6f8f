//! The targets for error against stored bytes, on real data. `make accuracy` prints the figures.

use ams::sketch::{Mode, Shape};
use harness::data;
use harness::reference::geometric_mean;
use harness::trial::Trial;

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
