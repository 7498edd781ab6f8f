//! Planning and running a query, and reading its columns as keys.

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

use pgrx::pg_sys::{self, DestReceiver, Node, PlannedStmt, Query, QueryDesc, TupleTableSlot};

use crate::join::{Rows, Visitor};
use crate::pg::call::guard;
use crate::pg::datum::list;
use crate::pg::error::{Failure, Result};
use crate::pg::key::KeyReader;
use crate::pg::memory::Context;
use crate::pg::scan::{Batch, Input, Request};

/// How many rows are gathered before they are passed on.
const ROWS_AT_ONCE: usize = 256;

/// While this lives the transaction is read-only, so that a function in a filter cannot write.
pub struct ReadOnly(bool);

impl ReadOnly {
    pub fn begin() -> Self {
        // SAFETY: a backend has one thread.
        Self(unsafe { std::ptr::replace(&raw mut pg_sys::XactReadOnly, true) })
    }
}

impl Drop for ReadOnly {
    fn drop(&mut self) {
        // SAFETY: a backend has one thread.
        unsafe { pg_sys::XactReadOnly = self.0 }
    }
}

/// A query that can be run again and again.
pub struct Plan<'a> {
    statement: *mut PlannedStmt,
    /// What monitoring tools show for it.
    text: &'a CStr,
}

impl<'a> Plan<'a> {
    /// # Safety
    /// It must be a rewritten `SELECT`, which this takes apart. The current memory context must outlive the plan.
    pub unsafe fn new(query: *mut Query, text: &'a CStr) -> Self {
        // SAFETY: as the caller promises.
        let statement =
            unsafe { pg_sys::pg_plan_query(query, text.as_ptr(), pg_sys::CURSOR_OPT_PARALLEL_OK as c_int, null_mut()) };
        Self { statement, text }
    }

    pub fn estimated_rows(&self) -> f64 {
        // SAFETY: a statement has a plan.
        unsafe { (*(*self.statement).planTree).plan_rows }
    }

    /// Runs it in the snapshot of the calling statement, and visits all its rows.
    pub fn run(&self, visit: &mut Visitor) -> Result<()> {
        let base = DestReceiver {
            receiveSlot: Some(receive),
            rStartup: Some(start),
            rShutdown: Some(stop),
            rDestroy: Some(stop),
            mydest: pg_sys::CommandDest::DestNone,
        };
        let mut receiver = Receiver {
            base,
            input: None,
            keys: KeyColumns { readers: Vec::new(), columns: Vec::new(), len: 0, visit },
        };
        let receiver = &raw mut receiver;
        // SAFETY: this is the executor's usual sequence. What is in its memory is dropped before it ends.
        unsafe {
            let snapshot = pg_sys::GetActiveSnapshot();
            let query = pg_sys::CreateQueryDesc(
                self.statement,
                self.text.as_ptr(),
                snapshot,
                null_mut(),
                receiver.cast(),
                null_mut(),
                null_mut(),
                0,
            );
            pg_sys::ExecutorStart(query, 0);
            (*receiver).prepare(&*query)?;
            #[cfg(not(feature = "pg18"))]
            pg_sys::ExecutorRun(query, pg_sys::ScanDirection::ForwardScanDirection, 0, true);
            #[cfg(feature = "pg18")]
            pg_sys::ExecutorRun(query, pg_sys::ScanDirection::ForwardScanDirection, 0);
            (*receiver).keys.pass_on()?;
            (*receiver).keys.readers.clear();
            (*receiver).input = None;
            pg_sys::ExecutorFinish(query);
            pg_sys::ExecutorEnd(query);
            pg_sys::FreeQueryDesc(query);
        }
        Ok(())
    }
}

#[repr(C)]
struct Receiver<'query, 'visit> {
    base: DestReceiver,
    input: Option<Input<'query>>,
    keys: KeyColumns<'query, 'visit>,
}

impl Receiver<'_, '_> {
    /// # Safety
    /// The query must have started, and this must let go of its input and readers before the query ends.
    unsafe fn prepare(&mut self, query: &QueryDesc) -> Result<()> {
        // SAFETY: as the caller promises. The executor has left out junk columns, if the plan has any.
        unsafe {
            let memory = Context::new((*query.estate).es_query_cxt);
            let mut request = Request::new(memory);
            let columns = list::pointers::<pg_sys::TargetEntry>((*(*query.planstate).plan).targetlist);
            for column in columns.filter(|&column| !(*column).resjunk) {
                let column: *mut Node = pg_sys::makeVarFromTargetEntry(pg_sys::INDEX_VAR as _, column).cast();
                self.keys.readers.push(KeyReader::new(pg_sys::exprType(column), pg_sys::Oid::INVALID, memory)?);
                self.keys.columns.push(Vec::new());
                request.grouped.push(column);
            }
            self.input = Some(Input::new(query.planstate, pg_sys::CreateExprContext(query.estate), request, memory));
            Ok(())
        }
    }
}

struct KeyColumns<'query, 'visit> {
    readers: Vec<KeyReader<'query>>,
    columns: Vec<Vec<Option<u64>>>,
    len: usize,
    visit: &'visit mut Visitor<'visit>,
}

impl KeyColumns<'_, '_> {
    fn add_batch(&mut self, batch: &Batch) -> Result<()> {
        let prefetch_more = batch.prefetcher();
        for (index, (reader, keys)) in self.readers.iter_mut().zip(&mut self.columns).enumerate() {
            prefetch_more();
            let values = batch.grouped_column(index);
            // SAFETY: the reader was made for this column's type.
            unsafe { reader.read_all(batch.rows().iter().map(|&row| values.get(usize::from(row))), keys) }?;
        }
        self.len += batch.rows().len();
        if self.len >= ROWS_AT_ONCE { self.pass_on() } else { Ok(()) }
    }

    fn pass_on(&mut self) -> Result<()> {
        (self.visit)(Rows { len: std::mem::take(&mut self.len), columns: &self.columns })?;
        self.columns.iter_mut().for_each(Vec::clear);
        Ok(())
    }
}

/// Takes the row and, as the sketch scan does, the rest of its scan.
unsafe extern "C-unwind" fn receive(slot: *mut TupleTableSlot, receiver: *mut DestReceiver) -> bool {
    // SAFETY: the executor passes our receiver, and the row that its plan has just returned.
    unsafe {
        guard(|| {
            let Receiver { input, keys, .. } = &mut *receiver.cast();
            let input: &mut Input = input.as_mut().expect("the receiver is prepared");
            input
                .consume_from(slot, &mut |batch| keys.add_batch(batch))
                .unwrap_or_else(|failure| Failure::raise(failure));
        });
    }
    true
}

extern "C-unwind" fn start(_: *mut DestReceiver, _operation: c_int, _: pg_sys::TupleDesc) {}

extern "C-unwind" fn stop(_: *mut DestReceiver) {}
