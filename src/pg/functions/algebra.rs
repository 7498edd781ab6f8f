//! Sketches from sketches.

use super::key_argument::{KeyArgument, KeyArgumentReader};
use super::{with_view, with_views};
use crate::pg::call::export;
use crate::pg::datum::numeric::Numeric;
use crate::pg::datum::varlena::{NumericDatum, StoredSketch};
use crate::pg::error::Result;
use crate::pg::key::Key;
use crate::pg::memory::Context;
use crate::sketch::{self, Entry, Scale, Shape, algebra};

type Sketch<'call> = sketch::Sketch<Context<'call>>;

fn ams_plus<'call>(memory: Context<'call>, a: StoredSketch, b: StoredSketch) -> Result<Sketch<'call>> {
    with_views([&a, &b], memory, |a, b| algebra::add(a, b, memory))
}

fn ams_minus<'call>(memory: Context<'call>, a: StoredSketch, b: StoredSketch) -> Result<Sketch<'call>> {
    with_views([&a, &b], memory, |a, b| algebra::subtract(a, b, memory))
}

fn ams_negate<'call>(memory: Context<'call>, a: StoredSketch) -> Result<Sketch<'call>> {
    ams_multiply(memory, a, -1.0)
}

fn ams_multiply<'call>(memory: Context<'call>, a: StoredSketch, factor: f64) -> Result<Sketch<'call>> {
    with_view(&a, memory, |a| algebra::multiply(a, factor, memory))
}

fn ams_multiply_left<'call>(memory: Context<'call>, factor: f64, a: StoredSketch) -> Result<Sketch<'call>> {
    ams_multiply(memory, a, factor)
}

fn ams_divide<'call>(memory: Context<'call>, a: StoredSketch, divisor: f64) -> Result<Sketch<'call>> {
    with_view(&a, memory, |a| algebra::divide(a, divisor, memory))
}

fn ams_add<'call>(
    keys: &mut KeyArgumentReader<1>,
    memory: Context<'call>,
    a: Option<StoredSketch<'call>>,
    key: KeyArgument<1>,
    value: Option<f64>,
) -> Result<Option<StoredSketch<'call>>> {
    a.map(|a| add_row(memory, a, keys.read(key)?, value.map(|value| (value, Scale::ZERO)))).transpose()
}

fn ams_add_numeric<'call>(
    keys: &mut KeyArgumentReader<1>,
    memory: Context<'call>,
    a: Option<StoredSketch<'call>>,
    key: KeyArgument<1>,
    value: Option<NumericDatum>,
) -> Result<Option<StoredSketch<'call>>> {
    let value = value.map(|value| Numeric::parse(value.bytes()).value()).transpose()?;
    a.map(|a| add_row(memory, a, keys.read(key)?, value)).transpose()
}

fn add_row<'call>(
    memory: Context<'call>,
    a: StoredSketch<'call>,
    key: Option<Key>,
    value: Option<(f64, Scale)>,
) -> Result<StoredSketch<'call>> {
    let (Some(Key { key, key_type }), Some((value, scale))) = (key, value) else { return Ok(a) };
    let sum = with_view(&a, memory, |a| algebra::add_row(a, key_type, Entry { key, value }, scale, memory))?;
    StoredSketch::encode(sum, memory)
}

fn ams_resize<'call>(memory: Context<'call>, a: StoredSketch, width: i32, depth: i32) -> Result<Sketch<'call>> {
    with_view(&a, memory, |a| algebra::resize(a, Shape::new(width.into(), depth.into())?, memory))
}

fn ams_compact<'call>(memory: Context<'call>, a: StoredSketch) -> Result<Sketch<'call>> {
    with_view(&a, memory, |a| Ok(algebra::compact(a, memory)))
}

export!(ams_plus, ams_minus, ams_negate, ams_multiply, ams_multiply_left, ams_divide, ams_resize, ams_compact);
export!(ams_add, ams_add_numeric);
