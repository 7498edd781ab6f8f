//! Telling the planner how large a group's state can grow.
//!
//! A hash aggregate cannot spill a group once it has started it, so it must start no more than fit when all
//! are full. `SSPACE` is one number for all shapes. But the planner asks for a transition function's cost
//! just before it reads the state's size, and that is when these support functions set it.

use std::ptr::null_mut;

use pgrx::is_a;
use pgrx::pg_sys::{self, Node, NodeTag};

use super::row::WIDTH_ARGUMENT;
use crate::pg::call::{Argument, Internal, export};
use crate::pg::datum::list;
use crate::pg::error::Result;
use crate::pg::functions::shape_of_modifier;
use crate::pg::key::mark_keys_of_aggregates;
use crate::sketch::{Mode, Shape};

/// Stands in for a shape that is not known until the query runs. At the default `work_mem`, one such state is
/// too large for a hash table, so groups of any real shape are held one or two at a time.
const ASSUMED_SHAPE: (i64, i64) = (1 << 18, 5);

fn ams_agg_support(request: Internal) -> Result<Internal> {
    support(Mode::Plain, request)
}

fn ams_skim_agg_support(request: Internal) -> Result<Internal> {
    support(Mode::Skim, request)
}

fn ams_sum_support(request: Internal) -> Result<Internal> {
    support(Mode::Merge, request)
}

export!(ams_agg_support, ams_skim_agg_support, ams_sum_support);

/// The mode of `ams_agg` or `ams_skim_agg`, and none for any other aggregate.
///
/// It goes by the code that the transition function runs, since names can be changed and imitated.
///
/// # Safety
/// It must be the OID of a transition function.
pub unsafe fn mode_of(transition: pg_sys::Oid) -> Option<Mode> {
    unsafe extern "C-unwind" {
        fn ams_agg_step(call: pg_sys::FunctionCallInfo) -> pg_sys::Datum;
        fn ams_skim_agg_step(call: pg_sys::FunctionCallInfo) -> pg_sys::Datum;
    }
    let mut function = pg_sys::FmgrInfo::default();
    // SAFETY: both only look the function up. The first spares most others the loading of their library.
    unsafe {
        if pg_sys::get_func_support(transition) == pg_sys::Oid::INVALID {
            return None;
        }
        pg_sys::fmgr_info(transition, &mut function);
    }
    let steps = [(ams_agg_step as *const (), Mode::Plain), (ams_skim_agg_step as *const (), Mode::Skim)];
    steps
        .into_iter()
        .find(|&(step, _)| function.fn_addr.is_some_and(|code| code as *const () == step))
        .map(|(_, mode)| mode)
}

/// # Safety
/// The aggregate must be of the query that `root` is planning.
pub unsafe fn transition_function(root: *mut pg_sys::PlannerInfo, aggregate: &pg_sys::Aggref) -> pg_sys::Oid {
    // SAFETY: as the caller promises.
    unsafe {
        let state = list::pointers::<pg_sys::AggTransInfo>((*root).aggtransinfos).nth(aggregate.aggtransno as usize);
        state.map_or(pg_sys::Oid::INVALID, |state| (*state).transfn_oid)
    }
}

