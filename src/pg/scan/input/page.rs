//! The visible rows of the heap page that a sequential scan is on.
//!
//! The scan has listed them in `rs_vistuples`, and its pin keeps them in place until it moves on.

use std::mem::offset_of;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use pgrx::pg_sys::{
    self, HeapScanDescData, HeapTupleHeader, HeapTupleHeaderData, ItemIdData, ScanState, TupleTableSlot,
};

use super::lookahead::Lookahead;
use super::parallel::Runs;
use super::{MAX_ROWS, advance};
use crate::pg::memory::Context;
use crate::sketch::{Buffer, collect};

pub const PAGE_BYTES: usize = pg_sys::BLCKSZ as usize;
pub const HEADER_BYTES: usize = 24;

/// The last eight bytes of a tuple's fixed header, which one load fetches.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct HeaderEnd {
    _line_number: u16,
    infomask2: u16,
    infomask: u16,
    data_offset: u8,
    _null_bits: u8,
}

const HEADER_END_OFFSET: usize = offset_of!(HeapTupleHeaderData, t_infomask2) - offset_of!(HeaderEnd, infomask2);

pub struct Page<'query> {
    scan: *mut ScanState,
    start: *mut u8,
    pub lookahead: Lookahead,
    runs: Runs,
    map_page: pg_sys::Buffer,
    /// Where the first of the tuples is in `rs_vistuples`.
    first: usize,
    len: usize,
    tuples: Buffer<HeapTupleHeader, Context<'query>>,
    /// The flags that any of them has.
    flags: u16,
    /// Each of them has at least so many columns.
    columns: usize,
    /// Where their values start, if that is the same in all.
    data_offset: Option<u8>,
    /// If any has a null: a bit for each of the first eight columns, set if none has one there.
    never_null: u8,
}

impl<'query> Page<'query> {
    pub fn new(memory: Context<'query>) -> Self {
        let tuples = collect([std::ptr::null_mut(); MAX_ROWS], memory);
        Self {
            scan: std::ptr::null_mut(),
            start: std::ptr::null_mut(),
            lookahead: Lookahead::default(),
            runs: Runs::default(),
            map_page: 0,
            first: 0,
            len: 0,
            tuples,
            flags: 0,
            columns: 0,
            data_offset: None,
            never_null: 0,
        }
    }

    /// Takes the scan's current row and all after it on the page. The scan goes on from the next page.
    ///
    /// # Safety
    /// It must be a forward scan of a whole heap, in page mode, and have just returned a row.
    pub unsafe fn take_rest(&mut self, scan: *mut ScanState) {
        self.scan = scan;
        // SAFETY: as the caller promises.
        unsafe { self.take_from((*self.position()).rs_cindex as usize) }
    }

    /// Moves the same scan on, and takes all of that page. Returns false if there is none.
    ///
    /// # Safety
    /// The scan must not have moved since the last page was taken, and no row of that page may be in use.
    pub unsafe fn take_next(&mut self) -> bool {
        // SAFETY: as the caller promises.
        unsafe {
            // Otherwise the slot would keep its page pinned, and so keep vacuum from it.
            let slot = (*self.scan).ss_ScanTupleSlot;
            (*(*slot).tts_ops).clear.expect("a slot can be cleared")(slot);
            let has_moved = advance::to_next_page(&mut *self.position(), &mut self.map_page);
            if has_moved {
                self.take_from(0);
            }
            has_moved
        }
    }

    unsafe fn position(&self) -> *mut HeapScanDescData {
        // SAFETY: the caller has given it a scan.
        unsafe { (*self.scan).ss_currentScanDesc.cast() }
    }

