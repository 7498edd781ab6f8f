//! The SQL functions other than aggregates, in the sections of the extension's script.

mod algebra;
mod create;
mod estimate;
mod inspect;
mod io;
mod modifier;

pub use self::modifier::shape_of_modifier;
use super::error::Result;
use super::memory::Context;
use super::varlena::Varlena;
use crate::sketch::View;
use crate::sketch::format::Decoder;

/// Opens a sketch for one use. Functions that may meet the same one again and again use a cache instead.
fn with_view<T>(sketch: &Varlena, read: impl FnOnce(&View, Context) -> crate::sketch::Result<T>) -> Result<T> {
    let context = Context::current();
    Ok(read(&Decoder::new(context).open(sketch.bytes())?, context)?)
}

fn with_views<T>(
    a: &Varlena,
    b: &Varlena,
    read: impl FnOnce(&View, &View, Context) -> crate::sketch::Result<T>,
) -> Result<T> {
    with_view(a, |a, context| read(a, &Decoder::new(context).open(b.bytes())?, context))
}
