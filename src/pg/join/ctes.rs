//! The CTEs of a query. The functions here are unsafe because they must be given parse trees.

use std::ffi::CStr;

use pgrx::pg_sys::{self, AsPgCStr, CommonTableExpr, Node, NodeTag, Query, RTEKind, RangeTblEntry};

use super::nodes::{self, cast, copy};
use crate::pg::datum::list;
use crate::pg::error::{Failure, Result};

/// The node, if it is a range table entry that reads a CTE.
pub unsafe fn as_reference<'a>(node: *mut Node) -> Option<&'a mut RangeTblEntry> {
    // SAFETY: the caller has a node.
    unsafe { cast::<RangeTblEntry>(node, NodeTag::T_RangeTblEntry) }.filter(|entry| entry.rtekind == RTEKind::RTE_CTE)
}

/// Whether the node reads this CTE, which belongs to the query so many levels above it.
unsafe fn reads(node: *mut Node, cte: *mut CommonTableExpr, levels_up: u32) -> bool {
    // SAFETY: the caller has a node and a CTE, and both have names.
    unsafe {
        as_reference(node).is_some_and(|entry| {
            entry.ctelevelsup == levels_up && CStr::from_ptr(entry.ctename) == CStr::from_ptr((*cte).ctename)
        })
    }
}

/// Refuses a volatile CTE that two inputs could share, as each would run it anew.
pub unsafe fn check_repeatable(query: *mut Query) -> Result<()> {
    // SAFETY: the caller has a query.
    unsafe {
        let ctes = || list::pointers::<CommonTableExpr>((*query).cteList);
        let reader_of = |&cte: &*mut CommonTableExpr| {
            let is_read = |node, depth| reads(node, cte, depth + 1);
            ctes().find(|&other| other != cte && nodes::contains((*other).ctequery.cast(), is_read))
        };
        for cte in ctes().filter(|&cte| pg_sys::contain_volatile_functions((*cte).ctequery)) {
            if std::iter::successors(Some(cte), reader_of).any(|reader| (*reader).cterefcount > 1) {
                let hint =
                    "Each input is read by itself, so they would see different rows. Store them in a table first.";
                let name = CStr::from_ptr((*cte).ctename);
                return Err(Failure::unestimable_named("%s, which is volatile and used twice", name, hint));
            }
        }
        Ok(())
    }
}

/// If the entry reads one of the query's CTEs that could as well be a subquery, the entry for that subquery.
///
/// `MATERIALIZED` keeps filters from rows that they would fail on, so it is dropped only to open a join.
pub unsafe fn as_subquery(
    query: *mut Query,
    entry: *mut RangeTblEntry,
    will_open: impl Fn(*mut RangeTblEntry) -> bool,
) -> Option<RangeTblEntry> {
    // SAFETY: the caller has a query, and an entry at its level.
    unsafe {
        let cte = &*list::pointers((*query).cteList).find(|&cte| reads(entry.cast(), cte, 0))?;
        let mut subquery =
            (!cte.cterecursive && !pg_sys::contain_volatile_functions(cte.ctequery)).then(|| RangeTblEntry {
                type_: NodeTag::T_RangeTblEntry,
                rtekind: RTEKind::RTE_SUBQUERY,
                subquery: copy(cte.ctequery).cast(),
                alias: (*entry).eref,
                eref: (*entry).eref,
                inFromCl: true,
                ..Default::default()
            })?;
        (cte.ctematerialized != pg_sys::CTEMaterialize::CTEMaterializeAlways || will_open(&mut subquery))
            .then_some(subquery)
    }
}

/// Gives the top query the CTEs of a subquery that is about to be opened.
pub unsafe fn move_to_top(subquery: *mut Query, top: *mut Query) {
    // SAFETY: the caller has two queries.
    unsafe {
        for cte in list::pointers::<CommonTableExpr>((*subquery).cteList) {
            // Longer than any name that a query can have.
            let (number, length) = (list::pointers::<Node>((*top).cteList).len(), pg_sys::NAMEDATALEN as usize);
            let name = format!("{number:0length$}").as_pg_cstr();
            nodes::for_each(subquery, |node, depth| {
                if reads(node, cte, depth) {
                    (*node.cast::<RangeTblEntry>()).ctename = name;
                }
            });
            (*cte).ctename = name;
            (*top).cteList = pg_sys::lappend((*top).cteList, cte.cast());
        }
        (*top).hasRecursive |= (*subquery).hasRecursive;
    }
}
