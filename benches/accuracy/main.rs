//! `make accuracy`: error against stored bytes, as tables and as the plot in the docs. It is seeded throughout.

mod plot;

use ams::sketch::{Mode, Shape};
use harness::data::{self, Pair};
use harness::project_path;
use harness::reference::geometric_mean;
use harness::trial::{Coverage, Point, Trial};

/// Two significant digits.
fn percent(fraction: f64) -> String {
    let rounded: f64 = format!("{:.1e}", fraction * 100.0).parse().unwrap();
    format!("{rounded}%")
}

fn heading(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| Pair | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len()));
}

fn main() {
    let counts = Vec::from_iter(data::real_counts().into_iter().map(Trial::new));
    let (delays, speeds) = (Trial::new(data::delays()), Trial::new(data::speeds()));
    let zipf = [0.5, 1.0, 1.5]
        .into_iter()
        .flat_map(|skew| [1.0, 0.2].map(|overlap| data::zipf(skew, overlap, 100_000, 300_000)));
    let zipf = Vec::from_iter(zipf.map(Trial::new));

    at_equal_bytes("Real counts", &counts);
    at_equal_bytes("Signed and synthetic data", [&delays].into_iter().chain(&zipf));
    weak_spots(&counts);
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

fn weak_spots(trials: &[Trial]) {
    heading(
        "Order and roll-ups",
        &["as stored", "sorted by key", "lightest first", "sum of 10 parts", "of 100 parts", "`ams_agg`"],
    );
    let shape = Shape::default();
    for trial in trials {
        let mut lightest_first: Pair = trial.summed.clone();
        lightest_first.sides.iter_mut().for_each(|rows| rows.sort_by(|a, b| a.value.abs().total_cmp(&b.value.abs())));
        let orders = [&trial.pair, &trial.summed, &lightest_first].map(|pair| trial.skimmed(shape, pair));
        let points =
            orders.into_iter().chain([trial.rolled_up(shape, 10), trial.rolled_up(shape, 100), trial.plain(shape)]);
        println!("| {} | {} |", trial.pair.name, Vec::from_iter(points.map(|point| percent(point.error))).join(" | "));
    }
}

fn bounds<'a>(trials: impl Iterator<Item = &'a Trial>) {
    heading(
        "95% bounds",
        &[
            "`ams_agg`: covered",
            "half-width over the 95th-percentile error",
            "`ams_skim_agg`: covered",
            "the same ratio",
        ],
    );
    for trial in trials {
        let cells = [Mode::Plain, Mode::Skim].map(|mode| {
            let Coverage { covered, looseness } =
                Trial::new(trial.summed.clone()).bounds(mode, Shape::default(), 0.95, 400);
            format!("{:.1}% | {looseness:.1}x", 100.0 * covered)
        });
        println!("| {} | {} |", trial.pair.name, cells.join(" | "));
    }
}

fn compacting(trial: &Trial) {
    heading("Compacting", &["error", "kB", "error after `ams_compact`", "kB"]);
    for (name, mode) in [("`ams_agg`", Mode::Plain), ("`ams_skim_agg`", Mode::Skim)] {
        let cell = |Point { bytes, error }| format!("{:.2}% | {:.1}", 100.0 * error, bytes / 1e3);
        println!("| {}, {name} | {} |", trial.pair.name, trial.compacted(mode, Shape::default()).map(cell).join(" | "));
    }
}
