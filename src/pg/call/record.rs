//! Returning a row, or a set of rows, from a function with OUT parameters.

use std::marker::PhantomData;
use std::ptr;

use pgrx::pg_sys::{self, Datum};

use super::{Call, CallSiteCache, Returned};
use crate::pg::error::{Failure, Result};
use crate::pg::memory::{Context, check_interrupts};
use crate::sketch::{Bounds, Buffer};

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

            fn into_datum(self, call: Call<'call>) -> Result<Option<Datum>> {
                let Record(RecordType(description, _), ($($value,)*)) = self;
                let fields = [$($value.into_datum(call)?),*];
                let (mut values, mut nulls) = (fields.map(|field| field.unwrap_or(Datum::null())), fields.map(|field| field.is_none()));
                // SAFETY: these are the function's OUT parameters. None is in TOAST, so the tuple is a datum as it stands.
                Ok(Some(unsafe { (*pg_sys::heap_form_tuple(description, values.as_mut_ptr(), nulls.as_mut_ptr())).t_data.into() }))
            }
        }
    )*};
}
records!((A a, B b, C c)(A a, B b, C c, D d)(A a, B b, C c, D d, E e, F f, G g));

/// The OUT parameters `estimate`, `lower` and `upper`.
pub type BoundsRecord<'site> = Record<'site, (f64, f64, f64)>;

impl<'site> RecordType<'site> {
    pub fn bounds(self, Bounds { estimate, lower, upper }: Bounds) -> BoundsRecord<'site> {
        Record(self, (estimate, lower, upper))
    }
}

/// All the rows of a function that returns a table.
pub struct Records<'call, 'site, Fields>(pub RecordType<'site>, pub Buffer<Fields, Context<'call>>);

impl<'call, 'site, 'group, Fields> Returned<'call, 'group> for Records<'call, 'site, Fields>
where
    Record<'site, Fields>: Returned<'call, 'group>,
{
    fn sql_type() -> String {
        format!("setof {}", Record::<Fields>::sql_type())
    }

    fn into_datum(self, call: Call<'call>) -> Result<Option<Datum>> {
        use pg_sys::SetFunctionReturnMode::{SFRM_Materialize, SFRM_Materialize_Random};

        let Records(record_type, rows) = self;
        // SAFETY: this is how `fmgr/README` says to return a whole set. The executor frees the store and the description.
        unsafe {
            let result = (*call.info()).resultinfo.cast::<pg_sys::ReturnSetInfo>().as_mut();
            let result = result
                .filter(|result| result.allowedModes as u32 & SFRM_Materialize != 0)
                .ok_or(Failure::SetNotAccepted)?;
            let may_go_backward = result.allowedModes as u32 & SFRM_Materialize_Random != 0;
            result.returnMode = SFRM_Materialize;
            (result.setResult, result.setDesc) = Context::new((*result.econtext).ecxt_per_query_memory).enter(|| {
                (
                    pg_sys::tuplestore_begin_heap(may_go_backward, false, pg_sys::work_mem),
                    pg_sys::CreateTupleDescCopy(record_type.0),
                )
            });
            for fields in rows {
                check_interrupts();
                let row =
                    Record(record_type, fields).into_datum(call)?.expect("a row is not null").cast_mut_ptr::<u8>();
                let t_len = pgrx::varsize_4b(row.cast()) as u32;
                pg_sys::tuplestore_puttuple(
                    result.setResult,
                    &mut pg_sys::HeapTupleData { t_len, t_data: row.cast(), ..Default::default() },
                );
            }
        }
        Ok(None)
    }
}
