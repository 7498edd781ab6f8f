//! Returning a row from a function with OUT parameters.

use std::marker::PhantomData;
use std::ptr;

use pgrx::pg_sys::{self, Datum};

use super::{Call, CallSiteCache, Returned};
use crate::pg::error::Result;
use crate::pg::memory::Context;

/// The row type that the function is declared to return.
#[derive(Clone, Copy)]
pub struct RecordType<'site>(pg_sys::TupleDesc, PhantomData<&'site ()>);

impl<'site> CallSiteCache<'site> for RecordType<'site> {
    fn new(call: Call, memory: Context<'site>) -> Result<Self> {
        let mut description = ptr::null_mut();
        // SAFETY: OUT parameters always give a description. It is made in the call site's memory.
        memory.enter(|| unsafe {
            pg_sys::get_call_result_type(call.info(), ptr::null_mut(), &mut description);
            Ok(Self(pg_sys::BlessTupleDesc(description), PhantomData))
        })
    }
}

/// A tuple of the OUT parameters' values.
pub struct Record<'site, Fields>(pub RecordType<'site>, pub Fields);

macro_rules! records {
    ($(($($field:ident $value:ident),*))*) => {$(
        impl<'call, 'group, $($field: Returned<'call, 'group>),*> Returned<'call, 'group> for Record<'_, ($($field,)*)> {
            fn sql_type() -> String {
                format!("({})", [$($field::sql_type()),*].join(", "))
            }

            fn into_datum(self, memory: Context<'call>) -> Result<Option<Datum>> {
                let Record(RecordType(description, _), ($($value,)*)) = self;
                let fields = [$($value.into_datum(memory)?),*];
                let (mut values, mut nulls) = (fields.map(|field| field.unwrap_or(Datum::null())), fields.map(|field| field.is_none()));
                // SAFETY: these are the function's OUT parameters. None is in TOAST, so the tuple is a datum as it stands.
                Ok(Some(unsafe { (*pg_sys::heap_form_tuple(description, values.as_mut_ptr(), nulls.as_mut_ptr())).t_data.into() }))
            }
        }
    )*};
}
records!((A a, B b, C c)(A a, B b, C c, D d, E e, F f, G g));
