//! The next page before PostgreSQL 17, whose scans have no read stream.
//!
//! These versions make a call for each row of a page, even where vacuum has marked them all visible, and that is an
//! eighth of the time that a sketch takes. So such a page's rows are listed here, with the shortcut that 17 takes.

use pgrx::pg_sys::{self, BlockNumber, HeapScanDescData};

use crate::pg::scan::input::page::{HEADER_BYTES, line_pointers};

/// # Safety
/// As for [`super::to_next_page`].
pub unsafe fn read_next_page(scan: &mut HeapScanDescData, map_page: &mut pg_sys::Buffer) -> bool {
    // SAFETY: as the caller promises.
    unsafe {
        let Some(block) = take_next_block(scan) else {
            if *map_page != pg_sys::InvalidBuffer as pg_sys::Buffer {
                pg_sys::ReleaseBuffer(std::mem::take(map_page));
            }
            return false;
        };
        // The visibility map spares reading other pages twice. It may be out of date, so the page's own mark decides.
        let is_likely = can_trust_marks(scan)
            && u32::from(pg_sys::visibilitymap_get_status(scan.rs_base.rs_rd, block, map_page))
                & pg_sys::VISIBILITYMAP_ALL_VISIBLE
                != 0;
        if !(is_likely && read_if_all_visible(scan, block)) {
            pg_sys::heapgetpage(std::ptr::from_mut(scan).cast(), block);
        }
    }
    true
}

unsafe fn take_next_block(scan: &mut HeapScanDescData) -> Option<BlockNumber> {
    // pgrx has no binding for it.
    unsafe extern "C-unwind" {
        fn ss_report_location(table: pg_sys::Relation, block: BlockNumber);
    }
    let (table, shared) = (scan.rs_base.rs_rd, scan.rs_base.rs_parallel);
    // SAFETY: the scan has started. Once a parallel scan has no block left, it says so at every call.
    unsafe {
        if !shared.is_null() {
            let block = pg_sys::table_block_parallelscan_nextpage(table, scan.rs_parallelworkerdata, shared.cast());
            return (block != pg_sys::InvalidBlockNumber).then_some(block);
        }
        // A synchronized scan joins others wherever they are, wraps round, and tells later ones where it is.
        let block = (scan.rs_cblock + 1) % scan.rs_nblocks;
        if scan.rs_base.rs_flags & pg_sys::ScanOptions::SO_ALLOW_SYNC != 0 {
            pg_sys::ffi::pg_guard_ffi_boundary(|| ss_report_location(table, block));
        }
        (block != scan.rs_startblock).then_some(block)
    }
}

/// Whether `heapgetpage` would take a marked page's rows with no check that can fail.
unsafe fn can_trust_marks(scan: &HeapScanDescData) -> bool {
    // SAFETY: a scan has a snapshot, and a backend has one thread.
    unsafe {
        // A standby may replay a mark that its own snapshots are too old for.
        !(*scan.rs_base.rs_snapshot).takenDuringRecovery
            && pg_sys::XactIsoLevel != pg_sys::XACT_SERIALIZABLE as i32
            && pg_sys::old_snapshot_threshold < 0
    }
}

/// Moves to the block, and returns whether it could list the rows.
unsafe fn read_if_all_visible(scan: &mut HeapScanDescData, block: BlockNumber) -> bool {
    // SAFETY: the scan has a pin, and the table has this block. An error leaves it with none to release twice.
    unsafe {
        pg_sys::ReleaseBuffer(std::mem::replace(&mut scan.rs_cbuf, pg_sys::InvalidBuffer as pg_sys::Buffer));
        let (fork, mode) = (pg_sys::ForkNumber::MAIN_FORKNUM, pg_sys::ReadBufferMode::RBM_NORMAL);
        scan.rs_cbuf = pg_sys::ReadBufferExtended(scan.rs_base.rs_rd, fork, block, mode, scan.rs_strategy);
        scan.rs_cblock = block;

        pg_sys::LockBuffer(scan.rs_cbuf, pg_sys::BUFFER_LOCK_SHARE as i32);
        let page = pg_sys::BufferGetPage(scan.rs_cbuf);
        let pg_sys::PageHeaderData { pd_flags, pd_lower, .. } = *page.cast();
        let is_all_visible = u32::from(pd_flags) & pg_sys::PD_ALL_VISIBLE != 0;
        if is_all_visible {
            // `PageGetMaxOffsetNumber`, which pgrx lacks for PostgreSQL 16.
            let len = usize::from(pd_lower).saturating_sub(HEADER_BYTES) / size_of::<pg_sys::ItemIdData>();
            let items = std::slice::from_raw_parts(line_pointers(page.cast()).cast(), len);
            scan.rs_ntuples = list_rows(items, &mut scan.rs_vistuples) as i32;
        }
        pg_sys::LockBuffer(scan.rs_cbuf, pg_sys::BUFFER_LOCK_UNLOCK as i32);
        is_all_visible
    }
}

/// Lists the numbers of the line pointers that have a row, and counts them.
fn list_rows(items: &[u32], numbers: &mut [pg_sys::OffsetNumber]) -> usize {
    // `lp_flags` is the middle two bits, in either byte order. pgrx would read it a byte at a time.
    let has_row = |item: &u32| item >> 15 & 3 == pg_sys::LP_NORMAL;
    let numbers = &mut numbers[..items.len()];
    // On most pages they all do, and then both loops run in vectors.
    numbers.iter_mut().zip(pg_sys::FirstOffsetNumber..).for_each(|(place, number)| *place = number);
    if items.iter().fold(true, |all, item| all & has_row(item)) {
        return items.len();
    }
    items.iter().enumerate().fold(0, |len, (index, item)| {
        numbers[len] = numbers[index];
        len + usize::from(has_row(item))
    })
}
