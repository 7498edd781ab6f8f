//! The types that an exported function's parameters can have.

use std::ffi::CStr;
use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum, NullableDatum};

use super::Call;
use crate::pg::datum::array::{Array, FloatArray, TypeModifiers};
use crate::pg::datum::varlena::{Bytea, NumericDatum, StoredSketch, Text, Varlena};
use crate::pg::error::Result;
use crate::pg::memory::Context;

/// The SQL types of a function's arguments.
pub type Signature = Vec<String>;

/// A parameter, which takes any number of SQL arguments.
pub trait Parameter<'call, 'group>: Sized {
    /// Appends the types of the arguments that it takes.
    fn describe(_: &mut Signature) {}

    /// Takes its arguments off the front of those that are left.
    ///
    /// # Safety
    /// They must be as it describes them.
    unsafe fn take(call: Call<'call>, arguments: &mut &'call [NullableDatum]) -> Result<Self>;
}

/// A parameter that takes one argument.
pub trait Argument<'call, 'group> {
    const SQL_TYPE: &'static str;

    /// # Safety
    /// The datum must be of that type, and last for `'call`.
    unsafe fn from_datum(datum: Datum) -> Self;
}

/// A pointer whose meaning depends on what PostgreSQL is using the function for.
pub struct Internal<'call>(pub Datum, PhantomData<&'call ()>);

impl Internal<'_> {
    /// A null pointer, which is not SQL's NULL.
    pub const NULL: Self = Self(Datum::null(), PhantomData);
}

macro_rules! arguments {
    ($($type:ty as $sql_type:literal = |$datum:ident| $value:expr;)*) => {$(
        impl<'call> Argument<'call, '_> for $type {
            const SQL_TYPE: &'static str = $sql_type;

            #[inline(always)]
            #[allow(unused_unsafe, reason = "not for values that are passed as they are")]
            unsafe fn from_datum($datum: Datum) -> Self {
                // SAFETY: as the caller promises.
                unsafe { $value }
            }
        }

        impl<'call, 'group> Parameter<'call, 'group> for $type {
            fn describe(signature: &mut Signature) {
                signature.push($sql_type.into());
            }

            #[inline(always)]
            unsafe fn take(_: Call<'call>, arguments: &mut &'call [NullableDatum]) -> Result<Self> {
                // SAFETY: as the caller promises.
                Ok(unsafe { Argument::<'call, 'group>::from_datum(next(arguments).value) })
            }
        }
    )*};
}
arguments! {
    i32 as "integer" = |datum| datum.value() as i32;
    i64 as "bigint" = |datum| datum.value() as i64;
    f64 as "double precision" = |datum| f64::from_bits(datum.value() as u64);
    pg_sys::Oid as "oid" = |datum| (datum.value() as u32).into();
    &'call CStr as "cstring" = |datum| CStr::from_ptr(datum.cast_mut_ptr());
    Internal<'call> as "internal" = |datum| Internal(datum, PhantomData);
    StoredSketch<'call> as "ams_sketch" = |datum| StoredSketch(Varlena::new(datum));
    Bytea<'call> as "bytea" = |datum| Bytea(Varlena::new(datum));
    Text<'call> as "text" = |datum| Text(Varlena::new(datum));
    NumericDatum<'call> as "numeric" = |datum| NumericDatum(Varlena::new(datum));
    FloatArray<'call> as "double precision[]" = |datum| FloatArray::new(Array::new(datum));
    TypeModifiers<'call> as "cstring[]" = |datum| TypeModifiers::new(Array::new(datum));
}

#[inline(always)]
fn next(arguments: &mut &[NullableDatum]) -> NullableDatum {
    *arguments.split_off_first().expect("the SQL function has this argument")
}

impl<'call, 'group, T: Argument<'call, 'group>> Parameter<'call, 'group> for Option<T> {
    fn describe(signature: &mut Signature) {
        signature.push(format!("{}?", T::SQL_TYPE));
    }

    #[inline(always)]
    unsafe fn take(_: Call<'call>, arguments: &mut &'call [NullableDatum]) -> Result<Self> {
        let argument = next(arguments);
        // SAFETY: as the caller promises.
        Ok((!argument.isnull).then(|| unsafe { T::from_datum(argument.value) }))
    }
}

/// The memory for the result.
impl<'call> Parameter<'call, '_> for Context<'call> {
    #[inline(always)]
    unsafe fn take(call: Call<'call>, _: &mut &'call [NullableDatum]) -> Result<Self> {
        Ok(call.memory())
    }
}
