//! Guessing where in memory a scan's next page is, so that the CPU can fetch it early. A wrong guess only costs time.

use pgrx::pg_sys::{self, HeapScanDescData};

use super::page::PAGE_BYTES;
use crate::sketch::prefetch;

pub const CACHE_LINE: usize = 64;

/// Linux's default `fault_around_bytes`: how much memory one page fault maps.
const MAPPED_AT_ONCE: usize = 1 << 16;

/// Asking about a page that is not in shared buffers takes a system call, so after one there is a pause of so many pages.
const PAUSE: usize = 256;

#[derive(Default)]
pub struct Lookahead {
    last_page: usize,
    last_guess: *const u8,
    pause: usize,
}

impl Lookahead {
    /// Asks for this page if it was not guessed, and for the next one's line pointers. Its rows are left to the caller.
    ///
    /// # Safety
    /// The scan must be on this page.
    #[inline]
    pub unsafe fn next_page(&mut self, scan: &HeapScanDescData, page: *const u8) -> *const u8 {
        // SAFETY: as the caller promises.
        let next = unsafe { self.guess(scan, page) };
        if std::mem::replace(&mut self.last_guess, next) != page {
            prefetch_bytes(page, PAGE_BYTES);
        }
        prefetch_bytes(next, PAGE_BYTES / 8);
        next
    }

    /// Asks for all of the next page. That makes up for prefetches that were dropped, or that missed rows of other lengths.
    #[inline]
    pub fn ask_again(&self) {
        prefetch_bytes(self.last_guess, PAGE_BYTES);
    }

    #[inline]
    unsafe fn guess(&mut self, scan: &HeapScanDescData, page: *const u8) -> *const u8 {
        // Pages that were read in order often lie in order.
        let is_in_order = page.addr() == std::mem::replace(&mut self.last_page, page.addr()) + PAGE_BYTES;
        self.pause = self.pause.saturating_sub(1);
        if !is_in_order && self.pause == 0 && scan.rs_cblock + 1 < scan.rs_nblocks {
            // SAFETY: the table has that block. The buffer is not pinned, so only its address is used.
            unsafe {
                let next =
                    pg_sys::PrefetchBuffer(scan.rs_base.rs_rd, pg_sys::ForkNumber::MAIN_FORKNUM, scan.rs_cblock + 1);
                if next.recent_buffer != pg_sys::InvalidBuffer as pg_sys::Buffer {
                    return pg_sys::BufferGetPage(next.recent_buffer).cast();
                }
            }
            self.pause = PAUSE;
        }
        if is_in_order {
            map_early(page.wrapping_add(3 * PAGE_BYTES));
        }
        page.wrapping_add(PAGE_BYTES)
    }
}

#[inline]
fn prefetch_bytes(start: *const u8, len: usize) {
    (0..len).step_by(CACHE_LINE).for_each(|offset| prefetch(start.wrapping_add(offset)));
}

/// A CPU drops a prefetch of memory that the process has yet to map, and a parallel worker starts with none mapped.
/// So this reads a byte of each stretch of shared buffers a little before the scan gets there.
#[inline]
fn map_early(address: *const u8) {
    // SAFETY: the two are set when the server starts. Shared buffers can always be read, and the byte is not used.
    unsafe {
        let offset = address.addr().wrapping_sub(pg_sys::BufferBlocks.addr());
        if address.addr() % MAPPED_AT_ONCE < PAGE_BYTES && offset < pg_sys::NBuffers as usize * PAGE_BYTES {
            address.read_volatile();
        }
    }
}
