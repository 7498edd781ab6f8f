//! Sketches from sketches.

use pgrx::pg_sys::Datum;

use super::{with_view, with_views};
use crate::pg::call::{Returned, export};
use crate::pg::error::Result;
use crate::pg::key::{Key, KeyArgument, KeyReader};
use crate::pg::memory::Context;
use crate::pg::numeric::Numeric;
use crate::pg::varlena::Varlena;
use crate::sketch::{self, Entry, Scale, Shape, algebra};

type Sketch = sketch::Sketch<Context>;

fn ams_plus(a: Varlena, b: Varlena) -> Result<Sketch> {
    with_views(&a, &b, algebra::add)
}

fn ams_minus(a: Varlena, b: Varlena) -> Result<Sketch> {
    with_views(&a, &b, algebra::subtract)
}

fn ams_negate(a: Varlena) -> Result<Sketch> {
    ams_multiply(a, -1.0)
}

fn ams_multiply(a: Varlena, factor: f64) -> Result<Sketch> {
    with_view(&a, |a, context| algebra::multiply(a, factor, context))
}

fn ams_multiply_left(factor: f64, a: Varlena) -> Result<Sketch> {
    ams_multiply(a, factor)
}

fn ams_divide(a: Varlena, divisor: f64) -> Result<Sketch> {
    with_view(&a, |a, context| algebra::divide(a, divisor, context))
}

fn ams_add(keys: &mut KeyReader, a: Option<Varlena>, key: KeyArgument, value: Option<f64>) -> Result<Option<Datum>> {
    add_row(keys, a, key, value.map(|value| (value, Scale::ZERO)))
}

fn ams_add_numeric(
    keys: &mut KeyReader,
    a: Option<Varlena>,
    key: KeyArgument,
    value: Option<Varlena>,
) -> Result<Option<Datum>> {
    add_row(keys, a, key, value.map(|value| Numeric::parse(value.bytes()).value()).transpose()?)
}

fn add_row(
    keys: &mut KeyReader,
    a: Option<Varlena>,
    key: KeyArgument,
    value: Option<(f64, Scale)>,
) -> Result<Option<Datum>> {
    let Some(a) = a else { return Ok(None) };
    let (Some(Key { key, key_type }), Some((value, scale))) = (keys.read(key)?, value) else {
        return Ok(Some(a.datum()));
    };
    with_view(&a, |a, context| algebra::add_row(a, key_type, Entry { key, value }, scale, context))?.into_datum()
}

fn ams_resize(a: Varlena, width: i32, depth: i32) -> Result<Sketch> {
    with_view(&a, |a, context| algebra::resize(a, Shape::new(width.into(), depth.into())?, context))
}

fn ams_compact(a: Varlena) -> Result<Sketch> {
    with_view(&a, |a, context| Ok(algebra::compact(a, context)))
}

export!(ams_plus, ams_minus, ams_negate, ams_multiply, ams_multiply_left, ams_divide, ams_resize, ams_compact);
export!(ams_add, ams_add_numeric);
