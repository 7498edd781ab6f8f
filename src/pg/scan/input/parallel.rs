//! Letting each parallel worker take longer runs of a table's pages.
//!
//! A worker is a new process, so the kernel must map each shared buffer that it touches, and unmap it when it exits.
//! Linux maps 64 kB around each fault. Where workers take turns every few pages, each maps many of the others' pages,
//! and for a scan as fast as ours that is a tenth of the time. Long runs also make the next page easier to guess.

use pgrx::pg_sys::{self, HeapScanDescData};

/// In a run of this many pages, what is mapped twice is under 1%.
const LONGEST_RUN: u64 = 1024;

/// After so many pages with no read, the table is taken to be in shared buffers. A read stream reads many at a time.
const PAGES_WITHOUT_READS: u32 = 32;

/// Runs stay short while the table is being read in. Workers take free buffers in turn, so long runs would mingle
/// distant parts of it in memory, and in every later scan each worker would map the other's pages.
#[derive(Default)]
pub struct Runs {
    reads: i64,
    pages_since_read: u32,
}

impl Runs {
    /// Sets how many pages this process takes when it next asks for some. Any number is correct, at any time.
    ///
    /// # Safety
    /// The scan must have just moved to a page.
    #[inline]
    pub unsafe fn lengthen(&mut self, scan: &HeapScanDescData) {
        // SAFETY: a parallel scan has this private state, and any other has a null pointer.
        let Some(worker) = (unsafe { scan.rs_parallelworkerdata.as_mut() }) else { return };
        // SAFETY: a backend has one thread, and workers inherit the setting.
        let (reads, most_workers) =
            unsafe { (pg_sys::pgBufferUsage.shared_blks_read, pg_sys::max_parallel_workers_per_gather) };
        let has_read = std::mem::replace(&mut self.reads, reads) != reads;
        self.pages_since_read = if has_read { 0 } else { self.pages_since_read.saturating_add(1) };
        if self.pages_since_read >= PAGES_WITHOUT_READS {
            // Runs shrink with what is left, so that the processes end together. Near the end PostgreSQL halves them again.
            let pages_left = u64::from(scan.rs_nblocks).saturating_sub(worker.phsw_nallocated);
            let run = (pages_left / (2 * (1 + most_workers as u64))).min(LONGEST_RUN);
            worker.phsw_chunk_size = worker.phsw_chunk_size.max(run as u32);
        }
    }
}
