//! The types that an exported function can return.

use pgrx::pg_sys::Datum;

use super::{Call, Internal};
use crate::pg::datum::array::RealArray;
use crate::pg::datum::varlena::{self, Bytea, StoredSketch};
use crate::pg::error::Result;
use crate::pg::memory::Context;
use crate::sketch::{Buffer, Sketch};

pub trait Returned<'call, 'group> {
    fn sql_type() -> String;

    /// None is NULL.
    fn into_datum(self, call: Call<'call>) -> Result<Option<Datum>>;
}

/// The bytes of a `cstring`, without the zero at its end.
pub struct CText<'call>(pub Buffer<u8, Context<'call>>);

macro_rules! returned {
    ($($type:ty as $sql_type:literal = |$value:pat_param, $memory:pat_param| $datum:expr;)*) => {$(
        impl<'call> Returned<'call, '_> for $type {
            fn sql_type() -> String {
                $sql_type.into()
            }

            #[inline(always)]
            fn into_datum(self, call: Call<'call>) -> Result<Option<Datum>> {
                let ($value, $memory) = (self, call.memory());
                Ok(Some($datum))
            }
        }
    )*};
}
returned! {
    bool as "boolean" = |value, _| value.into();
    i32 as "integer" = |value, _| value.into();
    i64 as "bigint" = |value, _| value.into();
    f64 as "double precision" = |value, _| value.to_bits().into();
    String as "text" = |value, memory| varlena::concat(&[value.as_bytes()], memory)?.datum();
    CText<'call> as "cstring" = |CText(mut bytes), _| {
        bytes.push(0);
        bytes.leak().as_ptr().into()
    };
    Bytea<'call> as "bytea" = |value, _| value.datum();
    RealArray<'call> as "real[]" = |value, _| value.datum();
    StoredSketch<'call> as "ams_sketch" = |value, _| value.datum();
    Sketch<Context<'call>> as "ams_sketch" = |value, memory| StoredSketch::encode(value, memory)?.datum();
    Internal<'call> as "internal" = |value, _| value.0;
}

impl<'call, 'group, T: Returned<'call, 'group>> Returned<'call, 'group> for Option<T> {
    fn sql_type() -> String {
        T::sql_type()
    }

    #[inline(always)]
    fn into_datum(self, call: Call<'call>) -> Result<Option<Datum>> {
        self.map_or(Ok(None), |value| value.into_datum(call))
    }
}
