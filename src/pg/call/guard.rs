//! The boundary between PostgreSQL's errors and Rust's unwinding.
//!
//! pgrx turns an error into a panic and back, and on the way replaces whatever is not UTF-8 in its text. That garbles
//! names and quoted input in other encodings, so a copy of the error is kept here and raised instead.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;

use pgrx::PgLogLevel;
use pgrx::pg_sys::panic::{CaughtError, pgrx_extern_c_guard};
use pgrx::pg_sys::{self, ErrorData};

use crate::pg::memory::Context;

// These run while an error is being raised, where pgrx's wrappers must not catch it.
unsafe extern "C-unwind" {
    fn CopyErrorData() -> *mut ErrorData;
    fn FreeErrorData(error: *mut ErrorData);
    fn ThrowErrorData(error: *mut ErrorData);
    fn MemoryContextStrdup(context: pg_sys::MemoryContext, text: *const c_char) -> *mut c_char;
}

struct LastError<'call> {
    copy: Cell<*mut ErrorData>,
    context: Context<'call>,
}

/// Runs `work`, and turns any unwinding out of it into an ERROR.
///
/// # Safety
/// The Rust frames between PostgreSQL and this call must have nothing to drop.
#[inline(always)]
pub unsafe fn guard<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: as the caller promises. The callback is off PostgreSQL's stack before either it or `last` ends.
    unsafe {
        let last = LastError { copy: Cell::new(ptr::null_mut()), context: Context::current() };
        let (previous, arg) = (pg_sys::error_context_stack, (&raw const last).cast_mut().cast());
        let mut callback = pg_sys::ErrorContextCallback { previous, callback: Some(keep_error), arg };
        let result = pgrx_extern_c_guard(|| {
            pg_sys::error_context_stack = &raw mut callback;
            let result = catch_unwind(AssertUnwindSafe(work));
            pg_sys::error_context_stack = previous;
            result.map_err(|panic| match panic.downcast_ref() {
                Some(CaughtError::PostgresError(_)) if !last.copy.get().is_null() => last.copy.get(),
                _ => resume_unwind(panic),
            })
        });
        result.unwrap_or_else(|error| throw(error))
    }
}

/// PostgreSQL calls this for each message that it reports, of any level.
unsafe extern "C-unwind" fn keep_error(last: *mut c_void) {
    // SAFETY: `guard` passed its `LastError`, and a message is being reported.
    unsafe {
        let last = &*last.cast::<LastError>();
        let copy = last.context.enter(|| CopyErrorData());
        if (*copy).elevel == PgLogLevel::ERROR as c_int { last.copy.set(copy) } else { FreeErrorData(copy) }
    }
}

#[cold]
unsafe fn throw(error: *mut ErrorData) -> ! {
    // SAFETY: the caller has a copy of an ERROR, and nothing to drop.
    unsafe {
        // PostgreSQL keeps these three by pointer, for longer than the copy may last.
        (*error).domain = ptr::null();
        for name in [&mut (*error).filename, &mut (*error).funcname] {
            if !name.is_null() {
                *name = MemoryContextStrdup(pg_sys::ErrorContext, *name);
            }
        }
        ThrowErrorData(error);
    }
    unreachable!("an ERROR does not return")
}
