//! Telling the planner how large a group's state can grow.
//!
//! A hash aggregate cannot spill a group once it has started it, so it must start no more than fit when all
//! are full. `SSPACE` is one number for all shapes. But the planner asks for a transition function's cost
//! just before it reads the state's size, and that is when these support functions set it.

use pgrx::is_a;
use pgrx::pg_sys::{self, Datum, Node, NodeTag};

use super::step::WIDTH_ARGUMENT;
use crate::pg::call::{Argument, export};
use crate::pg::error::Result;
use crate::pg::functions::shape_of_modifier;
use crate::pg::list;
use crate::sketch::{Mode, Shape};

/// Stands in for a shape that is not known until the query runs. At the default `work_mem`, one such state is
/// too large for a hash table, so groups of any real shape are held one or two at a time.
const ASSUMED_SHAPE: (i64, i64) = (1 << 18, 5);

fn ams_agg_support(request: Datum) -> Result<Datum> {
    support(Mode::Plain, request)
}

fn ams_skim_agg_support(request: Datum) -> Result<Datum> {
    support(Mode::Skim, request)
}

fn ams_sum_support(request: Datum) -> Result<Datum> {
    support(Mode::Merge, request)
}

export!(ams_agg_support, ams_skim_agg_support, ams_sum_support);

/// Returns a null pointer, which leaves every answer to the function's declaration.
fn support(mode: Mode, request: Datum) -> Result<Datum> {
    let assumed = Shape::new(ASSUMED_SHAPE.0, ASSUMED_SHAPE.1)?;
    let request = request.cast_mut_ptr::<Node>();
    // SAFETY: a support function is passed a node. Its `root` is null or the query being planned, whose
    // lists hold what `pathnodes.h` says they do.
    unsafe {
        if !is_a(request, NodeTag::T_SupportRequestCost) {
            return Ok(Datum::null());
        }
        let pg_sys::SupportRequestCost { root, funcid, .. } = *request.cast();
        if root.is_null() {
            return Ok(Datum::null());
        }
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
            (*state).aggtransspace = mode.full_state_bytes(shape.unwrap_or(assumed)).try_into().unwrap_or(i32::MAX);
        }
    }
    Ok(Datum::null())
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
