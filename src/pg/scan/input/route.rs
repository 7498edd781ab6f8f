//! The plan nodes between ours and the sequential scan that its last row came from.

use std::ptr;

use pgrx::pg_sys::{self, List, Node, NodeTag, PlanState, ScanState};

use crate::pg::datum::list;
use crate::pg::memory::Context;
use crate::sketch::Buffer;

/// From our child down to the scan, which is last.
pub struct Route<'query>(Buffer<*mut PlanState, Context<'query>>);

impl<'query> Route<'query> {
    pub fn new(memory: Context<'query>) -> Self {
        Self(Buffer::new_in(memory))
    }

    /// Follows the nodes that hand every row straight on. None if the last row came any other way.
    ///
    /// # Safety
    /// The node must have just returned a row.
    pub unsafe fn find_heap_scan(&mut self, mut node: *mut PlanState) -> Option<*mut ScanState> {
        self.0.clear();
        // SAFETY: each node's tag is checked before its cast.
        unsafe {
            loop {
                self.0.push(node.as_mut()?);
                node = match (*node).type_ {
                    NodeTag::T_SeqScanState => return reads_heap_pages(node.cast()).then_some(node.cast()),
                    NodeTag::T_ResultState if (*node).qual.is_null() => (*node).lefttree,
                    NodeTag::T_AppendState => {
                        let append = &*node.cast::<pg_sys::AppendState>();
                        // The row of an asynchronous child does not come from the current one.
                        let current =
                            usize::try_from(append.as_whichplan).ok().filter(|_| append.as_nasyncplans == 0)?;
                        *append.appendplans.add(current)
                    }
                    _ => return None,
                };
            }
        }
    }

    /// Rewrites an expression over the child's columns as one over the scanned table's.
    ///
    /// # Safety
    /// The route must end in a scan, and the expression must be part of our plan.
    pub unsafe fn translate(&self, mut expression: *mut Node) -> *mut Node {
        unsafe extern "C-unwind" fn column(
            var: *mut pg_sys::Var,
            context: *mut pg_sys::replace_rte_variables_context,
        ) -> *mut Node {
            // SAFETY: the argument is the target list that the variable refers to.
            unsafe {
                let mut columns = list::pointers::<pg_sys::TargetEntry>((*context).callback_arg.cast::<List>());
                columns.nth((*var).varattno as usize - 1).map_or(ptr::null_mut(), |column| (*column).expr.cast())
            }
        }
        let mut source = pg_sys::INDEX_VAR;
        // SAFETY: as the caller promises. It copies what it changes.
        unsafe {
            // An Append's columns are those of its current child.
            for &node in self.0.iter().filter(|&&node| (*node).type_ != NodeTag::T_AppendState) {
                let columns = (*(*node).plan).targetlist.cast();
                expression =
                    pg_sys::replace_rte_variables(expression, source as _, 0, Some(column), columns, &mut false);
                source = pg_sys::OUTER_VAR;
            }
        }
        expression
    }

    /// Does work in place of these nodes, so that `EXPLAIN ANALYZE` shows its time and its buffers as theirs.
    ///
    /// # Safety
    /// None of the nodes may be running.
    #[inline]
    pub unsafe fn measure<T>(&self, work: impl FnOnce() -> T) -> T {
        // SAFETY: as the caller promises. Each pointer is null if nobody is measuring.
        unsafe {
            let meters = || self.0.iter().map(|&node| (*node).instrument).filter(|meter| !meter.is_null());
            meters().for_each(|meter| pg_sys::InstrStartNode(meter));
            let result = work();
            meters().rev().for_each(|meter| pg_sys::InstrStopNode(meter, 0.0));
            result
        }
    }

    /// Counts rows that bypassed these nodes, for `EXPLAIN ANALYZE` and `pg_stat_user_tables`.
    ///
    /// # Safety
    /// The route must end in this scan.
    pub unsafe fn count_rows(&self, scan: *mut ScanState, passed: usize, filtered_out: usize) {
        // SAFETY: as the caller promises. Each pointer is null if nobody is counting.
        unsafe {
            for counts in self.0.iter().filter_map(|&node| (*node).instrument.as_mut()) {
                counts.tuplecount += passed as f64;
            }
            if let Some(counts) = (*scan).ps.instrument.as_mut() {
                counts.nfiltered1 += filtered_out as f64;
            }
            if let Some(table) = (*(*scan).ss_currentRelation).pgstat_info.as_mut() {
                #[cfg(any(feature = "pg14", feature = "pg15"))]
                let rows_read = &mut table.t_counts.t_tuples_returned;
                #[cfg(not(any(feature = "pg14", feature = "pg15")))]
                let rows_read = &mut table.counts.tuples_returned;
                *rows_read += (passed + filtered_out) as i64;
            }
        }
    }
}

/// Whether the scan is of a heap, and checks the visibility of a whole page at once.
unsafe fn reads_heap_pages(scan: *mut ScanState) -> bool {
    // SAFETY: the caller has a sequential scan.
    unsafe {
        (*scan).ss_currentScanDesc.as_ref().is_some_and(|position| {
            super::is_heap(position.rs_rd) && position.rs_flags & pg_sys::ScanOptions::SO_ALLOW_PAGEMODE != 0
        })
    }
}
