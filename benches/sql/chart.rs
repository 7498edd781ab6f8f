//! A bar for each measurement that has a target.

use std::error::Error;
use std::path::Path;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::Measurement;

const WITHIN: RGBColor = RGBColor(0, 114, 178);
const OVER: RGBColor = RGBColor(213, 94, 0);

pub fn draw(measurements: &[Measurement], path: &Path) -> Result<(), Box<dyn Error>> {
    let bars = Vec::from_iter(measurements.iter().filter_map(|measured| Some((measured, measured.case.target?))).rev());
    let longest = bars.iter().map(|(measured, target)| measured.ratio.max(*target)).fold(1.0, f64::max);
    let area = SVGBackend::new(path, (860, 90 + 20 * bars.len() as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption("Time against the baseline. The black mark is the target.", ("sans-serif", 20))
        .margin(10)
        .margin_left(330)
        .x_label_area_size(25)
        .build_cartesian_2d(0.0..longest * 1.03, 0.0..bars.len() as f64)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .disable_y_axis()
        .x_max_light_lines(0)
        .label_style(("sans-serif", 15))
        .x_label_formatter(&|x| format!("{x:.1}x"))
        .draw()?;

    let label_style = TextStyle::from(("sans-serif", 15)).pos(Pos::new(HPos::Right, VPos::Center));
    for (row, (measured, target)) in bars.iter().enumerate() {
        let (y, color) = (row as f64, if measured.misses_target() { OVER } else { WITHIN });
        let plot = chart.plotting_area();
        plot.draw(&Rectangle::new([(0.0, y + 0.15), (measured.ratio, y + 0.85)], color.filled()))?;
        plot.draw(&PathElement::new([(*target, y + 0.05), (*target, y + 0.95)], BLACK.stroke_width(2)))?;
        let (left, middle) = chart.backend_coord(&(0.0, y + 0.5));
        area.draw_text(
            &format!("{} (vs {})", measured.case.name, measured.case.baseline),
            &label_style,
            (left - 8, middle),
        )?;
    }
    Ok(area.present()?)
}
