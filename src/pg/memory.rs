//! PostgreSQL's memory contexts as the core's allocator.
//!
//! Memory taken this way counts toward `work_mem`, and goes when its context does,
//! so nothing leaks when an error skips the destructors.

use std::alloc::Layout;
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{Ordering, compiler_fence};

use allocator_api2::alloc::{AllocError, Allocator};
use allocator_api2::boxed::Box;
use pgrx::pg_sys;

use super::error::Failure;
use crate::sketch::Host;

// Neither raises an error as called here, so they can do without pgrx's `sigsetjmp`.
unsafe extern "C" {
    fn MemoryContextAllocExtended(context: pg_sys::MemoryContext, size: usize, flags: c_int) -> *mut c_void;
    fn pfree(pointer: *mut c_void);
}

const PALLOC_ALIGNMENT: usize = pg_sys::MAXIMUM_ALIGNOF as usize;
const CACHE_LINE: usize = 64;

/// Smaller chunks are rounded up to a power of two, so padding them could double them.
const LARGEST_SMALL_CHUNK: usize = 8192;

/// A memory context that is neither reset nor deleted for `'memory`.
#[derive(Clone, Copy)]
pub struct Context<'memory>(pg_sys::MemoryContext, PhantomData<&'memory ()>);

impl<'memory> Context<'memory> {
    /// # Safety
    /// The context must last, and not be reset, for `'memory`.
    pub unsafe fn new(context: pg_sys::MemoryContext) -> Self {
        Self(context, PhantomData)
    }

    /// The context that PostgreSQL allocates in just now.
    ///
    /// # Safety
    /// As for [`Self::new`].
    #[inline(always)]
    pub unsafe fn current() -> Self {
        // SAFETY: as the caller promises. A backend has one thread.
        unsafe { Self::new(pg_sys::CurrentMemoryContext) }
    }

    /// Gives the value to the context. Its destructor never runs.
    pub fn leak<T>(self, value: T) -> &'memory mut T {
        Box::leak(Box::new_in(value, self))
    }

    /// Does some work in a context of its own, which is then freed. After an error it goes when this one does.
    pub fn with_temporary_child<T>(self, work: impl FnOnce(Context<'_>) -> T) -> T {
        use pg_sys::{ALLOCSET_DEFAULT_INITSIZE, ALLOCSET_DEFAULT_MAXSIZE};
        // SAFETY: the result cannot borrow from the child, whose lifetime it does not know.
        unsafe {
            let (first_block, largest_block) = (ALLOCSET_DEFAULT_INITSIZE as usize, ALLOCSET_DEFAULT_MAXSIZE as usize);
            let child = Context::new(pg_sys::AllocSetContextCreateInternal(
                self.0,
                c"ams".as_ptr(),
                0,
                first_block,
                largest_block,
            ));
            let result = child.enter(|| work(child));
            pg_sys::MemoryContextDelete(child.0);
            result
        }
    }

    /// The size of its blocks, which is never zero.
    #[inline]
    pub fn allocated_bytes(self) -> usize {
        // SAFETY: the context is live.
        unsafe { (*self.0).mem_allocated }.max(1)
    }

    /// Runs PostgreSQL code so that it allocates here.
    pub fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: both contexts are live. After an error, PostgreSQL picks the context itself.
        unsafe {
            let before = pg_sys::MemoryContextSwitchTo(self.0);
            let result = work();
            pg_sys::MemoryContextSwitchTo(before);
            result
        }
    }
}

/// Frees a chunk that PostgreSQL allocated.
///
/// # Safety
/// It must be the start of a live chunk that nothing uses any more.
pub unsafe fn free<T>(chunk: *mut T) {
    // SAFETY: as the caller promises.
    unsafe { pfree(chunk.cast()) }
}

/// The alignment to pad to, where `palloc`'s own falls short.
///
/// Vector loads are up to twice as fast within a cache line. Bytes are never padded, so they can become a datum.
fn padded_alignment(layout: Layout) -> Option<usize> {
    let is_long_run_of_numbers = layout.align() > 1 && layout.size() >= LARGEST_SMALL_CHUNK;
    let alignment = if is_long_run_of_numbers { layout.align().max(CACHE_LINE) } else { layout.align() };
    (alignment > PALLOC_ALIGNMENT).then_some(alignment)
}

// SAFETY: chunks stay put until they are freed or their context ends, and copies share the context.
unsafe impl Allocator for Context<'_> {
    #[inline]
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let padding = padded_alignment(layout);
        let flags = (pg_sys::MCXT_ALLOC_HUGE | pg_sys::MCXT_ALLOC_NO_OOM) as c_int;
        // SAFETY: the context is live, and these flags turn failure into a null pointer.
        let chunk = unsafe { MemoryContextAllocExtended(self.0, layout.size() + padding.unwrap_or(0), flags) };
        // Returning `AllocError` would make collections abort the process.
        let mut start = NonNull::new(chunk.cast::<u8>()).unwrap_or_else(|| Failure::OutOfMemory(layout.size()).raise());
        if let Some(alignment) = padding {
            // SAFETY: both addresses are multiples of a word, so the padding holds one, for `deallocate`.
            unsafe {
                start = start.add(alignment - start.addr().get() % alignment);
                start.cast().sub(1).write(chunk);
            }
        }
        Ok(NonNull::slice_from_raw_parts(start, layout.size()))
    }

    #[inline]
    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: the same layout gives the same padding as in `allocate`.
        unsafe {
            free(if padded_alignment(layout).is_some() { start.cast().sub(1).read() } else { start.as_ptr() });
        }
    }
}

impl Host for Context<'_> {
    #[inline]
    fn check_interrupts(self) {
        check_interrupts();
    }
}

/// Raises an error if the statement has been cancelled.
#[inline]
pub fn check_interrupts() {
    // A signal handler sets the flag, and pgrx's read of it is not volatile, so a loop could read it just once.
    compiler_fence(Ordering::SeqCst);
    pgrx::check_for_interrupts!();
}
