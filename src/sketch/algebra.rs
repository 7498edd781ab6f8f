//! Sketches from sketches.

use super::builder::Draft;
use super::counters::Counters;
use super::error::finite_input;
use super::host::collect;
use super::kept::KeptBuffers;
use super::scale::divides_by_ten;
use super::{Buffer, Builder, Config, Entry, Error, Host, Mode, Result, Scale, Shape, Sketch, View};

/// The sketch of the rows of both.
pub fn add<H: Host>(a: &View, b: &View, host: H) -> Result<Sketch<H>> {
    change_copy(a, a.config, host, |sum| sum.add_sketch(b))
}

/// The sketch of the rows of `a`, less those of `b`.
pub fn subtract<H: Host>(a: &View, b: &View, host: H) -> Result<Sketch<H>> {
    change_copy(a, a.config, host, |difference| difference.subtract_sketch(b))
}

/// Adds one row, whose value is a number of the scale's units.
pub fn add_row<H: Host>(a: &View, key_type: &str, row: Entry, scale: Scale, host: H) -> Result<Sketch<H>> {
    change_copy(a, a.config.for_key(key_type)?, host, |sum| sum.add_decimal(row, scale))
}

fn change_copy<H: Host>(
    a: &View,
    config: Config,
    host: H,
    change: impl FnOnce(&mut Builder<H>) -> Result<()>,
) -> Result<Sketch<H>> {
    let mut builder = Builder::new(Mode::Merge, config, host);
    builder.add_sketch(a)?;
    change(&mut builder)?;
    Ok(builder.into_sketch())
}

/// Multiplies every value.
pub fn multiply<H: Host>(a: &View, factor: f64, host: H) -> Result<Sketch<H>> {
    let (mut factor, mut scale) = (finite_input("factor", factor)?, a.scale);
    // Tens move the decimal point instead, which cannot take the units past 2^53.
    while let Some(coarser) = scale.coarser().filter(|_| divides_by_ten(factor)) {
        (factor, scale) = (factor / 10.0, coarser);
    }
    Ok(map(&View { scale, ..*a }, |value| value * factor, host))
}

/// Divides every value.
pub fn divide<H: Host>(a: &View, divisor: f64, host: H) -> Result<Sketch<H>> {
    if finite_input("divisor", divisor)? == 0.0 {
        return Err(Error::DivisionByZero);
    }
    Ok(map(a, |value| value / divisor, host))
}

/// Applies a linear function to every value.
pub(super) fn map<H: Host>(a: &View, function: impl Fn(f64) -> f64, host: H) -> Sketch<H> {
    let mut mapped = Sketch::copy_of(&View { kept: Default::default(), ..*a }, host);
    let entries = a.kept.entries().map(|entry| Entry { value: function(entry.value), ..entry });
    mapped.kept = KeptBuffers::from_sorted(entries.filter(|entry| entry.value != 0.0), host);
    mapped.kept.mark_partial(a.kept.partial_entries());
    if let Some(counters) = &mut mapped.counters {
        counters.map(function);
    }
    mapped
}

/// The sketch that building at the new shape would give.
pub fn resize<H: Host>(a: &View, to: Shape, host: H) -> Result<Sketch<H>> {
    let (from, config) = (a.config.shape(), Config { shape: Some(to), ..a.config });
    let mut folded = None;
    if let Some(counters) = &a.counters {
        if !from.width().is_multiple_of(to.width()) || to.depth() > from.depth() {
            return Err(Error::CannotResize { from, to });
        }
        // A bucket is the hash scaled to the width, so neighbours fold into one.
        let folded = folded.insert(Counters::zeroed(config, host));
        let mut space = Buffer::new_in(host);
        for (row, cells) in folded.cells.chunks_exact_mut(to.width()).enumerate() {
            let neighbours = counters.cells.slice(from.row(row), &mut space).chunks_exact(from.width() / to.width());
            cells.iter_mut().zip(neighbours).for_each(|(cell, neighbours)| *cell = neighbours.iter().sum());
            host.check_interrupts();
        }
        folded.total = counters.total;
        folded.rounding = counters.rounding * (from.width() / to.width()) as f64;
    }
    let (entries, partial) = (collect(a.kept.whole_entries(), host), collect(a.kept.partial_entries(), host));
    Ok(Draft { config, skimmed: a.skimmed, scale: a.scale, entries, partial, counters: folded }.trim())
}

/// Rounds the counters just coarsely enough that fractions pack. Kept keys stay exact.
pub fn compact<H: Host>(a: &View, host: H) -> Sketch<H> {
    let mut sketch = Sketch::copy_of(a, host);
    if let Some(counters) = &mut sketch.counters
        && let Some(median) = median_magnitude(&counters.cells, host)
    {
        let step = power_of_two_at_most(median / 8.0);
        let mut moved = false;
        for cell in &mut counters.cells {
            // Ties to even add no bias. A quotient that overflows was a multiple already.
            let rounded = (*cell / step).round_ties_even() * step;
            let rounded = if rounded.is_finite() { rounded } else { *cell };
            moved |= rounded != *cell;
            *cell = rounded;
        }
        if moved {
            counters.rounding += step / 2.0;
        }
    }
    sketch
}

/// Of the cells that are not zero.
fn median_magnitude<H: Host>(cells: &[f64], host: H) -> Option<f64> {
    // Magnitudes order as their bits do.
    let mut bits = Buffer::with_capacity_in(cells.len(), host);
    bits.extend(cells.iter().map(|cell| cell.abs().to_bits()).filter(|&bits| bits != 0));
    host.check_interrupts();
    let (len, middle) = (bits.len(), bits.len() / 2);
    if len == 0 {
        return None;
    }
    let (below, &mut upper, _) = bits.select_nth_unstable(middle);
    let lower = if len.is_multiple_of(2) { *below.iter().max()? } else { upper };
    host.check_interrupts();
    Some(f64::from_bits(lower).midpoint(f64::from_bits(upper)))
}

/// Rounds a magnitude down, but not to zero.
pub(super) fn power_of_two_at_most(magnitude: f64) -> f64 {
    const MANTISSA: u64 = (1 << 52) - 1;
    let bits = magnitude.to_bits().max(1);
    f64::from_bits(if bits > MANTISSA { bits & !MANTISSA } else { 1 << bits.ilog2() })
}

/// The counters as they would be with every kept key spilled, at the sketch's scale.
pub fn all_counters<H: Host>(a: &View, host: H) -> Buffer<f64, H> {
    let mut counters = match &a.counters {
        Some(counters) => Counters::copy_of(counters, a.config, host),
        None => Counters::zeroed(a.config, host),
    };
    counters.add_entries(&collect(a.kept.entries(), host));
    counters.cells
}

/// A dense vector whose ordinary inner product is the mean of the hash rows' estimates.
pub fn embedding<H: Host>(a: &View, host: H) -> Result<Buffer<f32, H>> {
    let Some(shape) = a.config.shape else { return Ok(Buffer::new_in(host)) };
    let factor = (shape.depth() as f64).sqrt().recip() / a.scale.units_in_one();
    let vector = collect(all_counters(a, host).iter().map(|cell| (cell * factor) as f32), host);
    if vector.iter().all(|value| value.is_finite()) { Ok(vector) } else { Err(Error::Overflow("embedding")) }
}
