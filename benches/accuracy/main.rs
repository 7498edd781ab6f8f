//! `make accuracy`: the errors of sketches and of join sizes, as tables and as the plots in the docs. It is seeded throughout.

mod join;
mod plot;

use ams::sketch::{Mode, Shape};
use harness::data::{self, Pair};
use harness::project_path;
use harness::reference::{geometric_mean, median};
use harness::trial::{Coverage, MEASURES, Point, Route, Trial};

/// Two significant digits.
fn percent(fraction: f64) -> String {
    let rounded: f64 = format!("{:.1e}", fraction * 100.0).parse().unwrap();
    format!("{rounded}%")
}

fn heading(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| Pair | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len()));
}

fn main() {
    let words = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    let parts: [(&str, fn()); 2] = [("sketches", sketches), ("join", join::report)];
    for word in &words {
        assert!(parts.iter().any(|(name, _)| name == word), "ONLY can be sketches or join, not {word}");
    }
    for (_, run) in parts.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name)) {
        run();
    }
}

fn sketches() {
    let counts = Vec::from_iter(data::real_counts().into_iter().map(Trial::new));
    let (delays, speeds) = (Trial::new(data::delays()), Trial::new(data::speeds()));
    let zipf = [0.5, 1.0, 1.5]
        .into_iter()
        .flat_map(|skew| [1.0, 0.2].map(|overlap| data::zipf(skew, overlap, 100_000, 300_000)));
    let zipf = Vec::from_iter(zipf.map(Trial::new));

    at_equal_bytes("Real counts", &counts);
    at_equal_bytes("Signed and synthetic data", [&delays].into_iter().chain(&zipf));
    orders_and_roll_ups(&counts);
    top_keys(&counts);
    bounds(counts.iter().chain([&delays, &zipf[0]]));
    compacting(&speeds);

    let plotted = [&counts[0], &counts[1], &counts[3], &counts[5], &counts[6], &delays].into_iter();
    let plotted = Vec::from_iter(plotted.chain([0, 2, 4, 1, 3, 5].map(|index| &zipf[index])));
    plot::draw(&plotted, &project_path("docs/accuracy.svg")).expect("the plot is drawn");
}

fn at_equal_bytes<'a>(title: &str, trials: impl IntoIterator<Item = &'a Trial>) {
    heading(title, &["`ams_agg`", "kB", "Fast-AGMS, 4-byte", "`ams_skim_agg`", "kB", "priority sampling"]);
    let mut gains = Vec::new();
    for trial in trials {
        let (plain, skimmed) = (trial.plain(Shape::default()), trial.skimmed(Shape::default(), &trial.pair));
        let rivals = [(plain, trial.fast_agms(plain.bytes, 4)), (skimmed, trial.priority_sampling(skimmed.bytes))];
        let cells = rivals.map(|(ours, theirs)| {
            format!("{} | {:.1} | {}", percent(ours.error), ours.bytes / 1e3, percent(theirs.error))
        });
        println!("| {} | {} |", trial.pair.name, cells.join(" | "));
        gains.push(rivals.map(|(ours, theirs)| theirs.error / ours.error));
    }
    let [plain, skimmed] = [0, 1].map(|i| geometric_mean(&Vec::from_iter(gains.iter().map(|gain| gain[i]))));
    println!(
        "| **the other method's error over ours, geometric mean** | | | **{plain:.2}x** | | | **{skimmed:.2}x** |"
    );
}

fn orders_and_roll_ups(trials: &[Trial]) {
    let columns =
        ["as stored", "lightest first", "10 parts by time", "100 parts by time", "4 parts by key", "`ams_agg`"];
    heading("Order and roll-ups", &columns);
    let (shape, mut gains) = (Shape::default(), Vec::new());
    for trial in trials {
        let mut lightest_first: Pair = trial.summed.clone();
        lightest_first.sides.iter_mut().for_each(|rows| rows.sort_by(|a, b| a.value.abs().total_cmp(&b.value.abs())));
        let orders = [&trial.pair, &lightest_first].map(|pair| trial.skimmed(shape, pair));
        let routes = [Route::ByTime(10), Route::ByTime(100), Route::ByKey(4)].map(|route| trial.by_route(route, shape));
        let errors =
            Vec::from_iter(orders.into_iter().chain(routes).chain([trial.plain(shape)]).map(|point| point.error));
        println!("| {} | {} |", trial.pair.name, Vec::from_iter(errors.iter().copied().map(percent)).join(" | "));
        gains.push(Vec::from_iter(errors.iter().map(|error| errors[5] / error)));
    }
    println!("| **the error of `ams_agg` over this, geometric mean** | {} | |", geometric_means(&gains, 5));
}

fn geometric_means(rows: &[Vec<f64>], columns: usize) -> String {
    let means = (0..columns).map(|column| geometric_mean(&Vec::from_iter(rows.iter().map(|row| row[column]))));
    Vec::from_iter(means.map(|mean| format!("**{mean:.2}x**"))).join(" | ")
}

fn top_keys(trials: &[Trial]) {
    heading(
        "Of the true top 50 keys, how many are in the first 50 of `ams_keys`",
        &["sum of 30 parts", "difference of two periods"],
    );
    for trial in trials {
        let found = trial.top_keys_found(Shape::default(), 50);
        println!("| {} | {} | {} |", trial.pair.name, found[0], found[1]);
    }
}

fn bounds<'a>(trials: impl Iterator<Item = &'a Trial>) {
    let routes = [Route::Direct(Mode::Plain), Route::Direct(Mode::Skim), Route::ByKey(4)];
    heading(
        "95% bounds: half-width over the 95th-percentile error",
        &["`ams_agg`", "`ams_skim_agg`", "4 parts by key"],
    );
    let (mut all, mut ratios) = (Vec::new(), Vec::new());
    for trial in trials {
        let summed = Trial::new(trial.summed.clone());
        let coverages = routes.map(|route| summed.bounds(route, Shape::default(), 0.95, 400));
        ratios.push(Vec::from_iter(coverages.iter().map(|measures| measures[0].looseness)));
        let cells = coverages.each_ref().map(|measures| format!("{:.1}x", measures[0].looseness));
        println!("| {} | {} |", trial.pair.name, cells.join(" | "));
        all.extend(coverages);
    }
    println!("| **geometric mean** | {} |", geometric_means(&ratios, routes.len()));

    println!("\n| Bounds of | Lowest share of seeds covered | Median ratio |\n|---|--:|--:|");
    for (index, measure) in MEASURES.iter().enumerate() {
        let coverages = all.iter().map(|measures: &[Coverage; 4]| &measures[index]);
        let least = coverages.clone().map(|coverage| coverage.covered).fold(1.0, f64::min);
        let ratio = median(coverages.map(|coverage| coverage.looseness).filter(|ratio| !ratio.is_nan()).collect());
        println!("| {measure} | {:.1}% | {ratio:.1}x |", 100.0 * least);
    }
}

fn compacting(trial: &Trial) {
    heading("Compacting", &["error", "kB", "error after `ams_compact`", "kB"]);
    for (name, mode) in [("`ams_agg`", Mode::Plain), ("`ams_skim_agg`", Mode::Skim)] {
        let cell = |Point { bytes, error }| format!("{:.2}% | {:.1}", 100.0 * error, bytes / 1e3);
        println!("| {}, {name} | {} |", trial.pair.name, trial.compacted(mode, Shape::default()).map(cell).join(" | "));
    }
}
