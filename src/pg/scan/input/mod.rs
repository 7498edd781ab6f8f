//! Reading the child plan in batches: a heap page where that is possible, and otherwise a row.

mod advance;
mod column;
mod deform;
mod expression;
mod lookahead;
mod page;
mod parallel;
mod program;
mod route;

use pgrx::pg_sys::{self, ExprContext, PlanState, TupleTableSlot};

use self::column::Column;
pub use self::expression::Interpreted;
use self::page::Page;
pub use self::program::{Arguments, Batch, Request, can_be_batched};
use self::program::{Program, Rows};
use self::route::Route;
use crate::pg::error::Result;
use crate::pg::memory::Context;
use crate::sketch::Buffer;

/// `MaxHeapTuplesPerPage`: each takes a line pointer and a header, after the page's own header.
pub const MAX_ROWS: usize = (page::PAGE_BYTES - page::HEADER_BYTES) / (4 + 24);

/// What the values computed for one batch should take, at most.
const BATCH_BYTES: usize = 1 << 20;

pub struct Input<'query> {
    child: *mut PlanState,
    expressions: *mut ExprContext,
    request: Request<'query>,
    /// Evaluates the request on a row of the child.
    row_program: Program<'query>,
    /// The sequential scans met so far, each with a program for its pages if it can have one.
    scans: Buffer<(*mut pg_sys::ScanState, Option<Program<'query>>), Context<'query>>,
    /// Which of them the last row came from.
    current_scan: usize,
    route: Route<'query>,
    page: Page<'query>,
    /// It starts at one, and follows the size of the values that the expressions make.
    rows_in_a_batch: usize,
    reads_pages: bool,
    pub batched_rows: usize,
    memory: Context<'query>,
}

impl<'query> Input<'query> {
    /// # Safety
    /// The request must be over the child's columns, and all of these must last as long as `memory`.
    pub unsafe fn new(
        child: *mut PlanState,
        expressions: *mut ExprContext,
        request: Request<'query>,
        memory: Context<'query>,
    ) -> Self {
        Self {
            child,
            expressions,
            // SAFETY: as the caller promises.
            row_program: unsafe { Program::for_rows(&request, expressions, memory) },
            request,
            scans: Buffer::new_in(memory),
            current_scan: 0,
            route: Route::new(memory),
            page: Page::new(memory),
            rows_in_a_batch: 1,
            reads_pages: super::ENABLE_SCAN.get(),
            batched_rows: 0,
            memory,
        }
    }

    /// Memory that lasts until the next batch or row. Whatever it held before is freed.
    pub fn fresh_row_memory(&mut self) -> Context<'_> {
        // SAFETY: the last borrow of it has ended.
        unsafe { reset_row_memory(self.expressions) }
    }

    /// Reads the child to its end.
    pub fn for_each_batch(&mut self, mut consume: impl FnMut(&mut Batch) -> Result<()>) -> Result<()> {
        // SAFETY: `new` was promised a child that has started. A row, and the page that it is on, last until the next.
        unsafe {
            while let Some(slot) = next_row(self.child) {
                self.consume_from(slot, &mut consume)?;
            }
        }
        Ok(())
    }

    /// Consumes a row, and all that follow it if it is from a sequential scan of a heap.
    ///
    /// # Safety
    /// The child must have just returned the row.
    pub unsafe fn consume_from(
        &mut self,
        slot: *mut TupleTableSlot,
        consume: &mut impl FnMut(&mut Batch) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            if self.reads_pages && self.consume_pages(consume)? {
                return Ok(());
            }
            reset_row_memory(self.expressions).enter(|| consume(&mut self.row_program.run(Rows::Slot(slot), 1)))
        }
    }

    /// Consumes the child's last row and those that follow it in its scan. Returns false if it is not on a heap page.
    unsafe fn consume_pages(&mut self, consume: &mut impl FnMut(&mut Batch) -> Result<()>) -> Result<bool> {
        // SAFETY: the caller has just had a row from the child, and the route leads to where it came from.
        unsafe {
            let Some(scan) = self.route.find_heap_scan(self.child) else { return Ok(false) };
            if self.scans.get(self.current_scan).is_none_or(|known| known.0 != scan) {
                self.current_scan = self.scans.iter().position(|known| known.0 == scan).unwrap_or_else(|| {
                    let program = Program::for_pages(&self.request, &self.route, scan, self.expressions, self.memory);
                    self.scans.push((scan, program));
                    self.scans.len() - 1
                });
            }
            if self.scans[self.current_scan].1.is_none() {
                return Ok(false);
            }

            // The scan has filtered and counted its current row already.
            self.page.take_rest(scan);
            self.consume_page(scan, 1, consume)?;
            while self.route.measure(|| self.page.take_next()) {
                self.consume_page(scan, 0, consume)?;
            }
            Ok(true)
        }
    }

    unsafe fn consume_page(
        &mut self,
        scan: *mut pg_sys::ScanState,
        already_passed: usize,
        consume: &mut impl FnMut(&mut Batch) -> Result<()>,
    ) -> Result<()> {
        let program = self.scans[self.current_scan].1.as_mut().expect("the scan has a program");
        let (len, mut start, mut passed) = (self.page.len(), 0, 0);
        // SAFETY: the caller has taken the page from this scan, which is at the end of the route.
        unsafe {
            while start < len {
                // A value in a TOAST table can be far larger than any so far.
                let count = if self.page.has_toast_pointers() { 1 } else { self.rows_in_a_batch.min(len - start) };
                let memory = reset_row_memory(self.expressions);
                passed += memory.enter(|| {
                    let rows = Rows::Page(self.page.rows(start..start + count));
                    let mut batch = self.route.measure(|| program.run(rows, already_passed.saturating_sub(start)));
                    rows.prefetch_more();
                    consume(&mut batch).map(|()| batch.rows().len())
                })?;
                self.rows_in_a_batch = (count * BATCH_BYTES / memory.allocated_bytes()).max(1);
                start += count;
            }
            self.page.lookahead.prefetch_rest();
            self.route.count_rows(scan, passed - already_passed, len - passed);
        }
        self.batched_rows += len;
        Ok(())
    }
}

/// # Safety
/// Nothing in the context's memory may be in use, and the result must not be used after the next reset.
unsafe fn reset_row_memory<'row>(expressions: *mut ExprContext) -> Context<'row> {
    // SAFETY: as the caller promises.
    unsafe {
        pg_sys::MemoryContextReset((*expressions).ecxt_per_tuple_memory);
        Context::new((*expressions).ecxt_per_tuple_memory)
    }
}

/// `ExecProcNode`, which is inline in C.
unsafe fn next_row(node: *mut PlanState) -> Option<*mut TupleTableSlot> {
    // SAFETY: the caller has a node that has started. The closure holds nothing to drop.
    unsafe {
        if !(*node).chgParam.is_null() {
            pg_sys::ExecReScan(node);
        }
        let next = (*node).ExecProcNode?;
        let slot = pg_sys::ffi::pg_guard_ffi_boundary(|| next(node));
        (!slot.is_null() && u32::from((*slot).tts_flags) & pg_sys::TTS_FLAG_EMPTY == 0).then_some(slot)
    }
}

/// Whether a table is stored as PostgreSQL's own are.
///
/// # Safety
/// The table must be open.
pub unsafe fn is_heap(table: pg_sys::Relation) -> bool {
    // SAFETY: as the caller promises.
    unsafe { (*table).rd_tableam == pg_sys::GetHeapamTableAmRoutine() }
}
