//! The visible rows of the heap page that a sequential scan is on.
//!
//! The scan has listed them in `rs_vistuples`, and its pin keeps them in place until it moves on.

use std::ops::Range;

use pgrx::pg_sys::{self, HeapScanDescData, HeapTupleHeader, ItemIdData, ScanState, TupleTableSlot};

use super::MAX_ROWS;
use crate::pg::memory::Context;
use crate::sketch::Buffer;

const PAGE_BYTES: usize = pg_sys::BLCKSZ as usize;
const PAGE_HEADER_BYTES: usize = 24;

pub struct Page<'query> {
    scan: *mut ScanState,
    start: *mut u8,
    /// The buffer after this one. Pages that were read in order often lie in order.
    prefetched: *mut u8,
    /// Where the first of the tuples is in `rs_vistuples`.
    first: usize,
    tuples: Buffer<HeapTupleHeader, Context<'query>>,
    /// The flags that any of them has.
    flags: u16,
    /// The fewest columns that any of them has.
    columns: usize,
}

impl<'query> Page<'query> {
    pub fn new(memory: Context<'query>) -> Self {
        let tuples = Buffer::with_capacity_in(MAX_ROWS, memory);
        Self {
            scan: std::ptr::null_mut(),
            start: std::ptr::null_mut(),
            prefetched: std::ptr::null_mut(),
            first: 0,
            tuples,
            flags: 0,
            columns: 0,
        }
    }

    /// Takes the scan's current row and all after it on the page, and counts them. The scan goes on from the next page.
    ///
    /// # Safety
    /// It must be a scan of a heap in page mode, and have just returned a row.
    #[allow(clippy::useless_conversion, reason = "the scan's indexes are signed before PostgreSQL 18")]
    pub unsafe fn take_rest(&mut self, scan: *mut ScanState) -> usize {
        // SAFETY: as the caller promises. The visible tuples' line pointers cannot change under a pin.
        unsafe {
            let position = &mut *(*scan).ss_currentScanDesc.cast::<HeapScanDescData>();
            (self.scan, self.first) = (scan, position.rs_cindex as usize);
            let numbers = &position.rs_vistuples[self.first..position.rs_ntuples as usize];
            position.rs_cindex = position.rs_ntuples - 1;
            self.start = pg_sys::BufferGetPage(position.rs_cbuf).cast();
            if self.start != self.prefetched {
                prefetch(self.start, 0..PAGE_BYTES);
            }
            self.prefetched = self.start.wrapping_add(PAGE_BYTES);
            self.prefetch_next(0);

            let (mut flags, mut columns) = (0, u16::MAX);
            self.tuples.clear();
            self.tuples.extend(numbers.iter().map(|&number| {
                let tuple: HeapTupleHeader = self.start.add(line_pointer(self.start, number).lp_off() as usize).cast();
                flags |= (*tuple).t_infomask;
                columns = columns.min((*tuple).t_infomask2 & pg_sys::HEAP_NATTS_MASK as u16);
                tuple
            }));
            (self.flags, self.columns) = (flags, columns.into());
            self.prefetch_next(1);
        }
        self.tuples.len()
    }

    /// Starts to load a quarter of what is likely the next page. Asking for all of it at once would stall the CPU.
    #[inline(always)]
    pub fn prefetch_next(&self, quarter: usize) {
        prefetch(self.prefetched, quarter * PAGE_BYTES / 4..(quarter + 1) * PAGE_BYTES / 4);
    }

    pub fn has_toast_pointers(&self) -> bool {
        u32::from(self.flags) & pg_sys::HEAP_HASEXTERNAL != 0
    }

    pub fn rows(&self, range: Range<usize>) -> PageRows<'_> {
        PageRows { page: self, first: self.first + range.start, tuples: &self.tuples[range] }
    }
}

/// A run of a page's visible rows.
#[derive(Clone, Copy)]
pub struct PageRows<'a> {
    page: &'a Page<'a>,
    first: usize,
    pub tuples: &'a [HeapTupleHeader],
}

impl PageRows<'_> {
    /// Whether every row has its first so many columns, and none has a null.
    pub fn all_have(self, columns: usize) -> bool {
        u32::from(self.page.flags) & pg_sys::HEAP_HASNULL == 0 && self.page.columns >= columns
    }

    /// Puts a row in the scan's own slot, as the scan would have.
    ///
    /// # Safety
    /// The scan must still be on this page. It may raise an error without pgrx's guard.
    #[inline]
    pub unsafe fn store(self, row: usize) -> *mut TupleTableSlot {
        unsafe extern "C-unwind" {
            fn ExecStoreBufferHeapTuple(
                tuple: pg_sys::HeapTuple,
                slot: *mut TupleTableSlot,
                buffer: pg_sys::Buffer,
            ) -> *mut TupleTableSlot;
        }
        // SAFETY: as the caller promises. The scan's current tuple has the table and the block number already.
        unsafe {
            let scan = self.page.scan;
            let position = (*scan).ss_currentScanDesc.cast::<HeapScanDescData>();
            let number = (*position).rs_vistuples[self.first + row];
            let tuple = &raw mut (*position).rs_ctup;
            (*tuple).t_data = self.tuples[row];
            (*tuple).t_len = line_pointer(self.page.start, number).lp_len();
            (*tuple).t_self.ip_posid = number;
            ExecStoreBufferHeapTuple(tuple, (*scan).ss_ScanTupleSlot, (*position).rs_cbuf)
        }
    }
}

#[inline(always)]
unsafe fn line_pointer(page: *mut u8, number: pg_sys::OffsetNumber) -> ItemIdData {
    // SAFETY: the caller has the number of a tuple on this page. Numbers start at 1.
    unsafe { page.add(PAGE_HEADER_BYTES).cast::<ItemIdData>().add(usize::from(number) - 1).read() }
}

#[inline(always)]
fn prefetch(page: *const u8, bytes: Range<usize>) {
    #[cfg(target_arch = "x86_64")]
    for offset in bytes.step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: a prefetch is only a hint, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(page.wrapping_add(offset).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (page, bytes);
}
