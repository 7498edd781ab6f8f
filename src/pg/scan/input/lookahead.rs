//! Guessing where in memory a scan's next page is, so that the CPU can fetch it early. A wrong guess only costs time.

use std::cell::Cell;

use pgrx::pg_sys::{self, HeapScanDescData};

use super::page::PAGE_BYTES;
use crate::sketch::prefetch;

const CACHE_LINE: usize = 64;

/// A CPU can have only a few dozen cache lines on their way. Asking for more stalls it, and holds up its other loads.
const STEP_BYTES: usize = 20 * CACHE_LINE;

/// Linux's default `fault_around_bytes`: how much memory one page fault maps.
const MAPPED_AT_ONCE: usize = 1 << 16;

/// Asking about a page that is not in shared buffers takes a system call, so after one there is a pause of so many pages.
const PAUSE: usize = 256;

#[derive(Default)]
pub struct Lookahead {
    last_page: usize,
    next_page: *const u8,
    /// How much of the next page has been asked for.
    asked_bytes: Cell<usize>,
    pause: usize,
}

impl Lookahead {
    /// Asks for this page if it was not guessed, and starts on the next one.
    ///
    /// # Safety
    /// The scan must be on this page.
    #[inline]
    pub unsafe fn arrive_at(&mut self, scan: &HeapScanDescData, page: *const u8) {
        // SAFETY: as the caller promises.
        let next = unsafe { self.guess(scan, page) };
        if std::mem::replace(&mut self.next_page, next) != page {
            prefetch_bytes(page, PAGE_BYTES);
        }
        self.asked_bytes.set(0);
        self.prefetch_more();
    }

    /// Asks for a little more of the next page. Call it before each piece of work, so that the two overlap.
    #[inline]
    pub fn prefetch_more(&self) {
        self.prefetch_up_to(PAGE_BYTES.min(self.asked_bytes.get() + STEP_BYTES));
    }

    #[inline]
    pub fn prefetch_rest(&self) {
        self.prefetch_up_to(PAGE_BYTES);
    }

    #[inline]
    fn prefetch_up_to(&self, end: usize) {
        let start = self.asked_bytes.replace(end);
        prefetch_bytes(self.next_page.wrapping_add(start), end - start);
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