    unsafe fn take_from(&mut self, first: usize) {
        // SAFETY: the caller's scan is on a page. The visible tuples' line pointers cannot change under a pin.
        unsafe {
            let position = &mut *self.position();
            let numbers = &position.rs_vistuples[first..position.rs_ntuples as usize];
            // The scan goes on from the index after this one, in the same wrapping arithmetic.
            position.rs_cindex = position.rs_ntuples.wrapping_sub(1);
            self.runs.lengthen(position);
            (self.first, self.len, self.start) = (first, numbers.len(), pg_sys::BufferGetPage(position.rs_cbuf).cast());

            self.lookahead.arrive_at(position, self.start);
            let (start, tuples) = (self.start, &mut self.tuples[..numbers.len()]);
            let (mut any, mut all) = (0, u64::MAX);
            for (place, &number) in tuples.iter_mut().zip(numbers) {
                let tuple: HeapTupleHeader = start.add(line_pointer(start, number).lp_off() as usize).cast();
                let header_end = tuple.byte_add(HEADER_END_OFFSET).cast::<u64>().read();
                (any, all, *place) = (any | header_end, all & header_end, tuple);
            }
            let [any, all]: [HeaderEnd; 2] = bytemuck::cast([any, all]);
            // The AND of the tuples' column counts is no larger than any of them.
            (self.flags, self.columns) = (any.infomask, usize::from(all.infomask2) & pg_sys::HEAP_NATTS_MASK as usize);
            self.data_offset = (any.data_offset == all.data_offset).then_some(any.data_offset);
            if u32::from(self.flags) & pg_sys::HEAP_HASNULL != 0 {
                self.never_null = tuples.iter().fold(u8::MAX, |bits, &tuple| bits & present_bits(tuple, 0));
            }
        }
    }

    pub fn len(&self) -> usize {
        self.len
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
    /// See [`Lookahead::prefetch_more`].
    #[inline]
    pub fn prefetch_more(self) {
        self.page.lookahead.prefetch_more();
    }

    /// Whether every row surely has a value for the attribute at this index.
    pub fn all_have(self, index: usize) -> bool {
        let has_no_nulls = u32::from(self.page.flags) & pg_sys::HEAP_HASNULL == 0;
        index < self.page.columns && (has_no_nulls || self.page.never_null.unbounded_shr(index as u32) & 1 == 1)
    }

    /// Calls `work` with each row's place in `out` and the start of its values.
    #[inline(always)]
    pub fn zip_data<T>(self, out: &mut [T], mut work: impl FnMut(&mut T, *const u8)) {
        let places = out.iter_mut().zip(self.tuples);
        // SAFETY: the tuples are on a pinned page, and each header says how long it is.
        unsafe {
            match self.page.data_offset {
                Some(offset) => places.for_each(|(place, tuple)| work(place, tuple.byte_add(offset.into()).cast())),
                None => places.for_each(|(place, &tuple)| work(place, tuple.byte_add((*tuple).t_hoff.into()).cast())),
            }
        }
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
            let position = self.page.position();
            let number = (*position).rs_vistuples[self.first + row];
            let tuple = &raw mut (*position).rs_ctup;
            (*tuple).t_data = self.tuples[row];
            (*tuple).t_len = line_pointer(self.page.start, number).lp_len();
            (*tuple).t_self.ip_posid = number;
            ExecStoreBufferHeapTuple(tuple, (*scan).ss_ScanTupleSlot, (*position).rs_cbuf)
        }
    }
}

/// A byte of the tuple's null bitmap, in which a bit is set for each value that is not null.
///
/// # Safety
/// The byte must be the first, or cover an attribute that the tuple has.
#[inline(always)]
pub unsafe fn present_bits(tuple: HeapTupleHeader, byte: usize) -> u8 {
    // SAFETY: as the caller promises. Without a bitmap this reads the header's padding, which saves a branch.
    unsafe {
        let has_nulls = u32::from((*tuple).t_infomask) & pg_sys::HEAP_HASNULL != 0;
        *(&raw const (*tuple).t_bits).cast::<u8>().add(byte * usize::from(has_nulls))
            | u8::from(has_nulls).wrapping_sub(1)
    }
}

#[inline(always)]
unsafe fn line_pointer(page: *mut u8, number: pg_sys::OffsetNumber) -> ItemIdData {
    // SAFETY: the caller has the number of a tuple on this page. Numbers start at 1.
    unsafe { line_pointers(page).add(usize::from(number) - 1).read() }
}

#[inline(always)]
pub fn line_pointers(page: *mut u8) -> *const ItemIdData {
    page.wrapping_add(HEADER_BYTES).cast()
}
