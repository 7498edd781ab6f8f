//! Moving a sequential scan to its next page, which the executor would do only on its way to a row.
//!
//! The scan is left as PostgreSQL leaves it, so it can go on from there. At the table's end it stays on its last page,
//! and PostgreSQL finds the end again for itself.

#[cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]
mod without_streams;

use pgrx::pg_sys::{self, HeapScanDescData};

#[cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]
use self::without_streams::read_next_page;
use crate::pg::memory::check_interrupts;

/// Pins the next page in place of the current one, and lists its visible rows. Returns false if there is none.
///
/// `map_page` starts as zero. It holds a pin on a page of the visibility map from one call to the next, until the last.
///
/// # Safety
/// It must be a forward scan of a whole heap, in page mode, that is on a page. Nothing may point into that page.
pub unsafe fn to_next_page(scan: &mut HeapScanDescData, map_page: &mut pg_sys::Buffer) -> bool {
    check_interrupts();
    // SAFETY: as the caller promises.
    unsafe {
        let has_moved = read_next_page(scan, map_page);
        pgrx::itemptr::item_pointer_set_all(&mut scan.rs_ctup.t_self, scan.rs_cblock, pg_sys::FirstOffsetNumber);
        has_moved
    }
}

#[cfg(not(any(feature = "pg14", feature = "pg15", feature = "pg16")))]
unsafe fn read_next_page(scan: &mut HeapScanDescData, _: &mut pg_sys::Buffer) -> bool {
    // SAFETY: the caller has a sequential scan, which has a stream. A stream that has ended says so at every call.
    unsafe {
        let buffer = pg_sys::read_stream_next_buffer(scan.rs_read_stream, std::ptr::null_mut());
        if buffer == pg_sys::InvalidBuffer as pg_sys::Buffer {
            return false;
        }
        pg_sys::ReleaseBuffer(std::mem::replace(&mut scan.rs_cbuf, buffer));
        scan.rs_cblock = pg_sys::BufferGetBlockNumber(buffer);
        pg_sys::heap_prepare_pagescan(std::ptr::from_mut(scan).cast());
    }
    true
}
