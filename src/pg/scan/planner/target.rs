//! Which queries our node can serve, and the columns that it then returns.

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::is_a;
use pgrx::pg_sys::{self, Aggref, List, Node, NodeTag, PathTarget, PlannerInfo, TargetEntry};

use crate::pg::aggregate::{mode_of, transition_function};
use crate::pg::call::guard;
use crate::pg::datum::list;
use crate::pg::scan::input::can_be_batched;

/// A test that turns nearly all other queries away, with no catalog lookup. It cannot raise an error.
///
/// # Safety
/// `root` must be planning its grouping step.
pub unsafe fn has_only_internal_states(root: *mut PlannerInfo) -> bool {
    // SAFETY: as the caller promises.
    unsafe {
        let mut states = list::pointers::<pg_sys::AggTransInfo>((*root).aggtransinfos);
        states.len() > 0 && states.all(|state| (*state).aggtranstype == pg_sys::INTERNALOID)
    }
}

/// What a partial aggregate under this final target must return. None unless we can compute it all.
///
/// # Safety
/// The arguments must be those of the grouping step that `root` is planning.
pub unsafe fn partial_target(
    root: *mut PlannerInfo,
    last: *mut PathTarget,
    clauses: *mut List,
    having: *mut Node,
) -> Option<*mut PathTarget> {
    // SAFETY: as the caller promises, and each node's tag is checked before its cast.
    unsafe {
        let (target, mut others) = (pg_sys::create_empty_pathtarget(), list::of([having]));
        for (index, column) in list::pointers::<pg_sys::Expr>((*last).exprs).enumerate() {
            let label = if (*last).sortgrouprefs.is_null() { 0 } else { *(*last).sortgrouprefs.add(index) };
            if label != 0 && !pg_sys::get_sortgroupref_clause_noerr(label, clauses).is_null() {
                pg_sys::add_column_to_pathtarget(target, column, label);
            } else {
                others = pg_sys::lappend(others, column.cast());
            }
        }
        let groups_by_fixed_value = list::pointers::<Node>((*target).exprs)
            .any(|column| !is_a(column, NodeTag::T_Const) && !pg_sys::contain_var_clause(column));
        let mut parts = Parts { grouped: (*target).exprs, found: null_mut() };
        find_parts(others.cast(), (&raw mut parts).cast());
        for mut part in list::pointers::<Node>(parts.found) {
            if is_a(part, NodeTag::T_Aggref) {
                if !is_served(root, &*part.cast(), groups_by_fixed_value) {
                    return None;
                }
                part = pg_sys::copyObjectImpl(part.cast()).cast();
                pg_sys::mark_partial_aggref(part.cast(), pg_sys::AggSplit::AGGSPLIT_INITIAL_SERIAL);
            }
            pg_sys::add_new_column_to_pathtarget(target, part.cast());
        }
        let has_storable_type = |column: *mut Node| pg_sys::get_typlen(pg_sys::exprType(column)) >= -1;
        let is_supported =
            can_be_batched((*target).exprs.cast()) && list::pointers((*target).exprs).all(has_storable_type);
        is_supported.then(|| pg_sys::set_pathtarget_cost_width(root, target))
    }
}

struct Parts {
    grouped: *mut List,
    found: *mut List,
}

/// Collects the aggregates and columns of an expression, but not those within a grouped expression.
///
/// The node groups by all that it returns, so the `ts` of `date(ts) + 1` would make a group of nearly every row.
unsafe extern "C-unwind" fn find_parts(node: *mut Node, context: *mut c_void) -> bool {
    // SAFETY: the caller has an expression, a list or null, and passes `Parts`.
    unsafe {
        guard(|| {
            let parts = context.cast::<Parts>();
            if node.is_null() || pg_sys::list_member((*parts).grouped, node.cast()) {
                return false;
            }
            if matches!((*node).type_, NodeTag::T_Aggref | NodeTag::T_Var | NodeTag::T_PlaceHolderVar) {
                (*parts).found = pg_sys::lappend((*parts).found, node.cast());
                return false;
            }
            pg_sys::expression_tree_walker(node, Some(find_parts), context)
        })
    }
}

/// Whether it is one of ours whose rows all have one key type, shape and seed.
unsafe fn is_served(root: *mut PlannerInfo, aggregate: &Aggref, groups_by_fixed_value: bool) -> bool {
    // SAFETY: the caller has a planned aggregate.
    unsafe {
        // The node evaluates parameters with no row, but one that is also grouped becomes a column of the child.
        // It also does so before the filter, which may be there to keep a parameter from failing.
        let needs_constants = groups_by_fixed_value || !aggregate.aggfilter.is_null();
        let is_fixed = |parameter| {
            is_a(parameter, NodeTag::T_Const) || !(needs_constants || pg_sys::contain_var_clause(parameter))
        };
        let mut arguments =
            list::pointers::<TargetEntry>(aggregate.args).map(|argument| (*argument).expr.cast::<Node>());
        mode_of(transition_function(root, aggregate)).is_some()
            && has_fixed_key_type(arguments.next().unwrap_or(null_mut()))
            && arguments.skip(1).all(is_fixed)
    }
}

/// The fields of an anonymous record can differ from row to row, unless it is written out.
unsafe fn has_fixed_key_type(key: *mut Node) -> bool {
    // SAFETY: the caller has an expression, and its tag is checked before its cast.
    unsafe {
        if is_a(key, NodeTag::T_RowExpr) {
            list::pointers((*key.cast::<pg_sys::RowExpr>()).args).all(|field| has_fixed_key_type(field))
        } else {
            ![pg_sys::RECORDOID, pg_sys::RECORDARRAYOID].contains(&pg_sys::exprType(key))
        }
    }
}
