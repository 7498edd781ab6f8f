//! What `ams_agg`, `ams_skim_agg` and `sum` share: their state, and how it is combined and finished.

mod step;
mod support;

use std::ffi::c_int;
use std::ptr;

use pgrx::pg_sys::{self, Datum};

use self::step::Shortcut;
use super::call::{Argument, Call, Parameter, Returned, Site, export};
use super::error::{Failure, Result};
use super::memory::Context;
use super::varlena::{self, Varlena};
use crate::sketch::format::Decoder;
use crate::sketch::{Builder, Config, Mode, Sketch};

// It raises no error, so it can do without pgrx's `sigsetjmp`.
unsafe extern "C" {
    fn AggCheckCallContext(call: pg_sys::FunctionCallInfo, context: *mut pg_sys::MemoryContext) -> c_int;
}

/// A call that an aggregate or a window makes. Anything else could pass a false state, so a function that
/// takes a state takes this first.
#[derive(Clone, Copy)]
struct AggregateCall {
    call: Call,
    /// Lasts as long as the group does.
    group_memory: Context,
}

impl Parameter for AggregateCall {
    #[inline(always)]
    unsafe fn take(call: Call, _: &mut usize) -> Result<Self> {
        let mut context = ptr::null_mut();
        // SAFETY: the call is in progress, and PostgreSQL drops the state when it resets that context.
        unsafe {
            if AggCheckCallContext(call.info(), &mut context) == 0 {
                return Err(Failure::NotInAggregate);
            }
            Ok(Self { call, group_memory: Context::new(context) })
        }
    }
}

/// A group's state. It is NULL until the group has a row that counts.
struct State {
    shortcut: Option<Shortcut>,
    builder: Builder<Context>,
}

impl State {
    fn start(aggregate: AggregateCall, mode: Mode, config: Config) -> &'static mut Self {
        let context = aggregate.group_memory;
        context.keep(Self { shortcut: None, builder: Builder::new(mode, config, context) })
    }
}

/// Only a superuser can declare an aggregate with an `internal` state, so it is never another aggregate's.
type Internal = &'static mut State;

impl Argument for Internal {
    #[inline(always)]
    unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the datum came from `into_datum`, and PostgreSQL passes each state to one call at a time.
        unsafe { &mut *datum.cast_mut_ptr() }
    }
}

impl Returned for Internal {
    #[inline(always)]
    fn into_datum(self) -> Result<Option<Datum>> {
        Ok(Some(ptr::from_mut(self).into()))
    }
}

impl Site for Decoder<Context> {
    fn new(_: Call, context: Context) -> Result<Self> {
        Ok(Self::new(context))
    }
}

fn ams_sum_step(
    aggregate: AggregateCall,
    decoder: &mut Decoder<Context>,
    state: Option<Internal>,
    sketch: Option<Varlena>,
) -> Result<Option<Internal>> {
    let Some(sketch) = sketch else { return Ok(state) };
    let sketch = decoder.open(sketch.bytes())?;
    let state = state.unwrap_or_else(|| State::start(aggregate, Mode::Merge, sketch.config));
    state.builder.add_sketch(&sketch)?;
    Ok(Some(state))
}

/// `other` is in short-lived memory, so it is copied even when there is no state yet.
fn ams_combine(aggregate: AggregateCall, state: Option<Internal>, other: Option<Internal>) -> Result<Option<Internal>> {
    let Some(State { builder: other, .. }) = other else { return Ok(state) };
    let state = state.unwrap_or_else(|| State::start(aggregate, other.mode(), other.config()));
    state.builder.add_builder(other)?;
    Ok(Some(state))
}

fn ams_serialize(_: AggregateCall, state: Option<Internal>) -> Result<Option<Datum>> {
    state.map(|state| varlena::build(0, |out| Ok(state.builder.serialize(out)?))).transpose()
}

fn ams_deserialize(_: AggregateCall, bytes: Varlena) -> Result<Internal> {
    let context = Context::current();
    Ok(context.keep(State { shortcut: None, builder: Builder::deserialize(bytes.bytes(), context)? }))
}

fn ams_final(_: AggregateCall, state: Option<Internal>) -> Result<Sketch<Context>> {
    let context = Context::current();
    Ok(state.map_or_else(|| Sketch::empty(Config::default(), context), |state| state.builder.finish(context)))
}

export!(ams_sum_step, ams_combine, ams_serialize, ams_deserialize, ams_final);
