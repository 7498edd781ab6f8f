//! The node's callbacks in the executor.

use std::ffi::c_int;
use std::ptr;

use pgrx::pg_sys::{self, CustomScanState, Node, NodeTag, NullableDatum, TupleTableSlot};

use super::aggregate::Aggregate;
use super::groups::Groups;
use super::input::{Input, Request};
use super::plan::{self, Methods, Output};
use crate::pg::call::guard;
use crate::pg::datum::{list, new_node};
use crate::pg::error::{Failure, Result};
use crate::pg::memory::Context;
use crate::sketch::Buffer;

static METHODS: Methods<pg_sys::CustomExecMethods> = Methods(pg_sys::CustomExecMethods {
    CustomName: plan::NAME.as_ptr(),
    BeginCustomScan: Some(begin),
    ExecCustomScan: Some(next_row),
    EndCustomScan: Some(end),
    ReScanCustomScan: Some(rescan),
    MarkPosCustomScan: None,
    RestrPosCustomScan: None,
    EstimateDSMCustomScan: None,
    InitializeDSMCustomScan: None,
    ReInitializeDSMCustomScan: None,
    InitializeWorkerCustomScan: None,
    ShutdownCustomScan: None,
    ExplainCustomScan: Some(explain),
});

#[repr(C)]
struct ScanNode<'query> {
    base: CustomScanState,
    scan: Option<&'query mut Scan<'query>>,
}

struct Scan<'query> {
    input: Input<'query>,
    groups: Groups<'query>,
    /// For each column of the result, whether it is a state.
    is_state: Buffer<bool, Context<'query>>,
    has_read_input: bool,
}

impl<'query> Scan<'query> {
    unsafe fn new(node: &CustomScanState, memory: Context<'query>) -> Self {
        let (mut request, mut aggregates) = (Request::new(memory), Buffer::new_in(memory));
        let mut is_state = Buffer::new_in(memory);
        // SAFETY: the caller has a node of ours, with its child started.
        unsafe {
            for output in plan::outputs(node.ss.ps.plan.cast()) {
                is_state.push(matches!(output, Output::State(_)));
                match output {
                    Output::Grouped(expression) => request.grouped.push(expression),
                    Output::State(call) => {
                        request
                            .aggregates
                            .push((call.filter, list::of(list::pointers::<Node>(call.arguments).take(2))));
                        aggregates.push(Aggregate::new(&call, node.ss.ps.ps_ExprContext, memory));
                    }
                }
            }
            let groups = Groups::new(&request.grouped, aggregates, memory);
            let input = Input::new(node.ss.ps.lefttree, node.ss.ps.ps_ExprContext, request, memory);
            Self { input, groups, is_state, has_read_input: false }
        }
    }

    /// Puts the next group in the slot, and returns whether there was one.
    unsafe fn fill(&mut self, slot: &mut TupleTableSlot) -> Result<bool> {
        if !self.has_read_input {
            self.input.for_each_batch(|batch| self.groups.add_batch(batch))?;
            self.has_read_input = true;
        }
        let memory = self.input.fresh_row_memory();
        let Some([grouped, states]) = self.groups.take_group(memory)? else { return Ok(false) };
        let mut columns = [grouped.into_iter(), states.into_iter()];
        for (index, &is_state) in self.is_state.iter().enumerate() {
            let NullableDatum { value, isnull } = columns[usize::from(is_state)].next().expect("each has a value");
            // SAFETY: the caller's slot has a place for each column of the result.
            unsafe { (*slot.tts_values.add(index), *slot.tts_isnull.add(index)) = (value, isnull) };
        }
        Ok(true)
    }
}

/// Runs a callback under the guard.
///
/// # Safety
/// The node must be one of ours that has begun.
unsafe fn with_scan<T>(node: *mut CustomScanState, work: impl FnOnce(&mut Scan) -> Result<T>) -> T {
    // SAFETY: as the caller promises. The executor makes one call on a node at a time.
    unsafe {
        guard(|| {
            let scan = (*node.cast::<ScanNode>()).scan.as_mut().expect("the node has begun");
            work(scan).unwrap_or_else(|failure| Failure::raise(failure))
        })
    }
}

pub unsafe extern "C-unwind" fn create(_plan: *mut pg_sys::CustomScan) -> *mut Node {
    // SAFETY: zeros are a valid node with no scan yet.
    unsafe {
        guard(|| {
            let node = new_node::<ScanNode>(NodeTag::T_CustomScanState);
            (*node).base.methods = &METHODS.0;
            node.cast()
        })
    }
}

unsafe extern "C-unwind" fn begin(node: *mut CustomScanState, executor: *mut pg_sys::EState, flags: c_int) {
    // SAFETY: the executor passes what `create` made. The query's memory outlasts the node.
    unsafe {
        guard(|| {
            // The child is read once, forwards, whatever is asked of us.
            let flags =
                flags & !(pg_sys::EXEC_FLAG_REWIND | pg_sys::EXEC_FLAG_BACKWARD | pg_sys::EXEC_FLAG_MARK) as c_int;
            (*node).ss.ps.lefttree = pg_sys::ExecInitNode((*(*node).ss.ps.plan).lefttree, executor, flags);
            let memory = Context::new((*executor).es_query_cxt);
            let scan = memory.leak(Scan::new(&*node, memory));
            (*node.cast::<ScanNode>()).scan = Some(scan);
        });
    }
}

/// Fills the result itself: `ExecScan` would take a recheck of an updated row in an outer query for its own.
unsafe extern "C-unwind" fn next_row(node: *mut CustomScanState) -> *mut TupleTableSlot {
    // SAFETY: the node has begun, so it has a virtual slot for its result.
    unsafe {
        let slot = (*node).ss.ps.ps_ResultTupleSlot;
        (*(*slot).tts_ops).clear.expect("a slot can be cleared")(slot);
        with_scan(node, |scan| Ok(if scan.fill(&mut *slot)? { pg_sys::ExecStoreVirtualTuple(slot) } else { slot }))
    }
}

unsafe extern "C-unwind" fn rescan(node: *mut CustomScanState) {
    // SAFETY: the node has begun.
    unsafe {
        let child = (*node).ss.ps.lefttree;
        with_scan(node, |scan| {
            scan.groups.clear();
            scan.has_read_input = false;
            // With changed parameters, it is rescanned when it is next read.
            if (*child).chgParam.is_null() {
                pg_sys::ExecReScan(child);
            }
            Ok(())
        });
    }
}

unsafe extern "C-unwind" fn end(node: *mut CustomScanState) {
    // SAFETY: the node has begun.
    unsafe {
        let child = (*node).ss.ps.lefttree;
        with_scan(node, |scan| {
            scan.groups.clear();
            pg_sys::ExecEndNode(child);
            Ok(())
        });
    }
}

unsafe extern "C-unwind" fn explain(
    node: *mut CustomScanState,
    _ancestors: *mut pg_sys::List,
    to: *mut pg_sys::ExplainState,
) {
    // SAFETY: the node has begun, and EXPLAIN passes its state.
    unsafe {
        with_scan(node, |scan| {
            // Workers do not report theirs.
            let counts =
                [(c"Rows Read in Batches", scan.input.batched_rows), (c"Rows Spilled", scan.groups.spilled_rows)];
            for (label, count) in counts.into_iter().filter(|&(_, count)| (*to).analyze && count > 0) {
                pg_sys::ExplainPropertyInteger(label.as_ptr(), ptr::null(), count as i64, to);
            }
            Ok(())
        });
    }
}