/// Returns a null pointer, which leaves every answer to the function's declaration.
fn support(mode: Mode, request: Internal) -> Result<Internal> {
    let assumed = Shape::new(ASSUMED_SHAPE.0, ASSUMED_SHAPE.1)?;
    let request = request.0.cast_mut_ptr::<Node>();
    // SAFETY: a support function is passed a node. Its `root` is null or the query being planned, whose
    // lists hold what `pathnodes.h` says they do.
    unsafe {
        if !is_a(request, NodeTag::T_SupportRequestCost) {
            return Ok(Internal::NULL);
        }
        let pg_sys::SupportRequestCost { root, funcid, node, .. } = *request.cast();
        // A node would be a call in some expression, not an aggregate.
        if root.is_null() || !node.is_null() {
            return Ok(Internal::NULL);
        }
        if mode != Mode::Merge {
            mark_keys_of_aggregates(root, funcid);
        }
        // One row of a sum can fill its state.
        let rows = if mode == Mode::Merge { None } else { rows_in_a_group(root) };
        let states = list::pointers::<pg_sys::AggTransInfo>((*root).aggtransinfos);
        for state in states.filter(|&state| (*state).transfn_oid == funcid) {
            let mut arguments = list::pointers::<pg_sys::TargetEntry>((*state).args)
                .filter(|&argument| !(*argument).resjunk)
                .map(|argument| (*argument).expr.cast::<Node>());
            let shape = match mode {
                Mode::Merge => arguments.next().and_then(|sketch| declared_shape(sketch)),
                // The aggregate's arguments are the transition function's, less the state.
                Mode::Plain | Mode::Skim => given_shape(root, arguments.skip(WIDTH_ARGUMENT - 1)),
            };
            let bytes = state_bytes(mode, shape.unwrap_or(assumed), rows);
            (*state).aggtransspace = bytes.try_into().unwrap_or(i32::MAX);
        }
    }
    Ok(Internal::NULL)
}

/// Tiny groups are faster to hash than to sort. But the estimate of their rows may be wrong, so it is trusted only so far.
fn state_bytes(mode: Mode, shape: Shape, rows: Option<f64>) -> usize {
    let full = mode.full_state_bytes(shape);
    rows.map_or(full, |rows| ((rows * mode.state_bytes_per_row(shape) as f64) as usize).clamp(full / 4, full))
}

/// The planner's estimate, for a query that groups a single table.
///
/// # Safety
/// `root` must be planning the query's grouping step.
unsafe fn rows_in_a_group(root: *mut pg_sys::PlannerInfo) -> Option<f64> {
    // SAFETY: as the caller promises. By then the tables have their sizes.
    unsafe {
        let (query, mut table) = (&*(*root).parse, 0);
        if !query.groupingSets.is_null() || !pg_sys::bms_get_singleton_member((*root).all_baserels, &mut table) {
            return None;
        }
        let rows = (*pg_sys::find_base_rel(root, table)).rows;
        let grouped = pg_sys::get_sortgrouplist_exprs(query.groupClause, (*root).processed_tlist);
        Some(rows / pg_sys::estimate_num_groups(root, grouped, rows, null_mut(), null_mut()))
    }
}

/// The shape that the arguments from the width on ask for, if the planner can work it out.
///
/// # Safety
/// They must be expressions of the query that `root` is planning, and the first two must be integers.
unsafe fn given_shape(root: *mut pg_sys::PlannerInfo, arguments: impl Iterator<Item = *mut Node>) -> Option<Shape> {
    // SAFETY: as the caller promises, and the node's tag is checked before its cast.
    let mut values = arguments.map(|argument| unsafe {
        let node = pg_sys::estimate_expression_value(root, argument);
        let constant = is_a(node, NodeTag::T_Const).then(|| &*node.cast::<pg_sys::Const>())?;
        (!constant.constisnull).then(|| i64::from(i32::from_datum(constant.constvalue)))
    });
    let Some(width) = values.next() else { return Some(Shape::default()) };
    Shape::new(width?, values.next()??).ok()
}

/// The shape in the type modifier of a sketch, or in that of its domain.
///
/// # Safety
/// It must be an expression of type `ams_sketch`.
unsafe fn declared_shape(mut sketch: *mut Node) -> Option<Shape> {
    // SAFETY: as the caller promises, and the node's tag is checked before its cast.
    unsafe {
        let mut modifier = pg_sys::exprTypmod(sketch);
        while modifier < 0 && is_a(sketch, NodeTag::T_RelabelType) {
            sketch = (*sketch.cast::<pg_sys::RelabelType>()).arg.cast();
            modifier = pg_sys::exprTypmod(sketch);
            pg_sys::getBaseTypeAndTypmod(pg_sys::exprType(sketch), &mut modifier);
        }
        shape_of_modifier(modifier).ok()
    }
}
