//! Adding a row: `(state, idx [, val [, width, depth [, seed]]])`.
//!
//! A guarded call would double the time of a scan, so nearly every row takes a
//! shortcut that only reads its datums and appends to a buffer. The general step
//! sees a group's first row, one row in each batch, and whatever is unusual.

use pgrx::pg_sys::{self, Datum, NullableDatum};

use super::{AggregateCall, Internal, State};
use crate::pg::call::{Argument, Call, Site, export};
use crate::pg::error::{Failure, Result};
use crate::pg::key::{KEY_ARGUMENT, Key, KeyArgument, KeyReader, KeyShortcut};
use crate::pg::memory::Context;
use crate::pg::numeric::Numeric;
use crate::pg::varlena::{Varlena, inline_bytes};
use crate::sketch::{Config, Entry, Error, Mode, Scale, Shape};

const VALUE_ARGUMENT: usize = KEY_ARGUMENT + 1;
pub const WIDTH_ARGUMENT: usize = VALUE_ARGUMENT + 1;
const PARAMETERS: [&str; 3] = ["width", "depth", "seed"];

/// What the general step has found out about a group's rows.
#[derive(Clone, Copy)]
pub struct Shortcut {
    key: KeyShortcut,
    value: ValueType,
    parameters: [Datum; PARAMETERS.len()],
}

#[derive(Clone, Copy)]
enum ValueType {
    Float8,
    Numeric,
}

/// The commonest rows, an integer key and at most a float, in code that calls nothing and so saves no registers.
#[inline(always)]
unsafe fn quickest(call: Call) -> Option<Datum> {
    // SAFETY: as for `shortcut`. The value's bits are used only if it is a float.
    unsafe {
        let (state, key, value) = match call.arguments() {
            [state, key, value] if !value.isnull => (state, key, f64::from_datum(value.value)),
            [state, key] => (state, key, 1.0),
            _ => return None,
        };
        if state.isnull || key.isnull || !call.has_context() {
            return None;
        }
        let State { shortcut, builder } = Internal::from_datum(state.value);
        let Some(Shortcut { key: KeyShortcut::Scalar(scalar), value: ValueType::Float8, .. }) = shortcut else {
            return None;
        };
        builder.try_add(Entry { key: scalar.integer_key(key.value)?, value }, Scale::ZERO).then_some(state.value)
    }
}

/// Returns the state if it has dealt with the row. It must not panic or raise an error.
#[inline(always)]
unsafe fn shortcut(call: Call) -> Option<Datum> {
    let [state @ NullableDatum { isnull: false, .. }, key, rest @ ..] = call.arguments() else { return None };
    if !call.has_context() {
        return None;
    }
    // SAFETY: the general step made the state, and found the arguments' types.
    unsafe {
        let State { shortcut: Some(known), builder } = Internal::from_datum(state.value) else { return None };
        let (value, scale) = match (key.isnull, rest) {
            (false, []) => (1.0, Scale::ZERO),
            (false, [NullableDatum { isnull: false, value }, parameters @ ..]) => known.read(*value, parameters)?,
            _ => return Some(state.value),
        };
        builder.try_add(Entry { key: known.key.try_key(key.value)?, value }, scale).then_some(state.value)
    }
}

impl Shortcut {
    /// The row's value, if it is simple to read and the parameters are the group's.
    #[inline(always)]
    unsafe fn read(&self, value: Datum, parameters: &[NullableDatum]) -> Option<(f64, Scale)> {
        for (given, known) in parameters.iter().zip(&self.parameters) {
            if given.isnull || given.value != *known {
                return None;
            }
        }
        // SAFETY: the caller has a value of this type.
        unsafe {
            match self.value {
                ValueType::Float8 => Some((f64::from_datum(value), Scale::ZERO)),
                ValueType::Numeric => Numeric::parse(inline_bytes(value)?).try_value(),
            }
        }
    }
}

