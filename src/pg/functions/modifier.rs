//! The shape in `ams_sketch(width, depth)`.

use crate::pg::call::{CText, export};
use crate::pg::datum::array::TypeModifiers;
use crate::pg::datum::varlena::StoredSketch;
use crate::pg::error::{Failure, Result};
use crate::pg::memory::Context;
use crate::sketch::format::Summary;
use crate::sketch::{Config, Shape, Sketch, collect};

/// The depth is in the low bits, and the width above. Catalogs store this, so it must never change.
const DEPTH_BITS: i32 = 5;

pub fn shape_of_modifier(modifier: i32) -> Result<Shape> {
    Ok(Shape::new((modifier >> DEPTH_BITS).into(), (modifier % (1 << DEPTH_BITS)).into())?)
}

fn ams_modifier_in(modifiers: TypeModifiers) -> Result<i32> {
    let modifiers = modifiers.integers();
    let [width, depth] = modifiers[..] else { return Err(Failure::ModifierCount(modifiers.len())) };
    Shape::new(width.into(), depth.into())?;
    Ok(width << DEPTH_BITS | depth)
}

fn ams_modifier_out(memory: Context, modifier: i32) -> Result<CText> {
    let shape = shape_of_modifier(modifier)?;
    Ok(CText(collect(format!("({},{})", shape.width(), shape.depth()).bytes(), memory)))
}

/// Gives a sketch with no shape the modifier's, and refuses any other.
pub fn ams_conform<'call>(
    memory: Context<'call>,
    sketch: StoredSketch<'call>,
    modifier: i32,
) -> Result<StoredSketch<'call>> {
    if modifier < 0 {
        return Ok(sketch);
    }
    let expected = shape_of_modifier(modifier)?;
    match Summary::of(sketch.bytes())?.config.shape {
        None => {
            StoredSketch::encode(Sketch::empty(Config { shape: Some(expected), ..Config::default() }, memory), memory)
        }
        Some(found) if found == expected => Ok(sketch),
        Some(found) => Err(Failure::WrongShape { expected, found }),
    }
}

export!(ams_modifier_in, ams_modifier_out, ams_conform);
