//! What our node costs: the plan below it, less the work that taking whole pages saves, plus handing on the states.

use pgrx::pg_sys::{self, AggSplit, NodeTag, Path, PlannerInfo};

use super::Grouping;
use crate::pg::datum::list;
use crate::pg::scan::input::is_heap;

// These are multiples of `cpu_tuple_cost`, which is what a plain scan is charged for a row.
const SAVED_FOR_A_BATCHED_ROW: f64 = 0.7;
const EXTRA_FOR_ANOTHER_ROW: f64 = 4.0;
const FOR_A_SPILLED_ROW: f64 = 0.5;
const FOR_A_STATE: f64 = 50.0;
const FOR_A_BYTE_OF_STATE: f64 = 0.01;

/// The cost to the first row and to the last. None if no row would come in a batch.
///
/// # Safety
/// The child must be a path of the grouping's input.
pub unsafe fn of_scan(grouping: &Grouping, child: *mut Path, groups: f64) -> Option<[f64; 2]> {
    // SAFETY: as the caller promises.
    unsafe {
        let [batched, others] = rows_by_kind(grouping.root, child);
        if batched == 0.0 {
            return None;
        }
        // A worker has only its share of the rows.
        let (rows, costs) = ((*child).rows, grouping.aggregate_costs(AggSplit::AGGSPLIT_INITIAL_SERIAL));
        let share = (rows / (*grouping.input).rows).min(1.0);
        let reading = share * (EXTRA_FOR_ANOTHER_ROW * others - SAVED_FOR_A_BATCHED_ROW * batched);

        let full_bytes = costs.transitionSpace as f64;
        let groups_that_fit = (pg_sys::get_hash_memory_limit() as f64 / full_bytes).max(1.0);
        let spilling = FOR_A_SPILLED_ROW * rows * (1.0 - groups_that_fit / groups).max(0.0);

        // A small state costs about as much to hand on as its rows saved.
        let aggregates = list::pointers::<pg_sys::AggTransInfo>((*grouping.root).aggtransinfos).len() as f64;
        let state_contents =
            (FOR_A_BYTE_OF_STATE * full_bytes * groups).min(SAVED_FOR_A_BATCHED_ROW * rows * aggregates);
        let handing_on = FOR_A_STATE * groups * aggregates + state_contents;

        let grouped_columns = list::pointers::<pg_sys::Node>(grouping.clauses).len() as f64;
        let arguments =
            costs.transCost.startup + rows * (costs.transCost.per_tuple + pg_sys::cpu_operator_cost * grouped_columns);
        let startup = (*child).total_cost + arguments + pg_sys::cpu_tuple_cost * (reading + spilling);
        Some([startup, startup + pg_sys::cpu_tuple_cost * handing_on])
    }
}

/// How many of the tables' rows would be read in batches, and how many rows would come in other ways.
unsafe fn rows_by_kind(root: *mut PlannerInfo, path: *mut Path) -> [f64; 2] {
    // SAFETY: the caller has a path, and its tag is checked before its cast.
    unsafe {
        let table = &*(*path).parent;
        match (*path).type_ {
            NodeTag::T_ProjectionPath => rows_by_kind(root, (*path.cast::<pg_sys::ProjectionPath>()).subpath),
            NodeTag::T_AppendPath => list::pointers((*path.cast::<pg_sys::AppendPath>()).subpaths)
                .map(|child| rows_by_kind(root, child))
                .fold([0.0; 2], |sums, rows| [sums[0] + rows[0], sums[1] + rows[1]]),
            NodeTag::T_Path if (*path).pathtype == NodeTag::T_SeqScan && is_heap_table(root, table.relid) => {
                // Batches start at the first row that passes the filter.
                [table.tuples * table.rows / (table.rows + 1.0), 0.0]
            }
            _ => [0.0, table.rows],
        }
    }
}

unsafe fn is_heap_table(root: *mut PlannerInfo, index: pg_sys::Index) -> bool {
    // SAFETY: the caller has the index of a table, which the planner has locked.
    unsafe {
        let table = pgrx::PgRelation::open((**(*root).simple_rte_array.add(index as usize)).relid);
        is_heap(table.as_ptr())
    }
}
