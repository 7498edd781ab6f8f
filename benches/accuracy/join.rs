//! The q-error of `ams_join_size` beside the planner's.

use std::error::Error;
use std::path::Path;

use harness::joins::{self, Outcome, SCHEMAS, Summary, WIDTH};
use harness::{Server, project_path};
use plotters::prelude::*;

pub fn report() {
    let outcomes = joins::measure(&mut Server::start(&[]).database());
    println!("\n### Join sizes at width {WIDTH}: q-error\n");
    println!("| Joins | Count | Median | 95th | Worst | Covered | Upper / truth | Planner: median | 95th | Worst |");
    println!("|---|{}", "--:|".repeat(9));
    let inexact = || outcomes.iter().filter(|outcome| outcome.is_inexact());
    print_row("all", Summary::of(&outcomes));
    print_row("inexact", Summary::of(inexact()));
    for name in SCHEMAS.map(|schema| schema.name) {
        print_row(&format!("inexact, {name}"), Summary::of(inexact().filter(|outcome| outcome.schema == name)));
    }

    let mut worst = Vec::from_iter(inexact());
    worst.sort_by(|a, b| b.q_error(b.bounds.estimate).total_cmp(&a.q_error(a.bounds.estimate)));
    println!("\nThe worst three:");
    for Outcome { sql, truth, bounds, .. } in worst.into_iter().take(3) {
        println!("\n{truth} rows, estimated as {:.0} ({:.0} to {:.0})", bounds.estimate, bounds.lower, bounds.upper);
        println!("{sql}");
    }
    draw(&outcomes, &project_path("docs/join-size.svg")).expect("the plot is drawn");
}

fn print_row(name: &str, Summary { queries, ours, planner, covered, upper }: Summary) {
    let ours = ours.map(|error| format!("{error:.3}")).join(" | ");
    let planner = planner.map(|error| format!("{error:.*}", usize::from(error < 100.0))).join(" | ");
    println!("| {name} | {queries} | {ours} | {:.1}% | {upper:.3} | {planner} |", 100.0 * covered);
}

/// A point for each join and method: its q-error against its true size.
fn draw(outcomes: &[Outcome], path: &Path) -> Result<(), Box<dyn Error>> {
    let area = SVGBackend::new(path, (900, 480)).into_drawing_area();
    area.fill(&WHITE)?;
    let planner = Vec::from_iter(outcomes.iter().map(|outcome| (outcome.truth, outcome.q_error(outcome.planner))));
    let ours = Vec::from_iter(outcomes.iter().map(|outcome| (outcome.truth, outcome.q_error(outcome.bounds.estimate))));
    let (most_rows, worst) = planner.iter().chain(&ours).fold((1.0, 1.0), |(x, y), at| (at.0.max(x), at.1.max(y)));
    let mut chart = ChartBuilder::on(&area)
        .caption(format!("The q-error of {} joins (1 is exact)", outcomes.len()), ("sans-serif", 22))
        .margin(15)
        .x_label_area_size(45)
        .y_label_area_size(65)
        .build_cartesian_2d((1.0..3.0 * most_rows).log_scale(), (0.6..3.0 * worst).log_scale())?;
    let label = |number: &f64| if *number < 1e4 { format!("{number:.0}") } else { format!("{number:.0e}") };
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .label_style(("sans-serif", 16))
        .x_desc("rows in the join")
        .y_desc("q-error")
        .x_label_formatter(&label)
        .y_label_formatter(&label)
        .draw()?;
    let methods = [
        ("PostgreSQL's planner".into(), planner, RGBColor(130, 130, 130)),
        (format!("ams_join_size, width {WIDTH}"), ours, RGBColor(213, 94, 0)),
    ];
    for (name, points, color) in methods {
        let dot = move |at| Circle::new(at, 3, color.filled());
        let dots = points.into_iter().map(|at| Circle::new(at, 3, color.mix(0.8).filled()));
        chart.draw_series(dots)?.label(name).legend(dot);
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperLeft).label_font(("sans-serif", 16)).background_style(WHITE).draw()?;
    Ok(area.present()?)
}
