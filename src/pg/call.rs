//! Calling typed Rust functions through PostgreSQL's version-1 convention.
//!
//! A function's parameters are read in order from its SQL arguments, except for
//! `&mut` [`Site`]s, which take none. [`export!`] gives it its C symbols.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum, NodeTag, NullableDatum};

use super::error::Result;
use super::guard::guard;
use super::list;
use super::memory::Context;
use super::varlena::{self, Varlena};
use crate::sketch::{Sketch, format};

/// A call in progress.
#[derive(Clone, Copy)]
pub struct Call(pg_sys::FunctionCallInfo);

impl Call {
    /// # Safety
    /// The pointer must be the one that PostgreSQL passed, and the call must not have returned.
    #[inline(always)]
    pub unsafe fn new(info: pg_sys::FunctionCallInfo) -> Self {
        Self(info)
    }

    pub fn info(self) -> pg_sys::FunctionCallInfo {
        self.0
    }

    #[inline(always)]
    pub fn arguments(&self) -> &[NullableDatum] {
        // SAFETY: the call is in progress, and has that many.
        unsafe { (*self.0).args.as_slice((*self.0).nargs as usize) }
    }

    pub fn argument_type(self, index: usize) -> pg_sys::Oid {
        // SAFETY: the call is in progress.
        unsafe { pg_sys::get_fn_expr_argtype((*self.0).flinfo, index as i32) }
    }

    /// Whether the caller passed a node about itself, as an aggregate does and an ordinary expression does not.
    #[inline(always)]
    pub fn has_context(self) -> bool {
        // SAFETY: the call is in progress.
        unsafe { !(*self.0).context.is_null() }
    }

    /// Whether the argument is a constant in the query. A parameter is not: PL/pgSQL changes them between calls.
    pub fn is_constant(self, index: usize) -> bool {
        // SAFETY: the call is in progress, and each node's tag is checked before its cast.
        unsafe {
            let expression = (*(*self.0).flinfo).fn_expr;
            let arguments = match expression.as_ref().map(|node| node.type_) {
                Some(NodeTag::T_FuncExpr) => (*expression.cast::<pg_sys::FuncExpr>()).args,
                Some(NodeTag::T_OpExpr) => (*expression.cast::<pg_sys::OpExpr>()).args,
                _ => return false,
            };
            list::pointers(arguments).nth(index).is_some_and(|argument| pgrx::is_a(argument, NodeTag::T_Const))
        }
    }

    pub fn collation(self) -> pg_sys::Oid {
        // SAFETY: the call is in progress.
        unsafe { (*self.0).fncollation }
    }

    /// Runs the function under the guard, so that no panic or error crosses the wrong frames.
    ///
    /// # Safety
    /// The SQL declaration must match the function's types, and be STRICT unless it takes `Option`s.
    #[inline(always)]
    pub unsafe fn run<Parameters>(self, function: impl Function<Parameters>) -> Datum {
        // SAFETY: as the caller promises. This is the outermost Rust frame.
        unsafe {
            guard(|| {
                let result = function.call(self).unwrap_or_else(|failure| {
                    failure.report((*self.0).context);
                    None
                });
                (*self.0).isnull = result.is_none();
                result.unwrap_or(Datum::null())
            })
        }
    }
}

/// Defines the C symbols for SQL functions of these names.
///
/// `name: first then second` tries two unguarded shortcuts before the function itself.
macro_rules! export {
    ($($name:ident $(: $first:ident then $second:ident)?),* $(,)?) => {$(
        const _: () = {
            use pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};

            #[unsafe(export_name = concat!("pg_finfo_", stringify!($name)))]
            extern "C" fn convention() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C-unwind" fn entry(info: FunctionCallInfo) -> Datum {
                // SAFETY: PostgreSQL calls this as the extension's script declares it.
                unsafe {
                    let call = $crate::pg::call::Call::new(info);
                    $(if let Some(result) = $first(call) {
                        return result;
                    })?
                    remaining(call)
                }
            }

            #[inline(never)]
            unsafe fn remaining(call: $crate::pg::call::Call) -> Datum {
                // SAFETY: as above.
                unsafe {
                    $(if let Some(result) = $second(call) {
                        return result;
                    })?
                    call.run($name)
                }
            }
        };
    )*};
}
pub(super) use export;

pub trait Function<Parameters> {
    /// # Safety
    /// As for [`Call::run`].
    unsafe fn call(self, call: Call) -> Result<Option<Datum>>;
}

