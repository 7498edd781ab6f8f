//! Making a sketch without an aggregate, and choosing its shape.

use crate::pg::call::export;
use crate::pg::datum::array::FloatArray;
use crate::pg::error::{Failure, Result};
use crate::pg::memory::Context;
use crate::sketch::{Builder, Config, Entry, Mode, Shape, Sketch, key, key_type, sizing};

fn ams_empty(memory: Context) -> Result<Sketch<Context>> {
    Ok(Sketch::empty(Config::default(), memory))
}

fn ams_empty_of_shape(memory: Context, width: i32, depth: i32, seed: i64) -> Result<Sketch<Context>> {
    let shape = Shape::new(width.into(), depth.into())?;
    Ok(Sketch::empty(Config { shape: Some(shape), seed: Some(seed), key_type: None }, memory))
}

/// The same as `ams_agg` over the subscripts and elements.
fn ams_from_array<'call>(
    memory: Context<'call>,
    vector: FloatArray,
    width: i32,
    depth: i32,
    seed: i64,
) -> Result<Sketch<Context<'call>>> {
    let shape = Shape::new(width.into(), depth.into())?;
    if vector.dimensions().len() > 1 {
        return Err(Failure::NotAVector(vector.dimensions().len()));
    }
    let first = vector.dimensions().next().map_or(0, |(_, lower_bound)| i64::from(lower_bound));
    let mut builder = Builder::new(Mode::Plain, Config::new(shape, seed, key_type::NUMBER), memory);
    for (value, subscript) in vector.elements().zip(first..) {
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
