//! Error against stored bytes: a panel for each pair, a line for each method.

use std::error::Error;
use std::path::Path;

use harness::sketches::shape;
use harness::trial::{Point, Trial};
use plotters::prelude::*;

const COLUMNS: usize = 3;
const BYTES: std::ops::Range<f64> = 500.0..64_000.0;
const WIDTHS: [usize; 9] = [128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768];

const METHODS: [(&str, RGBColor); 5] = [
    ("Fast-AGMS, 8-byte counters", RGBColor(190, 190, 190)),
    ("Fast-AGMS, 4-byte counters", RGBColor(100, 100, 100)),
    ("priority sampling", RGBColor(0, 158, 115)),
    ("ams_agg", RGBColor(0, 114, 178)),
    ("ams_skim_agg", RGBColor(213, 94, 0)),
];

/// In the order of [`METHODS`]. A line ends where its answers become all but exact.
fn lines(trial: &Trial) -> [Vec<Point>; 5] {
    let by_size =
        |measure: &dyn Fn(f64) -> Point| (0..8).map(|step| measure(BYTES.start * f64::from(1 << step))).collect();
    let by_width = |measure: &dyn Fn(usize) -> Point| WIDTHS.map(measure).to_vec();
    let lines: [Vec<Point>; 5] = [
        by_size(&|bytes| trial.fast_agms(bytes, 8)),
        by_size(&|bytes| trial.fast_agms(bytes, 4)),
        by_size(&|bytes| trial.priority_sampling(bytes)),
        by_width(&|width| trial.plain(shape(width, 3))),
        by_width(&|width| trial.skimmed(shape(width, 3), &trial.pair)),
    ];
    lines.map(|line| {
        line.into_iter()
            .take_while(|p| p.error > 1e-7)
            .filter(|p| (BYTES.start..=BYTES.end).contains(&p.bytes))
            .collect()
    })
}

pub fn draw(trials: &[&Trial], path: &Path) -> Result<(), Box<dyn Error>> {
    let rows = trials.len().div_ceil(COLUMNS);
    let area = SVGBackend::new(path, (340 * COLUMNS as u32, 70 + 260 * rows as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let (heading, panels) = area.split_vertically(70);
    let font = |size: i32| TextStyle::from(("sans-serif", size));
    heading.draw_text(
        "Mean relative error of the inner product, against stored bytes (lower is better)",
        &font(22),
        (20, 10),
    )?;
    for ((name, color), left) in METHODS.iter().zip([20, 260, 500, 680, 810]) {
        heading.draw(&PathElement::new([(left, 50), (left + 24, 50)], color.stroke_width(3)))?;
        heading.draw_text(name, &font(16), (left + 30, 44))?;
    }

    for (trial, panel) in trials.iter().zip(panels.split_evenly((rows, COLUMNS))) {
        eprintln!("Plotting {}", trial.pair.name);
        let lines = lines(trial);
        let errors = || lines.iter().flatten().map(|point| point.error);
        let decades = errors().fold(1.0, f64::min).log10().floor()..errors().fold(0.0, f64::max).log10().ceil();
        let mut chart = ChartBuilder::on(&panel)
            .caption(&trial.pair.name, ("sans-serif", 17))
            .margin(10)
            .x_label_area_size(22)
            .y_label_area_size(72)
            .build_cartesian_2d(
                BYTES.log_scale(),
                (10_f64.powf(decades.start)..10_f64.powf(decades.end)).log_scale(),
            )?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .label_style(font(14))
            .x_labels(3)
            .y_labels(decades.end as usize + (1.0 - decades.start) as usize)
            .x_label_formatter(&|bytes| format!("{} kB", bytes / 1000.0))
            .y_label_formatter(&|&error| crate::percent(error))
            .draw()?;
        for (line, (_, color)) in lines.iter().zip(METHODS) {
            chart.draw_series(LineSeries::new(
                line.iter().map(|point| (point.bytes, point.error)),
                color.stroke_width(2),
            ))?;
        }
    }
    Ok(area.present()?)
}