macro_rules! functions_of {
    ($(($($parameter:ident),*))*) => {$(
        impl<F, R: Returned, $($parameter: Parameter),*> Function<($($parameter,)*)> for F
        where
            F: FnOnce($($parameter),*) -> Result<R>,
        {
            #[inline(always)]
            #[allow(unused, reason = "not when there are no parameters")]
            unsafe fn call(self, call: Call) -> Result<Option<Datum>> {
                let mut next = 0;
                // SAFETY: as the caller promises.
                self($(unsafe { $parameter::take(call, &mut next)? }),*)?.into_datum()
            }
        }
    )*};
}
functions_of!(()(A)(A, B)(A, B, C)(A, B, C, D));

pub trait Parameter: Sized {
    /// # Safety
    /// The arguments from `next` on must have the SQL types that this stands for.
    unsafe fn take(call: Call, next: &mut usize) -> Result<Self>;
}

/// A type that one SQL argument becomes.
pub trait Argument {
    /// # Safety
    /// The datum must have the SQL type that this stands for.
    unsafe fn from_datum(datum: Datum) -> Self;
}

macro_rules! arguments {
    ($($type:ty = |$datum:ident| $value:expr;)*) => {$(
        impl Argument for $type {
            #[inline(always)]
            #[allow(unused_unsafe, reason = "not for values that are passed as they are")]
            unsafe fn from_datum($datum: Datum) -> Self {
                // SAFETY: as the caller promises. Arguments outlive the call.
                unsafe { $value }
            }
        }

        impl Parameter for $type {
            #[inline(always)]
            unsafe fn take(call: Call, next: &mut usize) -> Result<Self> {
                *next += 1;
                // SAFETY: as the caller promises.
                Ok(unsafe { Self::from_datum(call.arguments()[*next - 1].value) })
            }
        }
    )*};
}
arguments! {
    Datum = |datum| datum;
    i32 = |datum| datum.value() as i32;
    i64 = |datum| datum.value() as i64;
    f64 = |datum| f64::from_bits(datum.value() as u64);
    &CStr = |datum| CStr::from_ptr(datum.cast_mut_ptr());
    Varlena = |datum| Varlena::new(datum);
    super::array::Array = |datum| super::array::Array::new(datum);
    pg_sys::StringInfo = |datum| datum.cast_mut_ptr();
}

impl<T: Argument> Parameter for Option<T> {
    #[inline(always)]
    unsafe fn take(call: Call, next: &mut usize) -> Result<Self> {
        let argument = call.arguments()[*next];
        *next += 1;
        // SAFETY: as the caller promises.
        Ok((!argument.isnull).then(|| unsafe { T::from_datum(argument.value) }))
    }
}

impl Parameter for Call {
    unsafe fn take(call: Call, _: &mut usize) -> Result<Self> {
        Ok(call)
    }
}

/// What one place in a query keeps from row to row. All its memory must be in `context`.
pub trait Site: Sized + 'static {
    fn new(call: Call, context: Context) -> Result<Self>;
}

impl<A: Site, B: Site> Site for (A, B) {
    fn new(call: Call, context: Context) -> Result<Self> {
        Ok((A::new(call, context)?, B::new(call, context)?))
    }
}

impl<T: Site> Parameter for &mut T {
    #[inline(always)]
    unsafe fn take(call: Call, _: &mut usize) -> Result<Self> {
        // SAFETY: a function has at most one site, so `fn_extra` is null or a `T` that lives as long as `fn_mcxt`.
        unsafe {
            let function = (*call.0).flinfo;
            if (*function).fn_extra.is_null() {
                let context = Context::new((*function).fn_mcxt);
                (*function).fn_extra = std::ptr::from_mut(context.keep(T::new(call, context)?)).cast();
            }
            Ok(&mut *(*function).fn_extra.cast())
        }
    }
}

/// A type that a SQL function returns. None is NULL.
pub trait Returned {
    fn into_datum(self) -> Result<Option<Datum>>;
}

macro_rules! returned {
    ($($type:ty = |$value:ident| $datum:expr;)*) => {$(
        impl Returned for $type {
            #[inline(always)]
            fn into_datum(self) -> Result<Option<Datum>> {
                let $value = self;
                Ok(Some($datum))
            }
        }
    )*};
}
returned! {
    Datum = |value| value;
    bool = |value| value.into();
    i32 = |value| value.into();
    i64 = |value| value.into();
    f64 = |value| value.to_bits().into();
    &str = |value| varlena::concat(&[value.as_bytes()])?;
    Sketch<Context> = |value| varlena::build(SMALL_SKETCH, |out| Ok(format::encode(value, out)?))?;
}

/// Bytes enough for a sketch of a few keys.
const SMALL_SKETCH: usize = 120;

impl<T: Returned> Returned for Option<T> {
    #[inline(always)]
    fn into_datum(self) -> Result<Option<Datum>> {
        self.map_or(Ok(None), T::into_datum)
    }
}
