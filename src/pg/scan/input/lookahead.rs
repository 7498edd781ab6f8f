//! Guessing where in memory a scan's next page is, so that the CPU can fetch it early. A wrong guess only costs time.

use pgrx::pg_sys::{self, HeapScanDescData};

pub const PAGE_BYTES: usize = pg_sys::BLCKSZ as usize;

/// Asking about a page that is not in shared buffers takes a system call, so after one there is a pause of so many pages.
const PAUSE: usize = 256;

#[derive(Default)]
pub struct Lookahead {
    last_page: usize,
    pause: usize,
}

impl Lookahead {
    /// # Safety
    /// The scan must be on this page.
    #[inline]
    pub unsafe fn next_page(&mut self, scan: &HeapScanDescData, page: *const u8) -> *const u8 {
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
        page.wrapping_add(PAGE_BYTES)
    }
}

#[inline(always)]
pub fn prefetch(start: *const u8, offset: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(offset).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, offset);
}
