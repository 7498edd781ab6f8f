//! `ams_join_size`: from the text of a query to the inputs and the tree that [`crate::join`] works on.
//!
//! PostgreSQL parses and rewrites the query. [`flatten`] opens its views and subqueries, and [`blocks`] sorts its
//! conditions into filters and equalities. Each input is then read by a query of its own, which is built as a tree and
//! never as text, and runs like any other: as the caller, under row security, in the calling statement's snapshot.
//!
//! All the nodes here are in the memory of the call.

mod blocks;
mod ctes;
mod equality;
mod flatten;
mod inputs;
mod nodes;
mod parse;
mod queries;
mod run;
mod source;

use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid, Query};

use self::flatten::{Flattened, Path};
use self::inputs::{Analysis, Refusal};
use self::source::QuerySource;
use super::call::{BoundsRecord, Call, CallSiteCache, RecordType, export};
use super::datum::varlena::Text;
use super::error::{Failure, Result};
use super::memory::Context;
use crate::join::{self, Options, Tree};

/// The `ams_key` that is in the same schema as the function being called.
struct KeyFunction(Oid);

impl CallSiteCache<'_> for KeyFunction {
    fn new(call: Call, _: Context) -> Result<Self> {
        // SAFETY: the call is in progress. These only look things up, and the list and the array outlive the lookup.
        unsafe {
            let schema = pg_sys::get_func_namespace((*(*call.info()).flinfo).fn_oid);
            let arguments = pg_sys::buildoidvector(&pg_sys::ANYCOMPATIBLEOID, 1);
            let (cache, oid_column) = (pg_sys::SysCacheIdentifier::PROCNAMEARGSNSP, pg_sys::Anum_pg_proc_oid);
            let name = c"ams_key".as_ptr().into();
            Ok(Self(pg_sys::GetSysCacheOid(
                cache as _,
                oid_column as i16,
                name,
                arguments.into(),
                schema.into(),
                0.into(),
            )))
        }
    }
}

fn ams_join_size<'site>(
    (key_function, record): &mut (KeyFunction, RecordType<'site>),
    memory: Context,
    text: Option<Text>,
    confidence: Option<f64>,
    width: Option<i32>,
    seed: Option<i64>,
) -> Result<Option<BoundsRecord<'site>>> {
    let (Some(text), Some(confidence), Some(seed)) = (text, confidence, seed) else { return Ok(None) };
    if let Some(width) = width.filter(|&width| !(1..=Options::MAX_WIDTH as i32).contains(&width)) {
        return Err(Failure::JoinWidthOutOfRange(width));
    }
    let text = std::ffi::CString::new(text.bytes()).expect("text has no zero byte");
    // Planning leaves much behind, and a query may call this for many rows.
    let bounds = memory.with_temporary_child(|memory| {
        let _read_only = run::ReadOnly::begin();
        // SAFETY: the query comes from the parser, and all that is made of it stays in this memory.
        unsafe {
            let query = parse::parse(&text)?;
            parse::seed_samples(query, seed);
            let (tree, mut source) = prepare(query, &text, key_function.0, memory)?;
            let width =
                width.map_or_else(|| Options::width_for(pg_sys::get_hash_memory_limit(), tree.rows.len()), i64::from);
            join::estimate(&tree, &mut source, Options { width, seed, confidence }, memory)
        }
    })?;
    Ok(Some(record.bounds(bounds)))
}

export!(ams_join_size);

/// Opens every subquery that it can. One that turns out to be in the way is left closed, as an input that is run,
/// with a notice.
unsafe fn prepare<'a>(
    query: *mut Query,
    text: &'a CStr,
    key_function: Oid,
    memory: Context<'a>,
) -> Result<(Tree, QuerySource<'a>)> {
    let (mut closed, mut reasons): (Vec<Path>, Vec<Failure>) = Default::default();
    loop {
        // SAFETY: the caller has a rewritten `SELECT`, and each attempt has a copy of its own.
        let Refusal { failure, in_the_way } = unsafe {
            match Flattened::new(nodes::copy(query), &closed).and_then(|flattened| Analysis::new(flattened, memory)) {
                Ok(analysis) => {
                    let source = QuerySource::new(analysis, text, key_function);
                    match source.tree() {
                        Ok(tree) => {
                            reasons.iter().for_each(Failure::notify_of_running);
                            return Ok((tree, source));
                        }
                        Err(refusal) => refusal,
                    }
                }
                Err(refusal) => refusal,
            }
        };
        let Some(subquery) = in_the_way else { return Err(failure) };
        closed.push(subquery);
        reasons.push(failure);
    }
}