impl Site for ValueType {
    fn new(call: Call, _: Context) -> Result<Self> {
        if call.arguments().len() <= VALUE_ARGUMENT {
            return Ok(Self::Float8);
        }
        // SAFETY: it only looks up a type.
        match unsafe { pg_sys::getBaseType(call.argument_type(VALUE_ARGUMENT)) } {
            pg_sys::FLOAT8OID => Ok(Self::Float8),
            pg_sys::NUMERICOID => Ok(Self::Numeric),
            _ => Err(Failure::NotInAggregate),
        }
    }
}

type Readers = (KeyReader, ValueType);

fn ams_agg_step(
    aggregate: AggregateCall,
    readers: &mut Readers,
    state: Option<Internal>,
    key: KeyArgument,
) -> Result<Option<Internal>> {
    step(Mode::Plain, aggregate, readers, state, key)
}

fn ams_skim_agg_step(
    aggregate: AggregateCall,
    readers: &mut Readers,
    state: Option<Internal>,
    key: KeyArgument,
) -> Result<Option<Internal>> {
    step(Mode::Skim, aggregate, readers, state, key)
}

export!(ams_agg_step: quickest then shortcut, ams_skim_agg_step: quickest then shortcut);

#[inline(always)]
fn step(
    mode: Mode,
    aggregate: AggregateCall,
    (keys, value_type): &mut Readers,
    state: Option<Internal>,
    key: KeyArgument,
) -> Result<Option<Internal>> {
    let (given_value, parameters) = match &aggregate.call.arguments()[VALUE_ARGUMENT..] {
        [] => (None, &[][..]),
        [NullableDatum { isnull: true, .. }, ..] => return Ok(state),
        [value, parameters @ ..] => (Some(value.value), parameters),
    };
    let Some(Key { key, key_type }) = keys.read(key)? else { return Ok(state) };
    // SAFETY: the site found the value's type.
    let (value, scale) = unsafe {
        match (given_value, *value_type) {
            (None, _) => (1.0, Scale::ZERO),
            (Some(value), ValueType::Float8) => (f64::from_datum(value), Scale::ZERO),
            (Some(value), ValueType::Numeric) => Numeric::parse(Varlena::new(value).bytes()).value()?,
        }
    };

    let config = config_of(parameters, key_type)?;
    let state = match state {
        Some(state) => {
            state.builder.config().combine(config).map_err(changed)?;
            state
        }
        None => {
            let state = State::start(aggregate, mode, config);
            let parameters = std::array::from_fn(|i| parameters.get(i).map_or(Datum::null(), |given| given.value));
            state.shortcut = keys.shortcut().map(|key| Shortcut { key, value: *value_type, parameters });
            state
        }
    };
    state.builder.add_decimal(Entry { key, value }, scale)?;
    Ok(Some(state))
}

#[inline(always)]
fn config_of<'a>(parameters: &[NullableDatum], key_type: &'a str) -> Result<Config<'a>> {
    if let Some((_, name)) = parameters.iter().zip(PARAMETERS).find(|(given, _)| given.isnull) {
        return Err(Failure::NullParameter(name));
    }
    let int4 = |given: &NullableDatum| i64::from(given.value.value() as i32);
    let shape =
        if let [width, depth, ..] = parameters { Shape::new(int4(width), int4(depth))? } else { Shape::default() };
    let seed = if let [_, _, seed] = parameters { seed.value.value() as i64 } else { 0 };
    Ok(Config::new(shape, seed, key_type))
}

#[cold]
fn changed(mismatch: Error) -> Failure {
    match mismatch {
        Error::ShapeMismatch(from, to) => Failure::ChangesBetweenRows("shape", from.to_string(), to.to_string()),
        Error::SeedMismatch(from, to) => Failure::ChangesBetweenRows("seed", from.to_string(), to.to_string()),
        Error::KeyTypeMismatch(from, to) => Failure::ChangesBetweenRows("key type", from, to),
        other => other.into(),
    }
}
