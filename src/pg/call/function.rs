//! From a Rust function to the C symbols that PostgreSQL looks for.

use pgrx::pg_sys::Datum;

use super::{Call, Parameter, Returned, Signature};
use crate::pg::error::Result;
use crate::pg::memory::Context;

/// Defines the C symbols for SQL functions of these names.
///
/// `name: first then second` tries two unguarded fast paths before the function itself.
macro_rules! export {
    ($($name:ident $(: $first:ident then $second:ident)?),* $(,)?) => {$(
        const _: () = {
            use pgrx::pg_sys::{AsPgCStr, Datum, FunctionCallInfo, Pg_finfo_record};
            use $crate::pg::call::{Call, Function};

            #[unsafe(export_name = concat!("pg_finfo_", stringify!($name)))]
            extern "C" fn convention() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C-unwind" fn entry(info: FunctionCallInfo) -> Datum {
                // SAFETY: PostgreSQL calls this as the extension's script declares it.
                unsafe {
                    $(if let Some(result) = $first(Call::new(info)) {
                        return result;
                    })?
                    remaining(info)
                }
            }

            // Being generic over the three lifetimes is what keeps the function from confusing them.
            #[inline(never)]
            unsafe fn remaining<'call, 'site: 'call, 'group: 'call>(info: FunctionCallInfo) -> Datum {
                // SAFETY: as above.
                unsafe {
                    let call = Call::new(info);
                    $(if let Some(result) = $second(call) {
                        return result;
                    })?
                    call.run(|| Function::<'call, 'site, 'group, _>::call($name, call))
                }
            }

            #[unsafe(export_name = concat!("pg_finfo_signature_of_", stringify!($name)))]
            extern "C" fn convention_of_signature() -> &'static Pg_finfo_record {
                convention()
            }

            #[unsafe(export_name = concat!("signature_of_", stringify!($name)))]
            unsafe extern "C-unwind" fn signature(_: FunctionCallInfo) -> Datum {
                // SAFETY: this frame has nothing to drop.
                unsafe { $crate::pg::call::guard(|| Function::signature($name).as_pg_cstr().into()) }
            }
        };
    )*};
}
pub(in crate::pg) use export;

/// What one place in a query caches from row to row.
pub trait CallSiteCache<'site>: Sized {
    fn new(call: Call, memory: Context<'site>) -> Result<Self>;
}

impl<'site, A: CallSiteCache<'site>, B: CallSiteCache<'site>> CallSiteCache<'site> for (A, B) {
    fn new(call: Call, memory: Context<'site>) -> Result<Self> {
        Ok((A::new(call, memory)?, B::new(call, memory)?))
    }
}

impl<'call> Call<'call> {
    /// The call site's cache, if an earlier call has made it.
    ///
    /// # Safety
    /// `C` must be the type of the function's cache, and no other reference to it may be live.
    #[inline(always)]
    pub unsafe fn existing_cache<C>(self) -> Option<&'call mut C> {
        // SAFETY: as the caller promises. Only `cache` sets `fn_extra`.
        unsafe { (*(*self.info).flinfo).fn_extra.cast::<C>().as_mut() }
    }

    #[inline(always)]
    unsafe fn cache<'site: 'call, C: CallSiteCache<'site>>(self) -> Result<&'call mut C> {
        // SAFETY: the caller meets the terms of `existing_cache`. `fn_mcxt` lasts as long as `fn_extra`.
        unsafe {
            let function = (*self.info).flinfo;
            if (*function).fn_extra.is_null() {
                let memory = Context::<'site>::new((*function).fn_mcxt);
                (*function).fn_extra = std::ptr::from_mut(memory.leak(C::new(self, memory)?)).cast();
            }
            Ok(&mut *(*function).fn_extra.cast())
        }
    }
}

/// A Rust function that SQL can call. `Parameters` tells the implementations apart.
pub trait Function<'call, 'site, 'group, Parameters> {
    /// Its SQL types, as in `ams_sketch?, integer -> bigint`. A question mark means that it takes NULL.
    fn signature(self) -> String;

    /// # Safety
    /// The call must be of a SQL function with that signature, and `'site` and `'group` must not outlast their memory.
    unsafe fn call(self, call: Call<'call>) -> Result<Option<Datum>>;
}

/// Marks the parameters of a function whose first is a cache. No other can be one, so there is never a second.
pub struct WithCache<C>(C);

macro_rules! function {
    ([$($cache:ident)?] $($parameter:ident $value:ident),*) => {
        impl<'call, 'site: 'call, 'group, F, R, $($cache,)? $($parameter),*>
            Function<'call, 'site, 'group, ($(WithCache<$cache>,)? $($parameter,)*)> for F
        where
            F: FnOnce($(&'call mut $cache,)? $($parameter),*) -> Result<R>,
            R: Returned<'call, 'group>,
            $($cache: CallSiteCache<'site> + 'call,)?
            $($parameter: Parameter<'call, 'group>,)*
        {
            #[allow(unused_mut, reason = "not when there are no parameters")]
            fn signature(self) -> String {
                let mut arguments = Signature::new();
                $($parameter::describe(&mut arguments);)*
                format!("{} -> {}", arguments.join(", "), R::sql_type())
            }

            #[inline(always)]
            #[allow(unused, reason = "not when there are no parameters")]
            unsafe fn call(self, call: Call<'call>) -> Result<Option<Datum>> {
                let mut arguments = call.arguments();
                // SAFETY: as the caller promises. This is the call's one reference to its cache.
                unsafe {
                    $(let $value = $parameter::take(call, &mut arguments)?;)*
                    self($(call.cache::<$cache>()?,)? $($value),*)?.into_datum(call)
                }
            }
        }
    };
}

macro_rules! functions {
    ($(($($parameters:tt)*))*) => {$(
        function!([] $($parameters)*);
        function!([Cache] $($parameters)*);
    )*};
}
functions!(()(A a)(A a, B b)(A a, B b, C c)(A a, B b, C c, D d)(A a, B b, C c, D d, E e));
