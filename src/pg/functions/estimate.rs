//! Numbers from sketches.

use pgrx::pg_sys::Datum;

use crate::pg::cache::SketchCache;
use crate::pg::call::{Call, Returned, Site, export};
use crate::pg::error::Result;
use crate::pg::key::{Key, KeyArgument, KeyReader};
use crate::pg::memory::Context;
use crate::pg::record::ResultType;
use crate::pg::varlena::Varlena;
use crate::sketch::{Bounds, Estimator};

struct Workspace {
    estimator: Estimator<Context>,
    a: SketchCache,
    b: SketchCache,
}

impl Site for Workspace {
    fn new(call: Call, context: Context) -> Result<Self> {
        let [a, b] = [0, 1].map(|argument| SketchCache::new(call, argument, context));
        Ok(Self { estimator: Estimator::new(context), a, b })
    }
}

fn ams_dot(site: &mut Workspace, a: Varlena, b: Varlena) -> Result<f64> {
    Ok(site.estimator.dot(&site.a.open(&a)?, &site.b.open(&b)?)?)
}

fn ams_negative_dot(site: &mut Workspace, a: Varlena, b: Varlena) -> Result<f64> {
    // Subtracting, unlike negating, never gives -0.
    Ok(0.0 - ams_dot(site, a, b)?)
}

fn ams_dot_bounds(
    (site, result): &mut (Workspace, ResultType),
    a: Varlena,
    b: Varlena,
    confidence: f64,
) -> Result<Datum> {
    let Bounds { estimate, lower, upper } =
        site.estimator.dot_bounds(&site.a.open(&a)?, &site.b.open(&b)?, confidence)?;
    // SAFETY: the function has three `float8` OUT parameters.
    Ok(unsafe { result.row([estimate.into_datum()?, lower.into_datum()?, upper.into_datum()?]) })
}

fn ams_norm(site: &mut Workspace, a: Varlena) -> Result<f64> {
    Ok(site.estimator.norm(&site.a.open(&a)?)?)
}

fn ams_distance(site: &mut Workspace, a: Varlena, b: Varlena) -> Result<f64> {
    Ok(site.estimator.distance(&site.a.open(&a)?, &site.b.open(&b)?)?)
}

fn ams_cosine(site: &mut Workspace, a: Varlena, b: Varlena) -> Result<Option<f64>> {
    Ok(site.estimator.cosine(&site.a.open(&a)?, &site.b.open(&b)?)?)
}

fn ams_cosine_distance(site: &mut Workspace, a: Varlena, b: Varlena) -> Result<Option<f64>> {
    Ok(ams_cosine(site, a, b)?.map(|cosine| 1.0 - cosine))
}

fn ams_get((site, keys): &mut (Workspace, KeyReader), a: Varlena, key: KeyArgument) -> Result<Option<f64>> {
    let Some(Key { key, key_type }) = keys.read(key)? else { return Ok(None) };
    Ok(Some(site.estimator.get(&site.a.open(&a)?, key_type, key)?))
}

export!(ams_dot, ams_negative_dot, ams_dot_bounds, ams_norm, ams_distance, ams_cosine, ams_cosine_distance, ams_get);
