//! What a sketch is made of.

use super::with_view;
use crate::pg::call::{Record, RecordType, export};
use crate::pg::datum::array::RealArray;
use crate::pg::datum::varlena::StoredSketch;
use crate::pg::error::Result;
use crate::pg::memory::Context;
use crate::sketch::algebra;
use crate::sketch::format::Summary;

/// Width, depth, seed, key type, kept keys, whether it is exact, and bytes.
type Info = (Option<i32>, Option<i32>, Option<i64>, Option<String>, i32, bool, i32);

fn ams_info<'site>(record: &mut RecordType<'site>, a: StoredSketch) -> Result<Record<'site, Info>> {
    let summary = Summary::of(a.bytes())?;
    let info = (
        summary.config.shape.map(|shape| shape.width() as i32),
        summary.config.shape.map(|shape| shape.depth() as i32),
        summary.config.seed,
        summary.config.key_type.map(String::from),
        summary.kept_keys as i32,
        summary.is_exact(),
        a.bytes().len() as i32,
    );
    Ok(Record(*record, info))
}

fn ams_total(memory: Context, a: StoredSketch) -> Result<f64> {
    with_view(&a, memory, |a| a.total())
}

fn ams_embedding<'call>(memory: Context<'call>, a: StoredSketch) -> Result<RealArray<'call>> {
    RealArray::new(&with_view(&a, memory, |a| algebra::embedding(a, memory))?, memory)
}

export!(ams_info, ams_total, ams_embedding);
