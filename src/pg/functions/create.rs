//! Making a sketch without an aggregate, and choosing its shape.

use crate::pg::array::{Array, Storage};
use crate::pg::call::{Argument, export};
use crate::pg::error::{Failure, Result};
use crate::pg::key::NUMBER;
use crate::pg::memory::Context;
use crate::sketch::{Builder, Config, Entry, Mode, Shape, Sketch, key, sizing};

fn ams_empty() -> Result<Sketch<Context>> {
    Ok(Sketch::empty(Config::default(), Context::current()))
}

fn ams_empty_of_shape(width: i32, depth: i32, seed: i64) -> Result<Sketch<Context>> {
    let shape = Shape::new(width.into(), depth.into())?;
    Ok(Sketch::empty(Config { shape: Some(shape), seed: Some(seed), key_type: None }, Context::current()))
}

/// The same as `ams_agg` over the subscripts and elements.
fn ams_from_array(vector: Array, width: i32, depth: i32, seed: i64) -> Result<Sketch<Context>> {
    let (shape, context) = (Shape::new(width.into(), depth.into())?, Context::current());
    if vector.dimensions().len() > 1 {
        return Err(Failure::NotAVector(vector.dimensions().len()));
    }
    let first = vector.dimensions().next().map_or(0, |(_, lower_bound)| i64::from(lower_bound));
    let mut builder = Builder::new(Mode::Plain, Config::new(shape, seed, NUMBER), context);
    // SAFETY: the argument is a `float8[]`.
    let values = unsafe { vector.elements(Storage::FLOAT8).map(|element| element.map(|datum| f64::from_datum(datum))) };
    for (value, subscript) in values.zip(first..) {
        if let Some(value) = value {
            builder.add(Entry { key: key::integer(subscript), value })?;
        }
    }
    Ok(builder.into_sketch())
}

fn ams_width(epsilon: f64) -> Result<i32> {
    Ok(sizing::width(epsilon)? as i32)
}

fn ams_depth(delta: f64) -> Result<i32> {
    Ok(sizing::depth(delta)? as i32)
}

export!(ams_empty, ams_empty_of_shape, ams_from_array, ams_width, ams_depth);
