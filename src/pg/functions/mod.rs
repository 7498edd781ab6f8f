//! The SQL functions other than aggregates, in the sections of the extension's script.

mod algebra;
mod create;
mod estimate;
mod inspect;
mod io;
mod key_argument;
mod modifier;
mod sketch_cache;

pub use self::modifier::shape_of_modifier;
use super::datum::varlena::StoredSketch;
use super::error::Result;
use super::memory::Context;
use crate::sketch::View;
use crate::sketch::format::Decoder;

/// Opens a sketch for one use. Functions that may be given the same one again and again use a cache instead.
fn with_view<T>(
    sketch: &StoredSketch,
    memory: Context,
    read: impl FnOnce(&View) -> crate::sketch::Result<T>,
) -> Result<T> {
    Ok(read(&Decoder::new(memory).open(sketch.bytes())?)?)
}

fn with_views<T>(
    [a, b]: [&StoredSketch; 2],
    memory: Context,
    read: impl FnOnce(&View, &View) -> crate::sketch::Result<T>,
) -> Result<T> {
    with_view(a, memory, |a| read(a, &Decoder::new(memory).open(b.bytes())?))
}
