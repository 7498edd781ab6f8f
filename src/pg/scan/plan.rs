//! What the planner tells the executor, in the lists that a `CustomScan` carries to workers and into cached plans.

use std::ffi::CStr;
use std::ptr;

use pgrx::is_a;
use pgrx::pg_sys::{self, CustomScan, List, Node, NodeTag, Oid, TargetEntry};

use super::node;
use crate::pg::aggregate::{mode_of, transition_function};
use crate::pg::call::guard;
use crate::pg::datum::{list, new_node};
use crate::sketch::Mode;

pub const NAME: &CStr = c"SketchScan";

/// A table of callbacks in a static. Its only other pointer is to its name.
pub struct Methods<T>(pub T);

// SAFETY: nothing changes it.
unsafe impl<T> Sync for Methods<T> {}

pub static PATH_METHODS: Methods<pg_sys::CustomPathMethods> = Methods(pg_sys::CustomPathMethods {
    CustomName: NAME.as_ptr(),
    PlanCustomPath: Some(plan_path),
    ReparameterizeCustomPathByChild: None,
});

static SCAN_METHODS: Methods<pg_sys::CustomScanMethods> =
    Methods(pg_sys::CustomScanMethods { CustomName: NAME.as_ptr(), CreateCustomScanState: Some(node::create) });

/// Lets parallel workers find the callbacks by name.
pub fn register() {
    // SAFETY: the table is static.
    unsafe { pg_sys::RegisterCustomScanMethods(&SCAN_METHODS.0) }
}

/// A column that the node returns. Its expressions refer to the child's columns as `INDEX_VAR`.
pub enum Output {
    /// A value that is the same throughout a group.
    Grouped(*mut Node),
    /// The serialized state of an aggregate.
    State(AggregateCall),
}

pub struct AggregateCall {
    pub mode: Mode,
    pub collation: Oid,
    /// The conditions of its `FILTER`, all of which must hold.
    pub filter: *mut List,
    pub arguments: *mut List,
}

/// Stands for a grouped column where a transition function's OID would be.
const NOT_AN_AGGREGATE: Oid = Oid::INVALID;

unsafe extern "C-unwind" fn plan_path(
    root: *mut pg_sys::PlannerInfo,
    _rel: *mut pg_sys::RelOptInfo,
    path: *mut pg_sys::CustomPath,
    target_list: *mut List,
    _clauses: *mut List,
    children: *mut List,
) -> *mut pg_sys::Plan {
    // SAFETY: the planner passes a path of ours, with the plan of its one child.
    unsafe {
        guard(|| {
            let child = list::pointers::<pg_sys::Plan>(children).next().expect("the path has a child");
            let scan = new_node::<CustomScan>(NodeTag::T_CustomScan);
            (*scan).methods = &SCAN_METHODS.0;
            (*scan).scan.plan.targetlist = target_list;
            // As the outer plan, the child hears of changed parameters with no help from us.
            (*scan).scan.plan.lefttree = child;

            // The planner rewrites our expressions to refer to these, and EXPLAIN prints them.
            let mut columns: *mut List = pg_sys::copyObjectImpl((*child).targetlist.cast()).cast();
            for output in list::pointers::<Node>((*(*path).path.pathtarget).exprs) {
                let (mut expressions, mut oids) = (output, [NOT_AN_AGGREGATE; 2]);
                if is_a(output, NodeTag::T_Aggref) {
                    let aggregate = &*output.cast::<pg_sys::Aggref>();
                    let arguments = list::pointers::<TargetEntry>(aggregate.args).map(|argument| (*argument).expr);
                    expressions =
                        list::of([pg_sys::make_ands_implicit(aggregate.aggfilter), list::of(arguments)]).cast();
                    oids = [transition_function(root, aggregate), aggregate.inputcollid];
                    let number = list::pointers::<Node>(columns).len() as i16 + 1;
                    let column = pg_sys::makeTargetEntry(output.cast(), number, ptr::null_mut(), false);
                    columns = pg_sys::lappend(columns, column.cast());
                }
                (*scan).custom_exprs = pg_sys::lappend((*scan).custom_exprs, expressions.cast());
                // Citus reads the first item of any custom scan's private list as a node, so it cannot be a bare OID.
                let oids = oids.iter().fold(ptr::null_mut(), |all, &oid| pg_sys::lappend_oid(all, oid));
                (*scan).custom_private = pg_sys::lappend((*scan).custom_private, oids.cast());
            }
            (*scan).custom_scan_tlist = columns;
            scan.cast()
        })
    }
}

/// The node's columns, in order.
///
/// # Safety
/// The plan must be one of ours, and outlive the iterator.
pub unsafe fn outputs(scan: *const CustomScan) -> impl Iterator<Item = Output> {
    // SAFETY: `plan_path` made both lists.
    unsafe {
        let mut oids = list::pointers::<List>((*scan).custom_private).flat_map(|oids| list::oids(oids));
        list::pointers::<Node>((*scan).custom_exprs).map_while(move |expressions| {
            let (transition, collation) = (oids.next()?, oids.next()?);
            if transition == NOT_AN_AGGREGATE {
                return Some(Output::Grouped(expressions));
            }
            let mut parts = list::pointers::<List>(expressions.cast());
            let mode = mode_of(transition).expect("the planner knew this aggregate");
            Some(Output::State(AggregateCall { mode, collation, filter: parts.next()?, arguments: parts.next()? }))
        })
    }
}
