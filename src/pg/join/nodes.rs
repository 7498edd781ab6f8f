//! Small jobs on parse trees. The functions here are unsafe because they must be given such trees.

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::is_a;
use pgrx::pg_sys::{self, Node, NodeTag, Query, Var};

use crate::pg::datum::list;

pub unsafe fn copy<T>(node: *mut T) -> *mut T {
    // SAFETY: the caller has a node, or null.
    unsafe { pg_sys::copyObjectImpl(node.cast()).cast() }
}

/// The node, if it has this tag. `T` must be the type that goes with it.
pub unsafe fn cast<'a, T>(node: *mut Node, tag: NodeTag) -> Option<&'a mut T> {
    // SAFETY: the caller has a node, or null, and the right type for the tag.
    unsafe { is_a(node, tag).then(|| &mut *node.cast()) }
}

/// The columns of this query level that an expression uses, also from within its subqueries.
pub unsafe fn columns(expression: *mut Node) -> impl Iterator<Item = *mut Var> {
    // SAFETY: the caller has an expression that has not been planned, so there are no placeholders.
    unsafe { list::pointers(pg_sys::pull_vars_of_level(expression, 0)) }
}

/// The conditions that are ANDed together.
pub unsafe fn conjuncts(condition: *mut Node) -> Vec<*mut Node> {
    // SAFETY: the caller has an expression, or null.
    unsafe {
        pg_sys::check_stack_depth();
        match cast::<pg_sys::BoolExpr>(condition, NodeTag::T_BoolExpr) {
            Some(all) if all.boolop == pg_sys::BoolExprType::AND_EXPR => {
                list::pointers(all.args).flat_map(|part| conjuncts(part)).collect()
            }
            _ => Vec::from_iter((!condition.is_null()).then_some(condition)),
        }
    }
}

/// The AND of the conditions, or null if there are none.
pub unsafe fn all_of(conditions: &[*mut Node]) -> *mut Node {
    if conditions.is_empty() {
        null_mut()
    } else {
        // SAFETY: the caller has expressions.
        unsafe { pg_sys::make_ands_explicit(list::of(conditions.iter().copied())).cast() }
    }
}

pub fn bigint(value: i64) -> *mut Node {
    // SAFETY: that is how a `bigint` is stored.
    unsafe { pg_sys::makeConst(pg_sys::INT8OID, -1, pg_sys::Oid::INVALID, 8, value.into(), false, true).cast() }
}

/// A copy in which the columns of one range table entry are replaced. `replace` must not panic.
pub unsafe fn replace_columns(node: *mut Node, entry: usize, mut replace: impl FnMut(&Var) -> *mut Node) -> *mut Node {
    type Replace<'a> = &'a mut dyn FnMut(&Var) -> *mut Node;
    unsafe extern "C-unwind" fn call(var: *mut Var, context: *mut pg_sys::replace_rte_variables_context) -> *mut Node {
        // SAFETY: the argument is the closure below. PostgreSQL has nothing to drop between here and its caller.
        unsafe {
            crate::pg::call::guard(|| {
                let replacement = copy((*(*context).callback_arg.cast::<Replace>())(&*var));
                pg_sys::IncrementVarSublevelsUp(replacement, (*var).varlevelsup as i32, 0);
                replacement
            })
        }
    }
    let mut replace: Replace = &mut replace;
    // SAFETY: the caller has an expression or a join tree.
    unsafe { pg_sys::replace_rte_variables(node, entry as i32, 0, Some(call), (&raw mut replace).cast(), &mut false) }
}

/// Whether any node passes the test, in the query or in its subqueries. Range table entries are visited too.
///
/// The test is also told how many levels below this query the node is.
pub unsafe fn contains(query: *mut Query, mut test: impl FnMut(*mut Node, u32) -> bool) -> bool {
    struct Walk<'a> {
        test: &'a mut dyn FnMut(*mut Node, u32) -> bool,
        /// How many queries the walk is inside.
        queries: u32,
    }
    unsafe extern "C-unwind" fn visit(node: *mut Node, context: *mut c_void) -> bool {
        let walk = context.cast::<Walk>();
        // SAFETY: the argument is the walk below. PostgreSQL has nothing to drop between here and its caller.
        unsafe {
            crate::pg::call::guard(|| match node.as_ref().map(|node| node.type_) {
                None => false,
                _ if ((*walk).test)(node, (*walk).queries.saturating_sub(1)) => true,
                Some(NodeTag::T_RangeTblEntry) => false,
                Some(NodeTag::T_Query) => {
                    (*walk).queries += 1;
                    let flags = pg_sys::QTW_EXAMINE_RTES_BEFORE as i32;
                    let is_found = pg_sys::query_tree_walker(node.cast(), Some(visit), context, flags);
                    (*walk).queries -= 1;
                    is_found
                }
                Some(_) => pg_sys::expression_tree_walker(node, Some(visit), context),
            })
        }
    }
    let mut walk = Walk { test: &mut test, queries: 0 };
    let context = (&raw mut walk).cast();
    // SAFETY: the caller has a query. The closure holds nothing to drop.
    unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| visit(query.cast(), context)) }
}

/// Visits all the nodes that [`contains`] would test.
pub unsafe fn for_each(query: *mut Query, mut visit: impl FnMut(*mut Node, u32)) {
    let never = |node, depth| {
        visit(node, depth);
        false
    };
    // SAFETY: the caller has a query.
    unsafe { contains(query, never) };
}
