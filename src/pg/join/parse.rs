//! Having PostgreSQL parse the query, and refusing what is not a plain read of one.

use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, CmdType, Node, NodeTag, Oid, Query};

use super::nodes::{cast, contains, copy, for_each};
use crate::pg::datum::list;
use crate::pg::error::{Failure, Result};
use crate::pg::memory::Context;
use crate::sketch::hash::mix;

const ONLY_READS: &str = "Give just one SELECT, which changes and locks nothing.";
const COUNTS_JOINED_ROWS: &str = "It counts the rows of FROM and WHERE. Leave the clause out, or put the query in a subquery to have it run and counted.";

/// The query with its views expanded and its row security applied, in the current memory context.
///
/// # Safety
/// That context must last while this runs.
pub unsafe fn parse(text: &CStr) -> Result<*mut Query> {
    // SAFETY: the plan is read before the connection ends. After an error, PostgreSQL ends it.
    let query = unsafe {
        let memory = Context::current();
        pg_sys::SPI_connect();
        let sources = pg_sys::SPI_plan_get_plan_sources(pg_sys::SPI_prepare(text.as_ptr(), 0, null_mut()));
        let queries = list::pointers::<pg_sys::CachedPlanSource>(sources)
            .flat_map(|source| list::pointers::<Query>((*source).query_list));
        let queries = Vec::from_iter(queries.map(|query| memory.enter(|| copy(query))));
        let statements = list::pointers::<Node>(sources).len();
        pg_sys::SPI_finish();
        match (statements, &queries[..]) {
            (0, _) => return Err(Failure::unestimable("an empty query", ONLY_READS)),
            (1, &[query]) if (*query).commandType == CmdType::CMD_SELECT => query,
            (1, &[query]) => {
                let command = CStr::from_ptr(pg_sys::GetCommandTagName(pg_sys::CreateCommandTag(query.cast())));
                return Err(Failure::unestimable_named("%s, a statement other than SELECT", command, ONLY_READS));
            }
            // Rules made none of it, or several.
            (1, _) => return Err(Failure::unestimable("a statement other than SELECT", ONLY_READS)),
            _ => return Err(Failure::unestimable("several statements", ONLY_READS)),
        }
    };
    // SAFETY: it is a query.
    unsafe {
        if (*query).hasModifyingCTE {
            return Err(Failure::unestimable("a data-modifying statement in WITH", ONLY_READS));
        }
        if contains(query, |node, _| {
            cast::<Query>(node, NodeTag::T_Query).is_some_and(|query| !query.rowMarks.is_null())
        }) {
            return Err(Failure::unestimable("FOR UPDATE or FOR SHARE", ONLY_READS));
        }
        clause_that_changes_the_count(&*query)
            .map_or(Ok(query), |clause| Err(Failure::unestimable(clause, COUNTS_JOINED_ROWS)))
    }
}

/// Makes every `TABLESAMPLE` repeatable, since an input may be read more than once.
///
/// # Safety
/// It must be a query.
pub unsafe fn seed_samples(query: *mut Query, seed: i64) {
    let mut state = seed as u64;
    // SAFETY: as the caller promises. That is how a `float8` is stored.
    unsafe {
        for_each(query, |node, _| {
            if let Some(sample) = cast::<pg_sys::TableSampleClause>(node, NodeTag::T_TableSampleClause)
                && sample.repeatable.is_null()
            {
                state = mix(state.wrapping_add(1));
                let value = (state as f64).to_bits().into();
                sample.repeatable =
                    pg_sys::makeConst(pg_sys::FLOAT8OID, -1, Oid::INVALID, 8, value, false, true).cast();
            }
        });
    }
}

/// The first clause that makes the query's rows other than those of its `FROM` and `WHERE`, aggregates aside.
pub fn clause_that_changes_the_count(query: &Query) -> Option<&'static str> {
    let clauses = [
        (!query.setOperations.is_null(), "UNION, INTERSECT or EXCEPT"),
        (!query.groupClause.is_null() || !query.groupingSets.is_null(), "GROUP BY"),
        (!query.havingQual.is_null(), "HAVING"),
        (!query.distinctClause.is_null(), "DISTINCT"),
        (!query.limitCount.is_null(), "LIMIT"),
        (!query.limitOffset.is_null(), "OFFSET"),
        (query.hasTargetSRFs, "a set-returning function in the select list"),
    ];
    clauses.into_iter().find(|&(is_present, _)| is_present).map(|(_, clause)| clause)
}
