//! A group's state, and how it passes through PostgreSQL as `internal`.

use std::ffi::c_int;
use std::ptr;

use allocator_api2::boxed::Box;
use pgrx::pg_sys::{self, Datum, NullableDatum};

use super::step::RowFormat;
use crate::pg::call::{Argument, Call, Parameter, Returned};
use crate::pg::datum::varlena::{self, Bytea};
use crate::pg::error::{Failure, Result};
use crate::pg::memory::Context;
use crate::sketch::{Builder, Window};

// It raises no error, so it can do without pgrx's `sigsetjmp`.
unsafe extern "C" {
    fn AggCheckCallContext(call: pg_sys::FunctionCallInfo, context: *mut pg_sys::MemoryContext) -> c_int;
}

/// The memory that lasts as long as the group does. Only an aggregate or a window has it, and any other caller
/// could pass a false state, so a function that takes a state takes this first.
#[derive(Clone, Copy)]
pub struct GroupMemory<'group>(pub Context<'group>);

impl<'call, 'group> Parameter<'call, 'group> for GroupMemory<'group> {
    #[inline(always)]
    unsafe fn take(call: Call<'call>, _: &mut &'call [NullableDatum]) -> Result<Self> {
        let mut context = ptr::null_mut();
        // SAFETY: the call is in progress, and PostgreSQL drops the state when it resets that context.
        unsafe {
            if AggCheckCallContext(call.info(), &mut context) == 0 {
                return Err(Failure::NotInAggregate);
            }
            Ok(Self(Context::new(context)))
        }
    }
}

/// Outside a moving frame, it is NULL until the group has a row that counts.
pub struct State<'memory> {
    /// Lets later rows take a fast path.
    pub row_format: Option<RowFormat>,
    pub builder: Builder<Context<'memory>>,
    /// In a moving frame, it holds the rows in place of the builder for as long as it can.
    pub window: Option<Box<Window<Context<'memory>>, Context<'memory>>>,
}

impl<'memory> State<'memory> {
    pub fn start(builder: Builder<Context<'memory>>, memory: Context<'memory>) -> &'memory mut Self {
        memory.leak(Self { row_format: None, builder, window: None })
    }
}

pub type GroupState<'group> = &'group mut State<'group>;

/// Another process's state, which lasts only until it has been combined. It stays serialized, to be unpacked just once.
pub struct WorkerState<'call>(pub &'call mut Bytea<'call>);

/// Passes a type through PostgreSQL as a pointer. Only a superuser can declare an aggregate with an `internal` state,
/// so a function is never given the state of an aggregate that it is not part of.
macro_rules! passed_as_internal {
    ($type:ty, $wrap:expr, $unwrap:expr) => {
        impl<'call, 'group> Argument<'call, 'group> for $type {
            const SQL_TYPE: &'static str = "internal";

            #[inline(always)]
            unsafe fn from_datum(datum: Datum) -> Self {
                // SAFETY: the datum came from `into_datum`, and PostgreSQL passes each state to one call at a time.
                $wrap(unsafe { &mut *datum.cast_mut_ptr() })
            }
        }

        impl<'call, 'group> Returned<'call, 'group> for $type {
            fn sql_type() -> String {
                "internal".into()
            }

            #[inline(always)]
            fn into_datum(self, _: Call<'call>) -> Result<Option<Datum>> {
                Ok(Some(ptr::from_mut($unwrap(self)).into()))
            }
        }
    };
}
passed_as_internal!(GroupState<'group>, std::convert::identity, std::convert::identity);
passed_as_internal!(WorkerState<'call>, WorkerState, |state: Self| state.0);

/// A builder's state, as the final aggregate of a two-step plan takes it.
pub fn serialize<'memory>(builder: &mut Builder<Context>, memory: Context<'memory>) -> Result<Bytea<'memory>> {
    varlena::build(0, memory, |out| Ok(builder.serialize(out)?)).map(Bytea)
}
