//! The arguments of `ams_agg` and `ams_skim_agg`: `(idx [, val [, width, depth [, seed]]])`.

use pgrx::pg_sys::NullableDatum;

use crate::pg::call::{Call, CallSiteCache, Parameter, Signature};
use crate::pg::datum::value::ValueType;
use crate::pg::error::{Failure, Result};
use crate::pg::key::{KEY_ARGUMENT, KeyReader};
use crate::pg::memory::Context;
use crate::sketch::{Config, Entry, Error, Scale, Shape};

const VALUE_ARGUMENT: usize = KEY_ARGUMENT + 1;
pub const WIDTH_ARGUMENT: usize = VALUE_ARGUMENT + 1;
pub const PARAMETERS: [&str; 3] = ["width", "depth", "seed"];

/// A transition function's arguments after the state.
#[derive(Clone, Copy)]
pub struct RowArguments<'call> {
    key: NullableDatum,
    value: Option<NullableDatum>,
    pub parameters: &'call [NullableDatum],
}

impl<'call> Parameter<'call, '_> for RowArguments<'call> {
    fn describe(signature: &mut Signature) {
        signature.push("any?[, any?[, integer?, integer?[, bigint?]]]".into());
    }

    #[inline(always)]
    unsafe fn take(call: Call<'call>, _: &mut &'call [NullableDatum]) -> Result<Self> {
        let arguments = call.arguments();
        let parameters = arguments.get(WIDTH_ARGUMENT..).unwrap_or_default();
        Ok(Self { key: arguments[KEY_ARGUMENT], value: arguments.get(VALUE_ARGUMENT).copied(), parameters })
    }
}

/// A row that counts.
pub struct Row<'a> {
    pub entry: Entry,
    pub scale: Scale,
    pub config: Config<'a>,
}

pub struct RowReader<'site> {
    pub keys: KeyReader<'site>,
    pub value_type: ValueType,
}

impl<'site> CallSiteCache<'site> for RowReader<'site> {
    fn new(call: Call, memory: Context<'site>) -> Result<Self> {
        let value_type = match call.arguments().len() > VALUE_ARGUMENT {
            true => ValueType::of(call.argument_type(VALUE_ARGUMENT)).ok_or(Failure::NotInAggregate)?,
            false => ValueType::Float8,
        };
        Ok(Self { keys: KeyReader::new(call.argument_type(KEY_ARGUMENT), call.collation(), memory)?, value_type })
    }
}

impl RowReader<'_> {
    /// None if the row is skipped for a NULL.
    #[inline(always)]
    pub fn read(&mut self, RowArguments { key, value, parameters }: RowArguments) -> Result<Option<Row<'_>>> {
        if key.isnull || value.is_some_and(|value| value.isnull) {
            return Ok(None);
        }
        // SAFETY: a call site's argument types are fixed, and this was made for them.
        unsafe {
            let Some(key) = self.keys.read(key.value)? else { return Ok(None) };
            let (value, scale) = value.map_or(Ok((1.0, Scale::ZERO)), |value| self.value_type.read(value.value))?;
            let (shape, seed) = shape_and_seed(parameters)?;
            Ok(Some(Row {
                entry: Entry { key: key.key, value },
                scale,
                config: Config::new(shape, seed, key.key_type),
            }))
        }
    }
}

/// Reads the arguments from the width on, with defaults for those that are left out.
#[inline(always)]
pub fn shape_and_seed(parameters: &[NullableDatum]) -> Result<(Shape, i64)> {
    if let Some((_, name)) = parameters.iter().zip(PARAMETERS).find(|(given, _)| given.isnull) {
        return Err(Failure::NullParameter(name));
    }
    let int4 = |given: &NullableDatum| i64::from(given.value.value() as i32);
    let shape =
        if let [width, depth, ..] = parameters { Shape::new(int4(width), int4(depth))? } else { Shape::default() };
    Ok((shape, if let [_, _, seed] = parameters { seed.value.value() as i64 } else { 0 }))
}

/// Checks that a row agrees with the earlier ones of its group.
#[inline(always)]
pub fn check_unchanged(earlier: Config, row: Config) -> Result<()> {
    #[cold]
    fn changed(mismatch: Error) -> Failure {
        match mismatch {
            Error::ShapeMismatch(from, to) => Failure::ChangesBetweenRows("shape", from.to_string(), to.to_string()),
            Error::SeedMismatch(from, to) => Failure::ChangesBetweenRows("seed", from.to_string(), to.to_string()),
            Error::KeyTypeMismatch(from, to) => Failure::ChangesBetweenRows("key type", from, to),
            other => other.into(),
        }
    }
    earlier.combine(row).map(drop).map_err(changed)
}
