//! Letting each parallel worker take longer runs of a table's pages.
//!
//! A worker is a new process, so the kernel must map each shared buffer that it touches, and unmap it when it exits.
//! Linux maps 64 kB around each fault. Where workers take turns every few pages, each maps many of the others' pages,
//! and for a scan as fast as ours that is a tenth of the time. Long runs also make the next page easier to guess.

use pgrx::pg_sys::{self, HeapScanDescData};

/// In a run of this many pages, what is mapped twice is under 1%.
const LONGEST_RUN: u64 = 1024;

/// Sets how many pages this process takes when it next asks for some. Any number is correct, at any time.
///
/// # Safety
/// The scan must have read a page.
#[inline]
pub unsafe fn lengthen_runs(scan: &HeapScanDescData) {
    // SAFETY: a parallel scan has this private state, and any other has a null pointer.
    if let Some(worker) = unsafe { scan.rs_parallelworkerdata.as_mut() } {
        let pages_left = u64::from(scan.rs_nblocks).saturating_sub(worker.phsw_nallocated);
        // SAFETY: it only reads a setting, which workers inherit.
        let most_processes = 1 + unsafe { pg_sys::max_parallel_workers_per_gather } as u64;
        // Runs shrink with what is left, so that the processes end together. Near the end PostgreSQL halves them again.
        let run = (pages_left / (2 * most_processes)).min(LONGEST_RUN);
        worker.phsw_chunk_size = worker.phsw_chunk_size.max(run as u32);
    }
}
