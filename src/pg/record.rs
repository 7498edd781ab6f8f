//! Returning a row from a function with OUT parameters.

use std::ptr;

use pgrx::pg_sys::{self, Datum};

use super::call::{Call, Site};
use super::error::Result;
use super::memory::Context;

/// The row type that the function is declared to return.
pub struct ResultType(pg_sys::TupleDesc);

impl Site for ResultType {
    fn new(call: Call, context: Context) -> Result<Self> {
        let mut description = ptr::null_mut();
        // SAFETY: OUT parameters always give a description. It is made in the site's memory.
        context.enter(|| unsafe {
            pg_sys::get_call_result_type(call.info(), ptr::null_mut(), &mut description);
            Ok(Self(pg_sys::BlessTupleDesc(description)))
        })
    }
}

impl ResultType {
    /// # Safety
    /// The fields must be those that the function is declared with.
    pub unsafe fn row<const N: usize>(&self, fields: [Option<Datum>; N]) -> Datum {
        let mut nulls = fields.map(|field| field.is_none());
        let mut values = fields.map(|field| field.unwrap_or(Datum::null()));
        // SAFETY: as the caller promises. No field is in TOAST, so the tuple is a datum as it stands.
        unsafe { (*pg_sys::heap_form_tuple(self.0, values.as_mut_ptr(), nulls.as_mut_ptr())).t_data.into() }
    }
}
