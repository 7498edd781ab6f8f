//! Offering the planner our node, under a final aggregate, beside its own ways to group the rows.

mod cost;
mod target;

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::pg_sys::{
    self, AggClauseCosts, AggSplit, AggStrategy, GroupPathExtraData, List, NodeTag, Path, PathTarget, PlannerInfo,
    RelOptInfo, UpperRelationKind,
};

use super::{ENABLE_SCAN, plan};
use crate::pg::call::guard;
use crate::pg::datum::{list, new_node};

thread_local! {
    static PREVIOUS_HOOK: Cell<pg_sys::create_upper_paths_hook_type> = const { Cell::new(None) };
}

pub fn install_hook() {
    // SAFETY: a backend has one thread.
    unsafe {
        PREVIOUS_HOOK.set(pg_sys::create_upper_paths_hook);
        pg_sys::create_upper_paths_hook = Some(create_upper_paths);
    }
}

unsafe extern "C-unwind" fn create_upper_paths(
    root: *mut PlannerInfo,
    stage: UpperRelationKind::Type,
    input: *mut RelOptInfo,
    output: *mut RelOptInfo,
    extra: *mut c_void,
) {
    // SAFETY: the planner passes its state, and at this stage a `GroupPathExtraData`. This frame has nothing to drop.
    unsafe {
        if let Some(previous) = PREVIOUS_HOOK.get() {
            previous(root, stage, input, output, extra);
        }
        if stage == UpperRelationKind::UPPERREL_GROUP_AGG && ENABLE_SCAN.get() && target::has_only_internal_states(root)
        {
            guard(|| Grouping::new(root, input, output, &*extra.cast()).inspect(|grouping| grouping.add_paths()));
        }
    }
}

/// A grouping step that our node can serve. Its pointers are the planner's, and are valid while the hook runs.
struct Grouping {
    root: *mut PlannerInfo,
    input: *mut RelOptInfo,
    output: *mut RelOptInfo,
    /// The grouped columns and the aggregates' partial states.
    target: *mut PathTarget,
    clauses: *mut List,
    having: *mut List,
    can_hash: bool,
    can_sort: bool,
    groups: f64,
}

impl Grouping {
    unsafe fn new(
        root: *mut PlannerInfo,
        input: *mut RelOptInfo,
        output: *mut RelOptInfo,
        extra: &GroupPathExtraData,
    ) -> Option<Self> {
        let can = |flag: u32| extra.flags as u32 & flag != 0;
        if !can(pg_sys::GROUPING_CAN_PARTIAL_AGG) {
            return None;
        }
        // SAFETY: the caller has the arguments of the hook.
        unsafe {
            #[cfg(any(feature = "pg14", feature = "pg15"))]
            let clauses = (*(*root).parse).groupClause;
            #[cfg(not(any(feature = "pg14", feature = "pg15")))]
            let clauses = (*root).processed_groupClause;
            let target = target::partial_target(root, (*output).reltarget, clauses, extra.havingQual)?;
            let grouped = pg_sys::get_sortgrouplist_exprs(clauses, extra.targetList);
            let groups = pg_sys::estimate_num_groups(root, grouped, (*input).rows, null_mut(), null_mut());
            let (can_hash, can_sort) = (can(pg_sys::GROUPING_CAN_USE_HASH), can(pg_sys::GROUPING_CAN_USE_SORT));
            Some(Self {
                root,
                input,
                output,
                target,
                clauses,
                having: extra.havingQual.cast(),
                can_hash,
                can_sort,
                groups,
            })
        }
    }

    /// Builds on the cheapest way to read the rows. Where that is an index scan, there is nothing to offer.
    fn add_paths(&self) {
        // SAFETY: these are the planner's own structures.
        unsafe {
            if let Some(scan) = self.scan_path((*self.input).cheapest_total_path) {
                self.add_final_paths(scan);
            }
            let in_parallel =
                list::pointers((*self.input).partial_pathlist).next().filter(|_| (*self.output).consider_parallel);
            if let Some(scan) = in_parallel.and_then(|child| self.scan_path(child)) {
                let mut rows = (*scan).rows * f64::from((*scan).parallel_workers);
                self.add_final_paths(
                    pg_sys::create_gather_path(self.root, self.output, scan, self.target, null_mut(), &mut rows).cast(),
                );
            }
        }
    }

    unsafe fn scan_path(&self, child: *mut Path) -> Option<*mut Path> {
        // SAFETY: the caller has a path of the input.
        unsafe {
            let rows = self.groups.min((*child).rows);
            let [startup_cost, total_cost] = cost::of_scan(self, child, rows)?;
            let scan = new_node::<pg_sys::CustomPath>(NodeTag::T_CustomPath);
            (*scan).path = Path {
                type_: NodeTag::T_CustomPath,
                pathtype: NodeTag::T_CustomScan,
                parent: self.output,
                pathtarget: self.target,
                parallel_aware: false,
                parallel_safe: (*child).parallel_safe && (*self.output).consider_parallel,
                pathkeys: null_mut(),
                rows,
                startup_cost,
                total_cost,
                ..*child
            };
            (*scan).custom_paths = list::of([child]);
            (*scan).methods = &plan::PATH_METHODS.0;
            Some(scan.cast())
        }
    }

    /// Offers each way to merge the partial states that a path yields.
    unsafe fn add_final_paths(&self, partial: *mut Path) {
        let Self { root, output, clauses, having, groups, .. } = *self;
        // SAFETY: the caller has a path with our target.
        unsafe {
            let costs = self.aggregate_costs(AggSplit::AGGSPLIT_FINAL_DESERIAL);
            let add = |input: *mut Path, strategy| {
                let (target, split) = ((*output).reltarget, AggSplit::AGGSPLIT_FINAL_DESERIAL);
                let path = pg_sys::create_agg_path(
                    root, output, input, target, strategy, split, clauses, having, &costs, groups,
                );
                pg_sys::add_path(output, path.cast());
            };
            if (*(*root).parse).groupClause.is_null() {
                return add(partial, AggStrategy::AGG_PLAIN);
            }
            if self.can_hash {
                add(partial, AggStrategy::AGG_HASHED);
            }
            if self.can_sort {
                // There is no order to sort by if the grouped columns are all constant.
                let order = (*root).group_pathkeys;
                let sorted = if order.is_null() {
                    partial
                } else {
                    pg_sys::create_sort_path(root, output, partial, order, -1.0).cast()
                };
                add(sorted, AggStrategy::AGG_SORTED);
            }
        }
    }

    fn aggregate_costs(&self, split: AggSplit::Type) -> AggClauseCosts {
        // pgrx has no binding for it.
        unsafe extern "C-unwind" {
            fn get_agg_clause_costs(root: *mut PlannerInfo, split: AggSplit::Type, costs: *mut AggClauseCosts);
        }
        let mut costs = AggClauseCosts::default();
        // SAFETY: `root` is planning its grouping step. The closure holds nothing to drop.
        unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| get_agg_clause_costs(self.root, split, &mut costs)) };
        costs
    }
}
