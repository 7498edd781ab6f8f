//! Keeping a subquery's whole row a whole row on Citus.
//!
//! The planner rewrites such a row as a constructor, and only its fields' names then tell it from `(a, b)`, which a
//! null field skips. Citus sends the planned query to its workers as SQL, which has no names. So where Citus is loaded,
//! a whole row that is used as a key gets a mark that does survive as SQL: a cast to its type if that has a name, and
//! otherwise one more field, which no key includes.

use pgrx::is_a;
use pgrx::pg_sys::{self, AsPgCStr, Node, NodeTag, Oid};

use super::row::constructor_name;
use crate::pg::aggregate::transition_function;
use crate::pg::call::{Internal, export};
use crate::pg::datum::list;
use crate::pg::error::Result;

/// The type and modifier of that field, which is null. No real key has it, and `DISTINCT` can sort it.
pub const WHOLE_ROW_MARK: (Oid, i32) = (pg_sys::BITOID, 83_886_080);

/// Marks the keys of a query's aggregates that have this transition function.
///
/// # Safety
/// `root` must be planning the query's grouping step.
pub unsafe fn mark_keys_of_aggregates(root: *mut pg_sys::PlannerInfo, transition: Oid) {
    if !is_loaded() {
        return;
    }
    let flags = pg_sys::PVC_INCLUDE_AGGREGATES | pg_sys::PVC_RECURSE_WINDOWFUNCS | pg_sys::PVC_RECURSE_PLACEHOLDERS;
    // SAFETY: as the caller promises. The list holds the query's own nodes, and each aggregate of ours has a key.
    unsafe {
        // Calls that are alike share a state, but Citus sends each of them.
        let outputs = list::of([(*root).processed_tlist.cast::<Node>(), (*(*root).parse).havingQual]);
        for node in list::pointers::<Node>(pg_sys::pull_var_clause(outputs.cast(), flags as i32)) {
            if is_a(node, NodeTag::T_Aggref) && transition_function(root, &*node.cast()) == transition {
                let mut arguments = list::pointers::<pg_sys::TargetEntry>((*node.cast::<pg_sys::Aggref>()).args);
                arguments.next().inspect(|&key| mark_whole_rows((*key).expr.cast()));
            }
        }
    }
}

/// The support function of those that take one key. It changes the call's arguments, and leaves the call as it is.
fn ams_key_support(request: Internal) -> Result<Internal> {
    let request = request.0.cast_mut_ptr::<Node>();
    // SAFETY: a support function is passed a node. The arguments to simplify are copies, and only the key is a row.
    unsafe {
        if is_a(request, NodeTag::T_SupportRequestSimplify) && is_loaded() {
            let pg_sys::SupportRequestSimplify { root, fcall, .. } = *request.cast();
            // A grouping set can make a grouped row null, so there it must stay as it was grouped.
            if root.as_ref().and_then(|root| root.parse.as_ref()).is_some_and(|query| query.groupingSets.is_null()) {
                #[cfg(not(any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17")))]
                write_out_grouped_rows(root, (*fcall).args);
                list::pointers((*fcall).args).for_each(|argument| mark_whole_rows(argument));
            }
        }
    }
    Ok(Internal::NULL)
}

export!(ams_key_support);

/// From PostgreSQL 18, a grouped expression is still a reference to the `GROUP BY` list when calls are simplified.
#[cfg(not(any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17")))]
unsafe fn write_out_grouped_rows(root: *mut pg_sys::PlannerInfo, arguments: *mut pg_sys::List) {
    // SAFETY: the caller has a call's own list of arguments, in the query that `root` is planning.
    unsafe {
        for index in 0..(*arguments).length as usize {
            let argument = &mut (*(*arguments).elements.add(index)).ptr_value;
            if (*(*root).parse).hasGroupRTE && pg_sys::type_is_rowtype(pg_sys::exprType(argument.cast())) {
                let written_out = pg_sys::flatten_group_exprs(root, (*root).parse, argument.cast());
                *argument = pg_sys::eval_const_expressions(root, written_out).cast();
            }
        }
    }
}

fn is_loaded() -> bool {
    // SAFETY: it only looks up a setting, which may be missing.
    unsafe { !pg_sys::GetConfigOption(c"citus.version".as_ptr(), true, false).is_null() }
}

/// Marks each whole row that the expression can yield. Nested rows need no mark, since their nulls always count.
///
/// # Safety
/// It must be null, or an expression of the query being planned that nothing else shares.
unsafe fn mark_whole_rows(key: *mut Node) {
    // SAFETY: each node's tag is checked before its cast.
    unsafe {
        pg_sys::check_stack_depth();
        if is_a(key, NodeTag::T_RowExpr) {
            mark(&mut *key.cast());
        } else if is_a(key, NodeTag::T_CoalesceExpr) {
            list::pointers((*key.cast::<pg_sys::CoalesceExpr>()).args).for_each(|choice| mark_whole_rows(choice));
        } else if is_a(key, NodeTag::T_CaseExpr) {
            let case = &*key.cast::<pg_sys::CaseExpr>();
            let results = list::pointers::<pg_sys::CaseWhen>(case.args).map(|when| (*when).result);
            results.chain([case.defresult]).for_each(|result| mark_whole_rows(result.cast()));
        }
    }
}

unsafe fn mark(row: &mut pg_sys::RowExpr) {
    if row.row_typeid != pg_sys::RECORDOID {
        // A view's row has the view's type, which is written out only if it is a cast.
        row.row_format = pg_sys::CoercionForm::COERCE_EXPLICIT_CAST;
        return;
    }
    let (mark_type, mark_modifier) = WHOLE_ROW_MARK;
    // SAFETY: a constructor has a list of expressions, and one of strings that other nodes may share.
    unsafe {
        let is_mark = |field: *mut Node| (pg_sys::exprType(field), pg_sys::exprTypmod(field)) == WHOLE_ROW_MARK;
        let string = |text: &str| pg_sys::makeString(text.as_pg_cstr());
        let has_own_name = |(number, name)| !pg_sys::equal(name, string(&constructor_name(number)).cast());
        let is_whole = list::pointers(row.colnames).map(<*mut _>::cast_const).enumerate().any(has_own_name);
        if is_whole && !list::pointers(row.args).any(is_mark) {
            let field = pg_sys::makeNullConst(mark_type, mark_modifier, Oid::INVALID);
            row.args = pg_sys::lappend(pg_sys::list_copy(row.args), field.cast());
            row.colnames = pg_sys::lappend(pg_sys::list_copy(row.colnames), string("whole_row").cast());
        }
    }
}
