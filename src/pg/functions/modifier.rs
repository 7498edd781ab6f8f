//! The shape in `ams_sketch(width, depth)`.

use pgrx::pg_sys::{self, AsPgCStr, Datum};

use crate::pg::array::Array;
use crate::pg::call::{Returned, export};
use crate::pg::error::{Failure, Result};
use crate::pg::memory::Context;
use crate::pg::varlena::Varlena;
use crate::sketch::format::Summary;
use crate::sketch::{Config, Shape, Sketch};

/// The depth is in the low bits, and the width above. Catalogs store this, so it must never change.
const DEPTH_BITS: i32 = 5;

pub fn shape_of_modifier(modifier: i32) -> Result<Shape> {
    Ok(Shape::new((modifier >> DEPTH_BITS).into(), (modifier % (1 << DEPTH_BITS)).into())?)
}

fn ams_modifier_in(modifiers: Array) -> Result<i32> {
    let mut count = 0;
    // SAFETY: it returns that many integers, or raises an error.
    let modifiers = unsafe {
        let first = pg_sys::ArrayGetIntegerTypmods(modifiers.as_ptr(), &mut count);
        std::slice::from_raw_parts(first, count as usize)
    };
    let &[width, depth] = modifiers else { return Err(Failure::ModifierCount(modifiers.len())) };
    Shape::new(width.into(), depth.into())?;
    Ok(width << DEPTH_BITS | depth)
}

fn ams_modifier_out(modifier: i32) -> Result<Datum> {
    let shape = shape_of_modifier(modifier)?;
    Ok(format!("({},{})", shape.width(), shape.depth()).as_pg_cstr().into())
}

/// Gives a shapeless sketch the modifier's shape, and refuses any other.
pub fn conform(sketch: &Varlena, modifier: i32) -> Result<Option<Datum>> {
    if modifier < 0 {
        return Ok(Some(sketch.datum()));
    }
    let expected = shape_of_modifier(modifier)?;
    match Summary::of(sketch.bytes())?.config.shape {
        None => Sketch::empty(Config { shape: Some(expected), ..Config::default() }, Context::current()).into_datum(),
        Some(found) if found == expected => Ok(Some(sketch.datum())),
        Some(found) => Err(Failure::WrongShape { expected, found }),
    }
}

fn ams_conform(sketch: Varlena, modifier: i32) -> Result<Option<Datum>> {
    conform(&sketch, modifier)
}

export!(ams_modifier_in, ams_modifier_out, ams_conform);
