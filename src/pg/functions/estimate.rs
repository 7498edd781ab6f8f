//! Numbers from sketches.

use super::key_argument::{KeyArgument, KeyArgumentReader};
use super::sketch_cache::SketchCache;
use crate::pg::call::{BoundsRecord, Call, CallSiteCache, RecordType, Records, export};
use crate::pg::datum::varlena::StoredSketch;
use crate::pg::error::Result;
use crate::pg::key::Key;
use crate::pg::memory::Context;
use crate::sketch::{Bounds, Estimator, collect};

struct Workspace<'site> {
    estimator: Estimator<Context<'site>>,
    a: SketchCache<'site>,
    b: SketchCache<'site>,
}

impl<'site> CallSiteCache<'site> for Workspace<'site> {
    fn new(call: Call, memory: Context<'site>) -> Result<Self> {
        let [a, b] = [0, 1].map(|argument| SketchCache::new(call, argument, memory));
        Ok(Self { estimator: Estimator::new(memory), a, b })
    }
}

fn ams_dot(cache: &mut Workspace, a: StoredSketch, b: StoredSketch) -> Result<f64> {
    Ok(cache.estimator.dot(&cache.a.open(&a)?, &cache.b.open(&b)?)?)
}

fn ams_negative_dot(cache: &mut Workspace, a: StoredSketch, b: StoredSketch) -> Result<f64> {
    // Subtracting, unlike negating, never gives -0.
    Ok(0.0 - ams_dot(cache, a, b)?)
}

fn ams_dot_bounds<'site>(
    (cache, record): &mut (Workspace, RecordType<'site>),
    a: StoredSketch,
    b: StoredSketch,
    confidence: f64,
) -> Result<BoundsRecord<'site>> {
    Ok(record.bounds(cache.estimator.dot_bounds(&cache.a.open(&a)?, &cache.b.open(&b)?, confidence)?))
}

fn ams_norm(cache: &mut Workspace, a: StoredSketch) -> Result<f64> {
    Ok(cache.estimator.norm(&cache.a.open(&a)?)?)
}

fn ams_distance(cache: &mut Workspace, a: StoredSketch, b: StoredSketch) -> Result<f64> {
    Ok(cache.estimator.distance(&cache.a.open(&a)?, &cache.b.open(&b)?)?)
}

fn ams_distance_bounds<'site>(
    (cache, record): &mut (Workspace, RecordType<'site>),
    a: StoredSketch,
    b: StoredSketch,
    confidence: f64,
) -> Result<BoundsRecord<'site>> {
    Ok(record.bounds(cache.estimator.distance_bounds(&cache.a.open(&a)?, &cache.b.open(&b)?, confidence)?))
}

fn ams_cosine_bounds<'site>(
    (cache, record): &mut (Workspace, RecordType<'site>),
    a: StoredSketch,
    b: StoredSketch,
    confidence: f64,
) -> Result<Option<BoundsRecord<'site>>> {
    let bounds = cache.estimator.cosine_bounds(&cache.a.open(&a)?, &cache.b.open(&b)?, confidence)?;
    Ok(bounds.map(|bounds| record.bounds(bounds)))
}

fn ams_cosine(cache: &mut Workspace, a: StoredSketch, b: StoredSketch) -> Result<Option<f64>> {
    Ok(cache.estimator.cosine(&cache.a.open(&a)?, &cache.b.open(&b)?)?)
}

fn ams_cosine_distance(cache: &mut Workspace, a: StoredSketch, b: StoredSketch) -> Result<Option<f64>> {
    Ok(ams_cosine(cache, a, b)?.map(|cosine| 1.0 - cosine))
}

fn ams_get(
    (cache, keys): &mut (Workspace, KeyArgumentReader<1>),
    a: StoredSketch,
    key: KeyArgument<1>,
) -> Result<Option<f64>> {
    let Some(Key { key, key_type }) = keys.read(key)? else { return Ok(None) };
    cache.a.with(&a, |a| cache.estimator.get(a, key_type, key)).map(Some)
}

fn ams_get_bounds<'site>(
    ((cache, keys), record): &mut ((Workspace, KeyArgumentReader<1>), RecordType<'site>),
    a: StoredSketch,
    key: KeyArgument<1>,
    confidence: f64,
) -> Result<Option<BoundsRecord<'site>>> {
    let Some(Key { key, key_type }) = keys.read(key)? else { return Ok(None) };
    Ok(Some(record.bounds(cache.estimator.get_bounds(&cache.a.open(&a)?, key_type, key, confidence)?)))
}

fn ams_keys<'call, 'site>(
    (cache, record): &mut (Workspace, RecordType<'site>),
    memory: Context<'call>,
    a: StoredSketch,
    confidence: f64,
) -> Result<Records<'call, 'site, (i64, f64, f64, f64)>> {
    let keys = cache.estimator.keys(&cache.a.open(&a)?, confidence)?;
    let rows = keys.iter().map(|&(key, Bounds { estimate, lower, upper })| (key as i64, estimate, lower, upper));
    Ok(Records(*record, collect(rows, memory)))
}

fn ams_key(keys: &mut KeyArgumentReader<0>, key: KeyArgument<0>) -> Result<Option<i64>> {
    Ok(keys.read(key)?.map(|key| key.key as i64))
}

export!(ams_dot, ams_negative_dot, ams_dot_bounds, ams_norm, ams_distance, ams_distance_bounds);
export!(ams_cosine, ams_cosine_distance, ams_cosine_bounds, ams_get, ams_get_bounds, ams_keys, ams_key);
