//! What a sketch is made of.

use pgrx::pg_sys::Datum;

use super::with_view;
use crate::pg::array;
use crate::pg::call::{Returned, export};
use crate::pg::error::Result;
use crate::pg::record::ResultType;
use crate::pg::varlena::Varlena;
use crate::sketch::algebra;
use crate::sketch::format::Summary;

fn ams_info(result: &mut ResultType, a: Varlena) -> Result<Datum> {
    let summary = Summary::of(a.bytes())?;
    let fields = [
        summary.config.shape.map(|shape| shape.width() as i32).into_datum()?,
        summary.config.shape.map(|shape| shape.depth() as i32).into_datum()?,
        summary.config.seed.into_datum()?,
        summary.config.key_type.into_datum()?,
        (summary.kept_keys as i32).into_datum()?,
        summary.is_exact().into_datum()?,
        (a.bytes().len() as i32).into_datum()?,
    ];
    // SAFETY: these are the function's OUT parameters.
    Ok(unsafe { result.row(fields) })
}

fn ams_total(a: Varlena) -> Result<f64> {
    with_view(&a, |a, _| a.total())
}

fn ams_embedding(a: Varlena) -> Result<Datum> {
    array::of_reals(&with_view(&a, algebra::embedding)?)
}

export!(ams_info, ams_total, ams_embedding);
